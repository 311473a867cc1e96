"""Each test here runs on the published weights, where they are in the cache, and on tiny random ones."""

import tomllib
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from engine import Request, Speech, Voice, clone_voice, load
from engine.catalog import describe, family_named
from scripts.oracles import PROJECT
from tests.engine.omnivoice.helpers import drain

MODELS = ("Qwen/Qwen3-TTS-12Hz-1.7B-CustomVoice", "Qwen/Qwen3-TTS-12Hz-1.7B-Base", "k2-fsa/OmniVoice")
SENTENCES = (
    "The rain fell on the garden all through the night.",
    "Nobody in the village knew the way back home.",
    "She opened the window, and the children came running.",
)


@dataclass(frozen=True)
class Spoken:
    folder: Path
    is_published: bool
    takes: list[tuple[Request, Speech]]


def cached_folder(name):
    """Never downloads: the weights are gigabytes."""
    from huggingface_hub import try_to_load_from_cache

    if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
        folder = Path(config).parent
        if all(any(folder.glob(pattern)) for pattern in family_named(describe(folder).family).files):
            return folder
    pytest.skip(f"needs the published weights: `pipeline fetch {name}`")


def voice_for(name):
    if name.endswith("CustomVoice"):
        return Voice(preset="ryan")
    martha = tomllib.loads((PROJECT / "manifests/voices.toml").read_text())["voices"]["martha"]
    return clone_voice(PROJECT / "manifests" / martha["clip"], transcript=martha["transcript"])


@pytest.fixture(
    scope="package",
    params=[
        pytest.param(
            (name, real),
            id=f"{'real' if real else 'tiny'}-{name.partition('/')[2]}",
            marks=[pytest.mark.published] * real,
        )
        for real in (False, True)
        for name in MODELS
    ],
)
def spoken(request, tiny_checkpoint):
    """One take of each sentence, with default settings and no retake."""
    name, real = request.param
    folder, voice = cached_folder(name) if real else tiny_checkpoint(name.partition("/")[2]), voice_for(name)
    # Each as its makers spell it.
    language = "english" if "Qwen" in name else "en"
    requests = [Request(id=text, text=text, voice=voice, language=language) for text in SENTENCES]
    with closing(load(folder, device=None if real else "cpu")) as engine:
        for each in requests:
            engine.add(each)
        events = {event.id: event for event in drain(engine)}
    assert all(isinstance(event, Speech) for event in events.values()), events
    return Spoken(folder, real, [(each, events[each.id]) for each in requests])
