"""Golden text for tests of the judge, which needs no server."""

from pathlib import Path

import pytest

from pgregress.kinds.judging import judge_test
from pgregress.kinds.script.kind import ScriptTest
from pgregress.kinds.script.real_psql import replay
from pgregress.model.plan import PlannedTest
from pgregress.psql.builtin import run_script
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.psql.versions import Version


def planned(**keys):
    return PlannedTest("t", Path("sql/t.sql"), **keys)


def judged(sql, expected, actual, **keys):
    """The report on `actual`, as if psql had printed it. `expected` may list alternatives."""
    texts = expected if isinstance(expected, list) else [expected]
    names = ["t.out", *(f"t_{number}.out" for number in range(1, len(texts)))]
    case = ScriptTest(planned(**keys), sql, list(zip(names, texts, strict=False)))
    return judge_test(case, replay(case.script(), actual)).file


def verdicts(file):
    return {each.line: each.verdict for each in file.differences}


def spliced(expected, actual, differences):
    """`expected` with the given differences taken over from `actual`."""
    pieces, position = [], 0
    for each in differences:
        pieces += [expected[position : each.expected_span[0]], actual[slice(*each.actual_span)]]
        position = each.expected_span[1]
    return b"".join([*pieces, expected[position:]])


@pytest.fixture
def transcribe(conninfo, regress_env, tmp_path):
    """The built-in client's transcript of a script."""

    def run(script, env=None):
        options = ClientOptions(
            conninfo, regress_env | (env or {}), tmp_path, version=Version(18, 3)
        )
        return run_script(script, options, Supervisor())

    return run


@pytest.fixture
def rejudge(real_psql, transcribe):
    """Records `sql` with one value of :v, then runs it with another."""

    def rejudge(sql, was, now, edited=None, **keys):
        def with_value(script, value):
            return f"SELECT current_setting('my.v') AS v \\gset\n{script}".encode(), {
                "PGOPTIONS": f"-c my.v={value}"
            }

        script, env = with_value(sql, was)
        expected = real_psql(script, env=env)
        script, env = with_value(edited or sql, now)
        case = ScriptTest(planned(**keys), script, [("t.out", expected)])
        transcript = transcribe(case.script(), env=env)
        file = judge_test(case, transcript).file
        if not file.masked:
            assert spliced(expected, transcript.output, file.differences) == transcript.output
        return file

    return rejudge
