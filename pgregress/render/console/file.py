"""One file of a run, with every difference, for a terminal."""

import sys
from dataclasses import replace
from itertools import groupby

from pgregress.model.report import Difference, FileReport
from pgregress.model.verdicts import Verdict
from pgregress.render.console.progress import file_line
from pgregress.render.failures import file_failure, server_log
from pgregress.render.statement import statement_view
from pgregress.render.style import has_colour, paint, table


def file_view(file: FileReport, width: int, beside: bool) -> str:
    highlight = has_colour(sys.stdout)
    failure = file_failure(file)
    parts = [
        statement_view(
            file,
            each,
            width,
            beside=beside,
            slices=failure.slices.get(each.line, ()),
            highlight=highlight,
        )
        for each in _not_run_folded(file.differences)
    ]
    # What the file came to goes last, where it stays on the screen.
    facts = [
        ("mode", file.mode),
        ("sql", file.sql_file),
        ("expected", file.expected_file or "none"),
    ]
    facts += (
        ("slice", f"{each.id}, lines {each.lines}: {'passed' if each.passed else 'FAILED'}")
        for each in file.slices
    )
    facts += (("note", note) for note in file.notes)
    facts += (("failure", reason) for reason in ([] if file.passed else failure.reasons))
    rows = [(paint(name, "dim"), paint(text)) for name, text in facts]
    parts += ["\n".join(server_log(file)), f"{file_line(file, 0)}\n{table(rows)}"]
    return "\n\n".join(filter(None, parts))


def _not_run_folded(differences: list[Difference]) -> list[Difference]:
    folded: list[Difference] = []
    for (not_run, _), run in groupby(
        differences, key=lambda each: (each.verdict is Verdict.NOT_RUN, each.excuse)
    ):
        same = list(run)
        if not_run:
            count = sum(each.statements for each in same)
            same = [replace(same[0], end_line=same[-1].end_line, statements=count)]
        folded += same
    return folded
