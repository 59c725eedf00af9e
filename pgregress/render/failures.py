"""This module says why a file or a slice failed, briefly but well enough to act on from a log."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from click import unstyle
from msgspec import Struct

from pgregress.model.lines import LineSet
from pgregress.model.report import Difference, FileReport, SliceResult, Status
from pgregress.model.verdicts import GRAVE, RANK, Verdict
from pgregress.render import words
from pgregress.render.escape import escape_ci_commands, one_line
from pgregress.render.style import LOG_WIDTH, clip, paint, plural, rule

STATEMENTS = 20  # At most this many statements of a file are shown.
DIFF_LINES = 30  # At most this many lines of a statement's diff are shown.
_LOG_LINES = 10
_ONLY_LOGGED = re.compile(r" (?:LOG|FATAL|PANIC):  ")


class Failure(Struct):
    """A Failure is a failed file or slice. Slices that share a statement share its difference."""

    file: FileReport
    differences: list[Difference]
    slices: dict[int, list[str]] = {}  # Each line fails these slices.
    reasons: list[str] = []  # It failed for these, besides differences.

    @property
    def headline(self) -> str:
        if not (self.file.was_judged and self.differences):
            return (self.reasons or ["failed"])[0]
        worst = min(self.differences, key=lambda each: RANK[each.verdict])
        rest = len(self.differences) - 1
        more = f", and {plural(rest, 'more difference')}" if rest else ""
        name = f" ({worst.case})" if worst.case else ""
        return f"{worst.verdict} at {words.place(self.file, worst)}{name}{more}"

    def worth_showing(self, count: int) -> list[Difference]:
        """Return the worst `count` differences that follow from no other here, in line order."""
        if self.file.status is Status.NOT_RUN:
            return []
        places = {(self.file.name, each.line) for each in self.differences}
        roots, after_not_run = [], False
        for each in self.differences:
            not_run = each.verdict is Verdict.NOT_RUN
            follows = each.cause and (each.cause.file, each.cause.line) in places
            if each.verdict in GRAVE or not (follows or (not_run and after_not_run)):
                roots.append(each)
            after_not_run = not_run and not each.case
        chosen = set(map(id, sorted(roots, key=lambda each: RANK[each.verdict])[:count]))
        return [each for each in roots if id(each) in chosen]

    def views(
        self, shown: Iterable[Difference], width: int, beside: bool, limit: int | None, colour: bool
    ) -> Iterator[str]:
        """Yield each of these differences, drawn under a title that names the slices it fails."""
        # The diff libraries are slow to import, and a run that passes needs none of them.
        from pgregress.render.statement import statement_view

        for each in shown:
            slices = self.slices.get(each.line, ())
            yield statement_view(self.file, each, width, beside, limit, slices, highlight=colour)


def file_failure(file: FileReport) -> Failure:
    gating = [each for each in file.differences if each.gates]
    failure = Failure(file, gating, reasons=_reasons(file))
    for result in (each for each in file.slices if not each.passed):
        within = _within(file, result)
        for difference in within:
            failure.slices.setdefault(difference.line, []).append(result.id)
        if not within and file.was_judged:
            failure.reasons.append(_unexplained(result))
    return failure


def slice_failure(file: FileReport, result: SliceResult) -> Failure:
    within = _within(file, result)
    reasons = _reasons(file) + ([] if within or result.passed else [_unexplained(result)])
    return Failure(file, within, {each.line: [result.id] for each in within}, reasons)


def failure_text(file: FileReport, slice_id: str | None = None) -> str:
    """Return plain text that says why the file failed, or why one of its slices did."""
    if slice_id is None:
        return plain_text(file_failure(file))
    result = next(each for each in file.slices if each.id == slice_id)
    return plain_text(slice_failure(file, result))


def plain_text(failure: Failure, statements: int = STATEMENTS) -> str:
    return escape_ci_commands(unstyle(failure_view(failure, LOG_WIDTH, statements)))


def failure_view(
    failure: Failure, width: int, statements: int, beside: bool = False, colour: bool = False
) -> str:
    """Return the failure's reasons, its worst `statements` differences, and a count of the rest."""
    file, shown = failure.file, failure.worth_showing(statements)
    parts = []
    if reasons := failure.reasons[:STATEMENTS]:
        status = "failed" if file.status is Status.MATCH else file.status
        title = f"{paint(words.label(file), 'bold cyan')}  {paint(status, 'bold red')}"
        if rest := len(failure.reasons) - len(reasons):
            reasons.append(f"and {rest:,} more")
        parts.append("\n".join([rule(title, width), *map(paint, reasons)]))
    parts.append(new_output(file, statements, DIFF_LINES, colour))
    parts += failure.views(shown, width, beside, DIFF_LINES, colour)
    notes = [*_not_shown(failure, shown), *file.notes]
    closing = [paint(f"{file.name}: {note}", "yellow") for note in notes]
    # A log that only repeats the file's errors, expected ones included, would bury the diffs.
    tells_more = statements >= STATEMENTS and any(map(_ONLY_LOGGED.search, file.server_log))
    if tells_more or any(each.verdict in GRAVE for each in shown):
        closing += server_log(file, _LOG_LINES)
    return "\n\n".join(filter(None, [*parts, "\n".join(closing)]))


