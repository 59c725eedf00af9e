"""This module draws one file of a run with every difference, as `show` prints it."""

import sys
from collections.abc import Iterator, Mapping
from itertools import groupby

from msgspec.structs import replace

from pgregress.model.report import Difference, FileReport
from pgregress.model.transcript import Timeline
from pgregress.model.verdicts import Verdict
from pgregress.render.console.progress import file_line
from pgregress.render.console.timeline import with_timeline
from pgregress.render.failures import file_failure, new_output, server_log
from pgregress.render.style import has_colour, paint, table


def file_view(
    file: FileReport, width: int, beside: bool, timelines: Mapping[int, Timeline] | None = None
) -> str:
    failure, differences = file_failure(file), [*_not_run_joined(file.differences)]
    colour = has_colour(sys.stdout)
    views = failure.views(differences, width, beside, limit=None, colour=colour)
    views = (
        with_timeline(*each, timelines or {}, width)
        for each in zip(views, differences, strict=True)
    )
    facts = [
        ("mode", file.mode),
        ("sql", file.sql_file),
        ("expected", file.expected_file or "none"),
    ]
    for each in file.slices:
        result = "passed" if each.passed else "FAILED"
        facts.append(("slice", f"{each.id}, lines {each.lines}: {result}"))
    facts += (("note", note) for note in file.notes)
    facts += (("failure", reason) for reason in failure.reasons if not file.passed)
    rows = [(paint(name, "dim"), paint(text)) for name, text in facts]
    # The file's result goes last, where it stays on the screen.
    parts = [new_output(file, None, None, colour), *views, "\n".join(server_log(file))]
    parts.append(f"{file_line(file, 0)}\n{table(rows)}")
    return "\n\n".join(filter(None, parts))


def _is_nameless_not_run(difference: Difference) -> bool:
    return difference.verdict is Verdict.NOT_RUN and not difference.case


def _not_run_joined(differences: list[Difference]) -> Iterator[Difference]:
    """Yield the differences, with neighbours that did not run for the same reason made one."""
    runs = groupby(differences, key=lambda each: (_is_nameless_not_run(each), each.excuse))
    for (not_run, _), run in runs:
        same = list(run)
        if not_run:
            count = sum(each.statements for each in same)
            same = [replace(same[0], end_line=same[-1].end_line, statements=count)]
        yield from same
