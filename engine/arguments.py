"""Checks a caller's arguments: a wrong value would fail in mid-step, and take the whole batch with it."""

import math
import os
from numbers import Integral, Real

import numpy as np

from engine.errors import EngineError, RequestError

_KINDS: dict[type, tuple[str, tuple[type, ...]]] = {
    str: ("a string", (str,)),
    int: ("a whole number", (Integral,)),
    float: ("a number", (Real,)),
    bool: ("True or False", (Integral, np.bool_)),
    os.PathLike: ("a string or a path", (str, os.PathLike)),
}


def require_type(kind: type, error: type[EngineError] = RequestError, /, **values: object) -> None:
    """None always passes."""
    wanted, allowed = _KINDS.get(kind) or (f"a {kind.__name__}", (kind,))
    for name, value in values.items():
        if value is not None and not isinstance(value, allowed):
            raise error(f"{name} must be {wanted}, not {value!r:.80}.")


def require_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None:
        require_type(float, **{name: value})
        if not (low <= value <= high and math.isfinite(value)):
            allowed = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise RequestError(f"{name} must be {allowed}, not {value}.")
