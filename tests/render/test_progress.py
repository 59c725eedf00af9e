import io
import sys
import threading
from pathlib import Path

import pyte
import pytest
from msgspec.structs import replace

from pgregress.model.lines import LineSet
from pgregress.model.plan import Plan, PlannedTest, Slice
from pgregress.model.report import SliceResult
from pgregress.render.console import progress
from tests.support.reports import difference, file, report

TESTS = tuple(PlannedTest(name, Path(name)) for name in ("one", "two", "three"))
PLAN = Plan(Path(), Path(), (TESTS,))


class Terminal(io.StringIO):
    def isatty(self):
        return True

    def lines(self):
        screen = pyte.Screen(80, 24)
        pyte.Stream(screen).feed(self.getvalue().replace("\n", "\r\n"))
        return [" ".join(line.split()) for line in screen.display if line.strip()]


@pytest.fixture
def on_terminal(monkeypatch):
    def start():
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(progress, "_PATIENCE", 0)
        monkeypatch.setattr(progress, "_FRAME", 0)
        monkeypatch.setattr(sys, "stdout", Terminal())
        return sys.stdout, progress.progress_display()

    return start


def test_a_log_gets_the_origin_and_a_plain_line_for_each_file(capsys):
    display = progress.progress_display()
    display.run_started(PLAN, report())
    display.test_judged(file("one", seconds=0.012, expected_file="expected/one_1.out"))
    display.test_judged(file("two", difference(), selected=False))
    display.test_judged(file("three", difference(), mode="strict", seconds=2))
    assert capsys.readouterr().out.splitlines() == [
        "suite     /project",
        "endpoint  private PostgreSQL 18.3, database regression",
        "",
        "ok       one      12 ms  100 statements, against one_1.out",
        "differs  two       0 ms  99 of 100 statements matched, prerequisite",
        "FAIL     three    2.0 s  99 of 100 statements matched",
    ]


def test_a_terminal_shows_what_is_running_with_no_thread_and_leaves_no_trace(on_terminal):
    terminal, display = on_terminal()
    threads = threading.active_count()
    display.run_started(PLAN, report())
    for test in TESTS:
        display.test_started(test)
    display.tick()
    display.test_judged(file("one", difference(), mode="strict"))
    *_, judged, status = terminal.lines()
    assert judged.startswith("FAIL one")
    assert "1/3 1 failed" in status
    assert status.endswith("two, three")
    assert threading.active_count() == threads
    display.run_ended()
    assert terminal.lines()[-1] == judged


def test_waiting_ends_its_thread_and_clears_its_line_even_on_an_error(on_terminal):
    terminal, display = on_terminal()
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt), display.waiting("Installing PostgreSQL"):
        while "Installing" not in terminal.getvalue() and threading.active_count() > threads:
            threading.Event().wait(0.01)
        raise KeyboardInterrupt
    assert "Installing PostgreSQL" in terminal.getvalue()
    assert (terminal.lines(), threading.active_count()) == ([], threads)


def test_file_lines_align_for_a_slice_that_runs_alone(capsys):
    whole = PlannedTest("reports", Path())
    alone = replace(whole, only=LineSet.parse("1"), slices=(Slice("alone", LineSet.parse("1")),))
    display = progress.PlainProgress()
    display.run_started(Plan(Path(), Path(), ((whole,),), (alone,)), report())
    display.test_judged(file("reports"))
    display.test_judged(file("reports", only="1", slices=[SliceResult("alone", True)]))
    first, second = capsys.readouterr().out.splitlines()[-2:]
    assert "reports[alone]" in second
    assert first.index("0 ms") == second.index("0 ms")
