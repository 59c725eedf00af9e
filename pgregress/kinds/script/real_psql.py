"""Under `--client psql` a real psql runs the script, and its text is read back as a transcript."""

import re

from pgregress.kinds.script.layout import layout
from pgregress.model.transcript import Fault, Step, Transcript
from pgregress.psql.client import ClientOptions, RealPsql, Supervisor
from pgregress.psql.errors import EXIT_BAD_CONNECTION
from pgregress.psql.external import run_external
from pgregress.script.effects import Action, effects
from pgregress.script.output import Message, parse_output

_LOST = b"connection to server was lost\n"
# The group is empty unless the text for NULL is written plainly.
_SETS_NULL = re.compile(
    rb"(?:\\pset\s+null[ \t]+|\\gx?\s*\(.*?\bnull=)('[^'\\\n]*'(?![^\s)])|[^\s':`\"\\]+$)?", re.M
)
_MAY_INCLUDE_UNSEEN = re.compile(rb"(?s)\\(?:un)?set\s+ECHO\b.*\\(?:i|ir|include\w*)\s")


def run_with_psql(
    script: bytes, options: ClientOptions, psql: RealPsql, supervisor: Supervisor
) -> Transcript:
    supervisor.wait_for_turn()
    supervisor.footprint.lose_track("a real psql ran it")
    supervisor.running_unseen(script)
    run = run_external(script, options, psql)
    lines_read = script.count(b"\n", 0, len(script) - run.unread) if run.unread else None
    transcript = replay(script, run.output, run.exit_status, lines_read)
    transcript.seconds, transcript.footprint = run.seconds, supervisor.footprint
    if run.fault:
        transcript.steps = transcript.steps or [Step(1, 1)]
        transcript.steps[-1].fault, transcript.steps[-1].detail = run.fault, run.detail
    elif run.exit_status == EXIT_BAD_CONNECTION and not supervisor.recover():
        return transcript  # psql cannot go on, but the next test needs the server back.
    if not options.is_disposable and run.fault is not Fault.INTERRUPTED:
        _tell_cluster_changes(script, run.output, supervisor)
    return transcript


def replay(
    sql: bytes, output: bytes, exit_status: int = 0, lines_read: int | None = None
) -> Transcript:
    """Make a transcript from text alone. `lines_read` is given if psql left some unread.

    It has no SQLSTATEs and no times, and cannot part statements that were not echoed.
    """
    shown = layout(sql, output)
    blocks, anchors = shown.blocks, shown.anchors
    reached = max((index + 1 for index, anchor in enumerate(anchors) if anchor), default=0)
    if exit_status == 0:
        reached = max(reached, sum(lines_read is None or b.line <= lines_read for b in blocks))

    ends = [len(output)] * reached
    for index in reversed(range(reached - 1)):
        following = anchors[index + 1]
        ends[index] = following.start if following else ends[index + 1]

    transcript = Transcript(output, [], [], exit_status, exact=False)
    transcript.null_texts = _null_texts(sql + output)
    start = 0
    for block, anchor, end in zip(blocks, anchors, ends, strict=False):
        transcript.line_ends += [start] * (block.end_line - 1 - len(transcript.line_ends)) + [end]
        if block.counts:
            printed = output[anchor.echo_end if anchor else start : end]
            transcript.steps.append(_step(block.line, block.end_line, printed))
        start = end
    if exit_status and output.endswith(_LOST) and transcript.steps:
        transcript.steps[-1].fault = Fault.LOST
    return transcript


def _null_texts(text: bytes) -> set[bytes] | None:
    """Return the texts that a script and its output set for NULL, or None if any is in doubt."""
    found = _SETS_NULL.findall(text)
    if not all(found) or _MAY_INCLUDE_UNSEEN.search(text):
        return None
    return {each.strip(b"'") for each in found}


def _step(line: int, end_line: int, printed: bytes) -> Step:
    step = Step(line, end_line)
    if b"ERROR:" in printed or b"FATAL:" in printed:
        for part in parse_output(printed):
            if isinstance(part, Message) and part.is_error:
                step.sqlstate, step.error = "", b"\n".join(part.lines) + b"\n"
                break
    return step


def _tell_cluster_changes(script: bytes, output: bytes, supervisor: Supervisor) -> None:
    """Tell what the built-in client would have, as far as psql's text proves it.

    A statement surely worked only if it is echoed, and the next echo follows with no error.
    """
    shown = layout(script, output)
    proven = {b.line for n, b in enumerate(shown.blocks) if all(shown.anchors[n : n + 2])}
    in_transaction, sound = False, True
    for statement in shown.printouts():
        supervisor.running_unseen(statement.sql + statement.output)
        sound &= statement.line in proven and b"ERROR:" not in statement.output
        for effect in effects(statement.sql):
            verb = "CREATE" if effect.action is Action.CREATE and not effect.was else "ALTER"
            if sound and effect.action in (Action.CREATE, Action.CONFIGURE):
                supervisor.command_succeeded(
                    f"{verb} {effect.noun.upper()}".encode(), statement.sql
                )
            if effect.action in (Action.BEGIN, Action.COMMIT, Action.ROLLBACK):
                in_transaction = effect.action is Action.BEGIN
        if not in_transaction:
            supervisor.transaction_ended(sound)
            sound = True
