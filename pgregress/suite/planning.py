"""This module turns what the user asked for into a plan."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pgregress.model.errors import Problem, harness_error, raise_problems
from pgregress.model.masks import with_digits
from pgregress.model.options import Options, Selection
from pgregress.model.plan import Mode, Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.model.text import digest
from pgregress.suite import checks
from pgregress.suite.built_in import BUILT_IN, needs_the_tests
from pgregress.suite.campaign import Entry, slice_owner
from pgregress.suite.durations import even_shards
from pgregress.suite.loader import Suite, open_suite
from pgregress.suite.locate import BUNDLED, campaign_in
from pgregress.suite.lock import WHOLE_FILE, lock_file
from pgregress.suite.migrations import migration_files, migration_inputs
from pgregress.suite.ranges import count_statements, range_problems
from pgregress.suite.schedule import extension_creators, in_order
from pgregress.suite.selection import choose, with_repeats


def plan_run(selection: Selection, progress: Progress) -> Plan:
    return plan_for(open_suite(selection, progress), selection)


def plan_with_no_tests(selection: Selection, progress: Progress) -> Plan:
    """Return a plan that has only the campaign's keys, if there is a campaign."""
    cwd = selection.cwd.resolve()
    if selection.campaign or selection.suite or campaign_in(cwd, "default"):
        suite = open_suite(selection, progress)
        raise_problems(suite.campaign.problems)
        return plan_of(suite, [])
    return Plan(cwd, cwd, ())


def plan_for(suite: Suite, selection: Selection) -> Plan:
    """Plan a run. This checks only what the planned tests depend on, and needs no lock."""
    raise_problems(checks.structure_problems(suite))
    raise_problems(checks.unread_files(suite, selection.tests or None))
    names = [entry.name for entry in choose(suite, selection)]
    mine = _shard(suite, names, selection)
    order = with_repeats(suite, selection.tests)
    # A user who names tests and gives --verify wants to check what just those leave.
    just_these = bool(suite.flags and suite.flags.verify and set(selection.tests) - BUILT_IN.keys())
    plan = plan_of(suite, mine, selection.strict, order, just_these)
    to_run = [test.name for test in plan.tests()]
    problems = [*checks.upstream_problems(suite, to_run), *checks.absent_paths(suite)]
    for name in to_run:
        if gone := checks.missing_sql(suite, name):
            problems.append(gone)
        else:
            problems += range_problems(suite, suite.campaign.entry(name))
    raise_problems(problems)
    plan = replace(plan, warnings=tuple(_warnings(suite, selection)))
    if selection.shard:
        return _as_shard(suite, plan, plan_of(suite, names, selection.strict, order), selection)
    return plan


def plan_gate(suite: Suite, selection: Selection) -> Plan:
    """Plan the strict files and the slices. The suite must have passed `checks.all_problems`."""
    entries = list(filter(suite.has_something_to_gate, choose(suite, selection)))
    names = [entry.name for entry in entries]
    # A strict file can be empty, or all `skip` and `known`. A slice always holds a statement.
    if not any(entry.slices or count_statements(suite, entry).admitted for entry in entries):
        fix = "make a file strict, or add slices with `pgregress admit`"
        raise harness_error("the gate has nothing to check", fix, suite.campaign.file or "")
    plan = _gate_plan(suite, _shard(suite, names, selection))
    plan = replace(
        plan, warnings=tuple(_warnings(suite, selection)) if suite.make else suite.warnings
    )
    return _as_shard(suite, plan, _gate_plan(suite, names), selection) if selection.shard else plan


def _gate_plan(suite: Suite, names: list[str]) -> Plan:
    tests = [planned(suite, suite.campaign.entry(name)) for name in names]
    plan = plan_of(suite, [test.name for test in tests if _runs_whole_in_the_gate(test)])
    groups = tuple(tuple(map(_without_standalone_slices, group)) for group in plan.groups)
    standalone = tuple(each for test in tests for each in _standalone_slices(test))
    return replace(plan, groups=groups, standalone=standalone)


def _runs_whole_in_the_gate(test: PlannedTest) -> bool:
    return test.gates or bool(test.admitted_cases) or any(s.needs is None for s in test.slices)


