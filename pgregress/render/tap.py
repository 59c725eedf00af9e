"""The Test Anything Protocol."""

from pgregress.model.report import Report
from pgregress.render.cases import cases
from pgregress.render.escape import escape_ci_commands, for_tap, one_line
from pgregress.render.failures import plain_text


def tap(report: Report) -> str:
    found = list(cases(report))
    lines = ["TAP version 13", f"1..{len(found)}"]
    for number, case in enumerate(found, 1):
        point = f"ok {number} - {for_tap(case.name)}"
        if case.failure:
            lines.append(f"not {point}")
            lines += (f"# {line}" for line in plain_text(case.failure).split("\n"))
        elif case.excused:
            lines.append(f"not {point} # TODO {for_tap(case.excused)}")
        else:
            lines.append(point)
    if report.problems:
        lines.append(f"Bail out! {one_line('; '.join(map(str, report.problems)))}")
    return escape_ci_commands("\n".join(lines)) + "\n"
