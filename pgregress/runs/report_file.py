"""report.json: the model's report, field for field."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from pgregress.model.errors import harness_error
from pgregress.model.lines import LineSet
from pgregress.model.report import FORMAT, Report

REPORT = "report.json"

_OPENING = re.compile(rb'\s*\{\s*"format":\s*[0-9]+,\s*"exit_code":')


def report_json(report: Report) -> str:
    return json.dumps(report, default=_fields, check_circular=False) + "\n"


def save_report(report: Report, folder: Path) -> None:
    write_whole(folder / REPORT, report_json(report))


def load_report(folder: Path) -> Report:
    from pgregress.runs.decode import decoder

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
        report: Report = decoder(Report)(data)
        for file in report.files:
            for lines in filter(None, [file.only, *(each.lines for each in file.slices)]):
                LineSet.parse(lines)
    except (ValueError, RecursionError) as error:
        raise harness_error(f"this report is damaged: {error}", "run again", path) from error
    return report


def holds_report(folder: Path) -> bool:
    """Whether the folder has a report.json that pgregress wrote, not some other tool."""
    try:
        with (folder / REPORT).open("rb") as file:
            return bool(_OPENING.match(file.read(100)))
    except (FileNotFoundError, IsADirectoryError):
        return False


def write_whole(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part."""
    pending = path.with_name(f".{path.name[:40]}.{os.getpid()}")
    try:
        pending.write_bytes(content.encode() if isinstance(content, str) else content)
        pending.replace(path)
    except BaseException as error:
        with suppress(OSError):
            pending.unlink()
        if isinstance(error, OSError):
            error.filename = str(path)
        raise


def _fields(record: object) -> dict[str, object]:
    # dataclasses.asdict copies every value, and takes ten times as long.
    return {name: getattr(record, name) for name in record.__slots__}  # type: ignore[attr-defined]
