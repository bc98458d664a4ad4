"""`teamrecall learn`. Each command returns what `--json` prints, and the same for people."""

from __future__ import annotations

import time
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from typing import Any

from teamrecall_client import home, locations
from teamrecall_client.learning import backlog, outbox, programs, spending
from teamrecall_client.learning.excerpt import ROOM
from teamrecall_client.learning.learner import Outcome, learn_from
from teamrecall_shared.text import truncate

Result = tuple[object, str]
_SETTLING = 1.0  # seconds in which a program that has ended may still write its transcript
_FAILURES_SHOWN, _LONGEST_TITLE = 3, 90
_STORED = ("learn_share", "learn_command", "learn_copilot")  # in the person's settings, while it is enabled
_BECAME = {
    "draft": "drafted",
    "rule": "proposed as a rule",
    "automatic": "shared automatically",
    "known": "known already",
    "discarded": "discarded before",
    "refused": "refused",
}


def _marker() -> Path:
    return Path(locations.learning_folder(), "enabled")


def _reader() -> str:
    command = programs.own_command(None)
    return f"`{command}`" if command else "the agent program that held it, under your own login"


def enable(options: Namespace) -> Result:
    """A command from the environment is stored, since an agent that an editor starts may not have it."""
    limit = home.config().get("learn_limit") if options.limit is None else str(max(options.limit, 0))
    command, provider = programs.own_command(None), programs.copilots_provider()
    home.update_config(learn_command=command, learn_copilot=provider, learn_share=options.share, learn_limit=limit)
    home.write_privately(_marker(), "")
    becomes = "are shared at once, and say so" if options.share else "wait as private drafts for `teamrecall drafts`"
    lines = [
        f"Learning is on, in repositories that opted in. An excerpt of each conversation is read by {_reader()}.",
        f"That is at most {spending.daily_limit()} requests a day, of up to {ROOM:,} characters of conversation each.",
        f"Its proposals {becomes}. The server gets only them, each with one quote.",
        "In Codex, Gemini CLI and Copilot CLI it needs the hooks of this version's `teamrecall setup`.",
    ]
    if provider:
        lines.append(
            f"{', '.join(provider)} are kept in {home.home()} until you disable it, as Copilot's hooks lack them."
        )
    return status(options)[0], "\n".join(lines)


def disable(options: Namespace) -> Result:
    _marker().unlink(missing_ok=True)
    for job in backlog.waiting():
        job.unlink(missing_ok=True)
    if home.config().keys() & set(_STORED):
        home.update_config(**dict.fromkeys(_STORED))
    return status(options)[0], "Learning is off. Your drafts stay until you decide, or they expire."


def status(_: Namespace) -> Result:
    today, month, failures = spending.totals(only_today=True), spending.totals(only_today=False), spending.failures()
    facts: dict[str, Any] = {
        "enabled": _marker().exists(),
        "shares_automatically": bool(home.config().get("learn_share")),
        "daily_limit": spending.daily_limit(),
        "today": {"requests": 0, "tokens": 0, **today},
        "last_30_days": {"requests": 0, "tokens": 0, **month},
        "conversations_waiting": len(backlog.waiting()),
        "proposals_waiting": len(outbox.waiting()),
        "failures": failures[-_FAILURES_SHOWN:],
    }
    became = [f"{month[name]} {words}" for name, words in _BECAME.items() if month[name]]
    became += [f"{month['without_evidence']} without evidence"] if month["without_evidence"] else []
    sharing = ", and shares automatically" if facts["shares_automatically"] else ""
    lines = [
        f"Learning is {'on' if facts['enabled'] else 'off'}{sharing}. A conversation is read by {_reader()}.",
        f"Today: {today['requests']} of {facts['daily_limit']} requests, about {today['tokens']:,} tokens",
        f"Last 30 days of use: {month['requests']} requests, about {month['tokens']:,} tokens",
        f"Proposals: {', '.join(became) or 'none'}",
        f"Waiting: {len(backlog.waiting())} conversations to be read, {len(outbox.waiting())} for the server",
        *(f"Failed at {each['at']}: {each['failure']}" for each in facts["failures"]),
    ]
    return facts, "\n".join(lines)


def _line_of(outcome: Outcome) -> str:
    said = [
        f"{outcome.requests} request(s), about {outcome.tokens:,} tokens" if outcome.requests else "",
        f"{outcome.without_evidence} dropped for want of evidence" if outcome.without_evidence else "",
        f"skipped, as {outcome.skipped}" if outcome.skipped else "",
        f"failed: {outcome.failure}" if outcome.failure else "",
        f"today's limit of {spending.daily_limit()} requests is reached; go on tomorrow" * outcome.is_over_limit,
    ]
    return f"{Path(outcome.transcript).name}: {'; '.join(filter(None, said))}"


def from_transcripts(options: Namespace) -> Result:
    outcomes = [learn_from(Path(name).expanduser(), is_asked_for=True) for name in options.transcripts]
    taken, trouble = outbox.send()
    lines = [*map(_line_of, outcomes)]
    for item in taken:
        title = truncate(" ".join(item["title"].split()), _LONGEST_TITLE)
        lines.append(f"{_BECAME.get(item['outcome'])}: {title} ({item['id'] or item['reason'] or 'dropped'})")
    if any(item["outcome"] in ("draft", "rule") for item in taken):
        lines.append("Run `teamrecall drafts` to share or discard.")
    if trouble:
        lines.append(f"The proposals wait on this machine, and `teamrecall drafts` sends them: {trouble}")
    is_ok = not any(each.failure for each in outcomes)
    return {"transcripts": list(map(asdict, outcomes)), "items": taken, "ok": is_ok}, "\n".join(lines)


def work(_: Namespace) -> Result:
    """In the background. It looks again after it has let go of the lock, as a hook may have come just before."""
    time.sleep(_SETTLING)
    lock = home.make_private_folder(Path(locations.learning_folder())) / "lock"
    while _marker().exists():
        with home.alone(lock) as is_alone:
            if not is_alone:
                break
            for file, job in backlog.due():
                if _marker().exists():
                    outcome = learn_from(Path(str(job["transcript"])), is_asked_for=False)
                    backlog.finish(file, job, is_done=not (outcome.failure or outcome.is_over_limit))
            outbox.send()
        if not backlog.due():
            break
    return {}, ""
