"""What a resumed run takes from its folder, and what a run records there for the next."""

from __future__ import annotations

import dataclasses
import importlib.metadata
from typing import Any

from engine.catalog import ModelSet
from pipeline.run.settings import RunSettings

_PACKAGES = ("quire-tts", "ray", "torch", "transformers", "flashinfer-python", "piper-tts", "pyarrow")


def inherit(settings: RunSettings, info: dict[str, Any]) -> RunSettings:
    recorded = info.get("settings", {})
    unset = [name for name, value in settings.kept("audio", "folder").items() if value is None]
    if settings.fresh_settings:
        unset = [name for name in unset if name == "model"]
    return dataclasses.replace(settings, **{name: recorded[name] for name in unset if name in recorded})


def revisions_in(info: dict[str, Any]) -> dict[str, str]:
    return {model["name"]: model["revision"] for model in info.get("models", ())}


def prompts_clones_whole(info: dict[str, Any]) -> bool:
    """Whether a clone's whole text goes in the prompt by default. It does not in folders from before that."""
    return bool(info.get("prompts_clones_whole", not info))


def record(settings: RunSettings, manifest: str, models: ModelSet, info: dict[str, Any]) -> dict[str, Any]:
    """The contents of `run.json`."""
    facts = ("name", "revision", "family", "sample_rate", "languages", "licence", "random_weights")
    installed = {name: next(iter(importlib.metadata.distributions(name=name)), None) for name in _PACKAGES}
    return {
        "manifest": manifest,
        "models": [
            {name: getattr(model, name) for name in facts} for model in models.members if model.revision
        ],
        "settings": {name: v for name, v in settings.kept("audio", "folder").items() if v is not None},
        "prompts_clones_whole": prompts_clones_whole(info),
        "packages": {name: package.version for name, package in installed.items() if package},
    }
