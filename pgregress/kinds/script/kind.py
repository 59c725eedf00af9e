"""This module ties the parts of the script kind together. What a run needs is imported on use."""

from functools import cached_property
from itertools import takewhile
from pathlib import Path

from pgregress.kinds.base import Comparison, ExpectedFile, Kind, SuiteFolder
from pgregress.kinds.script.alignment import Alignment
from pgregress.kinds.script.discovery import find_scripts, needs_real_psql
from pgregress.kinds.script.layout import Layout, layout
from pgregress.model.lines import LineSet
from pgregress.model.transcript import Printout, Transcript
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.script.line_endings import blank_lines, clean_sql
from pgregress.script.statements import Statement


class ScriptTest(Kind):
    """A ScriptTest is a psql script whose statements are echoed into its expected file."""

    name = "script"
    connects_early = True

    @classmethod
    def find(cls, folder: SuiteFolder) -> dict[str, Path]:
        return find_scripts(folder, folder.place_of(cls))

    @classmethod
    def preload(cls, many_workers: bool) -> None:
        import pgregress.psql.builtin

        if many_workers:
            import pgregress.kinds.script.differences
            import pgregress.psql.describe.command_table  # noqa: F401

    @cached_property
    def sql(self) -> bytes:
        texts = [each.text for each in self.expected_files]
        return self.source if self.verbatim else clean_sql(self.source, texts)

    def layout(self, expected: ExpectedFile | None) -> Layout:
        return layout(self.sql, expected.text if expected else b"")

    def units(self, expected: ExpectedFile | None) -> list[Statement]:
        return self.layout(expected).statements

    def ends_early(self, expected: ExpectedFile) -> bool:
        return self.layout(expected).skipped_itself

    def script(self) -> bytes:
        """Return the SQL to run. A statement that is left out takes its comments along."""
        test = self.test
        if not test.skips and test.only is None:
            return self.sql
        skipped, dropped = test.skipped_lines, []
        previous_end = 0
        for block in self.layout(self.main_file).blocks:
            span = block.line, block.end_line
            if skipped.holds(*span) or not (test.only is None or test.only.holds(*span)):
                dropped.append((previous_end + 1, block.end_line))
            previous_end = block.end_line
        return blank_lines(self.sql, LineSet.of(dropped))

    def run(self, client: ClientOptions, supervisor: Supervisor) -> Transcript:
        psql = client.psql
        if not psql and client.fallback_psql:
            layouts = [self.layout(each) for each in self.expected_files] or [self.layout(None)]
            psql = client.fallback_psql if needs_real_psql(self.sql, layouts, client.cwd) else None
        if psql:
            from pgregress.kinds.script.real_psql import run_with_psql

            return run_with_psql(self.script(), client, psql, supervisor)
        from pgregress.psql.builtin import run_script

        return run_script(self.script(), client, supervisor)

    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        alignment = Alignment(self.layout(expected), transcript)
        comparison = Comparison(skipped_itself=_skipped_itself(alignment))
        # Under ECHO none, a script can quit early and still print all that is expected.
        complete = (
            transcript.finished and comparison.skipped_itself == alignment.layout.skipped_itself
        )
        if not (complete and (expected is None or expected.text == transcript.output)):
            from pgregress.kinds.script.differences import add_differences

            add_differences(comparison, alignment, self.test, is_new=expected is None)
        differences = comparison.differences
        if expected and differences and b"\r\n" in expected.text and b"\r" not in transcript.output:
            note = f"{expected.name} mixes CRLF and LF line ends: save it with one kind"
            comparison.notes.append(note)
        if comparison.skipped_itself:
            line = transcript.steps[-1].end_line
            comparison.notes.append(f"skipped itself with \\quit on line {line}")
        return comparison

    def rewrite(self, output: bytes, start: int, end: int) -> bytes:
        """Return that part of the output with its results masked, and its echoed SQL as it is."""
        if not self.test.masks:
            return output[start:end]
        from pgregress.judge.masks import Masker
        from pgregress.kinds.script.differences import mask_block

        echo = self._layout_of_result(output).echo_between(start, end)
        return mask_block(output[start:end], echo, Masker(self.test.masks, for_reading=True))[0]

    def printouts(self, output: bytes) -> list[Printout]:
        return self._layout_of_result(output).printouts()

    def outdated_files(self) -> list[ExpectedFile]:
        from pgregress.kinds.script.edits import count_edits

        edits = [count_edits(self.layout(each)) for each in self.expected_files]
        return [each for each, n in zip(self.expected_files, edits, strict=True) if n > min(edits)]

    def _layout_of_result(self, output: bytes) -> Layout:
        return layout(self.source if self.verbatim else clean_sql(self.source, [output]), output)


def _skipped_itself(alignment: Alignment) -> bool:
    transcript, blocks = alignment.transcript, alignment.blocks
    if alignment.layout.skipped_itself and alignment.steps(len(blocks) - 1):
        return True
    unreached = takewhile(lambda block: block.line > len(transcript.line_ends), reversed(blocks))
    return bool(transcript.steps) and any(b.is_work for b in unreached) and transcript.finished
