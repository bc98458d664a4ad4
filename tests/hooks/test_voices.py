from teamrecall.hooks.voices import Bars, Prospect, choose_voices

BARS = Bars(quote=0.5, offer=0.3, line=0.05)


def voices(*prospects):
    return choose_voices(prospects, BARS)


def test_a_likely_note_is_quoted_and_an_unlikely_one_is_not_mentioned():
    assert voices(Prospect("a", 0.1), Prospect("b", 0.6)) == (["b"], [])


def test_notes_that_may_help_are_offered_together_and_no_more_than_four():
    assert voices(Prospect("a", 0.2)) == ([], [])
    assert voices(Prospect("a", 0.2), Prospect("b", 0.25), Prospect("c", 0.01)) == ([], ["b", "a"])
    assert voices(*(Prospect(name, 0.2) for name in "abcdef")).offered == list("abcd")


def test_nothing_is_said_twice_but_a_note_that_was_offered_may_be_quoted():
    assert voices(Prospect("a", 0.9, is_told=True), Prospect("b", 0.4, is_named=True)) == ([], [])
    assert voices(Prospect("b", 0.6, is_named=True)) == (["b"], [])


def test_a_note_that_may_not_be_quoted_is_offered():
    assert voices(Prospect("a", 0.9, may_be_quoted=False)) == ([], ["a"])
