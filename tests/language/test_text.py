import pytest

from teamrecall.language.scripts import is_japanese
from teamrecall.language.sentences import sentences
from teamrecall.language.terms import terms, tickets


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("社内ＡＰＩの認証には", ["社内", "api", "認証"]),
        ("The retries are failing", ["retri", "fail"]),
        ("retry_max_count", ["retry_max_count", "retri", "max", "count"]),
        ("v2.10.1", ["v2.10.1", "2.10.1"]),
        ("C++ and C#", ["c++", "c#"]),
        ("인증서버", ["인증", "증서", "서버"]),
    ],
)
def test_terms(text, expected):
    assert terms(text) == expected


def test_tickets_are_told_from_versions_and_standards():
    assert tickets("障害POL-358、UTF-8、SHA-256、jetty-9.4 and pay-12.") == {"pol-358", "pay-12"}


def test_japanese_full_of_identifiers_is_japanese():
    assert is_japanese("UserSessionStore の retry_max_count を変更")
    assert not is_japanese("The label of the button in the header should read 保存 in the next release.")


def test_sentences_keep_commands_and_abbreviations_whole():
    text = "Use e.g. Redis. Run `echo a. B` or git add . Then go.\n一つ目。「はい。」と言う。"
    assert sentences(text) == [
        "Use e.g. Redis.",
        "Run `echo a. B` or git add . Then go.",
        "一つ目。",
        "「はい。」と言う。",
    ]
