"""What a value must be, from its field's annotation."""

from __future__ import annotations

import functools
import math
import numbers
import os
import sys
import types
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints


class Unmet(Exception):
    """The message completes "It must be …"."""


_hints: Callable[[type], dict[str, Any]] = functools.cache(get_type_hints)


def kind_of(settings: type, name: str) -> Any:
    """A field's annotation, without its `| None`."""
    hint = _hints(settings)[name]
    return get_args(hint)[0] if get_origin(hint) in (Union, types.UnionType) else hint


def choices(kind: Any) -> tuple[str, ...]:
    return get_args(kind) if get_origin(kind) is Literal else ()


def checked(value: Any, kind: Any, limits: Mapping[str, Any]) -> Any:
    """The value as that kind: str, Path, bool, int, float, a Literal, a tuple, or dict[str, str]."""
    if kind in (int, float):
        return _within(_number(value, kind), limits)
    if get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple | set | frozenset) else [value]
        return tuple(checked(item, get_args(kind)[0], limits) for item in items)
    if get_origin(kind) is dict:
        is_table = isinstance(value, Mapping) and all(isinstance(x, str) for x in (*value, *value.values()))
        _require(is_table, "a table of names")
        return dict(value)
    if kind is bool:
        _require(not isinstance(value, float) and value in (True, False), "true or false")
        return bool(value)
    if allowed := choices(kind):
        _require(isinstance(value, str) and value in allowed, f"one of {', '.join(allowed)}")
        return value
    if kind not in (str, Path):
        raise TypeError(f"A setting cannot be of the type {kind}.")
    text = os.fspath(value) if isinstance(value, os.PathLike) else value
    _require(isinstance(text, str) and bool(text.strip()) and "\0" not in text, "some text")
    return Path(text) if kind is Path else text


def _number(value: Any, kind: type) -> float:
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if is_number and isinstance(value, numbers.Integral):
        return int(value)
    if kind is int:
        _require(is_number and float(value).is_integer(), "a whole number")
        return int(value)
    _require(is_number and not math.isnan(value), "a number")
    return float(value)


def _within(value: float, limits: Mapping[str, Any]) -> float:
    least, most = limits.get("least", -math.inf), limits.get("most", math.inf)
    # Infinity passes only where `most=math.inf` says so.
    _require(abs(value) <= sys.float_info.max or value == limits.get("most"), "a number")
    if "above" in limits:
        _require(value > limits["above"], f"above {limits['above']:,}")
    lower, upper = f"at least {least:,}", f"at most {most:,}"
    span = lower if most == math.inf else upper if least == -math.inf else f"from {least:,} to {most:,}"
    _require(least <= value <= most, span)
    return value


def _require(is_met: bool, wanted: str) -> None:
    if not is_met:
        raise Unmet(wanted)
