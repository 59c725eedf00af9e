"""A schema snapshot lists a database's objects by name, so that two states can be compared."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from pgregress.server.admin import LONG_TIMEOUT, Admin

_QUERY = Path(__file__).with_suffix(".sql")
# Definitions are printed under these, so that they do not depend on what a test has set.
_SETTINGS = """
SET search_path = pg_catalog; SET DateStyle = ISO; SET IntervalStyle = postgres; SET TimeZone = UTC;
SET quote_all_identifiers = off; SET jit = off; SET statement_timeout = 0;
"""


class SchemaObject(NamedTuple):
    type: str  # Such as "table", "table column" or "function".
    name: str  # With its schema, and a routine's argument types.
    table: str  # The relation that it is a part of, if any.
    definition: str
    privileges: str  # With the owner.
    comment: str
    extension: str  # The one that it, or its table, is a member of.

    def __str__(self) -> str:
        """Return all that is known of the object, to be shown beside another state of it."""
        facts = {"privileges": self.privileges, "comment": self.comment}
        facts["extension"] = self.extension
        lines = [self.definition, *(f"{key}: {text}" for key, text in facts.items() if text)]
        return "".join(f"{line}\n" for line in lines if line)

    def is_named_by(self, globs: Iterable[str]) -> bool:
        """Return whether a glob names this object, its table or its extension.

        A glob may leave out "public.", double quotes, and a routine's argument types.
        """
        names = {self.name, self.name.partition("(")[0], self.table, self.extension} - {""}
        names |= {name.replace('"', "") for name in names}
        names |= {name.removeprefix("public.") for name in names}
        return any(name == glob or fnmatchcase(name, glob) for glob in globs for name in names)


Schema = dict[tuple[str, str], SchemaObject]  # By type and name.


class SchemaChange(NamedTuple):
    subject: SchemaObject  # As it is now, or as it was if it is gone.
    before: SchemaObject | None
    after: SchemaObject | None

    @property
    def verb(self) -> str:
        return "created" if not self.before else "changed" if self.after else "dropped"


def read_schema(admin: Admin) -> Schema:
    """Return the objects of the database that `admin` is in. This changes its settings."""
    rows = admin.query(_SETTINGS + _QUERY.read_text(), LONG_TIMEOUT)
    objects = (SchemaObject(*(value or "" for value in row)) for row in rows)
    return {(each.type, each.name): each for each in objects}


def schema_changes(before: Schema, after: Schema) -> list[SchemaChange]:
    """Return each object that was created, changed or dropped, in order of their names."""
    return [
        SchemaChange(subject, before.get(key), after.get(key))
        for key, subject in sorted((before | after).items(), key=lambda item: item[0][::-1])
        if before.get(key) != after.get(key)
    ]
