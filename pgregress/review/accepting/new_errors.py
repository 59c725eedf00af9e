"""Finds the errors that accepting would record, each with the statements that it aborted."""

from collections.abc import Iterable, Iterator

from pgregress.model.report import Difference
from pgregress.model.review import NewError, Printout
from pgregress.model.text import shown
from pgregress.model.verdicts import Verdict
from pgregress.script.output import Message, parse_output

_ABORTED = "current transaction is aborted"
_FAILS_ANEW = (Verdict.UNEXPECTED_ERROR, Verdict.INTERNAL)


def errors_of_differences(differences: Iterable[Difference]) -> list[NewError]:
    return _gathered(
        (difference.line, message)
        for difference in differences
        for message in _messages(difference.actual)
        if _ABORTED in message or difference.verdict in _FAILS_ANEW
        if message not in difference.expected
    )


def errors_of_printouts(printouts: Iterable[Printout]) -> list[NewError]:
    return _gathered(
        (each.line, message) for each in printouts for message in _messages(each.output)
    )


def _messages(output: str) -> Iterator[str]:
    for part in parse_output(output.encode()) if ":  " in output else ():
        if isinstance(part, Message) and part.is_error:
            yield shown(part.lines[0])


def _gathered(messages: Iterable[tuple[int, str]]) -> list[NewError]:
    errors: list[NewError] = []
    for line, message in messages:
        if _ABORTED in message and errors:
            errors[-1].aborted.append(line)
        else:
            errors.append(NewError(line, message))
    return errors
