"""This module ties the parts of the command kind together. What a run needs is imported on use."""

from pathlib import Path

from pgregress.kinds.base import Comparison, Expectation, ExpectedFile, Kind, SuiteFolder
from pgregress.model.transcript import Printout, Transcript
from pgregress.psql.client import ClientOptions, Supervisor


class CommandTest(Kind):
    """A CommandTest is an entry of a campaign. Its source is the command, on the entry's line."""

    name = "command"
    unit = "case"
    expectation = Expectation.NONE
    has_regress_settings = False

    @classmethod
    def find(cls, folder: SuiteFolder) -> dict[str, Path]:
        return {}

    def units(self, expected: ExpectedFile | None) -> list[Printout]:
        return [Printout(self.test.line, self.test.line, self.source, b"")]

    def run(self, client: ClientOptions, supervisor: Supervisor) -> Transcript:
        from pgregress.kinds.command.running import run_command

        return run_command(self.units(None)[0], client, supervisor)

    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        from pgregress.kinds.command.running import CommandTranscript
        from pgregress.kinds.reported import comparison_of

        assert isinstance(transcript, CommandTranscript)
        unit = Printout(self.test.line, self.test.line, b"", b"")
        return comparison_of(transcript.results, lambda _: unit)
