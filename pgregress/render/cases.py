"""A run as the test cases that JUnit and TAP know: one for each file, and one for each slice."""

from collections.abc import Iterator
from dataclasses import dataclass

from pgregress.model.report import FileReport, Report, Status
from pgregress.render import words
from pgregress.render.failures import Failure, file_failure, slice_failure


@dataclass(frozen=True, slots=True)
class Case:
    file: FileReport
    name: str
    seconds: float = 0.0
    failure: Failure | None = None
    excused: str = ""  # why it is neither a pass nor a failure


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
    slices_tell_all = any(not each.passed for each in file.slices) and not (
        file.gates or file.failures
    )
    if failure and not slices_tell_all:
        return Case(file, file.name, file.seconds, failure)
    if file.gates or file.status is Status.MATCH:
        return Case(file, file.name, file.seconds)
    return Case(file, file.name, file.seconds, excused=f"{file.mode}: {words.standing(file)}")
