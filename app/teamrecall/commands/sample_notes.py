"""What the sample team has besides the sample set: a repository, decisions, rules and drafts. All of it is invented."""

from typing import Any

RUNBOOK = """# Releasing the shop

A release goes out on Tuesday or Thursday. If it goes wrong, see [Rolling back](#rolling-back).

## Before you start

- [x] The checkout tests are green on `main`
- [ ] Somebody on call knows[^call]

The canary takes 5% of traffic for 10 minutes. Releases are announced in the shop channel.

## Steps

```sh
# Migrations go first, and must work with the old code too.
make migrate ENV=production
./deploy.sh --tag "$(git describe)" --canary 5
```

The script is `scripts/deploy.sh`, and the limits below are set in `deploy/canary.yaml`.

| Signal | Limit | What to do |
|---|--:|---|
| Checkout errors | 1% | Roll back at once |
| Latency, 95th percentile | 800 ms | Wait five minutes, then roll back |
| Queue length | 5,000 | Add a worker, and go on |

## Rolling back

```python
def previous_tag(tags: list[str]) -> str:
    # The last release that ran for a whole day.
    return next(tag for tag in reversed(tags) if hours_live(tag) >= 24)
```

A migration is never rolled back. Write a new one that undoes it.

[^call]: The rota changes on Monday morning.
"""
DOCUMENTS = {
    "docs/releasing.md": RUNBOOK,
    "CLAUDE.md": "# Working in the shop\n\nRun `make check` before you commit. Prices are integers in yen.\n",
}
CORRECTION = {"title": "The canary runs longer", "body": "The canary takes 5% of traffic for 30 minutes."}
RULES: list[dict[str, Any]] = [
    {"title": "No personal data in logs", "body": "Never log a customer's name, address or e-mail.", "pinned": True},
    {
        "title": "Billing changes need a ledger entry",
        "body": "Every change to an amount writes a ledger entry in the same transaction.",
        "applies_to": ["src/billing/**"],
    },
]
DECISIONS = {"retry", "tax", "stock", "tz", "deploy", "sessions", "vitest", "refund", "oidc"}  # of the sample set
ERROR = "FATAL: remaining connection slots are reserved for superusers"
ITS_CAUSE = {
    "title": "Tests run out of database connections",
    "body": f"`{ERROR}` in CI means that a test left its pool open. Close it in the fixture in `tests/conftest.py`.",
}
DRAFTS = [
    {
        "title": "The sandbox gateway rejects amounts under 50 yen",
        "body": "The payment gateway's sandbox answers `amount_too_small` below 50 yen. Test orders must cost more.",
        "quote": "It was the 10-yen test order: the sandbox refuses anything under 50.",
        "said_by": "person",
    },
    {
        "title": "検索の同義語は辞書で管理する",
        "body": "商品検索の同義語は、コードではなく辞書に入れる。運用チームが自分で直せるため。",
        "quote": "同義語はコードじゃなくて辞書に入れて。運用が自分で直せるように。",
        "said_by": "person",
    },
]
MISTAKE = {"title": "Scratch note", "body": "A note that was saved by mistake."}
