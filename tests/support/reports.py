"""Reports for tests that need no server."""

from pgregress.judge.diff import unified
from pgregress.model.errors import Problem
from pgregress.model.plan import Mode
from pgregress.model.report import (
    Cause,
    Difference,
    EndpointInfo,
    FileReport,
    Report,
    SliceResult,
    Status,
    SuiteInfo,
)
from pgregress.model.verdicts import Verdict

# Acts on a terminal, a CI runner, TAP, XML, HTML or Markdown, unless it is escaped.
HOSTILE = (
    "\x1b[2J\x07\x00\ufffe ]]> <img src=x onerror=alert(1)></script><!-- \"' &amp; ``` | @team "
    "[a](b) # SKIP ##[error]x %0A\r::warning::y\n::error::z\n  ::stop-commands::t\nok 9\n```\n# h"
)


def grid(*rows, header=("n",)):
    """A result table as psql aligns text."""
    rows = [tuple(map(str, row)) if isinstance(row, tuple) else (str(row),) for row in rows]
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]

    def line(cells, fit):
        return " " + " | ".join(fit(*each) for each in zip(cells, widths, strict=True))

    lines = [line(header, str.center) + " ", "+".join("-" * (width + 2) for width in widths)]
    lines += (line(row, str.ljust).rstrip() for row in rows)
    return "\n".join([*lines, f"({len(rows)} row{'s' * (len(rows) != 1)})", "", ""])


def difference(line=1, verdict="wrong-result", sql="SELECT n;", expected=None, actual=None, **more):
    expected = grid(7) if expected is None else expected
    actual = grid(8) if actual is None else actual
    diff = unified(f"{sql}\n{expected}".encode(), f"{sql}\n{actual}".encode()).decode()
    more.setdefault("end_line", line + sql.count("\n"))
    return Difference(
        line, verdict=Verdict(verdict), sql=sql, expected=expected, actual=actual, diff=diff, **more
    )


def file(name="one", *differences, statements=100, mode="discovery", **more):
    """In a strict file, every difference without an excuse gates."""
    strict = mode == "strict"
    for each in differences:
        each.gates |= strict and not each.excuse
    defaults = {
        "status": Status.DIFFERS if differences else Status.MATCH,
        "matched": statements - sum(each.statements for each in differences),
        "passed": not any(each.gates for each in differences),
        "gates": strict,
        "sql_file": f"sql/{name}.sql",
        "expected_file": f"expected/{name}.out",
    }
    return FileReport(
        name, Mode(mode), statements=statements, differences=list(differences), **defaults | more
    )


def report(*files, **more):
    defaults = {
        "exit_code": 2 if more.get("problems") else int(not all(each.passed for each in files)),
        "suite": SuiteInfo("/project", "/project"),
        "endpoint": EndpointInfo("private PostgreSQL 18.3", True, "18.3", 18, "regression"),
    }
    return Report(files=list(files), **defaults | more)


def hostile_report():
    """HOSTILE in every text that a user or a server has a say in."""

    texts = {"sql": HOSTILE, "expected": f"{HOSTILE}\n", "actual": f"x{HOSTILE}x\n"}
    words = {"message": f"m{HOSTILE}", "group": HOSTILE, "sqlstate": HOSTILE}
    return report(
        file(
            HOSTILE,
            difference(1, "internal", **texts, **words),
            difference(20, "unexpected-error", **texts, **words, cause=Cause(HOSTILE, 9, HOSTILE)),
            mode="strict",
            slices=[SliceResult(HOSTILE, False, "1-10", 1)],
            failures=[HOSTILE],
            notes=[HOSTILE],
            server_log=[HOSTILE],
        ),
        suite=SuiteInfo(HOSTILE, HOSTILE, HOSTILE, HOSTILE),
        endpoint=EndpointInfo(HOSTILE, False, HOSTILE, 18, HOSTILE, applied_with_set=[HOSTILE]),
        problems=[Problem(HOSTILE, HOSTILE, HOSTILE, 3)],
        warnings=[Problem(HOSTILE)],
        started=HOSTILE,
    )
