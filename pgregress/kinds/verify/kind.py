"""This module ties the built-in tests together. What a run needs is imported on use."""

from pathlib import Path

from pgregress.kinds.base import Comparison, Expectation, ExpectedFile, Kind, SuiteFolder
from pgregress.model.plan import PlannedTest
from pgregress.model.transcript import Printout, Transcript
from pgregress.psql.client import ClientOptions, Supervisor


class Verification(Kind):
    """A Verification compares schema objects. Its source is a check's name and its arguments."""

    name = "verify"
    unit = "object"
    expectation = Expectation.NONE

    @classmethod
    def planned(cls, check: str, *arguments: str) -> PlannedTest:
        module = Path(__file__).with_name(f"{check}.py")
        text = " ".join((check, *arguments)).encode()
        return PlannedTest(f"verify-{check}", module, cls.name, text)

    @classmethod
    def find(cls, folder: SuiteFolder) -> dict[str, Path]:
        return {}

    def units(self, expected: ExpectedFile | None) -> list[Printout]:
        return [Printout(1, 1, b"", b"")]

    def run(self, client: ClientOptions, supervisor: Supervisor) -> Transcript:
        from pgregress.kinds.verify.dump import verify_dump
        from pgregress.kinds.verify.inspection import Inspection
        from pgregress.kinds.verify.upgrade import verify_upgrade

        check, *arguments = self.source.decode().split()
        function = {"upgrade": verify_upgrade, "dump": verify_dump}[check]
        return Inspection(client, supervisor).run(function, arguments)

    def judge(self, transcript: Transcript, expected: ExpectedFile | None) -> Comparison:
        from pgregress.kinds.verify.inspection import Findings

        assert isinstance(transcript, Findings)
        return transcript.comparison