def _without_standalone_slices(test: PlannedTest) -> PlannedTest:
    return replace(test, slices=tuple(each for each in test.slices if each.needs is None))


def _standalone_slices(test: PlannedTest) -> Iterator[PlannedTest]:
    bare = replace(
        test, gates=False, requires=(), known=(), admitted_on="", cache=False, touches=None
    )
    for each in test.slices:
        if each.needs is not None:
            only = each.lines | each.needs
            yield replace(bare, slices=(each,), only=only, admitted_cases=frozenset())


def plan_of(
    suite: Suite,
    names: list[str],
    strict: bool = False,
    order: Sequence[str] | None = None,
    just_these: bool = False,
) -> Plan:
    """Plan these tests and their prerequisites, and check nothing."""
    campaign, selected = suite.campaign, set(names)
    requires = {name: entry.requires for name, entry in campaign.entries.items()}
    wanted = [*names, *(() if just_these else _for_built_in_tests(suite, names))]
    listed = _groups(suite, wanted)
    if suite.make and (suite.options.independent or not selected.issuperset(suite.make.tests)):
        requires |= _with_creators(suite, listed)
    if order:
        rest = [name for group in listed for name in group if name not in order]
        listed = [(name,) for name in (*order, *rest)]
    positions = {name: at for at, name in enumerate(chain(*_groups(suite, ())))}
    seen: Counter[str] = Counter()

    def next_occurrence(name: str) -> PlannedTest:
        seen[name] += 1
        test = planned(suite, campaign.entry(name), name in selected, strict)
        test = replace(test, requires=requires.get(name, ()))
        return replace(test, occurrence=seen[name], position=positions.get(name, 0))

    groups = tuple(tuple(map(next_occurrence, g)) for g in in_order(listed, wanted, requires))
    plan = Plan(
        root=suite.location.root,
        suite_dir=suite.directory,
        groups=groups,
        workdir=suite.workdir,
        campaign_file=campaign.file,
        upstream_tag=campaign.upstream.tag if campaign.upstream else None,
        options=_options(suite, suite.make.options if suite.make else Options()),
        internal=campaign.internal,
        timeout=campaign.defaults.timeout,
        tolerate=campaign.defaults.tolerate,
        durations=suite.durations,
        built_in=suite.location.built_in,
    )
    if make := suite.make:
        plan = replace(plan, makefile=make.makefile, makefile_major=make.major)
        if make.second_options:
            own = replace(_options(suite, Options()), dbname=None)
            plan = replace(plan, second_options=own.over(make.second_options))
        return replace(
            plan, expected_dirs=make.expected_dirs, new_expected_dir=make.new_expected_dir
        )
    return plan


