"""This module cuts a spec's output into its permutations, and those into their steps."""

import re
from collections.abc import Iterator
from enum import Enum
from itertools import pairwise
from textwrap import dedent
from typing import NamedTuple

from pgregress.judge.diff import LineChange, changes
from pgregress.kinds.isolation.spec import Permutation, Spec, SpecStep
from pgregress.model.text import shown
from pgregress.model.transcript import Timeline, Turn

_HEADING = re.compile(rb"(?m)^\n(starting permutation:.*)\n")
_WAITING = b" <waiting ...>\n"
_LAST_OUTCOME = re.compile(rb"(?sm).*^(?:\([0-9]+ rows?\)\n\n|ERROR:  [^\n]*\n)")
NOTICE_LEVELS = rb"(?:WARNING|NOTICE|INFO|LOG|DEBUG):  "


class SpecSection(NamedTuple):
    """A SpecSection is the byte range of one permutation in an output, its heading included."""

    permutation: Permutation | None  # None if the spec no longer has it.
    start: int
    end: int  # It equals `start` if the output lacks the permutation.


def sections(spec: Spec, output: bytes) -> list[SpecSection]:
    """Return sections that cover all of the output but its first lines, and every permutation."""
    found = list(_HEADING.finditer(output))
    printed = [each[1].rstrip() for each in found]
    wanted = [each.heading.rstrip() for each in spec.permutations]
    bounds = [*(each.start() for each in found), len(output)]
    whole = LineChange(0, len(printed), 0, len(wanted))
    edits = changes(printed, wanted, whole) if printed != wanted else []
    result: list[SpecSection] = []
    old = new = 0
    for edit in [*edits, LineChange(len(printed), len(printed), len(wanted), len(wanted))]:
        for at, each in enumerate(spec.permutations[new : edit.new_start], old):
            result.append(SpecSection(each, bounds[at], bounds[at + 1]))
        old, new = edit.old_end, edit.new_end
        result += (SpecSection(None, *span) for span in pairwise(bounds[edit.old_start : old + 1]))
        added = spec.permutations[edit.new_start : new]
        result += (SpecSection(each, bounds[old], bounds[old]) for each in added)
    return result


class Stage(Enum):
    RAN = ""
    WAITING = "waiting"
    COMPLETED = "completed"  # It had been waiting.


class StepReport(NamedTuple):
    """A StepReport is one `step` line, with the notices and results that belong to it."""

    step: SpecStep | None  # None stands for the setup, whose output comes before any such line.
    stage: Stage
    output: bytes
    is_edited: bool = False  # The line shows other SQL than the step has now.


class Echo(NamedTuple):
    """An Echo is the byte range of a heading or a `step` line, which only repeats the spec."""

    start: int
    end: int
    report: StepReport  # It has no output yet.


def echoes(spec: Spec, text: bytes) -> Iterator[Echo]:
    names = b"|".join(map(re.escape, sorted(spec.steps, key=len, reverse=True)))
    next_line = re.compile(
        rb"(?m)^(?:step (%b):(.*\n?)|\nstarting permutation:.*\n)" % names
    ).search
    end = 0
    while line := next_line(text, end):
        end, report = line.end(), StepReport(None, Stage.RAN, b"")
        if step := spec.steps.get(line[1]):
            endings = {
                b" %b%b" % (step.sql, _WAITING): Stage.WAITING,
                b" %b\n" % step.sql: Stage.RAN,
                b" <... completed>\n": Stage.COMPLETED,
            }
            known = next((each for each in endings if text.startswith(each, line.start(2))), b"")
            guess = Stage.WAITING if line[2].endswith(_WAITING) else Stage.RAN
            report = StepReport(step, endings.get(known, guess), b"", is_edited=not known)
            end = line.start(2) + len(known or line[2])
        yield Echo(line.start(), end, report)


def step_reports(spec: Spec, section: bytes) -> Iterator[StepReport]:
    notices = b""
    for echo, following in pairwise([*echoes(spec, section), None]):
        assert echo
        text = section[echo.end : following.start if following else None]
        step = following and following.report.step
        cut = _start_of_notices(text, spec.sessions[step.session].name) if step else len(text)
        yield echo.report._replace(output=notices + text[:cut])
        notices = text[cut:]


def timeline(spec: Spec, section: bytes) -> Timeline:
    turns = []
    for step, stage, output, _ in step_reports(spec, section):
        result = shown(output).replace("\n\n", "\n").rstrip("\n")
        if step:
            sql = "" if stage is Stage.COMPLETED else dedent(shown(step.sql)).strip()
            turns.append(Turn(step.session, shown(step.name), sql, stage.value, result))
        elif result:
            turns.append(Turn(None, "setup", "", "", result))
    return Timeline([shown(each.name) for each in spec.sessions], turns)


def _start_of_notices(text: bytes, session: bytes) -> int:
    """Return where the session's last notices begin. They precede the line of their own step."""
    outcome = _LAST_OUTCOME.match(text)
    first = re.compile(rb"(?m)^%b: %b" % (re.escape(session), NOTICE_LEVELS))
    notice = first.search(text, outcome.end() if outcome else 0)
    return notice.start() if notice else len(text)
