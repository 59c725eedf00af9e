"""Makes a transcript from text alone, for output that a real psql wrote."""

from pgregress.kinds.script.layout import layout
from pgregress.model.transcript import Fault, Step, Transcript
from pgregress.script.output import Message, parse_output

_LOST = b"connection to server was lost\n"


def replay(sql: bytes, output: bytes, exit_status: int = 0) -> Transcript:
    """It has no SQLSTATEs and no times, and cannot part statements that were not echoed."""
    shown = layout(sql, output)
    blocks, anchors = shown.blocks, shown.anchors
    reached = max((index + 1 for index, anchor in enumerate(anchors) if anchor), default=0)
    if exit_status == 0:
        reached = len(blocks)

    ends = [len(output)] * reached
    for index in reversed(range(reached - 1)):
        following = anchors[index + 1]
        ends[index] = following.start if following else ends[index + 1]

    transcript = Transcript(output, [], [], exit_status, exact=False)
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


def _step(line: int, end_line: int, printed: bytes) -> Step:
    step = Step(line, end_line)
    if b"ERROR:" in printed or b"FATAL:" in printed:
        for part in parse_output(printed):
            if isinstance(part, Message) and part.is_error:
                step.sqlstate, step.error = "", b"\n".join(part.lines) + b"\n"
                break
    return step
