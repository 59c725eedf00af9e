"""`--capture`: saves a small failing script as a test, with the reference's output as expected."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from pgregress.host.files import write_atomically
from pgregress.model.errors import HarnessError, harness_error
from pgregress.model.options import Selection
from pgregress.model.plan import Mode, Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.report import Difference
from pgregress.reference.agreement import Pairing
from pgregress.reference.servers import Servers
from pgregress.review.campaign_edits import Draft, editable_file, save
from pgregress.suite.expected import ExpectedFiles
from pgregress.suite.loader import Suite, open_suite
from pgregress.suite.user_input import is_safe_name, script_file, unsafe_name

# The words of an error are free to differ from the reference's; its SQLSTATE is not.
SQLSTATE_ONLY = b"\\set VERBOSITY sqlstate\n"

# Given a script and its differences on the target: whether the one that matters is among them.
ShowsFault = Callable[[bytes, list[Difference]], bool]


@dataclass(frozen=True, slots=True)
class Capture:
    name: str
    issue: str = ""


@dataclass(frozen=True, slots=True)
class Captured:
    files: list[Path]
    in_campaign: bool


class Destination:
    """Checked before the work begins, so that none is wasted."""

    def __init__(self, capture: Capture, plan: Plan) -> None:
        self.name = capture.name
        self._issue = capture.issue
        self._root = plan.root
        # A pinned or built-in suite is not the user's to add to, and has no place for their tests.
        theirs = not (plan.upstream_tag or plan.built_in)
        self._campaign = plan.campaign_file if theirs else None
        inside = self._campaign or (theirs and plan.suite_dir.is_relative_to(plan.root))
        self._folder = plan.suite_dir if inside else plan.root
        self._check()

    def save(self, servers: Servers, scripts: Iterable[bytes], shows_fault: ShowsFault) -> Captured:
        """Saves the first of `scripts` that passes on the reference and fails on the target."""
        test = PlannedTest(
            self.name, script_file(self._folder, self.name), internal=servers.plan.internal
        )
        cause = "it does not fail on the target when psql runs it"
        for script in scripts:
            script = self._heading() + script
            reference, again = (servers.run_one(servers.reference, test, script) for _ in range(2))
            if (
                reference.exit_status
                or not Pairing(test, script, reference, again).as_printed().file.passed
            ):
                cause = "its output on the reference changes from run to run, or breaks off"
                continue
            target = servers.run_one(servers.target, test, script)
            pairing = Pairing(test, script, reference, target)
            if shows_fault(script, pairing.as_printed().file.differences):
                return self._write(test.source, script, reference.output)
        raise harness_error(f'"{test.name}" was not captured: {cause}')

    def _heading(self) -> bytes:
        issue = " ".join(self._issue.split())
        return f"-- {issue}\n".encode(errors="surrogateescape") if issue else b""

    def _check(self) -> Suite | None:
        name = self.name
        if not is_safe_name(name) or "/" in name:
            raise HarnessError(unsafe_name(name))
        suite = None
        if self._campaign:
            suite = open_suite(Selection(campaign=str(self._campaign), cwd=self._root), Progress())
            editable_file(suite)
        files = [script_file(self._folder, name), *ExpectedFiles.of_suite(self._folder).every(name)]
        if any(each.exists() for each in files) or (suite and name in suite.campaign.entries):
            raise harness_error(f'there is a test "{name}" already', "give --capture another name")
        return suite

    def _write(self, path: Path, script: bytes, output: bytes) -> Captured:
        suite = self._check()
        files = {self._folder / "expected" / f"{self.name}.out": output, path: script}
        try:
            for file, content in files.items():
                file.parent.mkdir(exist_ok=True)
                write_atomically(file, content)
            edited = []
            if suite:
                draft = Draft(suite)
                draft.add_file(self.name, Mode.STRICT, issue=self._issue)
                edited = save(suite, draft.result())
        except (HarnessError, OSError):
            for file in files:
                file.unlink(missing_ok=True)
            raise
        return Captured([*reversed(files), *edited], bool(suite))
