"""The judge on PostgreSQL's own expected files, with no server."""

import random

import pytest

from pgregress.kinds.judging import judge_test
from pgregress.kinds.script.alignment import Alignment
from pgregress.kinds.script.differences import disagreements
from pgregress.kinds.script.kind import ScriptTest
from pgregress.kinds.script.layout import layout
from pgregress.kinds.script.real_psql import replay
from pgregress.model.transcript import Transcript
from tests.support.golden import judged, planned, spliced


@pytest.fixture(scope="module")
def pairs(checkout):
    suite = checkout / "src/test/regress"
    found = [
        (path.stem, path.read_bytes(), (suite / f"expected/{path.stem}.out").read_bytes())
        for path in sorted(suite.glob("sql/*.sql"))
    ]
    assert len(found) == 232
    return found


def test_each_expected_file_matches_itself(pairs):
    for name, sql, expected in pairs:
        file = judged(sql, expected, expected)
        assert (name, file.status, file.matched) == (name, "match", file.statements)
        assert file.statements
        # Equal files take a short cut, so walk them statement by statement as well.
        assert not list(disagreements(Alignment(layout(sql, expected), replay(sql, expected)))), (
            name
        )


def test_a_changed_output_is_charged_to_exactly_its_statement(pairs):
    chance = random.Random(18)
    for name, sql, expected in pairs * 3:
        alignment = Alignment(layout(sql, expected), original := replay(sql, expected))
        anchors = [*alignment.layout.anchors, True]
        index = chance.choice(
            [
                i
                for i, block in enumerate(alignment.blocks)
                if block.counts and all(anchors[i : i + 2])
            ]
        )
        start, end = anchors[index].echo_end, alignment.bounds[index + 1]
        output = changed(expected[start:end], chance)
        actual = expected[:start] + output + expected[end:]
        shift, block = len(actual) - len(expected), alignment.blocks[index]
        line_ends = [
            offset + shift * (line >= block.end_line)
            for line, offset in enumerate(original.line_ends, 1)
        ]

        case = ScriptTest(planned(), sql, [("t.out", expected)])
        file = judge_test(case, Transcript(actual, line_ends, original.steps)).file
        places = [(each.line, each.end_line) for each in file.differences]
        assert (name, places) == (name, [(block.line, block.end_line)])
        assert file.matched == file.statements - 1
        assert spliced(expected, actual, file.differences) == actual


def changed(output, chance):
    lines = output.splitlines(keepends=True)
    kind = chance.choice(["error", "notice", *(["nothing", "edit", "cut"] if lines else [])])
    if kind == "error":
        return b"ERROR:  planted\n"
    if kind == "notice":
        return b"NOTICE:  planted\n" + output
    if kind == "nothing":
        return b""
    place = chance.randrange(len(lines))
    lines[place] = b"" if kind == "cut" else b"?" + lines[place]
    return b"".join(lines)
