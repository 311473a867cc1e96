"""A request's query or JSON body, as the arguments of the function that answers it."""

from __future__ import annotations

import inspect
import json
import math
import types
from collections.abc import Callable, Mapping
from typing import Any, get_args, get_origin, get_type_hints

from pipeline.server.refusals import ApiError


def from_query(function: Callable[..., Any], query: Mapping[str, str]) -> dict[str, Any]:
    hints = get_type_hints(function)
    return _checked(function, {k: v if hints.get(k) is str else _parsed(v) for k, v in query.items()})


def from_body(function: Callable[..., Any], body: bytes) -> dict[str, Any]:
    if not isinstance(fields := _parsed(body or b"{}"), dict):
        raise ApiError(400, "The body must be a JSON object.")
    return _checked(function, fields)


def _parsed(text: str | bytes) -> Any:
    try:
        value = json.loads(text)
        json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # No file could hold what fails here.
        return value
    except (ValueError, RecursionError) as error:
        raise ApiError(400, f"That is not valid JSON: {error}.") from None


def _checked(function: Callable[..., Any], fields: dict[str, Any]) -> dict[str, Any]:
    """The function's first parameter is not the client's to give."""
    try:
        inspect.signature(function).bind(None, **fields)
    except TypeError as error:
        raise ApiError(400, f"The request is not understood: {error}.") from None
    hints = get_type_hints(function)
    for name, value in fields.items():
        if not _fits(value, hints[name]):
            raise ApiError(400, f"`{name}` is of the wrong type, or out of range.", name)
    return fields


def _fits(value: Any, hint: Any) -> bool:
    if get_origin(hint) is types.UnionType:
        return any(_fits(value, kind) for kind in get_args(hint))
    if get_origin(hint) is dict:
        return isinstance(value, dict) and all(_fits(item, get_args(hint)[1]) for item in value.values())
    if hint in (int, float):
        return type(value) in (int, hint) and 0 <= value < 2**53 and math.isfinite(value)
    return hint is Any or type(value) is hint
