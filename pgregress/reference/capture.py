"""This module saves a failing script as a test that expects the reference's output (--capture)."""

from collections.abc import Callable, Iterable
from pathlib import Path

from msgspec import Struct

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

# An error's words may differ from the reference's, so a test prints only its SQLSTATE.
SQLSTATE_ONLY = b"\\set VERBOSITY sqlstate\n"

# Given a script and its differences on the target, it says whether the wanted one is among them.
ShowsFault = Callable[[bytes, list[Difference]], bool]


class Capture(Struct, frozen=True):
    name: str
    issue: str = ""


class Captured(Struct, frozen=True):
    files: list[Path]
    in_campaign: bool


class Destination:
    """A Destination is where a captured test goes. It is checked early, so no work is wasted."""

    def __init__(self, capture: Capture, plan: Plan) -> None:
        self.name = capture.name
        self._issue = capture.issue
        self._root = plan.root
        # A pinned or built-in suite is not the user's own, so no test is added to it.
        is_own = not (plan.upstream_tag or plan.built_in)
        self._campaign = plan.campaign_file if is_own else None
        inside = self._campaign or (is_own and plan.suite_dir.is_relative_to(plan.root))
        self._folder = plan.suite_dir if inside else plan.root
        self._check()

    def save(self, servers: Servers, scripts: Iterable[bytes], shows_fault: ShowsFault) -> Captured:
        """Save the first of `scripts` that passes on the reference and fails on the target."""
        path = script_file(self._folder, self.name)
        test = PlannedTest(self.name, path, internal=servers.plan.internal)
        issue = " ".join(self._issue.split())
        heading = f"-- {issue}\n".encode(errors="surrogateescape") if issue else b""
        cause = "it does not fail on the target when psql runs it"
        for script in (heading + each for each in scripts):
            reference, again = (servers.run_one(servers.reference, test, script) for _ in range(2))
            repeats = Pairing(test, script, reference, again).as_printed().file.passed
            if reference.exit_status or not repeats:
                cause = "its output on the reference changes from run to run, or breaks off"
                continue
            target = servers.run_one(servers.target, test, script)
            pairing = Pairing(test, script, reference, target)
            if shows_fault(script, pairing.as_printed().file.differences):
                return self._write(path, script, reference.output)
        raise harness_error(f'"{test.name}" was not captured: {cause}')

    def _check(self) -> Suite | None:
        """Raise if the name is unsafe or taken. Return the suite, if its campaign is to change."""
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