def _with_creators(suite: Suite, groups: list[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Return each script's `requires`, with the earlier tests that create an extension for it."""
    tests = {name: suite.test(name) for group in groups for name in group}
    scripts = {name: test for name, test in tests.items() if test.kind == "script"}
    entries = {name: suite.campaign.entry(name) for name in scripts}
    found = extension_creators(
        ([name for name in group if name in scripts] for group in groups), scripts
    )
    usable = {name: [n for n in found[name] if entries[n].runs_by_default] for name in scripts}
    return {
        name: tuple(dict.fromkeys([*entries[name].requires, *usable[name]])) for name in scripts
    }


def _for_built_in_tests(suite: Suite, names: Collection[str]) -> list[str]:
    """Return the tests that must run so that a built-in one has something to look at."""
    built_in = [suite.test(name) for name in names if name in BUILT_IN]
    if not any(map(needs_the_tests, built_in)) or suite.options.independent:
        return []
    tests = (suite.test(e.name) for e in suite.campaign.entries.values() if e.runs_by_default)
    return [test.name for test in tests if not (test.name in BUILT_IN or test.in_second_database)]


def _groups(suite: Suite, names: Collection[str]) -> list[tuple[str, ...]]:
    """Return the schedule's groups, then each other test alone: the campaign's, then `names`."""
    others = dict.fromkeys([*suite.campaign.entries, *names] if suite.campaign.file else names)
    scheduled = set(suite.scheduled_names)
    alone = [(name,) for name in sorted(others, key=BUILT_IN.__contains__) if name not in scheduled]
    return [group.names for group in suite.scheduled] + alone


def planned(suite: Suite, entry: Entry, selected: bool = True, strict: bool = False) -> PlannedTest:
    slices = tuple(
        replace(each, admitted_on=suite.lock.admitted_on(entry.name, slice_owner(each.id)))
        for each in entry.slices
    )
    is_strict = entry.mode is Mode.STRICT
    return replace(
        suite.test(entry.name),
        mode=entry.mode,
        gates=is_strict or (strict and selected),
        selected=selected,
        requires=entry.requires,
        slices=slices if entry.runs_by_default else (),
        known=entry.known,
        skips=entry.skips,
        admitted_on=suite.lock.admitted_on(entry.name, WHOLE_FILE) if is_strict else "",
        admitted_cases=suite.admitted_cases(entry),
        tolerate=entry.tolerate,
        masks=with_digits(entry.masks, entry.float_digits),
        internal=suite.campaign.internal,
        timeout=entry.timeout,
        blocked_after=entry.blocked_after,
        budget=entry.budget,
        wave=entry.wave,
        tags=entry.tags,
        cache=entry.cache,
        touches=entry.touches,
    )


def _options(suite: Suite, base: Options) -> Options:
    """Return the campaign's options on top of `base`, with their paths made absolute."""

    def absolute(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(absolute, value))
        return suite.location.base / value if isinstance(value, Path) else value

    own = Options(**{name: absolute(v) for name, v in suite.campaign.options.given().items()})
    own = own.over(base)
    has_command = own.restart_command or own.reset_command
    return replace(own, command_folder=suite.location.base) if has_command else own


def _shard(suite: Suite, names: list[str], selection: Selection) -> list[str]:
    """Return this shard's tests. Without recorded durations, they are dealt out in turn."""
    if selection.shard is None:
        return names
    index, count = selection.shard
    selected = set(names)
    ordered = [*{n: None for group in _groups(suite, names) for n in group if n in selected}]
    if index > len(ordered):
        cause = f"shard {index}/{count} is empty: only {len(ordered)} tests are selected"
        raise harness_error(cause, "use fewer shards")
    if not suite.durations:
        return ordered[index - 1 :: count]
    requires = {name: entry.requires for name, entry in suite.campaign.entries.items()}
    mine = set(even_shards(ordered, count, requires, suite.durations)[index - 1])
    return [name for name in ordered if name in mine]


def _as_shard(suite: Suite, plan: Plan, whole: Plan, selection: Selection) -> Plan:
    """Add a digest that is equal wherever the files are, whatever their line ends."""
    tests = {test.name: test for test in whole.tests()}
    files = [file for t in tests.values() for file in (t.source, *suite.expected.every(t.name))]
    files += (*migration_files(plan.options.migrations), *migration_inputs(plan.options))
    if campaign := suite.campaign.file:
        files += filter(Path.exists, (campaign, lock_file(campaign)))
    contents = [(f.name, digest(f.read_bytes().replace(b"\r\n", b"\n"))) for f in files]
    gating = [(test.name, test.gates) for test in whole.tests()]
    fingerprint = digest(repr((gating, contents, sorted(suite.durations.items()))).encode())
    return replace(plan, shard=selection.shard, whole=tuple(tests), digest=fingerprint)


def _warnings(suite: Suite, selection: Selection) -> Iterator[Problem]:
    if suite.location.is_fallback:
        cause = "there is no suite in this folder, so these tests are pgregress's bundled ones"
        fix = f"ask for them with -c {BUNDLED}, or start yours with `pgregress init`"
        yield Problem(cause, fix)
    yield from _source_not_tested(suite)
    if selection.tests:
        return
    if suite.campaign.file and not selection.schedules:
        yield from checks.omissions(suite)
    yield from checks.left_out(suite)


def _source_not_tested(suite: Suite) -> Iterator[Problem]:
    if suite.make and suite.flags and not (suite.options.dsn or suite.options.extension_dir):
        cause = "this run tests the copy that is installed, and not the folder's source"
        fix = "add `--extension-dir .`, or run `pgregress init`"
        yield Problem(cause, fix, str(suite.make.makefile))
