"""This module presents one result from the server as plain data."""

import ctypes
from collections.abc import Sequence
from itertools import repeat

from msgspec import Struct
from psycopg.pq import DiagnosticField
from psycopg.pq.abc import PGresult

from pgregress.model.transcript import ColumnType, Row
from pgregress.wire import libpq

_ROW_OVERHEAD, _CELL_OVERHEAD = 48, 24


class Result(Struct):
    _raw: PGresult
    status: int  # This is one of libpq's ExecStatus values.
    tag: bytes
    rows: Sequence[Row]

    @property
    def names(self) -> list[bytes]:
        return [self._raw.fname(column) or b"" for column in range(self._raw.nfields)]

    @property
    def types(self) -> list[int]:
        return list(map(self._raw.ftype, range(self._raw.nfields)))

    @property
    def columns(self) -> list[ColumnType]:
        return [(self._raw.ftype(at), self._raw.fmod(at)) for at in range(self._raw.nfields)]

    @property
    def binary(self) -> bool:
        return bool(self._raw.binary_tuples)

    @property
    def error(self) -> bytes:
        """Return the whole error message, as libpq words it."""
        # libpq adds the last line only for those who poll the socket, which psql does not.
        return self._raw.error_message.removesuffix(b"invalid socket\n")

    @property
    def sqlstate(self) -> bytes | None:
        return self._raw.error_field(DiagnosticField.SQLSTATE)

    @property
    def severity(self) -> bytes | None:
        return self._raw.error_field(DiagnosticField.SEVERITY)

    @property
    def message(self) -> bytes | None:
        """Return the server's primary message, or None if the error is libpq's own."""
        return self._raw.error_field(DiagnosticField.MESSAGE_PRIMARY)

    def verbose_error(self) -> bytes:
        verbose = with_context = 2
        address = libpq.c.PQresultVerboseErrorMessage(
            self._raw.pgresult_ptr,  # type: ignore[attr-defined]
            verbose,
            with_context,
        )
        text = ctypes.string_at(address)
        libpq.c.PQfreemem(address)
        return text


def rows_of(raw: PGresult) -> list[Row]:
    count, columns, value = raw.ntuples, range(raw.nfields), raw.get_value
    if count == 1:
        return [tuple([value(0, column) for column in columns])]
    if not columns:
        return [()] * count
    return list(zip(*[map(value, range(count), repeat(c)) for c in columns], strict=True))


def in_hex(rows: Sequence[Row]) -> list[Row]:
    """Return rows of binary values as text, written as bytea is."""
    return [tuple(c if c is None else b"\\x" + c.hex().encode() for c in row) for row in rows]


def memory_of(raw: PGresult) -> int:
    """Estimate how many bytes the result's rows take as Python objects."""
    in_libpq: int = libpq.c.PQresultMemorySize(raw.pgresult_ptr)  # type: ignore[attr-defined]
    return in_libpq + raw.ntuples * (_ROW_OVERHEAD + _CELL_OVERHEAD * raw.nfields)
