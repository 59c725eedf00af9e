import signal

import pytest

from pgregress.host import signals
from pgregress.host.signals import uninterrupted


@pytest.fixture(autouse=True)
def heeded():
    """A background job starts with Ctrl-C ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def steps_despite_two_presses():
    steps = []
    with pytest.raises(KeyboardInterrupt), uninterrupted():
        for step in ("first", "second"):
            signal.raise_signal(signal.SIGINT)
            steps.append(step)
    return steps


def test_two_presses_in_a_row_let_a_clean_up_finish():
    assert steps_despite_two_presses() == ["first", "second"]


def test_a_later_press_cuts_it_short(monkeypatch):
    clock = iter([0.0, 0.0, 5.0])
    monkeypatch.setattr(signals, "monotonic", lambda: next(clock))
    assert steps_despite_two_presses() == ["first"]
