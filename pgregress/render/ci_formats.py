"""This module writes a run for CI systems: as JUnit XML, as TAP, or as GitHub annotations."""

import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from click import unstyle
from msgspec import Struct

from pgregress.model.report import FileReport, Report, Status
from pgregress.render import words
from pgregress.render.escape import escape_ci_commands, for_tap, for_workflow, for_xml, one_line
from pgregress.render.failures import DIFF_LINES, Failure, file_failure, plain_text, slice_failure
from pgregress.render.style import LOG_WIDTH

_ANNOTATIONS = 50  # GitHub keeps no more than this for one job.
_ANNOTATIONS_OF_A_FILE = 3


class Case(Struct, frozen=True):
    """A Case is a test case as JUnit and TAP know it. Each file is one, and so is each slice."""

    file: FileReport
    name: str
    seconds: float = 0.0
    failure: Failure | None = None
    excused: str = ""  # This says why it is neither a pass nor a failure.


def cases(report: Report) -> Iterator[Case]:
    for file in report.files:
        failure = None if file.passed else file_failure(file)
        if not (file.only and file.slices):
            yield _file_case(file, failure)
        for result in file.slices:
            name = f"{file.name}[{result.id}]"
            if file.only:
                yield Case(file, name, file.seconds, failure)
            else:
                yield Case(file, name, 0.0, None if result.passed else slice_failure(file, result))


def _file_case(file: FileReport, failure: Failure | None) -> Case:
    # A failure that lies only in slices is reported by the slices' own cases.
    if failure and (file.gates or file.failures or all(each.passed for each in file.slices)):
        return Case(file, file.name, file.seconds, failure)
    if file.gates or file.status is Status.MATCH:
        return Case(file, file.name, file.seconds)
    return Case(file, file.name, file.seconds, excused=f"{file.mode}: {words.how_it_went(file)}")


def junit_xml(report: Report) -> str:
    suite = Path(report.suite.campaign or report.suite.directory).stem or "pgregress"
    found = list(cases(report))
    origin = (_element("property", name=k, value=v) for k, v in words.origin(report).items())
    body = [_element("properties", "".join(origin))]
    # A run that the harness could not finish must not look green.
    for number, problem in enumerate(report.problems, 1):
        error = _element("error", for_xml(str(problem)), message=problem.cause)
        body.append(_element("testcase", error, classname=suite, name=f"harness error {number}"))
    body += (_junit_case(each, suite) for each in found)
    totals = {
        "tests": len(found) + len(report.problems),
        "failures": sum(case.failure is not None for case in found),
        "errors": len(report.problems),
        "time": f"{report.seconds:.3f}",
    }
    lines, skipped = "\n".join(["", *body, ""]), sum(bool(case.excused) for case in found)
    testsuite = _element(
        "testsuite", lines, name=suite, skipped=skipped, timestamp=report.started[:19], **totals
    )
    root = _element("testsuites", f"\n{testsuite}\n", name="pgregress", **totals)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{root}\n'


def _junit_case(case: Case, suite: str) -> str:
    body = _element("skipped", message=case.excused) if case.excused else ""
    if case.failure:
        text = for_xml(plain_text(case.failure))
        body = _element("failure", text, message=case.failure.headline, type=case.file.status)
    return _element("testcase", body, classname=suite, name=case.name, time=f"{case.seconds:.3f}")


def _element(tag: str, markup: str = "", /, **attributes: object) -> str:
    """Return an XML element. Every run writes JUnit, and xml.etree would slow its start."""
    pairs = "".join(f' {key}="{for_xml(one_line(str(v)))}"' for key, v in attributes.items())
    return f"<{tag}{pairs}>{markup}</{tag}>" if markup else f"<{tag}{pairs}/>"


def tap(report: Report) -> str:
    found = list(cases(report))
    lines = ["TAP version 13", f"1..{len(found)}"]
    for number, case in enumerate(found, 1):
        point = f"ok {number} - {for_tap(case.name)}"
        if case.failure:
            lines.append(f"not {point}")
            lines += (f"# {line}" for line in plain_text(case.failure).split("\n"))
        else:
            lines.append(f"not {point} # TODO {for_tap(case.excused)}" if case.excused else point)
    if report.problems:
        lines.append(f"Bail out! {one_line('; '.join(map(str, report.problems)))}")
    return escape_ci_commands("\n".join(lines)) + "\n"


def annotations(report: Report, workspace: str | None = None) -> str:
    """Return the commands that make GitHub Actions show failures on a pull request's lines."""
    lines = [_error(str(each), title="pgregress could not do its job") for each in report.problems]
    root = Path(workspace or os.getcwd())
    by_file = [_file_annotations(report, file, root) for file in report.files if not file.passed]
    # GitHub shows ten for a step, so each file gets its first before any gets a second.
    in_turn = (next(each, "") for _ in range(_ANNOTATIONS_OF_A_FILE + 1) for each in by_file)
    return "".join(islice(chain(lines, filter(None, in_turn)), _ANNOTATIONS))


def _file_annotations(report: Report, file: FileReport, workspace: Path) -> Iterator[str]:
    # The diff libraries are slow to import, and a run that passes needs none of them.
    from pgregress.render.statement import statement_body, statement_title

    path = Path(report.suite.directory, file.sql_file)
    name = (path.relative_to(workspace) if path.is_relative_to(workspace) else path).as_posix()
    failure = file_failure(file)
    for each in failure.worth_showing(_ANNOTATIONS_OF_A_FILE):
        title = unstyle(statement_title(file, each, failure.slices.get(each.line, ())))
        text = unstyle(statement_body(each, LOG_WIDTH, limit=DIFF_LINES, highlight=False))
        yield _error(text, file=name, line=each.line, endLine=each.end_line, title=title)
    if failure.reasons:
        yield _error("\n".join(failure.reasons), file=name, title=words.label(file))


def _error(message: str, **properties: object) -> str:
    pairs = (f"{key}={for_workflow(str(v), is_property=True)}" for key, v in properties.items())
    return f"::error {','.join(pairs)}::{for_workflow(message)}\n"
