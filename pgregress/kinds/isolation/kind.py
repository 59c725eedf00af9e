"""This module ties the parts of the isolation kind together. The rest is imported on use."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pgregress.kinds.base import Comparison, ExpectedFile, Kind, SuiteFolder
from pgregress.model.lines import LineSet
from pgregress.model.transcript import Fault, Printout, Step, Timeline, Transcript
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.script.line_endings import clean_sql

if TYPE_CHECKING:
    from pgregress.kinds.isolation.spec import Permutation, Spec, SpecStep

# Timers and signals end a wait with no further step. These words only choose the pace of asking.
_TIMERS_AND_SIGNALS = (b"timeout", b"deadlock", b"cancel", b"terminat", b"injection")


class IsolationTest(Kind):
    """An IsolationTest is a spec, whose permutations each get a verdict."""

    name = "isolation"
    unit = "permutation"
    folder = "specs"
    has_syntax = True
    tests_per_core = 2  # A spec mostly waits: for answers, for locks and for timers.
    connects_early = True

    @classmethod
    def find(cls, folder: SuiteFolder) -> dict[str, Path]:
        return folder.files_of(cls, ".spec")

    @classmethod
    def preload(cls, many_workers: bool) -> None:
        import pgregress.kinds.isolation.runner  # noqa: F401

    @classmethod
    def numbered_text(cls, text: bytes, file: Path) -> bytes:
        from pgregress.kinds.isolation.spec import parse_spec

        return b"\n".join(parse_spec(text, file).lines)

    @cached_property
    def spec(self) -> "Spec":
        from pgregress.kinds.isolation.spec import parse_spec

        expected = [each.text for each in self.expected_files]
        text = self.source if self.verbatim else clean_sql(self.source, expected)
        return parse_spec(text, self.test.source)

    def units(self, expected: ExpectedFile | None) -> "list[Permutation]":
        return self.spec.permutations

    def run(self, client: ClientOptions, supervisor: Supervisor) -> Transcript:
        from pgregress.kinds.isolation.runner import SpecRun

        skipped, only = self.test.skipped_lines, self.test.only
        chosen = [
            each
            for each in self.spec.permutations
            if not skipped.holds(*each[:2]) and (only is None or only.holds(*each[:2]))
        ]
        if client.one_connection:
            supervisor.wait_for_turn()
            why = "a spec needs several connections at once, which --serial rules out"
            steps = [Step(*each[:2], fault=Fault.RULED_OUT, detail=why) for each in chosen]
            return Transcript(b"", [], steps)
        return SpecRun(self.spec, client, supervisor, self._hurried_steps()).run(chosen)

    def _hurried_steps(self) -> "set[SpecStep]":
        """Return the steps expected to wait, unless a timer or a signal may end a wait."""
        spec, outputs = self.spec, [each.text for each in self.expected_files]
        blocks = [*spec.setups, *(each.setup or b"" for each in spec.sessions)]
        blocks += (step.sql for step in spec.steps.values())
        text = b" ".join([*blocks, *outputs]).lower()
        if any(word in text for word in _TIMERS_AND_SIGNALS):
            return set()
        known, waits = b"".join(outputs), b"step %b: %b <waiting ...>"
        return {each for each in spec.steps.values() if waits % (each.name, each.sql) in known}

    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        ran = {step.line for step in transcript.steps}
        is_whole = transcript.finished and len(ran) == len(self.spec.permutations)
        if is_whole and (expected is None or expected.text == transcript.output):
            return Comparison()
        from pgregress.kinds.isolation.differences import SpecJudge

        return SpecJudge(self.spec, self.test, transcript, expected and expected.text).comparison()

    def rewrite(self, output: bytes, start: int, end: int) -> bytes:
        from pgregress.judge.masks import Masker
        from pgregress.kinds.isolation.differences import masked

        return masked(self.spec, output[start:end], Masker(self.test.masks, for_reading=True))

    def printouts(self, output: bytes) -> list[Printout]:
        from pgregress.kinds.isolation.spec_output import sections

        return [
            Printout(*each[:2], self.spec.text_of(each), output[start:end].removeprefix(b"\n"))
            for each, start, end in sections(self.spec, output)
            if each
        ]

    def timelines(self, output: bytes, lines: LineSet) -> dict[int, Timeline]:
        from pgregress.kinds.isolation.spec_output import timeline

        wanted = (each for each in self.printouts(output) if lines.overlaps(*each[:2]))
        return {
            each.line: timeline(self.spec, b"\n" + each.output) for each in wanted if each.output
        }
