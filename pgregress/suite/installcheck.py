"""This module asks make which tests `make installcheck` runs, in which order, and how."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct, field
from msgspec.structs import replace

from pgregress.host.build import Build
from pgregress.host.installations import Installation, choose_installation, existing_installation
from pgregress.host.make import Make, MakeUnavailable, last_words
from pgregress.model.errors import HarnessError, Problem, harness_error
from pgregress.model.options import Options
from pgregress.model.plan import PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.regress_flags import RegressFlags
from pgregress.suite.dry_run import DriverCommand, dry_run
from pgregress.suite.regress_command import regress_flags, split_command
from pgregress.suite.schedule import ParallelGroup, read_schedules
from pgregress.suite.user_input import is_safe_name, script_file, spec_file, unsafe_name

_STOCK_PREFIX = (
    "%m [%p] "  # Under `make installcheck`, tests that show it see PostgreSQL's default.
)


class Installcheck(Struct):
    """An Installcheck is what `make installcheck` does on one version of PostgreSQL."""

    makefile: Path
    major: int
    directory: Path  # It has sql/.
    workdir: Path  # The Makefile's folder, or its copy if make has files to write there first.
    groups: list[ParallelGroup] = []
    tests: dict[str, PlannedTest] = {}
    options: Options = field(default_factory=Options)
    second_options: Options | None = None  # For ISOLATION tests that follow REGRESS ones.
    expected_dirs: tuple[Path, ...] = ()
    warnings: list[Problem] = []

    @property
    def new_expected_dir(self) -> Path | None:
        """Return the folder for new expected files, if the Makefile keeps them apart from sql/."""
        usual = self.directory / "expected"
        return None if usual.is_dir() else next(filter(Path.is_dir, self.expected_dirs), None)

    def leave_out(self, what: str) -> None:
        cause = f"not run: {what}"
        self.warnings.append(Problem(cause, "`make installcheck` runs that", str(self.makefile)))


def ask_make(
    makefile: Path,
    suite_dir: Path | None,
    flags: Options | None,
    pg: str | None,
    progress: Progress,
) -> Installcheck | None:
    """Return the Makefile's tests, or None if they are not those of `suite_dir`.

    Without `flags` no test is about to run, so nothing is installed, and little is made.
    """
    make = Make(makefile, _installation(makefile, flags, pg, progress))
    make.check()
    planned, folder = dry_run(make), makefile.parent
    parsed = [(each, _parse(each, makefile)) for each in planned.commands]
    parsed.sort(key=lambda pair: pair[1].isolation)
    directory = parsed[0][1].inputdir.resolve() if parsed else suite_dir or folder
    if suite_dir not in (None, folder, directory):
        return None
    found = Installcheck(makefile, make.installation.major, directory, folder)
    for what in planned.left_out:
        found.leave_out(what)
    build = None
    if planned.prerequisites and any(flags or _lacks_files(each) for _, each in parsed):
        build = _prepare(found, Build(make), planned.prerequisites, progress)
    for command, its_flags in parsed:
        is_second = its_flags is not parsed[0][1]
        if is_second and (found.second_options or its_flags.isolation == parsed[0][1].isolation):
            found.leave_out(f"the tests {' '.join((*its_flags.schedules, *its_flags.tests))}")
            continue
        _add_tests(found, its_flags, build, is_second)
        options = _options(found, its_flags, planned.exported | command.env, build)
        if is_second:
            found.second_options = options
        else:
            found.options = options
    return found


def _prepare(found: Installcheck, build: Build, targets: list[str], progress: Progress) -> Build:
    with progress.waiting("Making the files that the tests need"):
        made = build.prepare(targets)
    found.workdir = build.copy
    if made.returncode:
        cause = f"not all that `installcheck` needs could be made:{last_words(made)}"
        found.warnings.append(Problem(cause, file=str(found.makefile)))
    return build


def _installation(
    makefile: Path, flags: Options | None, pg: str | None, progress: Progress
) -> Installation:
    if flags and not flags.dsn:
        return choose_installation(flags.bindir, flags.pg or pg, progress)
    if found := existing_installation(pg) or existing_installation(None):
        return found
    cause = "this Makefile needs PGXS, and no PostgreSQL is installed here"
    raise MakeUnavailable(Problem(cause, "run `pgregress server install`", str(makefile)))


def _parse(command: DriverCommand, makefile: Path) -> RegressFlags:
    words = [word for word in command.words if word != "--load-language=plpgsql"]  # It is there.
    try:
        return regress_flags(*split_command(words, "mend REGRESS_OPTS"), makefile.parent)
    except HarnessError as error:
        raise HarnessError(*(replace(p, file=str(makefile)) for p in error.problems)) from None


def _lacks_files(flags: RegressFlags) -> bool:
    file_of = spec_file if flags.isolation else script_file
    scripts = (file_of(flags.inputdir, name) for name in flags.tests)
    return bool(flags.schedules) or not all(map(os.path.exists, scripts))


def _latest(path: Path, build: Build | None) -> Path:
    return build.latest(path) if build else path


def _add_tests(
    found: Installcheck, flags: RegressFlags, build: Build | None, is_second: bool
) -> None:
    groups = read_schedules(_latest(flags.cwd / name, build) for name in flags.schedules)
    groups += (ParallelGroup((name,), str(found.makefile)) for name in flags.tests)
    kind, file_of = ("isolation", spec_file) if flags.isolation else ("script", script_file)
    inputdir = flags.inputdir.resolve()
    for name in dict.fromkeys(name for group in groups for name in group.names):
        if not is_safe_name(name):
            raise HarnessError(unsafe_name(name, found.makefile))
        if name in found.tests:
            cause = f'"{name}" is in both REGRESS and ISOLATION'
            raise harness_error(cause, "rename one of the two", found.makefile)
        files = [_latest(file_of(folder, name), build) for folder in (flags.outputdir, inputdir)]
        source = next(filter(Path.is_file, files), files[-1])
        found.tests[name] = PlannedTest(name, source, kind, in_second_database=is_second)
    found.groups += groups
    # pg_regress gained --expecteddir in 16. Before that it looked in the output folder first.
    first = flags.outputdir if found.major < 16 else flags.expecteddir or flags.cwd
    folders = [first / "expected", inputdir / "expected"]
    folders += [build.latest(each) for each in folders] if build else []
    found.expected_dirs = tuple(dict.fromkeys([*found.expected_dirs, *folders]))


def _options(
    found: Installcheck, flags: RegressFlags, env: Mapping[str, str], build: Build | None
) -> Options:
    for name in flags.dbnames[1:]:
        cause, fix = f'the database "{name}" is not created', "create it in the first test"
        found.warnings.append(Problem(cause, fix, str(found.makefile)))
    return Options(
        dbname=next(iter(flags.dbnames), None),
        encoding=flags.encoding,
        extensions=flags.extensions,
        roles=flags.roles,
        config_files=tuple(_config_files(found, flags, build)),
        jobs=flags.max_connections or None,
        env=tuple(env.items()),
        dlpath=flags.dlpath,
        client="psql" if flags.real_psql else None,
        launcher=flags.launcher,
        log_line_prefix=None if flags.temp_instance else _STOCK_PREFIX,
    )


def _config_files(found: Installcheck, flags: RegressFlags, build: Build | None) -> Iterator[Path]:
    for name in flags.temp_configs:
        # A Makefile that was written for PostgreSQL's tree names its own file from that tree's top.
        places = (_latest(flags.cwd / each, build) for each in (name, Path(name).name))
        if file := next(filter(Path.is_file, places), None):
            yield file
        else:
            cause = f'there is no --temp-config "{name}", so the server runs without it'
            found.warnings.append(Problem(cause, file=str(found.makefile)))
