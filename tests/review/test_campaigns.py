import random

import pytest

from pgregress.model.lines import LineSet
from pgregress.model.plan import Mode, Slice
from pgregress.model.verdicts import Verdict
from pgregress.review.campaign_edits import Draft, save
from pgregress.review.yaml_edits import spliced
from pgregress.review.yaml_writer import block, inline
from pgregress.suite.yaml_tree import parse_yaml
from tests.support.campaigns import CAMPAIGN, LOCK, golden, opened, problems, rebased, refusal

SLICE = Slice("x", LineSet.parse("1, 3"))


def edited(project, text, edit):
    project.write(golden("t", 1, 2, 3) | {CAMPAIGN: text})
    suite = opened(project)
    draft = Draft(suite)
    edit(draft)
    save(suite, draft.result())
    return project.read(CAMPAIGN)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# é\nfiles:\n  t: discovery  # why\n\n# end\n",
            "# é\nfiles:\n  t:  # why\n    mode: discovery\n    slices:\n      x: 1, 3\n\n# end\n",
        ),
        (
            "files:\n    t:\n        mode: discovery # m\n        # c\npg: 17.10",
            "files:\n    t:\n        mode: discovery # m\n        slices:\n          x: 1, 3\n"
            "        # c\npg: 17.10",
        ),
        (
            "files:\n  t:\n    slices:\n      a: 2\n    reason: >\n      long\n\n",
            "files:\n  t:\n    slices:\n      a: 2\n      x: 1, 3\n    reason: >\n      long\n\n",
        ),
        (
            "files:\n  t: {mode: discovery,  # m\n      wave: 1}\n",
            'files:\n  t: {mode: discovery,  # m\n      wave: 1, slices: {x: "1, 3"}}\n',
        ),
        (
            "{files: {t: discovery}}",
            '{files: {t: {mode: discovery, slices: {x: "1, 3"}}}}',
        ),
    ],
)
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
def test_an_edit_keeps_comments_order_and_line_ends(project, before, after, saved):
    assert edited(project, saved(before), lambda draft: draft.put_slice("t", SLICE)) == saved(after)
    assert problems(project) == []


def test_known_entries_come_and_go_among_comments(project):
    first = "    - {lines: 1, verdict: order}  # gone\n"
    rest = "    # stays\n    - lines: 2\n      verdict: order\n"

    def edit(draft):
        draft.drop_known("t", 0)
        draft.add_known("t", LineSet.parse("3"), Verdict.PLAN, 'a: "b" #1')

    added = '    - {lines: 3, verdict: plan, reason: "a: \\"b\\" #1"}\n'
    head = "files:\n  t:\n    known:\n"
    assert edited(project, head + first + rest, edit) == head + rest + added
    assert problems(project) == []


def test_a_file_is_added_with_its_issue(project):
    def edit(draft):
        draft.add_file("t", Mode.DISCOVERY, issue="https://tracker.example/7")

    added = '  t: {mode: discovery, issue: "https://tracker.example/7"}\n'
    assert edited(project, "files:  # none\npg: 18\n", edit) == f"files:  # none\n{added}pg: 18\n"


def test_an_edit_that_an_anchor_would_spread_is_refused(project):
    text = "files:\n  t: &same\n    mode: discovery\n  u: *same\n"
    assert "anchor" in refusal(
        edited, project, text, lambda draft: draft.set_mode("t", Mode.STRICT)
    )
    assert project.read(CAMPAIGN) == text


def test_the_files_mode_and_link_are_kept(project):
    project.write({"real.yaml": "", "schedules/keep": ""})
    (project.root / "real.yaml").chmod(0o640)
    (project.root / CAMPAIGN).symlink_to(project.root / "real.yaml")
    edited(project, "files: {t: discovery}\n", lambda draft: draft.set_mode("t", Mode.STRICT))
    assert project.read("real.yaml") == "files: {t: strict}\n"
    assert (project.root / "real.yaml").stat().st_mode & 0o777 == 0o640


def test_an_edit_made_meanwhile_is_not_overwritten(project):
    def edit(draft):
        draft.set_mode("t", Mode.STRICT)
        project.write({CAMPAIGN: "theirs"})

    assert "changed meanwhile" in refusal(edited, project, "files: {t: discovery}\n", edit)
    assert project.read(CAMPAIGN) == "theirs"
    assert not (project.root / LOCK).exists()


def test_refreshing_the_lock_does_not_bless_a_range_that_moved(project):
    project.write(golden("t", 9, 2, 3) | {CAMPAIGN: "files: {t: {slices: {x: 1}}}"})
    rebased(project)
    lines = LineSet.parse("3")
    edited(project, project.read(CAMPAIGN), lambda d: d.add_known("t", lines, Verdict.PLAN, ""))
    (found,) = problems(project)
    assert "changed after being locked" in found


def test_a_built_in_campaign_is_never_edited(project):
    assert "pgregress init" in refusal(Draft, opened(project, campaign="bundled"))


def test_any_change_to_any_layout_reads_back():
    dice = random.Random(2)
    words = [
        "a",
        "on",
        "1-4, 7",
        "b: c",
        "#",
        "- x",
        "é😀",
        "a\nb",
        "*",
        "'",
        "x " * 70 + "y",
        "a:",
    ]

    def make(depth):
        kind = dice.choice([str, list, dict] if depth else [str])
        if kind is dict:
            return {f"k{dice.randrange(9)}": make(depth - 1) for _ in range(dice.randint(1, 3))}
        return dice.choice(words) if kind is str else [make(depth - 1), make(depth - 1)]

    def change(value):
        if isinstance(value, dict) and dice.random() < 0.9:
            kept = {key: change(each) for key, each in value.items() if dice.random() < 0.8}
            return kept | ({"new": make(2)} if not kept or dice.random() < 0.3 else {})
        if isinstance(value, list) and dice.random() < 0.9:
            kept = [change(each) if dice.random() < 0.7 else None for each in value]
            return kept + [make(1)] * (not any(kept) or dice.random() < 0.3)
        return value if dice.random() < 0.6 else make(2)

    def without_gaps(value):
        if isinstance(value, dict):
            return {key: without_gaps(each) for key, each in value.items()}
        return [without_gaps(x) for x in value if x] if isinstance(value, list) else value

    for _ in range(300):
        old = {"top": make(3), "last": "z"}
        text = dice.choice([block, inline])(old) + dice.choice(["", "\n", "  # end\n"])
        new = {"top": change(old["top"]), "last": "z"}
        result = spliced(text, parse_yaml(text, "f"), new, "f")
        assert parse_yaml(result, "f").data() == without_gaps(new)
        assert ("# end" in result) == ("# end" in text)
