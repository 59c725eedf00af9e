"""This module runs a script as pg_prove does, and gives each assertion the line that made it."""

from bisect import bisect_left, bisect_right
from pathlib import Path

from msgspec.structs import replace

from pgregress.kinds.base import Comparison, Expectation, ExpectedFile, SuiteFolder
from pgregress.kinds.script.kind import ScriptTest
from pgregress.model.report import Difference
from pgregress.model.transcript import Printout, Step, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.psql.client import ClientOptions, Supervisor

_VARIABLES = {"ECHO": "none", "ON_ERROR_STOP": "1"}


class TapTest(ScriptTest):
    name = "tap"
    unit = "assertion"
    expectation = Expectation.NONE
    looks_like = ScriptTest.name
    has_regress_settings = False
    overlaps_on_request = True  # As under `pg_prove -j`.

    @classmethod
    def find(cls, folder: SuiteFolder) -> dict[str, Path]:
        return folder.files_of(cls, ".pg")

    def run(self, client: ClientOptions, supervisor: Supervisor) -> Transcript:
        """Run it with the built-in client, as only that one knows which line printed what."""
        from pgregress.psql.builtin import run_script

        own = replace(
            client, variables=_VARIABLES, prints_bare=True, script_folder=self.test.source.parent
        )
        return run_script(self.script(), own, supervisor)

    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        from pgregress.kinds.reported import comparison_of
        from pgregress.kinds.tap.protocol import read_tap

        results = read_tap(_without_messages(transcript))
        steps, lines = transcript.steps or [Step(1, 1)], self.sql.split(b"\n")

        def unit_of(step: Step) -> Printout:
            sql = b"\n".join(lines[step.line - 1 : step.end_line])
            return Printout(step.line, step.end_line, sql, b"")

        def unit_at(offset: int) -> Printout:
            line = bisect_right(transcript.line_ends, offset) + 1
            index = bisect_left(steps, line, key=lambda step: step.end_line)
            return unit_of(steps[min(index, len(steps) - 1)])

        fatal = [s for s in steps if s.fault or (transcript.exit_status and s is steps[-1])]
        if fatal:  # A plan that was not met only follows from that.
            results.notes += (each.message for each in results.faults)
            results.faults = []
        comparison = comparison_of(results, unit_at)
        comparison.differences += (self._death(s, unit_of(s).sql, transcript) for s in fatal)
        comparison.differences.sort(key=lambda each: each.line)
        return comparison

    def printouts(self, output: bytes) -> list[Printout]:
        return super().printouts(b"")  # Nothing is echoed, so no output can be told apart.

    def _death(self, step: Step, sql: bytes, transcript: Transcript) -> Difference:
        from pgregress.judge.diff import unified
        from pgregress.kinds.script.differences import difference_between
        from pgregress.model.text import shown

        last_message = transcript.messages[-1] if transcript.messages and not step.fault else (0, 0)
        error = step.error or transcript.output[slice(*last_message)]
        difference = difference_between(sql, b"", error, [step], self.test.internal)
        if not step.fault and difference.verdict is not Verdict.INTERNAL:
            difference.verdict, difference.also = Verdict.UNEXPECTED_ERROR, []
        difference.line, difference.end_line = step.line, step.end_line
        difference.diff = shown(unified(b"", difference.actual.encode()))
        return difference


def _without_messages(transcript: Transcript) -> bytes:
    """Return the output with spaces for what psql prints on standard error, which is no TAP."""
    output = bytearray(transcript.output)
    for start, end in transcript.messages:
        output[start:end] = b" " * (end - start - 1) + b"\n"
    return bytes(output)
