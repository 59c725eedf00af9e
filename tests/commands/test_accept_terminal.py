"""The interactive review, through a real pseudo-terminal."""

import time

import pexpect
import pyte
import pytest

from tests.support.campaigns import CAMPAIGN, checkout, golden
from tests.support.postgres import query
from tests.support.project import COMMAND
from tests.support.reviewing import OUT, THREE, text, wrong


class Terminal:
    def __init__(self, project, arguments, columns):
        self.screen = pyte.Screen(columns, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.raw = b""
        env = project.environment({"TERM": "xterm", "NO_COLOR": "", "PYTHONUTF8": "1"})
        env = {name: value for name, value in env.items() if name not in ("COLUMNS", "LINES")}
        self.child = pexpect.spawn(
            COMMAND[0], [*COMMAND[1:], "accept", *arguments], env=env, dimensions=(24, columns)
        )
        self.press("", "? help")

    @property
    def text(self):
        return "\n".join(self.screen.display)

    def press(self, keys, *awaited):
        self.child.send(keys)
        deadline = time.monotonic() + 60
        while not all(each in self.text for each in awaited):
            assert time.monotonic() < deadline, self.text
            if not self.child.expect([pexpect.TIMEOUT, b"(?s).+"], timeout=0.2):
                continue
            self.raw += self.child.after
            self.stream.feed(self.child.after)

    def finish(self, keys):
        """The exit code, and what is left on the ordinary screen."""
        self.child.send(keys)
        rest = self.child.read().decode()
        self.child.close()
        return self.child.exitstatus, rest.rpartition("\x1b[?1049l")[2]

    def marked(self):
        rows = (self.screen.buffer[row].values() for row in range(2, 24))
        return "".join(cell.data for row in rows for cell in row if cell.reverse)


@pytest.fixture
def review(desk):
    opened = []

    def review(*arguments, columns=80):
        opened.append(Terminal(desk, arguments, columns))
        return opened[-1]

    yield review
    for each in opened:
        each.child.close(force=True)


def test_accept_reject_skip_and_undo_then_resume(desk, review):
    desk.tested(THREE)
    terminal = review()
    terminal.press("", " 1/3 ", "t:1  wrong-result", "1 │ SELECT 1 AS n;", "→ expected/t.out")
    assert terminal.marked() == "01"
    terminal.press("aa", " 3/3 ", "2 accepted")
    terminal.press("u", " 2/3 ", "1 accepted")
    terminal.press("rs", "End of the review", "1 rejected, 1 pending")
    assert desk.read(OUT) == THREE[OUT]
    code, printed = terminal.finish("\r")
    assert (code, "expected/t.out (1 change)" in printed) == (1, True)
    assert desk.read(OUT) == text(1, wrong(2), wrong(3))

    terminal = review()
    terminal.press("", " 1/1 ", "t:3")
    assert terminal.finish("aq")[0] == 0
    assert "1 rejected earlier" in desk.accept("--yes").out
    assert desk.read(OUT) == text(1, wrong(2), 3)
    assert desk.accept("t:2").code == 0
    assert desk.read(OUT) == text(1, 2, 3)


def test_keys_for_many_stop_at_new_errors_and_are_undone_whole(desk, review):
    typo = golden("b", "BEGIN;", ("SELECT ordrs AS n;", 1), 2, "COMMIT;", wrong(5))
    desk.tested(golden("a", wrong(1), wrong(2)), typo, THREE)
    terminal = review()
    terminal.press("v", "6 accepted", "b:2  unexpected-error", "1 statement: line 3")
    terminal.press("u", " 1/8 ", " 8 pending")
    terminal.press("A", "6 accepted", " 3/8 ")
    terminal.press("uf", "2 accepted", " 3/8 ", "c same cause (2)")
    terminal.press("c", "4 accepted", " 5/8 ")
    assert terminal.finish("q")[0] == 1
    desk.test()
    assert [list(desk.verdicts(name)) for name in "abt"] == [[], [5], [1, 2, 3]]


def test_one_key_takes_a_new_column_and_leaves_the_changed_total(desk, review, conninfo):
    rows = (
        "SELECT g AS id, g * 54.00 AS total, repeat('x', 90) AS wide FROM generate_series(1, 3) g"
    )
    query(conninfo, f"CREATE TABLE orders AS {rows}")
    sql = "".join(f"SELECT * FROM orders WHERE id {each};\n" for each in ("= 1", "< 3", "= 3"))
    desk.tested({"sql/t.sql": sql}).accept("--new")
    query(conninfo, "ALTER TABLE orders ADD currency text DEFAULT 'EUR'")
    query(conninfo, "UPDATE orders SET total = 102.00 WHERE id = 2")
    both = "column currency added; row 2, total 108.00 → 102.00"
    assert both in desk.test().out
    assert both in desk.command("show", "t:2").out
    assert both in desk.accept().out
    terminal = review(columns=100)
    terminal.press("", "w same change (2)")
    terminal.press("w", "2 accepted", "t:2", both, "102.00 | EUR")
    assert "↪" not in terminal.text
    assert terminal.finish("q")[0] == 1
    assert list(desk.tested().verdicts("t")) == [2]


def test_ctrl_c_writes_nothing_and_gives_the_terminal_back(desk, review):
    desk.tested(THREE)
    terminal = review()
    terminal.press("a", "1 accepted")
    code, printed = terminal.finish("\x03")
    assert (code, printed.strip(), desk.read(OUT)) == (2, "error: interrupted", THREE[OUT])


def test_it_fits_scrolls_and_follows_the_windows_size(desk, review):
    sql = "SELECT g, 'x' AS c FROM generate_series(1, 60) g;\n\\echo '\\033[2J' " + "wide " * 30
    desk.tested({"sql/a.sql": sql + "END\n", "sql/b.sql": "SELECT 1 AS id, 'x' AS c;\n"})
    desk.accept("b", "--yes")
    desk.tested({"expected/b.out": desk.read("expected/b.out").replace("| x", "| y")})
    terminal = review()
    terminal.press("", "a  new test", "lines 1-17 of")
    terminal.press("    ", "(60 rows)", "\\x1b[2J", "END")
    assert b"\x1b[2J" not in terminal.raw
    terminal.press("\x1b[C", "b:1", "row 1, c y → x")
    assert "actual" not in terminal.text
    terminal.screen.resize(24, 200)
    terminal.child.setwinsize(24, 200)
    terminal.press("", ">  b:1", "new test │", "│   actual")


def test_a_pinned_difference_asks_for_its_reason(desk, review, tmp_path):
    source = checkout(tmp_path / "upstream", THREE)
    desk.write({CAMPAIGN: f"upstream: {{tag: v1, from: '{source}'}}\nfiles:\n  t: strict\n"})
    desk.command("setup")
    desk.tested()
    terminal = review()
    terminal.press("", "as known in schedules/default.yaml")
    terminal.press("a\rquite x\x7fwrong", "Reason: quite wrong")
    terminal.press("\rf\x15später\r", "3 accepted")
    assert terminal.finish("q")[0] == desk.test().code == 0
    assert [desk.read(CAMPAIGN).count(each) for each in ("quite wrong", "später")] == [1, 2]
