"""Which model gives which score, and where its files are."""

from __future__ import annotations

import importlib.util
from pathlib import Path

from engine import ModelError
from engine.catalog.files import download_repository
from pipeline.files import locate

RESEMBLYZER = "resemblyzer"
"""Its makers publish its weights in their package alone. None of its code is run."""
DEFAULTS = {"similarity": RESEMBLYZER, "quality": "facebook/audiobox-aesthetics"}
RESEMBLYZER_FILE = "pretrained.pt"
_BY_HAND = "`pip install --no-deps resemblyzer`."


def model_folder(name: str) -> Path:
    """Whatever is cached needs no network."""
    from huggingface_hub import try_to_load_from_cache

    if name == RESEMBLYZER:
        return _resemblyzer()
    if Path(name).is_dir():
        return Path(name)
    if name.startswith(("/", ".")) or name.count("/") > 1:
        raise ModelError(f"There is no folder {name}.")
    try:
        for weights in ("model.safetensors", "pytorch_model.bin"):
            if isinstance(cached := try_to_load_from_cache(name, weights), str):
                return Path(cached).parent
    except ValueError as error:
        raise ModelError(f"{name!r} is neither a folder nor a name on the hub.") from error
    return download_repository(name)


def fetch_model(name: str) -> Path:
    """Puts its newest files in Hugging Face's cache, which is all that an offline machine then needs."""
    if name != RESEMBLYZER:
        return download_repository(name)
    source, kept = _resemblyzer(), _cached_resemblyzer()
    if source != kept:
        locate(kept / RESEMBLYZER_FILE).write_bytes((source / RESEMBLYZER_FILE).read_bytes())
    return kept


def _resemblyzer() -> Path:
    package = importlib.util.find_spec(RESEMBLYZER)
    for folder in (*map(Path, (package and package.submodule_search_locations) or ()), _cached_resemblyzer()):
        if (folder / RESEMBLYZER_FILE).is_file():
            return folder
    raise ModelError("--score similarity needs Resemblyzer's weights: `scripts/setup scores`, or " + _BY_HAND)


def _cached_resemblyzer() -> Path:
    from huggingface_hub import constants

    return Path(constants.HF_ASSETS_CACHE, "quire", RESEMBLYZER)
