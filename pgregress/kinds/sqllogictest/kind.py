"""This module ties the parts of the sqllogictest kind together. They are imported on use."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pgregress.kinds.base import Comparison, Expectation, ExpectedFile, Kind, SuiteFolder
from pgregress.model.transcript import Printout, Transcript
from pgregress.psql.client import ClientOptions, Supervisor

if TYPE_CHECKING:
    from pgregress.kinds.sqllogictest.reader import LogicFile
    from pgregress.kinds.sqllogictest.records import Record

SUFFIXES = (".slt", ".test")


class LogicTest(Kind):
    name = "sqllogictest"
    unit = "record"
    expectation = Expectation.INLINE
    has_syntax = True
    needs_own_database = True
    has_regress_settings = False

    @classmethod
    def find(cls, folder: SuiteFolder) -> dict[str, Path]:
        return folder.files_of(cls, *SUFFIXES)

    @classmethod
    def preload(cls, many_workers: bool) -> None:
        import pgregress.kinds.sqllogictest.running  # noqa: F401

    @cached_property
    def file(self) -> "LogicFile":
        return self._read(self.expected_files[0].text)

    def units(self, expected: ExpectedFile | None) -> "list[Record]":
        return self.file.records

    def run(self, client: ClientOptions, supervisor: Supervisor) -> Transcript:
        from pgregress.kinds.sqllogictest.running import run_records

        return run_records(self.test, self.expected_files[0].text, self.file, client, supervisor)

    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        """Return what the run found. It had to check as it went, as `retry` depends on that."""
        from pgregress.kinds.sqllogictest.running import LogicTranscript

        assert isinstance(transcript, LogicTranscript)
        comparison, file = transcript.comparison, self.file
        comparison.notes = [f"it halts at line {file.halted_at}"] if file.halted_at else []
        if file.skipped:
            comparison.notes.append(f"records that skipif and onlyif leave out: {file.skipped:,}")
        return comparison

    def printouts(self, output: bytes) -> list[Printout]:
        written = self.file if output == self.expected_files[0].text else self._read(output)
        return [
            Printout(
                record.line, record.end_line, b"-- %b\n%b" % (its.header, its.sql), _result_of(its)
            )
            for record, its in zip(self.file.records, written.records, strict=False)
        ]

    def as_script(self) -> list[tuple[int, bytes]]:
        """Return the line of each record that is SQL, with that SQL as a statement for psql."""
        return [
            (each.line, each.sql.rstrip(b"; ") + (b"\n;\n" if b"--" in each.sql else b";\n"))
            for each in self.file.records
            if each.action != "system"
        ]

    def _read(self, text: bytes) -> "LogicFile":
        from pgregress.kinds.sqllogictest.reader import read_logic_file

        return read_logic_file(text, self.test.source)


def _result_of(record: "Record") -> bytes:
    """Return what a record expects. An error is marked as psql marks it, for tracing causes."""
    lines = b"".join(line + b"\n" for line in record.results or ())
    return b"ERROR:  " + (lines or record.header + b"\n") if record.error else lines
