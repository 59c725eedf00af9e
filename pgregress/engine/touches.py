"""`touches` names the schema objects that a test may leave created, changed or dropped."""

from collections.abc import Sequence

from pgregress.model.errors import harness_error
from pgregress.server.admin import Admin
from pgregress.server.base import Database
from pgregress.server.schema import Schema, SchemaChange, read_schema, schema_changes
from pgregress.wire.errors import QueryError

_NAMED = 20  # The most objects that one test's failures name.
_LONGEST_LINE = 200


class SchemaGuard:
    """A SchemaGuard is made just before a test runs, and asked for failures just after."""

    def __init__(self, database: Database, globs: Sequence[str]) -> None:
        self._database, self._globs = database, globs
        self._before = self._read()

    def failures(self) -> list[str]:
        changes = schema_changes(self._before, self._read())
        changes = [each for each in changes if not each.subject.is_named_by(self._globs)]
        # What came or went with its table or extension goes without saying.
        wholes = {each.subject.name for each in changes if each.verb != "changed"}
        own = [
            each
            for each in changes
            if not (each.subject.table in wholes or each.subject.extension in wholes)
        ]
        rest = [f"and {len(own) - _NAMED:,} more objects"] if len(own) > _NAMED else []
        return [*map(_described, own[:_NAMED]), *rest]

    def _read(self) -> Schema:
        with Admin(self._database.conninfo, self._database.env) as admin:
            try:
                return read_schema(admin)
            except QueryError as error:
                cause = f"`touches` cannot read this server's catalogs: {error.message}"
                raise harness_error(cause, "it needs those of PostgreSQL 13 or newer") from None


def _described(change: SchemaChange) -> str:
    subject = change.subject
    lines = [f"it {change.verb} {subject.type} {subject.name}, which `touches` does not name"]
    if change.before and change.after:
        old, new = str(change.before).splitlines(), str(change.after).splitlines()
        lines += [f"  - {line}" for line in old if line not in new][:5]
        lines += [f"  + {line}" for line in new if line not in old][:5]
    return "\n".join(line[:_LONGEST_LINE] for line in lines)
