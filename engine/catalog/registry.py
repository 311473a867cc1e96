"""The model families: Quire's own, those that other packages add, and which one a config belongs to."""

import functools
import importlib
import json
import os
from dataclasses import replace
from importlib.metadata import entry_points
from pathlib import Path

from engine.errors import ModelError
from engine.family import CodecKind, Family
from engine.info import PUBLISHED, ModelInfo
from engine.kokoro.family import FAMILY as KOKORO
from engine.omnivoice.family import FAMILY as OMNIVOICE
from engine.piper.family import FAMILY as PIPER
from engine.qwen3.family import FAMILY as QWEN3

# Both name modules that have a `FAMILY`: an entry point group, and a variable with commas between them.
GROUP, VARIABLE = "quire.families", "QUIRE_FAMILIES"
RANDOM_MARK = "RANDOM_WEIGHTS"

ALIASES: dict[str, tuple[str, ...]] = {}
_FAMILIES: dict[str, Family] = {}


def _register(family: Family) -> None:
    if _FAMILIES.setdefault(family.name, family) is not family:
        raise ModelError(f"There is already a family called {family.name}.")
    ALIASES.update({name.lower(): names for name, names in family.aliases.items() if name not in ALIASES})
    for info in family.published:
        ALIASES.setdefault(family.name, (info.name,))
        PUBLISHED.setdefault(info.name.lower(), PUBLISHED.setdefault(info.label.lower(), info))


for _family in (QWEN3, OMNIVOICE, PIPER, KOKORO):
    _register(_family)


@functools.cache
def families() -> dict[str, Family]:
    """By name. Those of other packages import `engine`, so they are added on first use."""
    named = os.environ.get(VARIABLE, "").replace(",", " ").split()
    for module in (*(point.module for point in entry_points(group=GROUP)), *named):
        try:
            _register(importlib.import_module(module).FAMILY)
        except Exception as error:
            raise ModelError(f"Cannot add the model family of the module {module}: {error}") from error
    return _FAMILIES


def family_named(name: str) -> Family:
    if name not in families():
        raise ModelError(f"This machine lacks the model family {name}. Install it, or set {VARIABLE}.")
    return families()[name]


def codec_of(info: ModelInfo) -> CodecKind:
    if not (codec := family_named(info.family).codec):
        hint = info.hint(lambda other: bool(family_named(other.family).codec), "; {families} has one")
        raise ModelError(f"{info.label} has no codec, and so no codes to keep{hint}.")
    return codec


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
