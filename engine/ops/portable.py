"""The switch that makes a Hopper card take the path of every other card, to test and time that path."""

from __future__ import annotations

import os

from engine.errors import DeviceError

SWITCH = "QUIRE_PORTABLE"
REASON = f"{SWITCH}=1 chooses the portable kernels: none of Hopper's own tiles, loads or launches."


def is_forced() -> bool:
    value = os.environ.get(SWITCH, "")
    if value not in ("", "0", "1"):
        raise DeviceError(f"{SWITCH} must be 0 or 1, not {value!r}.")
    return value == "1"
