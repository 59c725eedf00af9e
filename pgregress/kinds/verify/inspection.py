"""This module gives the built-in tests their databases, and collects what they find."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from msgspec import field

from pgregress.host.installations import version_numbers
from pgregress.judge.diff import unified
from pgregress.kinds.base import Comparison
from pgregress.model.cases import Case, case_names
from pgregress.model.report import Difference
from pgregress.model.text import shown
from pgregress.model.transcript import Step, Transcript
from pgregress.model.verdicts import Verdict
from pgregress.psql.client import ClientOptions, Supervisor
from pgregress.server.admin import LONG_TIMEOUT, Admin, identifier
from pgregress.server.databases import apply_settings, create_database_sql
from pgregress.server.schema import Schema, SchemaChange, schema_changes
from pgregress.wire.errors import ConnectionLost, QueryError, Unresponsive, WireError

_LOCALE = """SELECT pg_catalog.pg_encoding_to_char(encoding), datcollate FROM pg_catalog.pg_database
WHERE datname = current_database()"""
_SHOWN = 8_000  # A report keeps this many characters of each side.


class Findings(Transcript):
    comparison: Comparison = field(default_factory=Comparison)


class Inspection:
    """An Inspection is one run of a built-in test. Most of its cases are schema objects."""

    def __init__(self, client: ClientOptions, supervisor: Supervisor) -> None:
        self.client, self.supervisor = client, supervisor
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self.backend_pids: list[int] = []
        self.output = b""
        self._cases: list[tuple[str, Difference | None]] = []
        self._scratch_name = f"pgregress_verify_{os.urandom(4).hex()}"

    def run(self, check: Callable[["Inspection", list[str]], None], words: list[str]) -> Findings:
        began = time.perf_counter()
        try:
            check(self, words)
        except WireError as error:
            self.error("the check itself", error)
        names = list(case_names(label for label, _ in self._cases))
        found = Comparison(notes=self.notes, cases=[Case(name, 1) for name in names])
        for name, (_, difference) in zip(names, self._cases, strict=True):
            if difference:
                difference.case = name
                found.differences.append(difference)
        listing = (f"{each.case}: {each.message}\n{each.diff}" for each in found.differences)
        output = self.output or "".join(listing).encode(errors="replace")
        seconds = time.perf_counter() - began
        return Findings(
            output,
            [],
            [Step(1, 1)],
            0,
            seconds,
            self.backend_pids,
            comparison=found,
            warnings=self.warnings,
        )

    def passed(self, label: str) -> None:
        self._cases.append((label, None))

    def differs(self, label: str, message: str, expected: object, actual: object) -> None:
        """Record a case with its two states. A state is None where the object does not exist."""
        old, new = (os.fsencode(str(each or "")) for each in (expected, actual))
        difference = Difference(1, 1, Verdict.WRONG_RESULT, message=message)
        difference.expected, difference.actual = shown(old[:_SHOWN]), shown(new[:_SHOWN])
        difference.diff, difference.obstacle = shown(unified(old, new)), "it has no expected file"
        self._cases.append((shown(os.fsencode(label)), difference))

    def error(self, label: str, error: WireError) -> None:
        self.differs(label, str(error).partition("\n")[0], None, f"{error}\n")
        difference = self._cases[-1][1]
        assert difference
        difference.verdict = Verdict.UNEXPECTED_ERROR
        if isinstance(error, QueryError):
            difference.sqlstate = error.sqlstate
        elif isinstance(error, ConnectionLost):
            is_late = isinstance(error, Unresponsive)
            difference.verdict = Verdict.TIMEOUT if is_late else Verdict.CRASH

    @contextmanager
    def session(self, dbname: str | None = None) -> Iterator[Admin]:
        """Yield a new session in that database, or else in the one that the tests used."""
        conninfo = {**self.client.conninfo, **({"dbname": dbname} if dbname else {})}
        with Admin(conninfo, self.client.env, self.client.timeout or LONG_TIMEOUT) as admin:
            self.backend_pids.append(admin.connect().pg.backend_pid)
            try:
                yield admin
            except ConnectionLost:
                self.supervisor.recover()
                raise
            admin.connect().close_and_wait()

    @contextmanager
    def scratch_database(self) -> Iterator[str]:
        """Yield the name of an empty database beside the tests' own, and then drop it."""
        name = self._scratch_name
        with self.session() as admin:
            [(encoding, locale)] = admin.query(_LOCALE)
            major = version_numbers(admin.server_version())[0]
            sql = create_database_sql(name, encoding, locale, major)
            with self.supervisor.sending(sql.encode()):
                admin.query(sql, LONG_TIMEOUT)
                self.supervisor.command_succeeded(b"CREATE DATABASE", sql.encode())
            self.supervisor.transaction_ended(committed=True)
            apply_settings(admin, name)
        try:
            yield name
        finally:
            with self.session() as admin:
                force = " (FORCE)" if major >= 13 else ""  # A background worker may have come in.
                admin.query(f"DROP DATABASE {identifier(name)}{force}", LONG_TIMEOUT)


def main_changes(before: Schema, after: Schema) -> Sequence[SchemaChange]:
    """Return the changes, without the columns and other parts of a table that came or went."""
    changes = schema_changes(before, after)
    whole = {each.subject.name for each in changes if not (each.before and each.after)}
    return [each for each in changes if each.subject.table not in whole]
