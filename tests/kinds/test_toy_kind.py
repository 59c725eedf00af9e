"""A new kind of test is one class. Selection, gates, shards, reports and review come with it."""

import json
from itertools import accumulate, pairwise
from xml.etree import ElementTree

import pytest

from pgregress.kinds.base import Comparison, Kind
from pgregress.kinds.registry import KINDS
from pgregress.model.report import Difference
from pgregress.model.transcript import Printout, Step, Transcript
from pgregress.model.verdicts import Verdict
from tests.support.campaigns import CAMPAIGN, golden
from tests.support.postgres import query


class Sums(Kind):
    """Each line of sums/NAME.sum is an expression, and expected/NAME.out has their values."""

    name = folder = "sums"

    @classmethod
    def find(cls, folder):
        return {path.stem: path for path in folder.place_of(cls).glob("*.sum")}

    def units(self, expected):
        return [Printout(n, n, text, b"") for n, text in enumerate(self.source.splitlines(), 1)]

    def run(self, client, supervisor):
        units = self.units(None)
        values = [query(client.conninfo, f"SELECT {unit.sql.decode()}")[0][0] for unit in units]
        output = "".join(f"{value}\n" for value in values).encode()
        return Transcript(output, [], [Step(unit.line, unit.line) for unit in units])

    def judge(self, transcript, expected):
        if not expected:
            return Comparison()
        sides = zip(self.units(None), spans(expected.text), spans(transcript.output), strict=True)
        return Comparison(
            [
                Difference(
                    *(unit.line, unit.line, Verdict.WRONG_RESULT),
                    sql=unit.sql.decode(),
                    expected_span=old,
                    actual_span=new,
                )
                for unit, old, new in sides
                if expected.text[slice(*old)] != transcript.output[slice(*new)]
            ]
        )


def spans(text):
    return list(pairwise(accumulate(map(len, text.splitlines(True)), initial=0)))


@pytest.fixture
def desk(desk, monkeypatch):
    monkeypatch.setitem(KINDS, Sums.name, Sums)
    desk.write({"sums/good.sum": "1 + 1\n", "expected/good.out": "2\n"})
    desk.write({"sums/bad.sum": "2 + 2\n6 * 7\n", "expected/bad.out": "4\n41\n"})
    desk.write(golden("script", 1))
    return desk


def test_it_runs_beside_scripts_and_is_reported_and_accepted(desk):
    result = desk.test()
    assert (result.code, "bad:2" in result.out, "6 * 7" in result.out) == (1, True, True)
    counts = {f["name"]: (f["kind"], f["matched"], f["statements"]) for f in desk.report()["files"]}
    assert counts == {"bad": ("sums", 1, 2), "good": ("sums", 1, 1), "script": ("script", 1, 1)}
    failed = ElementTree.parse(desk.latest / "junit.xml").findall(".//testcase[failure]")
    assert [case.get("name") for case in failed] == ["bad"]
    assert "-41\n+42\n" in (desk.latest / "regression.diffs").read_text()
    assert desk.accept("--yes").code == 0
    assert (desk.read("expected/bad.out"), desk.test().code) == ("4\n42\n", 0)


def test_its_units_are_admitted_and_gate(desk):
    desk.write({CAMPAIGN: "files:\n  good: strict\n  bad: discovery\n  script: strict\n"})
    target = "--dsn", desk.dsn, "--dbname", "toy"
    assert desk.command("admit", "bad", *target).code == 0
    assert desk.command("gate", *target).code == 0
    assert [(s["lines"], s["passed"]) for s in desk.file("bad")["slices"]] == [("1", True)]
    desk.write({"expected/bad.out": "5\n41\n"})
    assert desk.command("gate", *target).code == 1


def test_it_is_sharded_and_merged(desk):
    for shard in "12":
        desk.test("--shard", f"{shard}/2", "--out", shard)
    merged = desk.command("report", "--merge", "1", "2", "--json")
    files = json.loads(merged.out)["files"]
    assert merged.code == 1
    assert {f["name"]: f["passed"] for f in files} == {"bad": False, "good": True, "script": True}


def test_it_is_selected_by_its_kind_and_found_in_a_flat_folder(desk):
    desk.test("--kind", "sums")
    assert [file["name"] for file in desk.report()["files"]] == ["bad", "good"]
    desk.write({"flat/one.sum": "1\n", "flat/expected/one.out": "1\n", "flat/other.sql": ""})
    assert desk.test("--suite", "flat", "--kind", "sums").code == 0
    assert "nothing is selected by --kind sums" in desk.test("script", "--kind", "sums").err
