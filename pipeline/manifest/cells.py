"""Turns a column, however it was typed or stored, into the type that the schema asks for."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.manifest.problems import quote
from pipeline.manifest.skips import FALSE_WORDS, TRUE_WORDS

Complain = Callable[[int, str], None]
"""Takes a position in the column and the rest of a sentence that starts with the column's name."""

_MISSING_WORDS = ("", "nan", "na", "n/a", "#n/a", "null", "none", "-")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_CAST_ERRORS = (pa.ArrowInvalid, pa.ArrowNotImplementedError)


def convert(values: pa.Array, wanted: pa.DataType, complain: Complain) -> pa.Array:
    """Cells that cannot be converted are complained of, and become null."""
    values = plain(values)
    if pa.types.is_floating(values.type):
        # pandas stores a missing value as NaN.
        values = null_where(values, pc.is_nan(values))
    if values.null_count == len(values):
        return pa.nulls(len(values), wanted)
    if pa.types.is_floating(values.type) and wanted == pa.string():
        return _each(values, _to_text, wanted, complain)
    try:
        return values.cast(wanted)
    except _CAST_ERRORS:
        return _each(values, _CONVERTERS[wanted], wanted, complain)


def plain(values: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return values.cast(plain_type(values.type))


def plain_type(kind: pa.DataType) -> pa.DataType:
    """The type without its storage details, on which every Arrow kernel works."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind.value_type)
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    if kind in (pa.large_binary(), pa.binary_view()):
        return pa.binary()
    return _without_categories(kind)


def _without_categories(kind: pa.DataType) -> pa.DataType:
    """At any depth: a digest of a batch covers their numbers, but not the names that those stand for."""
    if pa.types.is_dictionary(kind):
        return plain_type(kind)
    fields = [kind.field(place) for place in range(kind.num_fields)]
    inner = [field.with_type(_without_categories(field.type)) for field in fields]
    if inner == fields:
        return kind
    if pa.types.is_struct(kind):
        return pa.struct(inner)
    if pa.types.is_map(kind):
        return pa.map_(*inner[0].type)
    if pa.types.is_fixed_size_list(kind):
        return pa.list_(inner[0], kind.list_size)
    return pa.large_list(inner[0]) if pa.types.is_large_list(kind) else pa.list_(inner[0])


def null_where(values: pa.Array, mask: pa.Array) -> pa.Array:
    return pc.if_else(mask, pa.scalar(None, values.type), values)


def null_if_blank(values: pa.Array, *, trim: bool) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(values)
    return null_where(trimmed if trim else values, pc.equal(trimmed, ""))


def _each(values: pa.Array, parse: Callable[[Any], Any], wanted: pa.DataType, complain: Complain) -> pa.Array:
    cells = []
    for position, value in enumerate(values.to_pylist()):
        try:
            cells.append(None if value is None else parse(value))
        except ValueError as error:
            complain(position, str(error))
            cells.append(None)
    return pa.array(cells, wanted)


def _to_text(value: Any) -> str:
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise ValueError(f"is not UTF-8 text: {quote(value)}.") from None
    if isinstance(value, list | dict):
        raise ValueError(f"must be text, not a {'list' if isinstance(value, list) else 'record'}.")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _to_number(value: Any) -> Decimal | None:
    text = unicodedata.normalize("NFKC", _to_text(value)).strip().replace("−", "-")
    if text.casefold() in _MISSING_WORDS:
        return None
    if _THOUSANDS.fullmatch(text):
        readings = f"{text.replace(',', '')} or {text.replace(',', '.')}"
        raise ValueError(f"is {quote(text)}, which could mean two things. Write {readings}.")
    try:
        return Decimal(text.replace(",", "."))
    except InvalidOperation:
        raise ValueError(f"must be a plain number, not {quote(value)}.") from None


def _to_float(value: Any) -> float | None:
    number = _to_number(value)
    return None if number is None or math.isnan(number) else float(number)


def _to_integer(value: Any) -> int | None:
    number = _to_number(value)
    if number is None:
        return None
    if not number.is_finite() or number != number.to_integral_value():
        raise ValueError(f"must be a whole number, not {quote(value)}.")
    if not -(2**63) <= number < 2**63:
        raise ValueError(f"is {quote(value)}, which does not fit in 63 bits.")
    return int(number)


def _to_flag(value: Any) -> bool | None:
    text = _to_text(value).strip().casefold()
    if text in _MISSING_WORDS:
        return None
    if text not in TRUE_WORDS + FALSE_WORDS:
        raise ValueError(f"must be true or false, not {quote(value)}.")
    return text in TRUE_WORDS


def _to_bytes(value: Any) -> bytes:
    raise ValueError(f"must be the bytes of an audio file, not {quote(value)}.")


_CONVERTERS: dict[pa.DataType, Callable[[Any], Any]] = {
    pa.string(): _to_text,
    pa.float64(): _to_float,
    pa.int64(): _to_integer,
    pa.bool_(): _to_flag,
    pa.binary(): _to_bytes,
}
