"""Which memory holds an error."""

import pytest

from tests.support import Team

NOTES = {
    "inputs": "`Missing key inputs argument` means that the client library is too old.",
    "health": 'The platform says "Healthcheck failed!" when the port is not read from PORT.',
    "relation": '`relation "orders_v2" does not exist in the reporting replica` goes away after a schema reload.',
    "core": "`No module named 'google.adk.core'`: that package was split; import from the top.",
    "pnpm": "`pnpm: command not found` means that corepack is off.",
    "deadlock": "「在庫の引き当てに失敗しました」は、ロックの順序が逆のときに出る。",
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with Team(tmp_path_factory.mktemp("team")) as team:
        for name, body in NOTES.items():
            team.note(name, body, project="shop")
        team.settle()
        yield team


@pytest.mark.parametrize(
    ("error", "holders"),
    [
        ("ValueError: Missing key inputs argument! To use the API, provide `api_key`.", ["inputs"]),
        ("bash: line 1: pnpm: command not found", ["pnpm"]),
        ("bash: line 1: yarn: command not found", []),
        ("Healthcheck failed!", ["health"]),
        ('ERROR: relation "invoices" does not exist in the reporting replica', ["relation"]),
        ("ModuleNotFoundError: No module named 'google.adk.core'", ["core"]),
        ("エラー: 在庫の引き当てに失敗しました (注文 4711)", ["deadlock"]),
        ("ModuleNotFoundError: No module named 'google.adk'", []),
        ("error: the health of the replica failed", []),
    ],
)
def test_it_holds_the_error_and_not_merely_its_subject(shop, error, holders):
    reply = shop.post("/moments", moment="failure", near={"project": "shop"}, error=error)
    assert [hit["id"] for hit in reply["hits"]] == holders
