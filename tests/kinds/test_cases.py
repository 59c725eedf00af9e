"""Units that are known by their names are counted, listed as known, and admitted by name."""

import pytest

from pgregress.kinds.base import Comparison, Expectation, Kind
from pgregress.kinds.registry import KINDS
from pgregress.model.cases import Case, case_names
from pgregress.model.report import Difference
from pgregress.model.transcript import Printout, Step, Transcript
from pgregress.model.verdicts import Verdict
from tests.support.campaigns import CAMPAIGN, LOCK, problems


class Marks(Kind):
    """marks/NAME has a case on each line, after + if it passes, - if it fails or ~ if skipped."""

    name = folder = "marks"
    expectation = Expectation.NONE

    @classmethod
    def find(cls, folder):
        return {path.name: path for path in folder.place_of(cls).glob("*")}

    def units(self, expected):
        return [Printout(1, 1, b"", b"")]

    def run(self, client, supervisor):
        flag = client.cwd / "ran-before"
        output = self.source.replace(b"?", b"-" if flag.exists() else b"+")
        flag.touch()
        return Transcript(output, [], [Step(1, 1)])

    def judge(self, transcript, expected):
        lines = transcript.output.decode().splitlines()
        marked = list(zip(case_names(line[1:] for line in lines), lines, strict=True))
        return Comparison(
            [Difference(1, 1, Verdict.WRONG_RESULT, case=n) for n, at in marked if at[0] == "-"],
            cases=[Case(name, 1, line[0] == "~") for name, line in marked],
        )


@pytest.fixture
def marked(desk, monkeypatch):
    monkeypatch.setitem(KINDS, Marks.name, Marks)

    def marked(marks, command="run", entry=None):
        desk.write({"marks/t": marks.replace(" ", "\n")})
        if entry:
            desk.write({CAMPAIGN: f"files:\n  t: {entry}\n"})
        quick = (
            [] if "admit" in command else ["--use-existing"]
        )  # admit confirms in a new database.
        return desk.command(*command.split(), "--dsn", desk.dsn, *quick)

    return marked


def locked(desk):
    return [line[7:] for line in desk.read(LOCK).splitlines() if line.startswith("case\tt\t")]


def test_names_are_unique_and_fit_on_a_line():
    labels = ["a", "a (2)", "a", " b\t\n c ", "", "a"]
    assert list(case_names(labels)) == ["a", "a (2)", "a (3)", "b c", "test 5", "a (4)"]


def test_a_test_with_no_expectation_is_never_new_and_is_not_accepted(desk, marked):
    assert (marked("+a ~b", entry="strict").code, problems(desk)) == (0, [])
    result, file = marked("+a ~b -c"), desk.file("t")
    assert (result.code, file["status"], file["matched"], file["statements"]) == (
        1,
        "differs",
        1,
        3,
    )
    assert "t:1  c  wrong-result" in result.out
    before = desk.snapshot()
    assert "no expected output" in desk.accept("--yes").text
    assert (desk.accept("--yes", "t").code, desk.snapshot()) == (2, before)


@pytest.mark.parametrize(
    ("known", "marks", "code"),
    [
        ("case: 'copy*'", "+a -copy_in -copy_out", 0),
        ("case: 'copy*'", "-a -copy_in", 1),
        ("case: 'copy*'", "+a +copy_in -copy_out", 1),
        ("case: 'copy*', verdict: any", "+copy_in -copy_out", 0),
        ("case: 'copy*', verdict: unexpected-error", "-copy_in", 1),
        ("case: ['*[1]', b]", "-a[1] -b +a1", 0),
    ],
)
def test_a_known_case_may_fail_and_may_not_pass(marked, known, marks, code):
    assert marked(marks, entry=f"{{known: [{{{known}, reason: later}}]}}").code == code


def test_a_known_entry_has_lines_or_a_case(marked):
    assert "either lines or a case" in marked("+a", entry="{known: [{case: a, lines: 1}]}").err


def test_an_admitted_case_must_go_on_passing(desk, marked):
    assert marked("+a +b -c ~d ?flaky", "admit t", "discovery").code == 0
    assert (locked(desk), problems(desk)) == (["a", "b"], [])
    result = marked("+b +a +c -new", "gate")
    assert (result.code, "1 newly passing" in result.out, "PASSED" in result.out) == (0, True, True)
    for marks in ("+a -b", "+a ~b", "+a"):
        assert marked(marks, "gate").code == 1
        assert [each["case"] for each in desk.file("t")["differences"] if each["gates"]] == ["b"]
    assert (marked("+a +c -e", "admit t").code, locked(desk)) == (1, ["a", "b", "c"])
    assert marked("+a +c", "gate", "{mode: discovery, known: [{case: b}]}").code == 0


def test_admit_narrows_known_cases_and_promotes(desk, marked):
    entry = "{mode: discovery, known: [{case: 'x*', reason: why}, {case: y}, {case: 'z*'}]}"
    assert marked("+x1 -x2 -x3 +y -z1", "admit t", entry).code == 0
    narrowed = "{mode: strict, known: [{case: [x2, x3], reason: why}, {case: 'z*'}]}"
    assert (desk.read(CAMPAIGN), locked(desk)) == (f"files:\n  t: {narrowed}\n", ["x1", "y"])


def test_cases_on_one_line_are_told_apart_across_runs(desk, marked):
    marked("-a -b ?c", "run --repeat 2 --out first")
    assert desk.file("t")["failures"] == ['flaky: t:1 "c" differed in 1 of 2 runs']
    marked("+a -b -c +d", "run --out second")
    marked("-b +c -d +a")
    assert "1 regression, 1 newly matching" in desk.command("report", "--against", "second").out
