import re
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from teamrecall.memory import header
from teamrecall.memory.format import parse, rewrite
from teamrecall.memory.merging import join
from teamrecall.memory.place import Place, folder_name, slug, tidy
from teamrecall.runtime.clock import Clock

CLOCK = Clock(ZoneInfo("Asia/Tokyo"))
MODIFIED = datetime(2020, 1, 1, tzinfo=UTC)
CLEAN = "---\ntitle: 決済の方針\ntags: [a, b]\n---\n決済は3回までリトライする。\n\n二行目。\n"


def read(content, path="a.md"):
    return parse(content if isinstance(content, bytes) else content.encode(), path, CLOCK, lambda: MODIFIED)


@pytest.mark.parametrize(
    "content",
    [
        *(CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-be", "cp932", "euc_jp")),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        f"\n\n{CLEAN}".encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    for memory in (read(content), read(rewrite(content, {"type": "decision"}))):
        assert (memory.title, memory.tags, memory.body, memory.problems) == (
            "決済の方針",
            ["a", "b"],
            read(CLEAN).body,
            [],
        )


@pytest.mark.parametrize(
    ("typed", "field", "meant"),
    [
        ("tags: a, b", "tags", ["a", "b"]),
        ("tags: a", "tags", ["a"]),
        ("Tags:\n- a\n- b", "tags", ["a", "b"]),
        ("tags: #a #b", "tags", ["a", "b"]),
        ("tags: 決済、認証", "tags", ["決済", "認証"]),
        ("title: 2026", "title", "2026"),
        ("title: no", "title", "no"),
        ("title: fix #12", "title", "fix #12"),
        ("title: Note: a colon", "title", "Note: a colon"),
        ("title：全角", "title", "全角"),
        ("work_unit: 0123", "place", Place(work_unit="0123")),
        ("phase: 設計", "place", Place(phase="design")),
        ("created: 2026/10/2", "updated", datetime(2026, 10, 1, 15, tzinfo=UTC)),
        ("created: 2026年10月2日", "updated", datetime(2026, 10, 1, 15, tzinfo=UTC)),
        ("created: Oct 2, 2026", "updated", datetime(2026, 10, 1, 15, tzinfo=UTC)),
        ("updated: 2026-10-02 12:30 +02:00", "updated", datetime(2026, 10, 2, 10, 30, tzinfo=UTC)),
        ("expires: 2026-10-02", "expires", datetime(2026, 10, 2, 14, 59, 59, tzinfo=UTC)),
    ],
)
def test_frontmatter_is_read_as_the_person_meant(typed, field, meant):
    assert getattr(read(f"---\n{typed}\n---\ntext"), field) == meant


@pytest.mark.parametrize(
    "line", ["created: 2026-02-30", "created: 01/02/2026", "x: [unclosed", "x: &a [*a]", "x: " + "[" * 5000]
)
def test_a_bad_key_costs_only_itself_and_is_reported_with_its_line(line):
    memory = read(f"---\ntitle: kept\n{line}\ntags: [t]\n---\nbody")
    assert (memory.title, memory.tags, memory.updated) == ("kept", ["t"], MODIFIED)
    assert [problem.line for problem in memory.problems] == [3]


def test_oversized_frontmatter_is_not_parsed():
    assert "64,000" in read("---\n" + "key: value\n" * 7000 + "---\nbody").problems[0].message


def test_axes_come_from_the_frontmatter_then_the_path():
    assert read("---\nrole: qa\n---\nx", "shop/backend/sato/03-issue/PAY-1/design/a.md").place == Place(
        "shop", "qa", "sato", "PAY-1", "design"
    )
    assert read("---\nowner: kato\n---\nx", "_private/shop/backend/sato/01-inbox/a.md").place.owner == "sato"


def test_an_edit_leaves_other_keys_and_comments_as_they_were():
    before = "---\n# about\nodd: 0123  # keep\ntitle: old  # why\nbroken: a: b\ntags:\n  - x # first\n---\n  body\n"
    after = rewrite(before.encode(), {"title": "new", "tags": ["y"], "type": "user"}).decode()
    assert (
        after == "---\n# about\nodd: 0123  # keep\ntitle: new  # why\nbroken: a: b\n"
        'tags: ["y"]\n# first\ntype: user\n---\n  body\n'
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "cp932"])
def test_an_edit_keeps_windows_line_ends(encoding):
    windows = CLEAN.replace("\n", "\r\n")
    assert rewrite(windows.encode(encoding), {}) == windows.encode()


@pytest.mark.parametrize("key", ["supersedes", "tags", "earlier_wording"])
def test_what_one_side_took_off_a_list_stays_off_when_the_other_added_to_it(key):
    base, took_off, added = (f"---\n{key}: [{names}]\n---\nx\n".encode() for names in ("a, b", "b", "a, b, c"))
    assert join(base, took_off, added) == join(base, added, took_off) == f"---\n{key}: [b, c]\n---\nx\n".encode()


def test_tags_that_were_typed_with_commas_are_joined_one_by_one():
    versions = (f"---\ntags: {tags}\n---\nx\n".encode() for tags in ("a, b", "a, b, c", "[a, b, d]"))
    assert read(join(*versions)).tags == ["a", "b", "c", "d"]


one_line = st.text(min_size=1).map(lambda text: " ".join(text.split())).filter(bool)


@given(one_line, one_line, st.text(st.characters(exclude_characters="\r\0\x1a", exclude_categories=["Cs"])))
def test_what_is_written_reads_back_here_and_in_plain_yaml(title, unit, body):
    content = rewrite(b"", {"title": title, "work_unit": unit}, body)
    memory = read(content)
    assert (memory.title, memory.body, memory.problems) == (title, body.strip("\n").rstrip(), [])
    assert yaml.safe_load(content.decode().split("---\n")[1]) == {"title": title, "work_unit": unit}


@given(st.binary(max_size=60).map(lambda noise: b"---\nkey: " + noise.replace(b"\0", b"") + b"\n---\nbody"))
def test_no_frontmatter_makes_reading_fail(content):
    assert "body" in read(content).body


@given(
    st.text(min_size=1, max_size=60).map(lambda text: tidy("owner", text)).filter(bool)
    | st.sampled_from(["CON", "..", "a/b"])
)
def test_names_are_legal_everywhere_and_folders_reversible(text):
    for name in (slug(text), folder_name(text)):
        assert not re.search(r'[\x00-\x1f<>:"/\\|?*]|^[._]|[. ]$|^(?i:con|nul)$', name)
    assert len(slug(text * 9).encode()) <= 130
    assert Place.of_path(f"_private/p/r/{folder_name(text)}/01-inbox/a.md").owner == text


@given(st.text("a1あ_ :.-/+#\"'\\、。\t\u3000", max_size=8), st.booleans())
def test_a_line_that_skips_yaml_is_read_as_yaml_would(value, quoted):
    line = f'key: "{value}"\n' if quoted else f"key: {value}\n"
    try:
        expected = yaml.load(line, header._LOADER)
    except yaml.YAMLError:
        with pytest.raises(yaml.YAMLError):
            header._load(line)
    else:
        assert header._load(line) == expected
