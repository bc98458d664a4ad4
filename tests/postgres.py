"""A PostgreSQL server of the tests' own, on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from teamrecall.replicas.opening import open_tables
from tests.support import free_port


class Cluster:
    def __init__(self):
        found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
        if not found:
            pytest.skip("needs PostgreSQL's server programs")
        self._control, self._names, self.port = found, itertools.count(), free_port()
        self._folder = Path(tempfile.mkdtemp(prefix="teamrecall-postgres-"))
        self._user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        if self._user:
            shutil.chown(self._folder, self._user)

    def __enter__(self):
        self._run("init", "-o", "--username=sample --auth=trust --encoding=UTF8 --no-sync")
        self.start()
        self.sql("postgres", "CREATE DATABASE migrated")
        open_tables(self.url("migrated")).close()
        return self

    @contextmanager
    def standby(self):
        """A second server that follows this one."""
        standby = Cluster()
        copy = [
            Path(self._control).resolve().with_name("pg_basebackup"),
            "-d",
            self.url("postgres"),
            "-R",
            "-c",
            "fast",
        ]
        subprocess.run([*copy, "-N", "-D", standby._folder / "data"], cwd=standby._folder, user=self._user, check=True)
        standby.start()
        try:
            yield standby
        finally:
            standby.__exit__()

    def promote(self):
        self._run("promote")

    def socket_url(self, name):
        return f"postgresql://sample@{quote(str(self._folder), safe='')}:{self.port}/{name}"

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self._folder)

    def _run(self, *words):
        command = [self._control, "-D", self._folder / "data", "-l", self._folder / "log", *words]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self._run("start", "-o", f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c fsync=off")

    def stop(self):
        """As in a crash."""
        self._run("stop", "-m", "immediate")

    def url(self, name):
        return f"postgresql://sample@127.0.0.1:{self.port}/{name}"

    def sql(self, name, statement):
        with closing(psycopg.connect(self.url(name.rpartition("/")[2]), autocommit=True)) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self, *, with_tables=False):
        name = f"test{next(self._names)}"
        self.sql("postgres", f"CREATE DATABASE {name} TEMPLATE {'migrated' if with_tables else 'template0'}")
        return self.url(name)

    def drop(self, url):
        self.sql("postgres", f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")
