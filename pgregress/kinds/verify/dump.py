"""`--verify dump` checks that the tests' database comes back from pg_dump as it was."""

import re
import shutil
from collections import Counter

from msgspec.structs import replace

from pgregress.host.installations import existing_installation, version_numbers
from pgregress.host.processes import run_briefly
from pgregress.kinds.verify.inspection import Inspection, main_changes
from pgregress.model.errors import harness_error
from pgregress.model.text import shown
from pgregress.model.transcript import Fault
from pgregress.psql.builtin import run_script
from pgregress.psql.client import OUTPUT_LIMIT, Supervisor
from pgregress.server.admin import LONG_TIMEOUT, Admin
from pgregress.server.schema import Schema, SchemaObject, read_schema
from pgregress.wire.dsn import format_dsn
from pgregress.wire.errors import ConnectionLost, QueryError, Unresponsive, WireError

FOR_ANOTHER_SERVER = "export"  # With this argument, the output is a script for `compare` to run.

_PRINTING = """SET extra_float_digits = 3; SET bytea_output = hex; SET row_security = off;
SET client_encoding = UTF8"""
# Once restored, an expression has other parentheses, and a list of varchars has its casts inside.
_PARENTHESES = re.compile(r"[()\s]")
_LIST_CAST = re.compile(r"(?<=::charactervarying)::text(?!\[)|(?<=\])::text\[\]")
_COLUMNS = re.compile(r'^columns ((?:"[^"]*"|[^"\n])*)')
_HAS_EXPRESSIONS = ("constraint", "index", "view", "policy", "rule", "trigger", "column")
_ERRORS: dict[Fault | None, type[WireError]] = {
    Fault.LOST: ConnectionLost,
    Fault.TIMEOUT: Unresponsive,
}
_ROWS_SHOWN = 10
_VERBS = {"created": "is new", "changed": "differs", "dropped": "is missing"}

_Rows = Counter[tuple[str | None, ...]]


def verify_dump(inspection: Inspection, arguments: list[str]) -> None:
    if FOR_ANOTHER_SERVER in arguments:
        _export(inspection)
        return
    before, major, queries = _survey(inspection)
    if before.keys() <= {("schema", "public")}:
        inspection.warnings.append(
            "the tests left nothing in their database, so nothing was checked"
        )
    script = _dump(inspection, major)
    with inspection.scratch_database() as database:
        _restore(inspection, script, database)
        with inspection.session(database) as admin:
            after = read_schema(admin)
        with inspection.session() as admin:
            old_rows = {key: _rows(admin, query) for key, query in queries.items()}
        with inspection.session(database) as admin:
            new_rows = {key: _rows(admin, queries[key]) for key in queries if key in after}
    _compare_schemas(inspection, before, after)
    for key, new in new_rows.items():
        _compare_rows(inspection, before[key], old_rows[key], new)


def _export(inspection: Inspection) -> None:
    """Put out the dump and its queries, for a server that may have neither our roles nor ONLY."""
    try:
        _, major, queries = _survey(inspection)
        script = _dump(inspection, major, "--no-owner", "--no-privileges", "--no-tablespaces")
    except WireError as error:
        raise harness_error(f"cannot dump its database: {error}") from None
    selects = (f"{query.replace(' FROM ONLY ', ' FROM ', 1)};\n" for query in queries.values())
    inspection.output = script + "".join(selects).encode(errors="surrogateescape")


def _survey(inspection: Inspection) -> tuple[Schema, int, dict[tuple[str, str], str]]:
    """Return the objects, the server's version, and a query for each object that has contents."""
    with inspection.session() as admin:
        schema, major = read_schema(admin), version_numbers(admin.server_version())[0]
    queries = {key: query for key, each in schema.items() if (query := _contents_query(each))}
    return schema, major, queries


def _contents_query(each: SchemaObject) -> str | None:
    if each.type == "sequence":
        return f"SELECT last_value, is_called FROM {each.name}"
    columns = _COLUMNS.match(each.definition)
    query = f"SELECT {columns[1] if columns else '*'} FROM ONLY {each.name}"
    return query if each.type == "table" else None


