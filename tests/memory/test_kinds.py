import pytest

from teamrecall.language.markdown.about import title_of
from teamrecall.memory.kinds import kind_of

TICKED = "- [x] one\n- [x] two\n- [x] three"
REPORT = "\n".join(["The cause was a lock."] * 20)


@pytest.mark.parametrize(
    ("origin", "title", "status", "body", "kind"),
    [
        ("shop/CLAUDE.md", "Shop", "", "", "rule"),
        ("shop/.cursor/rules/tests.mdc", "Tests", "", TICKED, "rule"),
        ("shop/docs/archive/2024/cache.md", "Cache", "", "", "archive"),
        ("shop/docs/_old/CLAUDE.md", "Shop", "", "", "archive"),
        ("archive/docs/cache.md", "Cache", "", "", "other"),
        ("shop/docs/archive-format.md", "The archive format", "", "", "other"),
        ("shop/docs/runbooks/failover.md", "Failover", "", "", "lesson"),
        ("shop/docs/deploy.md", "デプロイ手順書", "", "", "lesson"),
        ("shop/plans/search.md", "Search", "In progress", "", "plan"),
        ("shop/plans/search.md", "Search", "✅ Complete", "", "finished"),
        ("shop/plans/search.md", "Search", "Not implemented", "", "plan"),
        ("shop/tasks/done/search.md", "Search", "", "", "finished"),
        ("shop/search.md", "Search", "", TICKED, "finished"),
        ("shop/search.md", "Search", "", f"{TICKED}\n- [ ] four", "other"),
        ("shop/lock.md", "The lock", "Completed", f"{REPORT}\n{TICKED}", "other"),
        ("shop/docs/sales_strategy.md", "Selling", "", "", "pitch"),
    ],
)
def test_the_kind_of_a_note(origin, title, status, body, kind):
    assert kind_of(origin, title, status, None, body) == kind


@pytest.mark.parametrize("junk", ["=======", "# =======", "* * *", "~~~~ ----"])
def test_a_ruled_line_is_no_title(junk):
    assert title_of(f"{junk.replace('~', '-')}\n\nCarts expire after a week.", "carts") == "Carts expire after a week"
