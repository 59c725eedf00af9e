"""The generated schema on both servers, kept as it was at the start for every sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pgregress.model.errors import harness_error
from pgregress.reference.answers import Answer, Symptom, symptom_of
from pgregress.reference.generate.samples import BoundStatement
from pgregress.reference.generate.schema import STOCK, TABLES, FuzzColumn, FuzzTable
from pgregress.reference.raw_session import RawSession, SessionPair
from pgregress.script.output import first_line


@dataclass(frozen=True, slots=True)
class Outcome:
    statement: BoundStatement
    reference: Answer
    target: Answer
    symptom: Symptom | None  # None if they agree, or if the reference gave no answer
    changed: Sequence[FuzzColumn] = ()  # what was read back, if a write left that different


@dataclass(frozen=True, slots=True)
class SetUpFailure:
    table: FuzzTable
    outcome: Outcome


class FuzzSchema:
    def __init__(self, sessions: SessionPair, internal: Sequence[str]) -> None:
        self._sessions = sessions
        self._internal = internal
        self.tables: list[FuzzTable] = []
        self.lacking: set[FuzzColumn] = set()  # what the target could not create or fill
        self.failures: list[SetUpFailure] = []
        self._stock: FuzzTable | None = None
        self._alike: list[FuzzColumn] = []  # those of its columns that both servers read back alike
        self._read_stock: BoundStatement | None = None
        self._first_stock = Answer()
        self._reconnections: dict[RawSession, int] = {}

    def set_up(self) -> None:
        """Both servers get the columns that the target can hold."""
        for whole in TABLES:
            table = self._supported(whole)
            self.lacking |= set(whole.columns) - set(table.columns if table else ())
            if table:
                self.tables.append(table)
        self._stock = next((each for each in self.tables if each.name == STOCK.name), None)
        for session in (self._sessions.reference, self._sessions.target):
            self._build(session, self.tables)
        if self._stock:
            self._choose_stock_columns(self._stock)

    def try_out(
        self, statement: BoundStatement, meanwhile: Callable[[], object] | None = None
    ) -> Outcome:
        """`meanwhile` is called while the servers work."""
        self._sessions.send(statement)
        if meanwhile:
            meanwhile()
        reference, target = self._sessions.receive(statement)
        if statement.writes and self._read_stock and not (reference.fault or target.fault):
            reference.table, target.table = self._sessions.ask(self._read_stock)
        for session, answer in (
            (self._sessions.reference, reference),
            (self._sessions.target, target),
        ):
            if session.reconnections != self._reconnections[session]:
                self._restore(session)
            if statement.writes:
                self._reset(session, answer)
        return self._outcome(statement, reference, target)

    def _outcome(self, statement: BoundStatement, reference: Answer, target: Answer) -> Outcome:
        symptom = None
        if not reference.fault:
            symptom = symptom_of(statement.sql, reference, target, self._internal)
        changed = self._alike if reference.table != target.table else ()
        return Outcome(statement, reference, target, symptom, changed)

    def _supported(self, table: FuzzTable) -> FuzzTable | None:
        if self._holds(table):
            return table
        of_whole = len(self.failures)
        narrowed = None
        if self._holds(table.only(())):
            narrowed = table.only([c for c in table.columns[1:] if self._holds(table.only([c]))])
            narrowed = narrowed if self._holds(narrowed) else None
        if len(self.failures) > of_whole:  # the later ones tell which columns are to blame
            self.failures = [each for each in self.failures if each.table is not table]
        return narrowed

    def _holds(self, table: FuzzTable) -> bool:
        """Whether both servers can create, fill and read it. Keeps a failure of the target's."""
        for statement in map(BoundStatement, (table.create(), *table.fill(), table.read())):
            reference, target = self._sessions.ask(statement)
            held = reference.succeeded and target.succeeded
            if not held:
                if (outcome := self._outcome(statement, reference, target)).symptom:
                    self.failures.append(SetUpFailure(table, outcome))
                break
        self._sessions.ask(BoundStatement(table.drop()))
        return held

    def _choose_stock_columns(self, stock: FuzzTable) -> None:
        """One that differs from the start would make every write a finding."""
        alike = self._alike
        for column in stock.columns:
            table = stock.only([column])
            outcome = self.try_out(BoundStatement(table.read()))
            if not outcome.symptom:
                alike.append(column)
                continue
            self.failures.append(SetUpFailure(table, outcome))
            if not alike:
                return
        self._read_stock = BoundStatement(stock.only(alike).read())
        self._first_stock = self._sessions.reference.ask(self._read_stock)

    def _reset(self, session: RawSession, after: Answer) -> None:
        stock = self._stock
        if not stock:
            return
        # Only a table that was read whole is known to be unchanged.
        if len(self._alike) == len(stock.columns) and after.table == self._first_stock:
            return
        steps = map(BoundStatement, (f"DELETE FROM {stock.name}", *stock.fill()))
        done = all(session.ask(each).succeeded for each in steps)
        if not done or (self._read_stock and session.ask(self._read_stock) != self._first_stock):
            self._build(session, [stock])

    def _restore(self, session: RawSession) -> None:
        """After a lost connection: the server may have restarted with no tables."""
        filled = [each for each in self.tables if each.size]
        if not all(session.ask(BoundStatement(each.only(()).read())).rows for each in filled[:1]):
            if session.schema:
                session.ask(BoundStatement(f"CREATE SCHEMA IF NOT EXISTS {session.schema}"))
            self._build(session, self.tables)
        self._reconnections[session] = session.reconnections

    def _build(self, session: RawSession, tables: Sequence[FuzzTable]) -> None:
        for table in tables:
            session.ask(BoundStatement(table.drop()))
            for sql in (table.create(), *table.fill()):
                answer = session.ask(BoundStatement(sql))
                if not answer.succeeded:
                    cause = first_line(answer.error) or "no answer in time"
                    raise harness_error(
                        f"cannot set up {table.name} on the {session.role}: {cause}"
                    )
            # With no statistics PostgreSQL expects large tables, and compiles its queries.
            session.ask(BoundStatement(f"ANALYZE {table.name}"))
        self._reconnections[session] = session.reconnections
