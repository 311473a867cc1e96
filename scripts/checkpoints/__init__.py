"""Checkpoints with random weights, for tests and benchmarks. Importing this does not import torch."""

import shutil
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

MARKER = "RANDOM_WEIGHTS"

# The module whose `write(name, folder, *, tiny, device, corpus)` builds each checkpoint.
_BUILDERS = {
    "Qwen3-TTS-12Hz-0.6B-Base": "qwen3",
    "Qwen3-TTS-12Hz-0.6B-CustomVoice": "qwen3",
    "Qwen3-TTS-12Hz-1.7B-Base": "qwen3",
    "Qwen3-TTS-12Hz-1.7B-CustomVoice": "qwen3",
    "Qwen3-TTS-12Hz-1.7B-VoiceDesign": "qwen3",
    "OmniVoice": "omnivoice",
    "wav2vec2-base-960h": "recognisers",
    "whisper-large-v3-turbo": "recognisers",
    "resemblyzer": "scorers",
    "audiobox-aesthetics": "scorers",
}
NAMES = tuple(_BUILDERS)


def build(
    name: str, folder: Path, *, tiny: bool = False, device: str = "cpu", corpus: Sequence[str] = ()
) -> Path:
    """Writes the folder whole or not at all. It replaces an earlier random checkpoint, and nothing else."""
    builder = import_module(f"{__name__}.{_BUILDERS[name]}")
    folder = folder.resolve()
    if folder.exists() and any(folder.iterdir()) and not (folder / MARKER).exists():
        raise FileExistsError(f"{folder} holds files that are not a random checkpoint; name another folder.")
    partial = folder.with_name(f".{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    (partial / MARKER).write_text(f"The layout of {name}, with random weights. What it speaks is noise.\n")
    builder.write(name, partial, tiny=tiny, device=device, corpus=corpus)
    if folder.exists():
        shutil.rmtree(folder)
    return partial.rename(folder)


def cached(
    name: str, root: Path, *, tiny: bool = False, device: str = "cpu", corpus: Sequence[str] = ()
) -> Path:
    """The checkpoint `root/name`, built if it is not there."""
    folder = root / name
    if (folder / "config.json").exists():
        return folder
    return build(name, folder, tiny=tiny, device=device, corpus=corpus)
