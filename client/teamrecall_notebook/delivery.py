"""Sends the outbox by SMTP or webhook. No model is involved, and nothing in a notebook can say where mail goes."""

from __future__ import annotations

import json
import smtplib
import ssl
import urllib.request
from collections.abc import Callable, Mapping
from email.header import Header
from email.mime.text import MIMEText
from email.utils import formataddr, formatdate, getaddresses, parseaddr
from functools import partial
from html import escape
from http.client import HTTPException
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from teamrecall_notebook.branch import transact
from teamrecall_notebook.notebook import Notebook, NotebookError, locked, short_id
from teamrecall_notebook.outbox import messages, record_attempt

Send = Callable[[str, str, str], None]  # a lasting id, the subject and the body
_SECONDS = 30


class PartlySent(Exception):
    """Some recipients got the message, so sending it again would double it for them."""


def _smtp_url(written: str) -> SplitResult:
    """Its errors never quote the URL, which holds the password."""
    try:
        url = urlsplit(written)
        if "@" not in url.path + url.query + url.fragment and url.port != 0:
            return url
    except ValueError:
        pass
    raise NotebookError(
        "TEAMRECALL_SMTP_URL cannot be read. Check the port, and percent-encode the user and password:"
        " / as %2F, ? as %3F, # as %23, [ as %5B and ] as %5D"
    )


def _by_smtp(environment: Mapping[str, str]) -> Send:
    sender, to = environment.get("TEAMRECALL_MAIL_FROM", ""), environment.get("TEAMRECALL_MAIL_TO", "")
    url = _smtp_url(environment["TEAMRECALL_SMTP_URL"])
    if not (sender and to and url.hostname and url.scheme in ("smtp", "smtps")):
        raise NotebookError(
            "set TEAMRECALL_MAIL_FROM, TEAMRECALL_MAIL_TO, and TEAMRECALL_SMTP_URL like smtp://user:password@host:587"
        )
    host, recipients = url.hostname, getaddresses([to])
    sender, to = formataddr(parseaddr(sender)), ", ".join(map(formataddr, recipients))

    def send(lasting_id: str, subject: str, body: str) -> None:
        mail = MIMEText(body, "plain", "utf-8")
        mail["From"], mail["To"], mail["Date"], mail["Message-ID"] = (
            sender,
            to,
            formatdate(),
            f"<{lasting_id}@teamrecall.invalid>",
        )
        # Encoded unless it is plain, so that no reader takes any of it for a header's own syntax.
        mail["Subject"] = (
            subject
            if subject.isascii() and "=?" not in subject and len(subject) < 900
            else Header(subject, "utf-8").encode()
        )
        trusted = ssl.create_default_context()
        if url.scheme == "smtps":
            server: smtplib.SMTP = smtplib.SMTP_SSL(host, url.port or 465, timeout=_SECONDS, context=trusted)
        else:
            server = smtplib.SMTP(host, url.port or 587, timeout=_SECONDS)
        try:
            server.ehlo()
            is_local = host in ("localhost", "127.0.0.1", "::1")
            if url.scheme == "smtp" and not is_local and (url.username or server.has_extn("starttls")):
                server.starttls(context=trusted)  # a password never travels in the clear
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            refused = server.send_message(mail, to_addrs=[address for _, address in recipients])
        finally:
            server.close()  # without QUIT, whose failure would make a sent message look unsent
        if refused:
            # The job can read this, so it says which by position, and not by address.
            which = [f"number {n} ({refused[to][0]})" for n, (_, to) in enumerate(recipients, 1) if to in refused]
            raise PartlySent(f"the mail server refused a recipient of TEAMRECALL_MAIL_TO: {', '.join(which)}")

    return send


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirected POST arrives without its body, and would count as sent."""

    def redirect_request(self, *_: Any, **__: Any) -> None:
        return None


def _by_webhook(url: str) -> Send:
    if not url.startswith(("http://", "https://")):
        raise NotebookError("TEAMRECALL_WEBHOOK_URL must start with https:// or http://")

    def send(lasting_id: str, subject: str, body: str) -> None:
        text = escape(f"{subject}\n\n{body}", quote=False)  # as Slack wants it, so that <!channel> pings nobody
        payload = json.dumps({"id": lasting_id, "subject": subject, "body": body, "text": text}).encode()
        request = urllib.request.Request(
            url, payload, {"Content-Type": "application/json", "Idempotency-Key": lasting_id}
        )
        urllib.request.build_opener(_NoRedirects).open(request, timeout=_SECONDS).close()

    return send


def sender_from(environment: Mapping[str, str]) -> Send:
    if bool(environment.get("TEAMRECALL_SMTP_URL")) == bool(webhook := environment.get("TEAMRECALL_WEBHOOK_URL")):
        raise NotebookError("set either TEAMRECALL_SMTP_URL or TEAMRECALL_WEBHOOK_URL, in the deliverer's environment")
    return _by_webhook(webhook) if webhook else _by_smtp(environment)


def deliver(notebook: Notebook, send: Send) -> tuple[list[str], dict[str, str]]:
    """The ids sent, and what went wrong with any. One that only some recipients got is in both.

    A message is recorded once it is sent. A crash between the two resends it, under the same Message-ID.
    """
    sent, failed = [], {}
    if transact(notebook, lambda: notebook.work_files("outbox/*")):
        with locked(notebook.path / "work" / "outbox"):
            for message_id, message in messages(notebook).items():
                if message.get("sent"):
                    continue
                subject, body = " ".join(str(message.get("subject") or "").split()), str(message.get("body") or "")
                if not (subject and body.strip()):
                    failed[message_id] = "it is empty or unreadable; delete its file"
                    continue
                try:
                    send(
                        short_id(f"{notebook.name} {message_id}") + short_id(f"{message.get('created')} {body}"),
                        subject,
                        body,
                    )
                    sent.append(message_id)
                except PartlySent as error:
                    sent.append(message_id)
                    failed[message_id] = str(error)
                except (OSError, HTTPException, ValueError) as error:
                    # The job can read this, so it names no address, host or credential.
                    failed[message_id] = (
                        f"{type(error).__name__} {getattr(error, 'smtp_code', getattr(error, 'code', ''))}".strip()
                    )
                record = partial(record_attempt, notebook, message_id, message_id in sent, failed.get(message_id))
                transact(notebook, record, "deliver")
    return sent, failed
