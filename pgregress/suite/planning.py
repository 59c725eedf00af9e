"""From what the user asked for to a plan."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from pgregress.model.errors import Problem, harness_error
from pgregress.model.options import EndpointSpec, Selection
from pgregress.model.plan import Mode, Plan, PlannedTest
from pgregress.model.progress import Progress
from pgregress.suite import checks
from pgregress.suite.campaign import Entry, slice_owner
from pgregress.suite.loader import Suite, open_suite
from pgregress.suite.locate import BUNDLED
from pgregress.suite.lock import WHOLE_FILE
from pgregress.suite.makefile import read_makefile
from pgregress.suite.prerequisites import in_order
from pgregress.suite.ranges import Lacking, count_statements, range_problems
from pgregress.suite.selection import choose


def plan_run(selection: Selection, progress: Progress) -> Plan:
    return plan_for(open_suite(selection, progress), selection)


def plan_for(suite: Suite, selection: Selection) -> Plan:
    """Checks only what the planned tests rest on, and needs no lock."""
    checks.refuse(checks.structure_problems(suite))
    names = [entry.name for entry in choose(suite, selection)]
    mine = _shard(suite, names, selection)
    plan = plan_of(suite, mine, strict=selection.strict)
    to_run = [test.name for test in plan.tests()]
    problems = [*checks.upstream_problems(suite, to_run), *checks.absent_paths(suite)]
    for name in to_run:
        if gone := checks.missing_sql(suite, name):
            problems.append(gone)
        else:
            problems += range_problems(suite, suite.campaign.entry(name), Lacking.ALLOWED)
    checks.refuse(problems)
    plan = replace(plan, warnings=tuple(_warnings(suite, selection)))
    return _as_shard(plan, plan_of(suite, names), selection) if selection.shard else plan


def plan_gate(suite: Suite, selection: Selection) -> Plan:
    """Strict files and slices, of a suite that `checks.all_problems` has passed."""
    entries = [entry for entry in choose(suite, selection) if entry.has_something_to_gate]
    names = [entry.name for entry in entries]
    # A strict file can be empty, or all `skip` and `known`. A slice always holds a statement.
    if not any(entry.slices or count_statements(suite, entry).admitted for entry in entries):
        fix = "make a file strict, or add slices with `pgregress admit`"
        raise harness_error("the gate has nothing to check", fix, suite.campaign.file or "")
    plan = _gate_plan(suite, _shard(suite, names, selection))
    return _as_shard(plan, _gate_plan(suite, names), selection) if selection.shard else plan


def _gate_plan(suite: Suite, names: list[str]) -> Plan:
    tests = [planned(suite, suite.campaign.entry(name)) for name in names]
    whole = [t.name for t in tests if t.gates or any(each.needs is None for each in t.slices)]
    plan = plan_of(suite, whole)
    groups = tuple(tuple(map(_without_standalone_slices, group)) for group in plan.groups)
    standalone = tuple(each for test in tests for each in _standalone_slices(test))
    return replace(plan, groups=groups, standalone=standalone)


def _without_standalone_slices(test: PlannedTest) -> PlannedTest:
    return replace(test, slices=tuple(each for each in test.slices if each.needs is None))


def _standalone_slices(test: PlannedTest) -> Iterator[PlannedTest]:
    bare = replace(test, gates=False, requires=(), known=(), admitted_on="", cache=False)
    for piece in test.slices:
        if piece.needs is not None:
            yield replace(bare, slices=(piece,), only=piece.lines | piece.needs)


def plan_of(suite: Suite, names: list[str], strict: bool = False) -> Plan:
    """These tests and their prerequisites, with nothing checked."""
    campaign, selected = suite.campaign, set(names)
    requires = {name: entry.requires for name, entry in campaign.entries.items()}
    groups = tuple(
        tuple(planned(suite, campaign.entry(name), name in selected, strict) for name in group)
        for group in in_order(_groups(suite, names), names, requires)
    )
    return Plan(
        root=suite.location.root,
        suite_dir=suite.directory,
        groups=groups,
        workdir=(suite.location.base / campaign.workdir).resolve() if campaign.workdir else None,
        campaign_file=campaign.file,
        upstream_tag=campaign.upstream.tag if campaign.upstream else None,
        endpoint=_endpoint(suite),
        env=campaign.env,
        internal=campaign.internal,
        built_in=suite.location.built_in,
    )


def _groups(suite: Suite, names: Collection[str]) -> list[tuple[str, ...]]:
    """Where no schedule or campaign gives the order, it is the one asked for."""
    return suite.groups([*suite.campaign.entries, *names] if suite.campaign.file else names)


def planned(suite: Suite, entry: Entry, selected: bool = True, strict: bool = False) -> PlannedTest:
    admissions = suite.lock.admissions
    slices = tuple(
        replace(each, admitted_on=admissions.get((entry.name, slice_owner(each.id)), ""))
        for each in entry.slices
    )
    is_strict = entry.mode is Mode.STRICT
    return PlannedTest(
        name=entry.name,
        sql_file=suite.sql_file(entry.name),
        mode=entry.mode,
        gates=is_strict or (strict and selected),
        selected=selected,
        requires=entry.requires,
        slices=slices if entry.runs_by_default else (),
        known=entry.known,
        skips=entry.skips,
        admitted_on=admissions.get((entry.name, WHOLE_FILE), "") if is_strict else "",
        tolerate=entry.tolerate,
        masks=entry.masks,
        timeout=entry.timeout,
        budget=entry.budget,
        wave=entry.wave,
        tags=entry.tags,
        cache=entry.cache,
    )


def _endpoint(suite: Suite) -> EndpointSpec:
    spec, base = suite.campaign.endpoint, suite.location.base
    return replace(
        spec,
        config_files=tuple(base / file for file in spec.config_files),
        extension_dir=spec.extension_dir and base / spec.extension_dir,
    )


def _shard(suite: Suite, names: list[str], selection: Selection) -> list[str]:
    """Deals the tests out in running order: sizes and times differ between machines."""
    if selection.shard is None:
        return names
    index, count = selection.shard
    selected = set(names)
    ordered = [name for group in _groups(suite, names) for name in group if name in selected]
    if index > len(ordered):
        cause = f"shard {index}/{count} is empty: only {len(ordered)} tests are selected"
        raise harness_error(cause, "use fewer shards")
    return ordered[index - 1 :: count]


def _as_shard(plan: Plan, whole: Plan, selection: Selection) -> Plan:
    names = tuple(dict.fromkeys(test.name for test in whole.tests()))
    return replace(plan, shard=selection.shard, whole=names)


def _warnings(suite: Suite, selection: Selection) -> Iterator[Problem]:
    if suite.location.unasked:
        cause = "there is no suite in this folder, so these tests are pgregress's bundled ones"
        yield Problem(
            cause, f"ask for them with -c {BUNDLED}, or start yours with `pgregress init`"
        )
    if selection.tests:
        return
    if suite.campaign.file:
        yield from checks.omissions(suite)
    elif not suite.scheduled:
        makefile = read_makefile(suite.directory)
        if makefile and (makefile.options or set(makefile.tests) != set(suite.present)):
            cause = "every file in sql/ runs, with none of this Makefile's options"
            fix = "`pgregress init` adopts REGRESS and REGRESS_OPTS"
            yield Problem(cause, fix, str(makefile.file))
