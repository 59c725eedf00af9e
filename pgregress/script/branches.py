"""Works out from an output file which `\\if` branches ran.

A condition's value comes from the server, so the file is the only witness. A branch that leaves
no trace either way is not counted: any output from it is still a difference.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from pgregress.script.statements import Statement

_TRUE = (b"true", b"t", b"on", b"yes", b"1")
_FALSE = (b"false", b"f", b"off", b"no", b"0")


@dataclass(eq=False)
class _Branch:
    parent: "_Branch | None" = None
    siblings: "list[_Branch]" = field(default_factory=list)  # itself among them
    condition: bool | None = None  # where it is a literal
    ran: bool | None = None  # what the output shows

    def is_taken(self) -> bool:
        """Given that its parent was."""
        if self.ran is not None or any(each.ran for each in self.siblings):
            return bool(self.ran)
        earlier = self.siblings[: self.siblings.index(self)]
        return bool(self.condition) and all(False in (e.condition, e.ran) for e in earlier)

    def is_live(self) -> bool:
        return self.parent is None or (self.is_taken() and self.parent.is_live())

    def prove_ran(self) -> None:
        self.ran = True
        if self.parent:
            self.parent.prove_ran()


def live_statements(statements: Sequence[Statement], acted: Sequence[bool | None]) -> list[bool]:
    """`acted` says of each statement whether the output shows that it ran, or that it did not."""
    current = _Branch()
    homes = []
    for statement, evidence in zip(statements, acted, strict=True):
        home = current
        for name, argument in statement.commands:
            if name == "if":
                current = _add_branch(current, [], _literal(argument))
            elif name in ("elif", "else", "endif") and (parent := current.parent):
                home = parent if home is current else home
                if name == "endif":
                    current = parent
                else:
                    condition = True if name == "else" else _literal(argument)
                    current = _add_branch(parent, current.siblings, condition)
        homes.append(home)
        if evidence:
            home.prove_ran()
        elif evidence is False and home.ran is None and not statement.is_conditional:
            home.ran = False
    return [home.is_live() for home in homes]


def _add_branch(parent: _Branch, siblings: list[_Branch], condition: bool | None) -> _Branch:
    siblings.append(_Branch(parent, siblings, condition))
    return siblings[-1]


def _literal(argument: bytes) -> bool | None:
    word = argument.strip().strip(b"'").lower()
    return True if word in _TRUE else False if word in _FALSE else None
