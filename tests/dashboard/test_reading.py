"""A memory's text as a document."""

import re

from teamrecall.dashboard.highlighting import _LANGUAGES, highlighted
from teamrecall.dashboard.markdown import to_html
from teamrecall.dashboard.marking import differing


def test_headings_have_links_and_the_title_is_not_repeated():
    body = "# Guide\n\n[Down](#手順-2) [[other#Set up]]\n\n### 手順 2\n\n#### Notes\n\n#### Notes"
    html, headings = to_html(body, {"other": "OTHER"}, title="guide")
    assert [(each.level, each.anchor) for each in headings] == [
        (2, "section-手順-2"),
        (3, "section-notes"),
        (3, "section-notes-1"),
    ]
    assert "Guide" not in html
    assert re.findall(r'<a href="(.*?)"', html) == ["#section-手順-2", "/dashboard/memory/OTHER#section-set-up"]


def test_footnotes_work_and_one_that_nothing_refers_to_is_still_shown():
    html = to_html("Text.[^a]\n\n[^a]: Used.\n\n[^b]: Forgotten.", {}).html
    assert 'href="#fn1"' in html and "Used." in html and "Forgotten." in html


def test_images_and_files_that_are_no_memory_lead_to_no_error():
    html = to_html(
        "![Flow](img/flow.png) [code](../src/a.py) [![CI](https://ci.example/b.svg)](https://ci.example)", {}
    ).html
    assert re.findall('href="(.*?)"', html) == ["https://ci.example"]
    assert "Image: Flow" in html and "<img" not in html


def test_code_is_coloured_and_stays_text():
    html = to_html('```python\nif a: print("<b>")\n```\n\n```"><b>\n<b>\n```', {}).html
    assert '<span class="k">if</span>' in html and "<b>" not in html
    assert all(highlighted("x\n", language) for language in _LANGUAGES)


def test_what_differs_is_marked_in_either_language():
    assert (
        differing("Do not cache <b>it</b>.", "Do cache <b>it</b>.")
        == "Do <mark>not </mark>cache &lt;b&gt;it&lt;/b&gt;."
    )
    assert "<mark>5</mark>" in differing(
        "決済APIのリトライは最大5回にした。", "決済APIは冪等キー付きで最大3回までリトライする。"
    )