def new_output(file: FileReport, count: int | None, limit: int | None, colour: bool) -> str:
    """Return `count` of a new test's units with their output, failed ones first, and its errors."""
    if not file.printed:
        return ""
    from pgregress.render.statement import printed_lines  # A run that passes does without it.

    chosen = sorted(file.printed, key=lambda each: (not each.error, not each.output))[:count]
    chosen.sort(key=lambda each: each.line)
    lines = [line for each in chosen for line in printed_lines(each, limit, colour)]
    if (rest := file.statements - len(chosen)) > 0 and chosen[0].sql:
        where = file.name if count else f"{file.name}:LINES"
        lines.append(paint(f"{plural(rest, f'more {file.unit}')}: `pgregress show {where}`", "dim"))
    errors = [each for each in file.printed if each.error]
    for each in errors[:count]:
        message = clip(one_line(each.error).removeprefix("ERROR: "), 200)
        lines.append(paint(f"error at {file.name}:{each.line}: {message}", "yellow"))
    if rest := len(errors) - len(errors[:count]):
        lines.append(paint(f"and {plural(rest, 'more error')}", "yellow"))
    return "\n".join(lines)


def server_log(file: FileReport, limit: int | None = None) -> Iterator[str]:
    if file.server_log:
        lines = file.server_log[-limit:] if limit else file.server_log
        cut = f", last {len(lines)} lines" if len(lines) < len(file.server_log) else ""
        yield paint(f"Server log of {file.name}{cut}:", "bold")
        yield from ("  " + paint(clip(line, 400) if limit else line, "dim") for line in lines)
    if file.backtrace:
        yield paint(f"Backtrace of {file.name}:", "bold")
        *frames, advice = file.backtrace
        yield from ("  " + paint(line) for line in (*frames[:limit], advice))


def _reasons(file: FileReport) -> list[str]:
    if file.status is Status.NEW:
        hint = f"no expected file; `pgregress accept --new {file.name}` records this run's output"
        return [*file.failures, hint]
    if file.status is Status.NOT_RUN and not file.failures:
        return [f"it {words.how_it_went(file)}"]
    return list(file.failures)


def _unexplained(result: SliceResult) -> str:
    return f"slice {result.id} (lines {result.lines}) did not pass"


def _within(file: FileReport, result: SliceResult) -> list[Difference]:
    ranges = LineSet.parse(result.lines).ranges if result.lines else ()
    found = {id(each): each for span in ranges for each in file.differences_at(*span)}
    return [each for each in found.values() if each.gates]


def _not_shown(failure: Failure, shown: list[Difference]) -> Iterator[str]:
    """Yield notes that count the differences which are not in `shown`."""
    shown_ids = set(map(id, shown))
    rest = [each for each in failure.differences if id(each) not in shown_ids]
    if not rest or failure.file.status is Status.NOT_RUN:
        return
    counts: Counter[str] = Counter()
    for each in rest:
        kind = f"following from {each.cause.file}:{each.cause.line}" if each.cause else each.verdict
        counts["did not run" if each.verdict is Verdict.NOT_RUN else kind] += each.count
    kinds = words.some([f"{count:,} {kind}" for kind, count in counts.most_common()])
    more = plural(counts.total(), f"more {failure.file.unit}")
    yield f"{more}, from line {rest[0].line}: {kinds}"
    if slices := dict.fromkeys(one for each in rest for one in failure.slices.get(each.line, ())):
        yield f"they lie in {plural(len(slices), 'slice')}: {words.some(list(slices))}"
