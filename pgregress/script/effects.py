"""What a statement does to which object. A guess from its first words is enough for a hint."""

import re
from enum import Enum, auto
from typing import NamedTuple

from pgregress.model.text import shown
from pgregress.script.tokens import statements


class Action(Enum):
    CREATE = auto()
    CHANGE = auto()  # its rows, or its definition
    DROP = auto()
    BEGIN = auto()
    COMMIT = auto()
    ROLLBACK = auto()
    ROLLBACK_TO = auto()  # a savepoint


class Effect(NamedTuple):
    action: Action
    name: str = ""  # without schema or quotes, in lower case
    temporary: bool = False


_NAME = r'(?:(?:"[^"]+"|\w+)\.)*(?:"[^"]+"|[^\W\d][\w$]*)'
_KIND = r"""(?:(?:materialized|foreign|recursive|unique|event|constraint)\s+)?
    (?:table|view|index|sequence|type|domain|function|procedure|aggregate|routine|schema|role|user
      |group|collation|extension|server|trigger|rule|policy|statistics|publication|subscription
      |tablespace|language|conversion|access\s+method|data\s+wrapper|operator\s+(?:class|family)
      |text\s+search\s+\w+)"""
_FLAGS = re.IGNORECASE | re.VERBOSE | re.DOTALL
_CREATES = re.compile(
    rf"""create\s+(?:or\s+replace\s+)?(?:(?:global|local|unlogged)\s+)?(?P<temp>temp\w*\s+)?{_KIND}
           \s+(?:concurrently\s+)?(?:if\s+not\s+exists\s+)?(?!on\s)(?P<name>{_NAME})
       | (?:prepare|declare|savepoint)\s+(?P<session>{_NAME})
       | select\b[^;]*?\binto\s+(?:temp\w*\s+)?(?:table\s+)?(?P<into>{_NAME})
       | alter\b[^;]*?\brename\b[^;]*?\bto\s+(?P<renamed>{_NAME})""",
    _FLAGS,
)
_CHANGES = re.compile(
    rf"""(?: insert\s+into | update | delete\s+from | merge\s+into | truncate(?:\s+table)?
           | \\?copy(?=\s[^;]*?\bfrom\s+(?:stdin|program|[':]))
           | (?:alter|refresh)\s+{_KIND}(?:\s+if\s+exists)?
           | create\s[^;(]*?\b(?:index|trigger|policy)\b[^;(]*?\bon
           | create\s[^;(]*?\brule\b[^;(]*?\bto
         )\s+(?:only\s+)?(?P<name>{_NAME})""",
    _FLAGS,
)
_DROPS = re.compile(
    rf"drop\s+{_KIND}\s+(?:if\s+exists\s+)?(?P<names>{_NAME}(?:\s*,\s*{_NAME})*)", _FLAGS
)
_TRANSACTION = re.compile(
    r"""(?: (?P<BEGIN>begin|start\s+transaction) | (?P<COMMIT>commit|end)
          | (?P<ROLLBACK_TO>rollback\s+(?:\w+\s+)?to) | (?P<ROLLBACK>abort|rollback) )\b""",
    _FLAGS,
)
_WORDS = re.compile(r"[^\W\d][\w$]*")


def effects(sql: bytes) -> list[Effect]:
    sql = sql[:1000].strip()
    if b";" not in sql[:-1] and not sql.startswith(b"/*"):
        return _of_one(shown(sql))
    texts = (sql[each[0].start : each[-1].end] for each in statements(sql))
    return [effect for text in texts for effect in _of_one(shown(text))]


def _of_one(text: str) -> list[Effect]:
    if match := _TRANSACTION.match(text):
        return [Effect(Action[match.lastgroup or ""])]
    if match := _DROPS.match(text):
        return [Effect(Action.DROP, _bare(name)) for name in match["names"].split(",")]
    found = []
    if match := _CREATES.match(text):
        name = match["name"] or match["session"] or match["into"] or match["renamed"]
        found.append(Effect(Action.CREATE, _bare(name), bool(match["temp"] or match["session"])))
    if match := (_CHANGES.search if text[:4].lower() == "with" else _CHANGES.match)(text):
        found.append(Effect(Action.CHANGE, _bare(match["name"])))
    return found


def words(text: str) -> set[str]:
    return set(_WORDS.findall(text.lower()))


def _bare(name: str) -> str:
    return name.strip().rpartition(".")[2].strip('"').lower()
