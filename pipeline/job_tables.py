"""Reads a job file's tables, such as `[audiobook]`, into their settings classes."""

from __future__ import annotations

import types
import typing
from collections.abc import Collection
from typing import Any, TypeVar

from pipeline.errors import Refusal
from pipeline.location import Location, locate
from pipeline.manifest.schema import suggestion

T = TypeVar("T")

_WANTED = {bool: "true or false", int: "a whole number", float: "a number", list: "a list", str: "some text"}


def read_tables(
    name: str, kind: type[T], tables: Any, *, base: Location, paths: Collection[str]
) -> tuple[T, ...]:
    """One `[name]` or several `[[name]]`, each with an `out`. Relative `paths` start at `base`."""
    tables = tables if isinstance(tables, list) else [tables]
    if not all(isinstance(table, dict) for table in tables):
        raise Refusal(f'{name} must be a table: [{name}], and under it out = "…".')
    read = [_values(name, kind, table) for table in tables]
    for values in read:
        values |= {key: locate(values[key], base=base).url for key in paths if key in values}
    if len({values["out"] for values in read}) < len(read):
        raise Refusal(f"Two {name}s have the same `out`.")
    return tuple(kind(**values) for values in read)


def _values(name: str, kind: type, table: dict[str, Any]) -> dict[str, Any]:
    hints, values = typing.get_type_hints(kind), {}
    for written, value in table.items():
        key = written.replace("-", "_")
        if key not in hints:
            raise Refusal(f"[{name}] has no setting {written!r}.{suggestion(key, hints)}")
        wanted = _toml_type(hints[key])
        if wanted is list and isinstance(value, str):
            value = [value]
        if value == "" or type(value) not in ((int, float) if wanted is float else (wanted,)):
            raise Refusal(f"{name}.{written} must be {_WANTED[wanted]}, not {value!r}.")
        values[key] = tuple(value) if wanted is list else value
    if "out" not in values:
        raise Refusal(f"[{name}] needs `out`, the path to write to.")
    return values


def _toml_type(hint: Any) -> type:
    if typing.get_origin(hint) in (typing.Union, types.UnionType):
        hint = typing.get_args(hint)[0]
    return list if typing.get_origin(hint) is tuple else hint if hint in _WANTED else str
