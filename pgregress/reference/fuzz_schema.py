"""This module creates the generated tables on both servers, and resets them for every sample."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from pgregress.model.errors import harness_error
from pgregress.model.options import Protocol
from pgregress.model.verdicts import Verdict
from pgregress.reference.answers import Answer, Symptom, symptom_of, with_types
from pgregress.reference.generate.samples import BoundStatement
from pgregress.reference.generate.schema import STOCK, TABLES, FuzzColumn, FuzzTable
from pgregress.reference.raw_session import RawSession, SessionPair
from pgregress.script.output import first_line


class Trial(Struct, frozen=True):
    """A Trial is one statement, with the answer that each server gave."""

    statement: BoundStatement
    reference: Answer
    target: Answer
    symptom: Symptom | None  # It is None if they agree, or if the reference gave no answer.
    changed: Sequence[FuzzColumn] = ()  # These were read back, if a write left the tables unlike.


class FuzzSchema:
    def __init__(self, sessions: SessionPair, internal: Sequence[str]) -> None:
        self._sessions = sessions
        self._internal = internal
        self._tables: list[FuzzTable] = []
        self.lacking: set[FuzzColumn] = set()  # A server could not create, fill or read these.
        self.failures: list[tuple[FuzzTable, Trial]] = []  # The target failed these in set-up.
        self._stock: FuzzTable | None = None
        self._comparable: list[FuzzColumn] = []  # Both servers read these stock columns alike.
        self._read_stock: BoundStatement | None = None
        self._initial_stock = Answer()
        self._reconnections: dict[RawSession, int] = {}

    def set_up(self) -> None:
        """Create the tables on both servers, with only the columns that both can hold."""
        for whole in TABLES:
            table = self._supported(whole)
            self.lacking |= set(whole.columns) - set(table.columns if table else ())
            if table:
                self._tables.append(table)
        self._stock = next((each for each in self._tables if each.name == STOCK.name), None)
        for session in self._sessions:
            self._build(session, self._tables)
        if self._stock:
            self._choose_stock_columns(self._stock)

    def try_out(
        self, statement: BoundStatement, meanwhile: Callable[[], object] = lambda: None
    ) -> Trial:
        """Run a statement on both servers and undo it. `meanwhile` runs while they work."""
        reference, target = self._sessions.ask(statement, meanwhile)
        if statement.writes and self._read_stock and not (reference.fault or target.fault):
            reference.table, target.table = self._sessions.ask(self._read_stock)
        for session, answer in zip(self._sessions, (reference, target), strict=True):
            if session.reconnections != self._reconnections[session]:
                self._restore(session)
            if statement.writes:
                self._reset(session, answer)
        trial = self._trial(statement, reference, target)
        is_binary = statement.protocol is Protocol.BINARY
        return replace(trial, symptom=with_types(trial.symptom, reference, target, is_binary))

    def _trial(self, statement: BoundStatement, reference: Answer, target: Answer) -> Trial:
        symptom = symptom_of(statement.sql, reference, target, self._internal)
        changed = self._comparable if reference.table != target.table else ()
        return Trial(statement, reference, target, symptom, changed)

    def _supported(self, table: FuzzTable) -> FuzzTable | None:
        """Return the table with the columns that both servers can hold, or None if they cannot."""
        if self._holds(table):
            return table
        of_whole = len(self.failures)
        narrowed = None
        if self._holds(table.only(())):
            narrowed = table.only([c for c in table.columns[1:] if self._holds(table.only([c]))])
            narrowed = narrowed if self._holds(narrowed) else None
        if len(self.failures) > of_whole:  # The later failures name the columns to blame.
            self.failures = [each for each in self.failures if each[0] is not table]
        return narrowed

    def _holds(self, table: FuzzTable) -> bool:
        """Return whether both servers can create, fill and read it. Record any disagreement."""
        for statement in map(BoundStatement, (table.create(), *table.fill(), table.read())):
            reference, target = self._sessions.ask(statement)
            held = reference.succeeded and target.succeeded
            if not held:
                if (trial := self._trial(statement, reference, target)).symptom:
                    self.failures.append((table, trial))
                break
        self._sessions.ask(BoundStatement(table.drop()))
        return held

    def _choose_stock_columns(self, stock: FuzzTable) -> None:
        """Leave out columns that differ from the start, or every write would be a finding."""
        for column in stock.columns:
            table = stock.only([column])
            trial = self.try_out(BoundStatement(table.read()))
            if not trial.symptom or trial.symptom.verdict is Verdict.TYPE:
                self._comparable.append(column)
                continue
            self.failures.append((table, trial))
            if not self._comparable:
                return
        self._read_stock = BoundStatement(stock.only(self._comparable).read())
        self._initial_stock = self._sessions.reference.ask(self._read_stock)

    def _reset(self, session: RawSession, after: Answer) -> None:
        """Give the stock table its initial rows again after a write."""
        if not (stock := self._stock):
            return
        # Only a table that was read whole is known to be unchanged.
        if len(self._comparable) == len(stock.columns) and after.table == self._initial_stock:
            return
        steps = map(BoundStatement, (f"DELETE FROM {stock.name}", *stock.fill()))
        done = all(session.ask(each).succeeded for each in steps)
        if not done or (self._read_stock and session.ask(self._read_stock) != self._initial_stock):
            self._build(session, [stock])

    def _restore(self, session: RawSession) -> None:
        """Create the tables again if the server lost them in a restart."""
        filled = [each for each in self._tables if each.size]
        if not all(session.ask(BoundStatement(each.only(()).read())).rows for each in filled[:1]):
            if session.schema:
                session.ask(BoundStatement(f"CREATE SCHEMA IF NOT EXISTS {session.schema}"))
            self._build(session, self._tables)
        self._reconnections[session] = session.reconnections

    def _build(self, session: RawSession, tables: Sequence[FuzzTable]) -> None:
        for table in tables:
            session.ask(BoundStatement(table.drop()))
            for sql in (table.create(), *table.fill()):
                answer = session.ask(BoundStatement(sql))
                if not answer.succeeded:
                    why = first_line(answer.error) or "no answer in time"
                    raise harness_error(f"cannot set up {table.name} on the {session.role}: {why}")
            # With no statistics PostgreSQL expects large tables, and spends time on JIT.
            session.ask(BoundStatement(f"ANALYZE {table.name}"))
        self._reconnections[session] = session.reconnections
