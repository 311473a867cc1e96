"""Speaks a manifest into a run folder. Importing this package imports neither Ray nor torch."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pipeline.run.settings import RunSettings
    from pipeline.run.steps import run
    from pipeline.run.summary import RunStopped, Summary

__all__ = ["RunSettings", "RunStopped", "Summary", "run"]

_HOMES = {"RunSettings": "settings", "RunStopped": "summary", "Summary": "summary", "run": "steps"}


def __getattr__(name: str) -> Any:
    # On first use, so that a worker and `pipeline --help` do not pay for the driver's imports.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
