"""report.json: the model's report, field for field."""

import json
from pathlib import Path

import msgspec

from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet
from pgregress.model.report import FORMAT, Report

REPORT = "report.json"


def report_json(report: Report) -> str:
    # The standard encoder can write a file's name that is not UTF-8, and msgspec's cannot.
    return json.dumps(msgspec.to_builtins(report), check_circular=False) + "\n"


def load_report(folder: Path) -> Report:
    path = folder / REPORT
    try:
        data = json.loads(path.read_bytes())
        if not isinstance(data, dict) or not isinstance(data.get("format"), int):
            raise ValueError('it has no "format" number')
        if data["format"] > FORMAT:
            raise harness_error(
                f"this report has format {data['format']}, and this pgregress reads up to {FORMAT}",
                "upgrade pgregress",
                path,
            )
        if missing := {"exit_code", "files"} - data.keys():  # their defaults would read as a pass
            raise ValueError(f'"{min(missing)}" is missing')
        report = msgspec.convert(data, Report)
        for file in report.files:
            for lines in filter(None, [file.only, *(each.lines for each in file.slices)]):
                LineSet.parse(lines)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise harness_error(f"this report is damaged: {error}", "run again", path) from error
    return report
