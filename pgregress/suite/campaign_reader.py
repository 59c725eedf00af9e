"""This module reads a campaign's YAML."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from pgregress.kinds.command.kind import CommandTest
from pgregress.kinds.registry import KINDS
from pgregress.model.errors import BadValue, harness_error
from pgregress.model.lines import LineSet
from pgregress.model.masks import Mask, MaskKind, checked_pattern, parse_digits, parse_preset
from pgregress.model.options import (
    Options,
    PathType,
    option_rows,
    parse_assignment,
    parse_duration,
    parse_number,
)
from pgregress.model.plan import Known, Mode, Skip, Slice
from pgregress.model.verdicts import TOLERABLE, Verdict
from pgregress.suite.campaign import FORMAT, Campaign, Entry, LineRef, slice_owner
from pgregress.suite.upstream import SUITES, Upstream, checked_tag
from pgregress.suite.user_input import is_safe_name, unsafe_name
from pgregress.suite.yaml_fields import Fields, ProblemLog, one_of
from pgregress.suite.yaml_tree import Node, parse_yaml

_SHARED_KEYS = ("timeout", "blocked-after", "tolerate", "masks", "float-digits")
_CAMPAIGN_KEYS = (
    *("format", "upstream", "suite", "schedule", "files", "internal", *_SHARED_KEYS),
    "workdir",
    *(row.key for row in option_rows() if row.key),
)
_FILE_KEYS = (
    *("mode", "reason", "issue", "requires", "cache", "wave", "tags", "budget", "touches"),
    *("kind", "command", "slices", "known", "skip", *_SHARED_KEYS),
)

_ANY = "any"
_mode = one_of("a mode", list(Mode))
_verdict = one_of("a verdict", [*Verdict, _ANY])
_tolerance = one_of("a verdict that can be tolerated", [v for v in Verdict if v in TOLERABLE])
_truth = one_of("true or false", ("true", "false", "yes", "no", "on", "off"))


def parse_campaign(text: str, file: Path) -> Campaign:
    """Return the campaign with its faults in `problems`. Raise only if none of it can be read."""
    root = parse_yaml(text, file)
    _refuse_other_formats(root, file)
    report = ProblemLog(str(file))
    top = Fields(root, "the campaign", _CAMPAIGN_KEYS, report)
    if "upstream" in top.nodes and "suite" in top.nodes:
        report(top.nodes["suite"], 'there is both "upstream" and "suite"', "keep one of them")

    defaults = _with_shared_keys(Entry(""), top)
    entries = {}
    for name, key, node in top.pairs("files"):
        if is_safe_name(name):
            entries[name] = _entry(name, key.line, node, defaults, report)
        else:
            report.problems.append(unsafe_name(name, file, key.line))
    return Campaign(
        file=file,
        text=text,
        entries=entries,
        written=tuple(entries.values()),
        defaults=defaults,
        upstream=_upstream(top),
        suite=top.text("suite"),
        workdir=top.text("workdir"),
        schedule=top.text("schedule"),
        options=_options(top),
        internal=top.all("internal", checked_pattern),
        key_lines=top.lines,
        problems=tuple(sorted(report.problems, key=lambda problem: problem.line)),
    )


def _refuse_other_formats(root: Node, file: Path) -> None:
    if root.pairs is None:
        fix = 'a campaign lists its tests under "files:"; `pgregress init` writes one'
        raise harness_error("this is not a campaign", fix, file, root.line)
    for key, value in root.pairs:
        if key.text == "format" and value.text != str(FORMAT):
            cause = f"this pgregress reads campaigns of format {FORMAT}, not {value.data()}"
            raise harness_error(cause, "upgrade pgregress", file, key.line)


def _upstream(top: Fields) -> Upstream | None:
    if "upstream" not in top.nodes:
        return None
    fields = Fields(top.nodes["upstream"], '"upstream"', ("tag", "from", "kind"), top.report, "tag")
    kind = fields.get("kind", one_of("a kind of upstream test", list(SUITES))) or "script"
    return Upstream(fields.need("tag", checked_tag) or "", fields.text("from"), kind)


def _options(top: Fields) -> Options:
    values: dict[str, Any] = {}
    for row in option_rows():
        parse = Path if isinstance(row.option.parse, PathType) else row.option.parse
        if row.key == "migrations" and row.key in top.nodes and top.nodes[row.key].pairs:
            fields = Fields(top.nodes[row.key], '"migrations"', ("command", "inputs"), top.report)
            values["migration_command"] = fields.need("command", str)
            values["migration_inputs"] = fields.all("inputs", Path)
        elif row.key and parse is parse_assignment:
            values[row.name] = top.assignments(row.key)
        elif row.key and row.metavar is None:
            values[row.name] = bool(top.get(row.key, _boolean))
        elif row.key:
            values[row.name] = (top.all if row.repeats else top.get)(row.key, parse)
    return Options(**values)


def _boolean(text: str) -> bool:
    return _truth(text) in ("true", "yes", "on")


def _with_shared_keys(base: Entry, fields: Fields) -> Entry:
    """Return `base` with the keys that a campaign and each of its tests can both have.

    Tolerances and masks are added to those of `base`, but an empty list removes them all.
    """
    tolerate = fields.all("tolerate", _tolerance)
    masks = tuple(filter(None, (_mask(node, fields.report) for node in fields.items("masks"))))
    emptied = {key for key, node in fields.nodes.items() if node.items == []}
    timeout = fields.get("timeout", parse_duration)
    digits = fields.get("float-digits", parse_digits)
    blocked_after = fields.get("blocked-after", parse_duration)
    return replace(
        base,
        float_digits=base.float_digits if digits is None else digits,
        tolerate=frozenset() if "tolerate" in emptied else base.tolerate.union(tolerate),
        masks=() if "masks" in emptied else base.masks + masks,
        timeout=base.timeout if timeout is None else timeout,
        blocked_after=base.blocked_after if blocked_after is None else blocked_after,
    )


def _mask(node: Node, report: ProblemLog) -> Mask | None:
    if node.pairs is None:
        return report.value(node, "masks", parse_preset)
    fields = Fields(node, "a mask", ("match", "as", "column", "drop"), report)
    for kind, parse in ((MaskKind.COLUMN, str), (MaskKind.DROP, checked_pattern)):
        if kind in fields.nodes:
            if len(fields.nodes) > 1:
                report(node, f'a mask with "{kind}" takes no other key', "write a mask for each")
            text = fields.get(kind, parse)
            return Mask(text, kind=kind) if text else None
    pattern = fields.need("match", checked_pattern)
    erases = "as" in fields.nodes and fields.nodes["as"].text == ""
    replacement = "" if erases else fields.need("as", str)
    return None if pattern is None or replacement is None else Mask(pattern, replacement)


def _entry(name: str, line: int, node: Node, defaults: Entry, report: ProblemLog) -> Entry:
    fields = Fields(node, f'"{name}"', _FILE_KEYS, report, shorthand="mode")
    mode = fields.get("mode", _mode) or Mode.STRICT
    if mode in (Mode.BACKLOG, Mode.OUT_OF_SCOPE) and "reason" not in fields.nodes:
        fix = f"write {{mode: {mode}, reason: WHY}}"
        report(node, f'"{name}" is {mode} with no reason', fix)
    fields.text("issue")  # It is only checked, as it is there for people to read.
    ranges = _LineReader(name, fields)
    return replace(
        _with_shared_keys(defaults, fields),
        name=name,
        mode=mode,
        names_mode="mode" in fields.nodes,
        kind=_kind(fields),
        command=fields.text("command"),
        reason=fields.text("reason"),
        requires=tuple(dict.fromkeys(fields.all("requires", str))),
        slices=tuple(ranges.slices()),
        known=tuple(ranges.known()),
        skips=tuple(ranges.skips()),
        line_refs=tuple(ranges.refs),
        budget=fields.get("budget", parse_duration),
        wave=fields.get("wave", parse_number),
        tags=tuple(dict.fromkeys(fields.all("tags", str))),
        cache=bool(fields.get("cache", _boolean)),
        touches=fields.all("touches", str) if "touches" in fields.nodes else None,
        line=line,
    )


def _kind(fields: Fields) -> str:
    has_command = "command" in fields.nodes
    kind = fields.get("kind", one_of("a kind", KINDS)) or (CommandTest.name if has_command else "")
    if has_command != (kind == CommandTest.name):
        cause = (
            f"{fields.what} is of the kind {kind}, and has {'a' if has_command else 'no'} command"
        )
        fields.report(fields.node, cause, 'give it either "kind" or "command"')
    return kind


class _LineReader:
    """A _LineReader reads the keys of an entry that name lines, and notes where each is written."""

    def __init__(self, test: str, entry: Fields) -> None:
        self._test, self._entry, self._report = test, entry, entry.report
        self.refs: list[LineRef] = []

    def slices(self) -> Iterator[Slice]:
        for name, key, node in self._entry.pairs("slices"):
            self._report.value(key, "a slice's name", checked_slice_id)
            keys = ("lines", "needs", "evidence")
            fields = Fields(node, f'slice "{name}"', keys, self._report, shorthand="lines")
            lines = self._lines(fields, "lines", slice_owner(name), ("slices", name))
            needs = LineSet() if "needs" in fields.nodes else None
            if fields.items("needs"):
                needs = self._lines(fields, "needs", f"needs {name}", ("slices", name))
            yield Slice(name, lines, needs, fields.text("evidence"))

    def known(self) -> Iterator[Known]:
        for fields, lines in self._listed("known", ("lines", "case", "verdict", "reason")):
            by_name = "case" in fields.nodes
            if by_name and ("lines" in fields.nodes or not fields.items("case")):
                self._report(fields.node, f"{fields.what} needs either lines or a case", "give one")
            word = (fields.get if by_name else fields.need)("verdict", _verdict)
            verdict = Verdict(word) if word and word != _ANY else None
            cases = fields.all("case", lambda text: " ".join(text.split()))
            if word or by_name:
                yield Known(lines, verdict, fields.text("reason"), cases, word != _ANY)

    def skips(self) -> Iterator[Skip]:
        for fields, lines in self._listed("skip", ("lines", "reason")):
            yield Skip(lines, fields.text("reason"))

    def _listed(self, key: str, keys: tuple[str, ...]) -> Iterator[tuple[Fields, LineSet]]:
        for index, node in enumerate(self._entry.items(key)):
            fields = Fields(node, f'a "{key}" entry', keys, self._report, shorthand="lines")
            path = (key,) if node is self._entry.nodes[key] else (key, index)
            by_name = "case" in fields.nodes
            yield fields, LineSet() if by_name else self._lines(fields, "lines", key, path)

    def _lines(self, fields: Fields, key: str, owner: str, path: tuple[str | int, ...]) -> LineSet:
        if "command" in self._entry.nodes:
            self._report(fields.node, "a command has no lines", "list a known case as {case: NAME}")
            return LineSet()
        if not fields.items(key):
            self._report(fields.node, f"{fields.what} has no lines", "add lines: 210-240, say")
            return LineSet()
        lines = LineSet.union(fields.all(key, LineSet.parse))
        path = path if fields.is_short else (*path, key)
        self.refs.append(LineRef(self._test, owner, lines, path, fields.lines[key]))
        return lines


def checked_slice_id(text: str) -> str:
    if not text.isprintable() or text != text.strip() or text in ("", "<<"):
        raise BadValue(f"{text!r} cannot name a slice", "use a word such as containment")
    return text
