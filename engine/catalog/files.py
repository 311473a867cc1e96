"""Pins a model's revision and brings its files onto this machine."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from engine.catalog.registry import families, family_named
from engine.errors import ModelError
from engine.info import ModelInfo

_MODEL_FILES = ("*.json", "*.txt", "*.jinja", "*.safetensors")
_BLOCK, _BLOCKS = 4096, 2048


def pin(info: ModelInfo, revision: str | None = None, *, refresh: bool = False) -> ModelInfo:
    """The model with its revision fixed. A downloaded copy is kept, unless `refresh` asks the hub again."""
    revision = revision or info.revision
    if not info.is_local:
        config = hub_config(info.name, revision, refresh=refresh)
        return replace(info, revision=_snapshot(info.name, config).name)
    fingerprint = _fingerprint(Path(info.name), family_named(info.family).files)
    if revision not in (None, fingerprint):
        raise ModelError(f"The files in {info.name} are not those of revision {revision}, but {fingerprint}.")
    return replace(info, revision=fingerprint)


def download(info: ModelInfo) -> Path:
    """The model's folder, or its one file. Whatever is cached needs no network."""
    if info.is_local:
        return Path(info.name)
    family = family_named(info.family)
    repo, config_name = _location(info.name)
    snapshot = _snapshot(info.name, hub_config(info.name, info.revision))
    if family.suffix:
        return _hub_file(info.name, repo, config_name.removesuffix(".json"), snapshot.name)
    wanted = family.hub_files or family.files
    if not all(any(snapshot.glob(pattern)) for pattern in wanted):
        from huggingface_hub import snapshot_download

        with _explained(info.name):
            snapshot_download(repo, revision=snapshot.name, allow_patterns=[*_MODEL_FILES, *wanted])
        if not any(snapshot.glob(family.files[0])):
            raise ModelError(f"The download of {info.name} has no weights. Run `pipeline fetch {info.name}`.")
    return snapshot


def is_downloaded(info: ModelInfo) -> bool:
    """Whether a model of safetensors files is on this machine. It never asks the hub."""
    config = None if info.is_local else _cached_config(info.name)
    return info.is_local or bool(config and any(config.parent.glob("*.safetensors")))


def download_repository(name: str) -> Path:
    """The newest files of a transformers model, such as a speech recogniser, with one set of weights."""
    from huggingface_hub import snapshot_download

    with _explained(name):
        patterns = [*_MODEL_FILES, "*.model"]
        folder = Path(snapshot_download(name, allow_patterns=patterns, ignore_patterns="*.fp32*"))
        if not any(folder.glob("*.safetensors")):
            snapshot_download(name, revision=folder.name, allow_patterns="pytorch_model*.bin")
    return folder


def hub_config(name: str, revision: str | None = None, *, refresh: bool = False) -> Path:
    cached = None if revision or refresh else _cached_config(name)
    return cached or _hub_file(name, *_location(name), revision, refresh)


def _cached_config(name: str) -> Path | None:
    """Of the cached revisions, one with weights: that of `main`, or else the last that was fetched.

    The cache has one `main` a repository. Fetching a commit sets none, and fetching another voice moves it.
    """
    from huggingface_hub import constants, try_to_load_from_cache

    repo, file = _location(name)
    snapshots = Path(constants.HF_HUB_CACHE, f"models--{repo.replace('/', '--')}", "snapshots")
    with _explained(name):
        main = try_to_load_from_cache(repo, file)

        def merit(config: Path) -> tuple[bool, bool, int]:
            has_weights = config.with_suffix("").is_file() or any(config.parent.glob("*.safetensors"))
            return has_weights, str(config) == main, config.lstat().st_mtime_ns

        return max(filter(Path.is_file, snapshots.glob(f"*/{file}")), key=merit, default=None)


def _location(name: str) -> tuple[str, str]:
    """The repository, and the config file in it."""
    return next(filter(None, (family.locate(name) for family in families().values())), (name, "config.json"))


def _snapshot(name: str, config: Path) -> Path:
    return config.parents[_location(name)[1].count("/")]


def _hub_file(name: str, repo: str, file: str, revision: str | None, refresh: bool = False) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _explained(name):
        cached = None if refresh else try_to_load_from_cache(repo, file, revision=revision)
        return Path(cached if isinstance(cached, str) else hf_hub_download(repo, file, revision=revision))


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The hub's client raises those of whichever HTTP library it uses.
        raise ModelError(f"Cannot download {name}: {_download_fault(error)}") from error


def _download_fault(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403):
            return (
                f"the hub refused it (HTTP {status}). Check the name; for a private or gated model, run "
                "`hf auth login`. A folder that holds the model works too."
            )
        if status == 404:
            return "the hub has no such model, revision or file (HTTP 404). Check the name."
        if isinstance(cause, OSError) and cause.errno and (cause.filename or cause.errno == 28):
            return f"{cause}. Set HF_HOME to a writable folder with room for it."
        cause = cause.__cause__
    return (
        f"it is not in the cache, and the hub cannot be reached ({type(error).__name__}). Run "
        "`pipeline fetch` on a connected machine and copy its cache, or name a folder that holds the model."
    )


def _fingerprint(path: Path, patterns: tuple[str, ...]) -> str:
    """Hashes contents alone, so a move or a copy keeps it. Of large files it reads 8 MiB, evenly spread."""
    if path.is_file():
        files = [path, path.with_name(f"{path.name}.json")]
    else:
        patterns += tuple(depth + kind for kind in _MODEL_FILES for depth in ("", "*_tokenizer/"))
        files = sorted({file for kind in patterns for file in path.glob(kind) if file.name[0] != "."})
    digest = hashlib.sha256()
    try:
        for file in files:
            with file.open("rb", buffering=0) as stream:
                size = os.fstat(stream.fileno()).st_size
                digest.update(f"{size}:".encode())
                for offset in range(0, size, max(_BLOCK, size // _BLOCKS)):
                    stream.seek(offset)
                    digest.update(stream.read(_BLOCK))
    except OSError as error:
        raise ModelError(f"Cannot read {error.filename}: {error.strerror}.") from error
    return digest.hexdigest()[:16]
