"""Stands between a replica and PostgreSQL, to cut or stall their connections."""

import select
import socket
import threading
from contextlib import suppress


class Relay:
    def __init__(self, port):
        self.is_cut = self.is_stalled = False
        self.cut_after_commit_of = None  # bytes; PostgreSQL then commits, and the replica never hears of it
        self._listener, self._target = socket.create_server(("127.0.0.1", 0)), ("127.0.0.1", port)
        self.port = self._listener.getsockname()[1]

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.is_cut = True
        self._listener.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._carry, args=[self._listener.accept()[0]], daemon=True).start()

    def _carry(self, replica):
        is_doomed = False
        with suppress(OSError), replica, socket.create_connection(self._target) as database:
            while not self.is_cut:
                for source in select.select([] if self.is_stalled else [replica, database], [], [], 0.02)[0]:
                    if not (data := source.recv(1 << 16)):
                        return
                    is_doomed |= bool(self.cut_after_commit_of and self.cut_after_commit_of in data)
                    if is_doomed and source is database and b"COMMIT" in data:
                        self.cut_after_commit_of = None
                        return
                    (database if source is replica else replica).sendall(data)
