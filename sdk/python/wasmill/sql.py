"""The `[sql.statements]` of the plugin's .toml.

    from wasmill import sql

    for account in sql.query("due_accounts"):
        sql.execute("add_invoice", account=account["id"])

Writes commit with the job's success, and are rolled back otherwise.
"""

from collections.abc import Iterable, Iterator, Mapping
from decimal import Decimal
from typing import Any

from ._host import host
from ._json import Encoder, parse_json

_BATCH_BYTES = 512 << 10
# Added to each item's size, so that a batch of small items is bounded too.
_ITEM_OVERHEAD_BYTES = 100


def _to_text(value: object) -> str:
    """Postgres parses bytes, dates, decimals and UUIDs from their text representation."""
    if isinstance(value, bytes | bytearray | memoryview):
        return f"\\x{value.hex()}"
    if type(value).__str__ is object.__str__:
        raise TypeError(f"a {type(value).__name__} cannot be an SQL parameter. Convert it to a JSON type first")
    return str(value)


_encoder = Encoder(_to_text)


def _encode_parameters(parameters: Mapping[str, object]) -> str:
    # Text is faster to encode. A `Decimal` inside a JSON parameter has to stay a number.
    return _encoder.encode(
        {name: str(value) if type(value) is Decimal else value for name, value in parameters.items()}
    )


class Error(Exception):
    """A failed SQL call. It was rolled back, and the handler may continue. `code` is the SQLSTATE."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{message} (SQLSTATE {code})")
        self.code = code


def execute(statement: str, /, **parameters: object) -> int:
    """Runs `statement`, and returns the number of affected rows."""
    return execute_many(statement, [parameters])


def execute_many(statement: str, items: Iterable[Mapping[str, object]]) -> int:
    """Runs `statement` once for each of `items`, and returns the number of affected rows.

    Items are sent in batches of about 512 KiB. An error rolls back only its own batch.
    """
    batch: list[str] = []
    batch_bytes = row_count = 0
    for item in items:
        batch.append(_encode_parameters(item))
        batch_bytes += len(batch[-1]) + _ITEM_OVERHEAD_BYTES
        if batch_bytes >= _BATCH_BYTES:
            row_count += host.sql.execute(statement, batch)
            batch, batch_bytes = [], 0
    return row_count + (int(host.sql.execute(statement, batch)) if batch else 0)


def query(statement: str, /, **parameters: object) -> Iterator[dict[str, Any]]:
    """Runs `statement` immediately, and returns an iterator that fetches its rows lazily."""
    return _Rows(host.sql.query(statement, _encode_parameters(parameters)))


class _Rows(Iterator[dict[str, Any]]):
    def __init__(self, cursor: int) -> None:
        self._cursor: int | None = cursor
        self._page: list[str] = []
        self._attempt_key = (host.context.id(), host.context.attempt())

    def __next__(self) -> dict[str, Any]:
        if not self._page and self._cursor is not None:
            cursor, self._cursor = self._cursor, None
            self._page = host.sql.fetch(cursor)[::-1]
            self._cursor = cursor if self._page else None
        if not self._page:
            raise StopIteration
        return dict(parse_json(self._page.pop()))

    def __del__(self) -> None:
        # In a reused instance, the cursor id may now belong to a later job's query.
        if self._cursor is not None and vars(host) and self._attempt_key == (host.context.id(), host.context.attempt()):
            host.sql.close(self._cursor)
