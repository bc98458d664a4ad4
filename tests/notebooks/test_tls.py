"""Mail and webhooks over TLS, with a test certificate."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from teamrecall_notebook import delivery
from teamrecall_notebook.notebook import Notebook, create
from teamrecall_notebook.outbox import put_message
from tests.certificates import Authority
from tests.support import free_port

HOST = "127.0.0.2"  # mail to 127.0.0.1 goes without STARTTLS


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path, HOST)


@pytest.fixture
def arrives_once_trusted(tmp_path, authority, monkeypatch):
    def check(environment, received):
        create(tmp_path, "news")
        notebook = Notebook.open(tmp_path, "news")
        put_message(notebook, subject="朝の報告", body="All is well.")
        delivery.deliver(notebook, delivery.sender_from(environment))
        assert received == []
        monkeypatch.setenv("SSL_CERT_FILE", str(authority.root))
        for _ in range(2):
            delivery.deliver(notebook, delivery.sender_from(environment))
        assert len(received) == 1

    return check


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtp", "smtps"])
def test_mail_and_its_password_travel_only_to_a_trusted_server(authority, arrives_once_trusted, scheme):
    logins, port = [], free_port()

    class Inbox(list):
        async def handle_DATA(self, server, _session, _envelope):
            self.append(server.transport.get_extra_info("ssl_object").version())
            return "250 OK"

    def log_in(_server, _session, _envelope, _mechanism, data):
        logins.append((data.login, data.password))
        return AuthResult(success=True)

    if scheme == "smtp":
        tls = {"tls_context": authority.serving, "require_starttls": True}
    else:
        tls = {"ssl_context": authority.serving, "auth_require_tls": False}  # it knows only of STARTTLS
    inbox = Inbox()
    (server := Controller(inbox, hostname=HOST, port=port, authenticator=log_in, auth_required=True, **tls)).start()
    addresses = {"TEAMRECALL_MAIL_FROM": "job@example.com", "TEAMRECALL_MAIL_TO": "team@example.com"}
    try:
        arrives_once_trusted({"TEAMRECALL_SMTP_URL": f"{scheme}://job:p%2Fw@{HOST}:{port}"} | addresses, inbox)
    finally:
        server.stop()
    assert inbox[0].startswith("TLS")
    assert logins == [(b"job", b"p/w")]


def test_a_webhook_is_called_over_https(authority, arrives_once_trusted, monkeypatch):
    received = []

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    monkeypatch.setenv("no_proxy", HOST)
    with HTTPServer((HOST, 0), Hook) as server:
        server.socket = authority.serving.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        arrives_once_trusted({"TEAMRECALL_WEBHOOK_URL": f"https://{HOST}:{server.server_port}/hook"}, received)
        server.shutdown()
    assert received[0]["subject"] == "朝の報告"
