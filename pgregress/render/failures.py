"""Why a file or a slice failed: bounded, yet enough to act on from a CI log."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from click import unstyle

from pgregress.model.lines import LineSet
from pgregress.model.report import Difference, FileReport, SliceResult, Status
from pgregress.model.verdicts import RANK, Verdict
from pgregress.render import words
from pgregress.render.escape import escape_ci_commands
from pgregress.render.style import LOG_WIDTH, clip, paint, plural, rule

STATEMENTS = 20  # shown of one file
DIFF_LINES = 30  # shown of one statement
_LOG_LINES = 10
_ONLY_LOGGED = re.compile(r" (?:LOG|FATAL|PANIC):  ")


@dataclass(slots=True)
class Failure:
    """A failed file or slice. Slices that share a statement share its difference."""

    file: FileReport
    differences: list[Difference]
    slices: dict[int, list[str]] = field(default_factory=dict)  # by a difference's line
    reasons: list[str] = field(default_factory=list)  # besides the differences

    @property
    def headline(self) -> str:
        if not (self.file.was_judged and self.differences):
            return (self.reasons or ["failed"])[0]
        worst = min(self.differences, key=lambda each: RANK[each.verdict])
        rest = len(self.differences) - 1
        more = f", and {plural(rest, 'more difference')}" if rest else ""
        return f"{worst.verdict} at {words.place(self.file, worst)}{more}"


def file_failure(file: FileReport) -> Failure:
    gating = [each for each in file.differences if each.gates]
    failure = Failure(file, gating, reasons=_reasons(file))
    for result in file.slices:
        within = [] if result.passed else _within(file, result)
        for difference in within:
            failure.slices.setdefault(difference.line, []).append(result.id)
        if not (result.passed or within) and file.was_judged:
            failure.reasons.append(_unexplained(result))
    return failure


def slice_failure(file: FileReport, result: SliceResult) -> Failure:
    within = _within(file, result)
    reasons = _reasons(file) + ([] if within or result.passed else [_unexplained(result)])
    return Failure(file, within, {each.line: [result.id] for each in within}, reasons)


def failure_text(file: FileReport, slice_id: str | None = None) -> str:
    """A description with no styles, of the file or of one of its slices."""
    if slice_id is None:
        return plain_text(file_failure(file))
    result = next(each for each in file.slices if each.id == slice_id)
    return plain_text(slice_failure(file, result))


def plain_text(failure: Failure, statements: int = STATEMENTS) -> str:
    return escape_ci_commands(
        unstyle(failure_view(failure, LOG_WIDTH, statements, highlight=False))
    )


def statement_text(failure: Failure, difference: Difference) -> tuple[str, str]:
    """Return the title and the body of one difference, with no styles."""
    from pgregress.render.statement import statement_body, statement_title

    title = statement_title(failure.file, difference, failure.slices.get(difference.line, ()))
    body = statement_body(difference, LOG_WIDTH, limit=DIFF_LINES, highlight=False)
    return unstyle(title), escape_ci_commands(unstyle(body))


def failure_view(
    failure: Failure, width: int, statements: int, *, beside: bool = False, highlight: bool = True
) -> str:
    file = failure.file
    shown, folded = leading(failure, statements)
    parts = []
    if failure.reasons:
        title = f"{paint(words.label(file), 'bold cyan')}  {paint(file.status, 'bold red')}"
        reasons = failure.reasons[:STATEMENTS]
        if rest := len(failure.reasons) - len(reasons):
            reasons.append(f"and {rest:,} more")
        parts.append("\n".join([rule(title, width), *map(paint, reasons)]))
    if shown:
        from pgregress.render.statement import statement_view

        parts += (
            statement_view(
                file,
                each,
                width,
                beside=beside,
                limit=DIFF_LINES,
                slices=failure.slices.get(each.line, ()),
                highlight=highlight,
            )
            for each in shown
        )
    notes = [*_folded(failure, folded), *(f"{file.name}: {note}" for note in file.notes)]
    closing = [paint(note, "yellow") for note in notes]
    # A log that only repeats the file's errors, expected ones included, would bury the diffs.
    tells_more = statements >= STATEMENTS and any(map(_ONLY_LOGGED.search, file.server_log))
    if tells_more or any(each.verdict in words.GRAVE for each in shown):
        closing += server_log(file, _LOG_LINES)
    return "\n\n".join(filter(None, [*parts, "\n".join(closing)]))


def leading(failure: Failure, count: int) -> tuple[list[Difference], list[Difference]]:
    """The differences worth showing, which are the worst roots, and the rest; both by line."""
    if failure.file.status is Status.NOT_RUN:
        return [], []
    lines = {each.line for each in failure.differences}
    roots, stretch = [], False
    for each in failure.differences:
        not_run = each.verdict is Verdict.NOT_RUN
        # One whose cause is not shown here has to speak for itself.
        led = each.cause and each.cause.file == failure.file.name and each.cause.line in lines
        if each.verdict in words.GRAVE or not (led or (not_run and stretch)):
            roots.append(each)
        stretch = not_run
    chosen = set(map(id, sorted(roots, key=lambda each: RANK[each.verdict])[:count]))
    return (
        [each for each in failure.differences if id(each) in chosen],
        [each for each in failure.differences if id(each) not in chosen],
    )


def server_log(file: FileReport, limit: int | None = None) -> Iterator[str]:
    if file.server_log:
        lines = file.server_log[-limit:] if limit else file.server_log
        cut = f", last {len(lines)} lines" if len(lines) < len(file.server_log) else ""
        yield paint(f"Server log of {file.name}{cut}:", "bold")
        yield from ("  " + paint(clip(line, 400) if limit else line, "dim") for line in lines)


def _reasons(file: FileReport) -> list[str]:
    reasons = list(file.failures)
    if file.status is Status.NEW:
        reasons.append(
            f"no expected file; `pgregress accept {file.name}` records this run's output"
        )
    if file.status is Status.NOT_RUN and not reasons:
        reasons.append(f"it {words.standing(file)}")
    return reasons


def _unexplained(result: SliceResult) -> str:
    return f"slice {result.id} (lines {result.lines}) did not pass"


def _within(file: FileReport, result: SliceResult) -> list[Difference]:
    ranges = LineSet.parse(result.lines).ranges if result.lines else ()
    found = {id(each): each for span in ranges for each in file.differences_at(*span)}
    return [each for each in found.values() if each.gates]


def _folded(failure: Failure, folded: list[Difference]) -> Iterator[str]:
    if not folded:
        return
    name = failure.file.name
    counts: Counter[str] = Counter()
    for each in folded:
        if each.verdict is Verdict.NOT_RUN:
            kind = "did not run"
        elif each.cause:
            kind = f"following from {each.cause.file}:{each.cause.line}"
        else:
            kind = each.verdict
        counts[kind] += each.statements or 1
    kinds = words.some([f"{count:,} {kind}" for kind, count in counts.most_common()])
    yield f"{name}: {plural(counts.total(), 'more statement')}, from line {folded[0].line}: {kinds}"
    slices = dict.fromkeys(one for each in folded for one in failure.slices.get(each.line, ()))
    if slices:
        yield f"{name}: they lie in {plural(len(slices), 'slice')}: {words.some(list(slices))}"
