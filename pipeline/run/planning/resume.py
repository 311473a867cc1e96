"""What a resumed run takes from its folder, and what it must not change unasked."""

from __future__ import annotations

import dataclasses
import importlib.metadata
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from engine.catalog import ModelInfo, ModelSet, pin
from pipeline.errors import Refusal
from pipeline.manifest import Manifest
from pipeline.run.settings import RunSettings
from pipeline.store import RunFolder
from pipeline.store.ledger import OK, Ledger

_PACKAGES = ("quire-tts", "ray", "torch", "transformers", "flashinfer-python", "piper-tts", "pyarrow")


def inherit(settings: RunSettings, info: dict[str, Any]) -> RunSettings:
    recorded = info.get("settings", {})
    unset = [name for name, value in settings.kept("audio", "folder").items() if value is None]
    if settings.fresh_settings:
        unset = [name for name in unset if name == "model"]
    return dataclasses.replace(settings, **{name: recorded[name] for name in unset if name in recorded})


def pinned(models: ModelSet, needed: Collection[ModelInfo], info: dict[str, Any]) -> ModelSet:
    """A hub model keeps the revision that the folder began with. A folder of weights is what it is now."""
    revisions = {model["name"]: model["revision"] for model in info.get("models", ())}
    return ModelSet(
        tuple(
            pin(model, None if model.is_local else revisions.get(model.name)) if model in needed else model
            for model in models.members
        )
    )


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


def changes(settings: RunSettings, models: ModelSet, info: dict[str, Any]) -> list[str]:
    """In words, the changes since the last run that could give other audio."""
    if not info:
        return []
    recorded = info.get("settings", {})
    found = [
        f"{name} was {recorded.get(name, 'not set')}, and is now {'not set' if value is None else value}"
        for name, value in settings.kept("audio").items()
        if value != recorded.get(name)
    ]
    revisions = {model["name"]: model["revision"] for model in info.get("models", ())}
    return found + [
        f"the files of {model.name} have changed"
        for model in models.members
        if model.revision and revisions.get(model.name, model.revision) != model.revision
    ]


def refuse_to_remake(
    folder: RunFolder,
    ledger: Ledger,
    rows: pq.ParquetFile,
    settings: RunSettings,
    models: ModelSet,
    manifest: Manifest,
) -> None:
    """Refuses if a changed setting or model, or another manifest, would leave finished rows behind."""
    changed, fate, url = changes(settings, models, folder.info), "made again", manifest.location.url
    recorded = folder.info.get("manifest", url)
    if (not changed and recorded == url) or not (folder.root / "rows.parquet").exists():
        return
    with folder.rows() as stored:
        before, hashes = (file.read(["row_hash"])["row_hash"].to_numpy() for file in (stored, rows))
    if not changed:
        # Many manifests have one name, and so one default folder. One that has only moved keeps its rows.
        if (ledger.states(hashes).status == OK).any():
            return
        changed, fate = [f"its manifest was {recorded}, and is now {url}"], "left out"
    dropped = ledger.states(before[~np.isin(before, hashes)])
    if count := int((dropped.status == OK).sum()):
        minutes = dropped.duration_s[dropped.status == OK].sum(dtype=float) / 60
        raise Refusal(
            f"{count:,} finished row(s) in {folder.root.url} ({minutes:,.1f} minutes of audio) would be "
            f"{fate}, because {'; '.join(changed)}. Add --redo-changed to do that, or choose another --out."
        )
