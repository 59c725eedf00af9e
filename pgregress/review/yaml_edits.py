"""This module makes a YAML document hold new data, changing as little of its text as it can."""

import re
from contextlib import suppress
from typing import Any

from pgregress.model.errors import HarnessError, harness_error
from pgregress.review.yaml_writer import block, fits_one_line, inline, scalar
from pgregress.suite.yaml_tree import Node, parse_yaml

_LINE_END = re.compile(r"\r?\n|\Z")


def spliced(text: str, root: Node, data: Any, file: object) -> str:
    """Return `text`, edited to hold `data`, which is a changed copy of `root.data()`.

    The items of a list in `data` must keep their indexes. None stands for an item to remove.
    """
    splicer = _Splicer(text)
    splicer.change(root, data, None, False)
    result = splicer.result()
    with suppress(HarnessError):
        if parse_yaml(result, file).data() == _compact(data):
            return result
    cause = "this change cannot be written without changing something else in the campaign"
    raise harness_error(cause, "write out the entries that share a YAML anchor (&name)", file)


def _compact(data: Any) -> Any:
    if isinstance(data, dict):
        return type(data)({key: _compact(value) for key, value in data.items()})
    if isinstance(data, list):
        return [_compact(item) for item in data if item is not None]
    return data


def _size(data: Any) -> int:
    if isinstance(data, str):
        return 1
    return 1 + sum(map(_size, data.values() if isinstance(data, dict) else data))


class _Splicer:
    def __init__(self, text: str) -> None:
        self._text = text
        self._edits: list[tuple[int, int, str]] = []

    def result(self) -> str:
        newline = "\r\n" if self._text.partition("\n")[0].endswith("\r") else "\n"
        parts: list[str] = []
        position = 0
        # The sort is stable: of two insertions at one place, the inner was made first.
        for start, end, new in sorted(self._edits, key=lambda edit: edit[:2]):
            parts += self._text[position:start], new.replace("\n", newline)
            position = max(position, end)
        return "".join(parts) + self._text[position:]

    def change(self, node: Node, new: Any, key: Node | None, in_brackets: bool) -> None:
        if node.data() == new:
            return
        if key and not in_brackets and self._outgrows_its_line(node, key, _compact(new)):
            self._edits.append((key.end, node.end, ":"))
            self._add_lines(node, block(_compact(new), key.column + 2))
        elif node.pairs and isinstance(new, dict) and not node.alias:
            self._change_mapping(node, new)
        elif node.items and isinstance(new, list) and not node.alias:
            self._change_sequence(node, new)
        else:
            self._replace(node, _compact(new), key, in_brackets)

    def _outgrows_its_line(self, node: Node, key: Node, new: Any) -> bool:
        """Return whether to rewrite a one-line value as a block. It has no comment to lose."""
        if "\n" in self._text[key.end : node.end]:
            return False
        return _size(new) > _size(node.data()) and not fits_one_line(new, node.column)

    def _replace(self, node: Node, new: Any, key: Node | None, in_brackets: bool) -> None:
        if key and isinstance(new, str) and not in_brackets:
            written = scalar(new, node.column, key.column + 2)
        else:
            written = inline(new, in_brackets)
        if node.text is not None and self._text[node.start : node.start + 1] in ("'", '"'):
            written = f'"{new}"' if written == new and "\\" not in written else written
        written = written if node.end > node.start else f" {written}"
        self._edits.append((node.start, self._end(node), written))

    def _change_mapping(self, node: Node, new: dict[str, Any]) -> None:
        assert node.pairs
        own = {key.text for key, _ in node.pairs}
        inherited = {k.text: v.data() for k, v in node.merged_pairs() if k.text not in own}
        stays = [key.text in new or key.text == "<<" for key, _ in node.pairs]
        for key, value in node.pairs:
            if key.text in new:
                self.change(value, new[key.text or ""], key, node.flow)
        self._remove(node, node.pairs, stays)
        added = {k: _compact(v) for k, v in new.items() if k not in own and inherited.get(k) != v}
        self._append(node, added, node.pairs[0][0].column, any(stays))

    def _change_sequence(self, node: Node, new: list[Any]) -> None:
        assert node.items
        for item, value in zip(node.items, new, strict=False):
            if value is not None:
                self.change(item, value, None, node.flow)
        stays = [value is not None for value in new[: len(node.items)]]
        self._remove(node, [(item, item) for item in node.items], stays)
        start = self._line_start(node.items[0].start)
        dash = self._text.find("-", start) - start
        self._append(node, _compact(new[len(node.items) :]), dash, any(stays))

    def _append(self, node: Node, added: Any, column: int, follows: bool) -> None:
        if added and node.flow:
            last = node.pairs[-1][1] if node.pairs else (node.items or [node])[-1]
            members = inline(added)[1:-1]
            self._edits.append((last.end, last.end, f", {members}" if follows else members))
        elif added:
            self._add_lines(node, block(added, column))

    def _remove(self, node: Node, members: list[tuple[Node, Node]], stays: list[bool]) -> None:
        last_kept = max((index for index, kept in enumerate(stays) if kept), default=-1)
        for index, (first, last) in enumerate(members):
            if stays[index]:
                continue
            if not node.flow:
                start = self._line_start(first.start) - 1
                start -= self._text[start - 1] == "\r"
                self._edits.append((start, self._line_end(last), ""))
            elif index < last_kept:
                self._edits.append((first.start, members[index + 1][0].start, ""))
            else:
                start = members[index - 1][1].end if index else first.start
                self._edits.append((start, last.end, ""))

    def _add_lines(self, after: Node, lines: str) -> None:
        end = self._line_end(after)
        self._edits.append((end, end, lines))

    def _end(self, node: Node) -> int:
        """Return where a node ends, without the newlines that a `|` or `>` scalar takes in."""
        end = node.end
        while end > node.start and self._text[end - 1] in "\r\n":
            end -= 1
        return end

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _line_end(self, node: Node) -> int:
        match = _LINE_END.search(self._text, self._end(node))
        assert match
        return match.start()
