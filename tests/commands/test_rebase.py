import random

import pytest

from tests.support.campaigns import (
    CAMPAIGN,
    LOCK,
    git,
    golden,
    goldens,
    opened,
    problems,
    rebased,
    refusal,
    repository,
)

TEMPLATE = "files:\n  t:  # ours\n    mode: discovery\n    slices:\n      x: {}  # why\n"


def after_edit(project, before, lines, after, **wishes):
    project.write(golden("t", *before) | {CAMPAIGN: TEMPLATE.format(lines)})
    assert not rebased(project).unresolved
    project.write(golden("t", *after))
    return rebased(project, **wishes)


@pytest.mark.parametrize(
    ("before", "lines", "after", "moved"),
    [
        ((1, 2, 3), "2-3", (9, "", 1, 2, 3), "4-5"),
        (("-- a", 1, "-- b", 2), "1-3", (9, "-- a", 1, "-- b", 2), "2-4"),
        ((1, 2, 3), "1-3", (1, 9, 2, 3), "1, 3-4"),
        ((1, "-- old", 2), "1-3", (1, "-- new", "-- words", 2), "1-4"),
        ((1, 2, 3), "1, 3", (3, 9, 2, 1), "1, 4"),
        ((1, 7, 2, 7), "4", (9, 7, 1, 7, 2, 7), "6"),
        ((1, 7, 2, 7), "2", (2, 7, 1, 7), "4"),
        ((7, 7, 7), "2", ("-- new", 9, 7, 7, 7), "4"),
    ],
)
def test_ranges_follow_their_statements(project, before, lines, after, moved):
    assert not after_edit(project, before, lines, after).unresolved
    assert project.read(CAMPAIGN) == TEMPLATE.format(moved)
    assert problems(project) == []


@pytest.mark.parametrize(
    ("before", "lines", "after"),
    [
        ((1, 2, 3), "1-3", (1, 9, 3)),
        ((1, 2, 3), "2", (1, 3)),
        ((1, 2), "2", (9, 1, 2, 3, 2)),
        ((1, 7, 2, 7), "1-2", (1, 9, 2, 7)),
    ],
    ids=["edited", "removed", "copied", "edited, with a copy elsewhere"],
)
def test_a_range_whose_statements_changed_is_listed_and_goes_on_failing(
    project, before, lines, after
):
    (problem,) = after_edit(project, before, lines, after).unresolved
    assert 'slice "x": 1 statement' in problem.cause
    assert project.read(CAMPAIGN) == TEMPLATE.format(lines)
    assert rebased(project).unresolved and problems(project)


def test_the_user_decides_about_a_changed_statement(project):
    after_edit(project, (1, 2, 3), "1-3", (1, 9, 3))
    assert project.run("rebase").code == 2
    lock = project.read(LOCK)
    assert rebased(project, drop_changed=True, dry_run=True).changes
    assert project.read(LOCK) == lock

    assert project.run("rebase", "--keep", "t").code == 0
    assert (project.read(CAMPAIGN), problems(project)) == (TEMPLATE.format("1-3"), [])
    project.write(golden("t", 1, 8, 3))
    rebased(project, drop_changed=True)
    assert (project.read(CAMPAIGN), problems(project)) == (TEMPLATE.format("1, 3"), [])


def test_every_kind_of_range_moves_or_goes(project):
    def campaign(keys):
        return f"files:\n  t: {{mode: strict, {keys}}}\n"

    project.write(golden("t", 1, 2, 3, 4, 5))
    keys = "skip: [1, 5], known: {lines: 2, verdict: order},\n    slices: {x: {lines: 4, needs: 3}}"
    project.write({CAMPAIGN: campaign(keys)})
    rebased(project)
    project.write(golden("t", 9, 1, 2, 3, 4, 5))
    rebased(project)
    keys = "skip: [2, 6], known: {lines: 3, verdict: order},\n    slices: {x: {lines: 5, needs: 4}}"
    assert project.read(CAMPAIGN) == campaign(keys)
    project.write(golden("t", 4, 5))
    rebased(project, drop_changed=True)
    assert project.read(CAMPAIGN) == campaign("skip: [2], slices: {x: {lines: 1, needs: []}}")


def test_insertions_never_bring_another_statement_into_a_slice(project):
    dice = random.Random(11)
    for _ in range(25):
        old = [dice.choice(["BEGIN;", "END;", f"SET a = {n};"]) for n in range(30)]
        held = sorted(dice.sample(range(30), 12))
        new = list(enumerate(old))
        for n in range(5):
            new.insert(dice.randrange(len(new)), (None, f"SET b = {n};"))
        (project.root / LOCK).unlink(missing_ok=True)
        lines = ", ".join(str(index + 1) for index in held)
        assert not after_edit(project, old, lines, [text for _, text in new]).unresolved
        moved = opened(project).campaign.entries["t"].slices[0].lines
        assert [was for at, (was, _) in enumerate(new, 1) if moved.holds(at, at)] == held


def test_two_branches_locks_merge_and_a_conflict_is_mended(project):
    def commit(**slices):
        entries = (
            f"  {n}:\n    slices: {{x: {slices.get(n, 1)}}}\n    mode: discovery\n" for n in "ab"
        )
        project.write({CAMPAIGN: "files:\n" + "".join(entries)})
        rebased(project)
        git(project.root, "add", ".")
        git(project.root, "commit", "-m", "change")

    project.write(golden("a", 1, 2) | golden("b", 1, 2))
    git(project.root, "init", "-b", "main")
    commit()
    git(project.root, "branch", "other")
    commit(a=2)
    git(project.root, "switch", "other")
    commit(b=2)
    git(project.root, "merge", "main")
    assert problems(project) == []

    merged = project.read(LOCK)
    project.write(
        {LOCK: f"<<<<<<< ours\n{merged}=======\nrange\ta\tskip\t1\t1\t0\t0\n>>>>>>> theirs\n"}
    )
    assert "merge conflict" in problems(project)[0]
    rebased(project)
    assert project.read(LOCK) == merged


@pytest.fixture
def pinned(project, tmp_path):
    source = repository(
        tmp_path / "upstream",
        {
            "REL_1_0": golden("t", 1, 2, 3) | goldens("old"),
            "REL_1_1": golden("t", 9, 1, 2, 3) | goldens("new"),
        },
    )
    head = f'upstream: {{tag: REL_1_0, from: "{source.as_uri()}"}}\npg: "1.0"\n'
    project.write({CAMPAIGN: head + TEMPLATE.format("2-3") + "  old: discovery\n"})
    rebased(project)
    return project


def test_a_new_tag_moves_ranges_and_lists_new_and_removed_files(pinned):
    before = pinned.read(CAMPAIGN)
    result = pinned.run("rebase", "--to", "REL_1_1")
    assert result.code == 0
    assert "New file: new" in result.out and "Removed file: old" in result.out
    after = before.replace("REL_1_0", "REL_1_1").replace('"1.0"', '"1.1"').replace("2-3", "3-4")
    assert pinned.read(CAMPAIGN) == after
    pinned.write({CAMPAIGN: after.replace("old:", "new:")})
    assert problems(pinned) == []


def test_an_edited_checkout_is_never_locked(pinned):
    pinned.write({".internal/upstream/REL_1_0/expected/t.out": "anything\n"})
    assert "changed: expected/t.out" in refusal(rebased, pinned)


def test_a_range_that_was_never_locked_still_follows_to_a_new_tag(pinned):
    (pinned.root / LOCK).unlink()
    rebased(pinned, to="REL_1_1")
    assert "x: 3-4" in pinned.read(CAMPAIGN)
