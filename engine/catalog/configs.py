"""Describes a model from its config file."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

from engine.catalog.registry import families
from engine.errors import ModelError
from engine.info import ModelInfo

RANDOM_MARK = "RANDOM_WEIGHTS"


def read_config(name: str, path: Path) -> ModelInfo:
    """`path` is a folder's `config.json`, or the `FILE.json` beside a checkpoint that is one file."""
    by_kind = {family.suffix or family.model_type or family.name: family for family in families().values()}
    try:
        config = json.loads(path.read_text(encoding="utf-8-sig"))
        kind = Path(path.stem).suffix or config.get("model_type")
        if kind not in by_kind:
            raise ModelError(f"{name} is a {kind!r} model, not one of: {', '.join(families())}.")
        info = by_kind[kind].describe(name, config)
    except OSError as error:
        raise ModelError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ModelError(f"{path} is not a model's config file ({type(error).__name__}: {error}).") from error
    return replace(info, random_weights=(path.parent / RANDOM_MARK).exists())
