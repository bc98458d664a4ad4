"""The document model. Every note here is a sample."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from teamrecall.language.markdown.blocks import blocks, statements
from teamrecall.language.markdown.chunks import chunks, text_of
from teamrecall.language.scripts import weight


def test_a_block_knows_its_context():
    note = (
        "# Ops\n## Production\nIt is fragile. Never do these:\n\n- Truncate tables\n  - [x] even sessions\n\n"
        "Limits:\n\n| Plan | Seats |\n|---|---|\n| Growth | 20 |\n\nRun this:\n```sh\n# note\nls\n```"
    )
    by_text = {block.text: block for block in blocks(note)}
    nested, row, code = by_text["[x] even sessions"], by_text["| Growth | 20 |"], by_text["# note\nls"]
    assert (nested.headings, nested.task, nested.lines) == (("Ops", "Production"), "done", (5, 6))
    assert nested.lead_in == ("Never do these:", "- Truncate tables")
    assert (row.lead_in, row.table_header) == (("Limits:",), "| Plan | Seats |")
    assert (code.kind, code.lead_in) == ("code", ("Run this:",))


@pytest.mark.parametrize(
    "hidden",
    [
        "<!--\nThe window is 14 days.\n\n- Or 14 weeks.\n```\n14\n```\n-->",
        "~~It is 14. Or not. Who knows.~~",
        "~~期間は14日。~~",
        "%% 14 days %%",
        "%%\n14 days\n\n14 weeks\n%%",
        "{/* 14 days */}",
        "<del>14 days</del>",
        "[ref]: https://example.com/14",
        "[![Build 14](https://img.example/14.svg)](https://ci.example/14)",
        '<a name="part-14"></a>',
        '<p align="center"><img src="data:image/png;base64,AA14AA=="></p>',
        "![diagram](data:image/png;base64,AA14AA==)",
    ],
)
def test_what_is_no_statement_is_left_out(hidden):
    assert [block.text for block in blocks(f"Before.\n\n{hidden}\n\nAfter.")] == ["Before.", "After."]


@pytest.mark.parametrize(
    "text",
    [
        "Write `<!-- x -->` or `~~x~~` to hide it.",
        "Use <div> for a List<String> on <your-branch>.",
        "It takes ~~5 seconds, and printf needs 100%% escaped.",
        "An opener <!-- that nothing closes is text.",
        "**Bold**, `code` and \\*stars\\* &amp; [a site](https://example.com/a) stay as typed.",
    ],
)
def test_other_text_is_quoted_as_typed(text):
    assert [block.text for block in blocks(text)] == [text]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("Never connect directly to the\nProduction database.", ["Never connect directly to the Production database."]),
        ("本番への直接接続は\n禁止されている。", ["本番への直接接続は禁止されている。"]),
        ("Timeout: 30 s\nRetries: 3", ["Timeout: 30 s", "Retries: 3"]),
        ("やること\n・設計\n・実装", ["やること", "設計", "実装"]),
    ],
)
def test_a_wrapped_sentence_is_one_sentence(typed, meant):
    assert statements(typed) == meant


def test_links_and_tags():
    note = (
        "Page #oncall, see [text](../other%20one.md#top), #12 and #fff. Test `[[ -f x ]]`.\n"
        "```sh\nif [[ x ]]; then echo #no; fi\n```\n| a |\n|---|\n| [[name\\|label]] |"
    )
    assert [link for block in blocks(note) for link in block.links] == ["../other one.md", "name"]
    assert [tag for block in blocks(note) for tag in block.tags] == ["oncall"]


def test_options_and_diagrams_are_marked():
    note = (
        "# Search\n## Rejected alternatives\nUse Solr.\n"
        "## 検討した選択肢\n### 案1\nUse Lucene.\n### 案2（採用）\nUse ours.\n"
        "## Decision\nUse Typesense.\n```mermaid\ngraph LR\n```"
    )
    found = [(block.kind, block.option) for block in blocks(note) if block.kind != "heading"]
    assert found == [("paragraph", option) for option in ("rejected", "considered", "", "")] + [("diagram", "")]


def test_deep_nesting_is_read_as_plain_text():
    assert "badger" in blocks("> " * 500 + "badger")[0].text
    assert (
        "badger" in blocks("".join(f"{'  ' * depth}- item\n" for depth in range(40)) + " " * 80 + "- badger")[-1].text
    )


def test_a_chunk_keeps_a_tables_header_and_a_commands_sentence():
    rows = "".join(f"| Plan number {n} | {n} seats |\n" for n in range(60))
    texts = list(map(text_of, chunks(blocks(f"| Plan | Limit |\n|---|---|\n{rows}"))))
    assert len(texts) > 1
    assert all(text.startswith("Plan | Limit\n") for text in texts)
    *_, last = map(
        text_of, chunks(blocks("Filler words. " * 40 + "Restart it so.\n```\n" + "restart now\n" * 20 + "```"))
    )
    assert last.startswith("Restart it so.\nrestart now")


PIECES = ["word ", "語句", "。", ". ", "\n", "\n\n", "# ", "\n```\n\n", "x" * 300, "長" * 150, "- ", "> ", "**", "| "]


@given(st.lists(st.sampled_from(PIECES), max_size=40))
def test_chunks_are_bounded_and_lose_no_word(parts):
    text = "".join(parts)
    cut = list(map(text_of, chunks(blocks(text))))
    assert all(weight(chunk) <= 2500 for chunk in cut)
    assert all("".join(cut).count(letter) >= text.count(letter) for letter in "wx語長")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("!!! never run the vacuum script", "never run the vacuum script"),
        ("%% marks a cell.\n\nRetry twice.\n\n    printf('100%%')", "Retry twice"),
        ("Write %%i, never one percent, and end with %%j.", "%%i, never one percent"),
        ("Dump to db_%%Y and never to db_%%m", "and never to"),
        (":::never on Fridays\n:::", "never on Fridays"),
        ("| Task | How |\n|---|---|\n| Find | `ps aux | grep x` then kill it |", "`ps aux | grep x` then kill it"),
        ("| Task | How |\n|---|---|\n| Find | look | and never kill it |", "and never kill it"),
    ],
)
def test_no_word_is_taken_for_markup(text, words):
    assert words in " ".join(block.plain for block in blocks(text))


def test_a_drawing_is_its_labels():
    drawing = (
        "==⚠  Switch to EXCALIDRAW VIEW to see this sample. ⚠==\n\n# Excalidraw Data\n\n## Text Elements\n"
        'Gateway ^a1B2c3D4\n\nLedger ^e5F6g7H8\n\n%%\n## Drawing\n```json\n{"id": "a1B2c3D4"}\n```\n%%'
    )
    assert [block.text for block in blocks(drawing)] == ["Gateway", "Ledger"]
