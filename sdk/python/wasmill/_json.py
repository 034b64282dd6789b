"""JSON parsing and encoding without loss of numeric precision."""

import json
import sys
from collections.abc import Callable
from typing import Any


def _parse_float(text: str) -> object:
    value = float(text)
    # A float holds any 15 digits.
    if (len(text) <= 16 and "e" not in text.lower()) or repr(value) == text:
        return value
    # Imported here, so that a plugin without such numbers does not load it.
    from decimal import Decimal

    return value if Decimal(repr(value)) == Decimal(text) else Decimal(text)


def _is_finite_decimal(value: Any) -> bool:
    decimal = sys.modules.get("decimal")
    return bool(decimal and isinstance(value, decimal.Decimal) and value.is_finite())


decoder = json.JSONDecoder(parse_float=_parse_float)
parse_json = decoder.decode
"""Like `json.loads`, but a number that a `float` would round becomes a `Decimal`."""


class _DecimalFound(Exception):
    """The `json` module cannot write a `Decimal` as a number."""


class Encoder(json.JSONEncoder):
    """Writes a `Decimal` as a number. `convert` receives every other value that has no JSON type."""

    def __init__(self, convert: Callable[[object], object] | None = None) -> None:
        super().__init__(allow_nan=False, ensure_ascii=False, separators=(",", ":"))
        self._convert = convert or super().default

    def default(self, o: object) -> object:
        if _is_finite_decimal(o):
            raise _DecimalFound
        return self._convert(o)

    def encode(self, o: Any) -> str:
        try:
            return super().encode(o)
        except _DecimalFound:
            pass
        if isinstance(o, dict):
            # Encoding each key in a separate object applies the module's rules for keys.
            members = (self.encode({key: 0})[1:-2] + self.encode(value) for key, value in o.items())
            return f"{{{','.join(members)}}}"
        return str(o) if _is_finite_decimal(o) else f"[{','.join(map(self.encode, o))}]"
