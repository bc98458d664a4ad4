"""Threads take turns at Python, and a turn never holds a request up for good."""

import threading

import pytest

from teamrecall.runtime import turns
from teamrecall.runtime.turns import stepping_aside, taking_turns

NEVER = 60  # seconds


@pytest.fixture
def long_turns(monkeypatch):
    monkeypatch.setattr(turns, "_LONGEST_TURN", NEVER * 2)


def another_thread_asks():
    """The event is set once that thread is at work."""
    working = threading.Event()

    def work():
        with taking_turns():
            working.set()

    threading.Thread(target=work, daemon=True).start()
    return working


def test_a_thread_waits_until_the_turn_is_over(long_turns):
    with taking_turns():
        with taking_turns():
            working = another_thread_asks()
        assert not working.wait(0.1)
    assert working.wait(NEVER)


def test_others_work_while_a_thread_steps_aside(long_turns):
    with taking_turns():
        with stepping_aside():
            assert another_thread_asks().wait(NEVER)
        working = another_thread_asks()
        assert not working.wait(0.1)
    assert working.wait(NEVER)


def test_a_thread_that_is_stuck_holds_nobody_up():
    with taking_turns():
        assert another_thread_asks().wait(NEVER)


def test_a_failure_ends_the_turn(long_turns):
    with pytest.raises(ZeroDivisionError), taking_turns(), stepping_aside():
        raise ZeroDivisionError
    assert another_thread_asks().wait(NEVER)