def _dump(inspection: Inspection, major: int, *flags: str) -> bytes:
    client = inspection.client
    own = (
        None if client.is_disposable else existing_installation(str(major)) if major > 12 else None
    )
    program = shutil.which("pg_dump", path=own.bindir if own else client.env.get("PATH"))
    if not program:
        raise harness_error(
            "--verify dump needs pg_dump", f"run `pgregress server install {major}`"
        )
    # The password is in the file that the environment names.
    target = format_dsn({key: value for key, value in client.conninfo.items() if key != "password"})
    command = [program, "--no-password", "--no-subscriptions", "--encoding=UTF8", *flags, target]
    done = run_briefly(command, env=client.env, timeout=LONG_TIMEOUT)
    if done.returncode and b"version mismatch" in done.stderr:
        fix = f"run `pgregress server install {major}`"
        raise harness_error("this pg_dump is older than the server", fix, program)
    if done.returncode:
        inspection.supervisor.recover()  # An output function may have crashed.
        raise QueryError(done.stderr)
    # These two lines are for a real psql, and have a new key each time.
    key = re.search(rb"(?m)^\\restrict (\w+)$", done.stdout)
    return re.sub(rb"(?m)^\\(?:un)?restrict %b$" % key[1], b"", done.stdout) if key else done.stdout


def _restore(inspection: Inspection, script: bytes, database: str) -> None:
    client = inspection.client
    client = replace(client, conninfo={**client.conninfo, "dbname": database}, variables={})
    transcript = run_script(script, client, _Recovering(inspection.supervisor))
    inspection.backend_pids += transcript.backend_pids
    lines = script.split(b"\n")
    for step in transcript.steps:
        if step.fault is Fault.INTERRUPTED:
            raise KeyboardInterrupt
        if step.fault or step.sqlstate is not None:
            sql = (line for line in lines[step.line - 1 : step.end_line] if line.strip(b"- "))
            start = next((line for line in sql if not line.startswith(b"--")), b"")
            text = step.error or step.detail.encode()
            error = _ERRORS.get(step.fault, QueryError)(text)
            inspection.error(f"restoring {shown(start[:100]).rstrip(' (;')}", error)
    if transcript.exit_status and not transcript.steps:
        raise QueryError(transcript.output)


class _Recovering(Supervisor):
    """This lets a script wait for a crashed server, and keeps its end from ending the test."""

    def __init__(self, outer: Supervisor) -> None:
        super().__init__()
        self._outer = outer

    def recover(self) -> bool:
        return self._outer.recover()


def _rows(admin: Admin, query: str) -> _Rows:
    return Counter(admin.query(f"{_PRINTING}; {query}", allowance=OUTPUT_LIMIT))


def _compare_schemas(inspection: Inspection, before: Schema, after: Schema) -> None:
    failed = set()
    for change in main_changes(before, after):
        subject = change.subject
        if _respelled(change.before) != _respelled(change.after):
            message = f"it {_VERBS[change.verb]} after a dump and restore (+)"
            inspection.differs(f"{subject.type} {subject.name}", message, *change[1:])
            failed.add(subject[:2])
    for noun, name in sorted(before.keys() & after.keys() - failed):
        inspection.passed(f"{noun} {name}")


def _respelled(each: SchemaObject | None) -> SchemaObject | None:
    """Return the object without what PostgreSQL itself changes in every restore."""
    if each and each.type.endswith(_HAS_EXPRESSIONS):
        return each._replace(definition=_LIST_CAST.sub("", _PARENTHESES.sub("", each.definition)))
    if each and "\ninherits " in each.definition:  # A restore puts inherited columns first.
        return each._replace(definition=_COLUMNS.sub("", each.definition))
    return each


def _compare_rows(inspection: Inspection, table: SchemaObject, old: _Rows, new: _Rows) -> None:
    label = f"contents of {table.type} {table.name}"
    if old == new:
        inspection.passed(label)
        return
    lost, gained = old - new, new - old
    message = f"a dump and restore lost {lost.total():,} of {old.total():,} rows (-)"
    message += f", and added {gained.total():,} (+)" if gained else ""
    if table.extension:
        message += f"; {table.extension} may lack pg_extension_config_dump('{table.name}', ...)"
    inspection.differs(label, message, _listing(lost), _listing(gained))


def _listing(rows: _Rows) -> str:
    lines = (" | ".join("NULL" if value is None else value for value in row) for row in rows)
    return "".join(f"{line[:300]}\n" for line in sorted(lines)[:_ROWS_SHOWN])
