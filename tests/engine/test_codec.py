"""A codec by itself gives a take again from its codes."""

import numpy as np
import pytest

from engine import Codec, Model, ModelError, RequestError, Sampling, Voice
from tests.engine.omnivoice.helpers import clone

pytestmark = pytest.mark.slow

BASE = "Qwen3-TTS-12Hz-1.7B-Base"


def distance(first, second):
    assert first.pcm.shape == second.pcm.shape and np.abs(first.pcm).max() > 1000
    return np.abs(first.pcm.astype(int) - second.pcm).max()


@pytest.mark.parametrize("voice", [clone(1), clone(1, transcript=None)])
def test_qwens_codes_give_the_take(tiny_checkpoint, voice):
    with Model(tiny_checkpoint(BASE)) as model:
        take = model.generate("Some words.", voice=voice, min_seconds=0.8, max_seconds=0.8)
    codec = Codec(tiny_checkpoint(BASE))
    assert len(take.codes) == take.duration * codec.rate
    assert distance(take, codec.decode(take.codes.tolist(), voice=voice)) <= 2
    assert (distance(take, codec.decode(take.codes)) > 100) == bool(voice.transcript)


@pytest.mark.parametrize(
    ("text", "voice", "speed"),
    [("Some words.", clone(1, level=0.05), 1), ("Here are words. " * 14, Voice(), 0.3)],
)
def test_omnivoices_codes_give_the_take(tiny_checkpoint, text, voice, speed):
    with Model(tiny_checkpoint("OmniVoice")) as model:
        take = model.generate(text, voice=voice, speed=speed, sampling=Sampling(steps=1))
    assert bool(take.pieces) == (speed < 1)
    again = Codec(tiny_checkpoint("OmniVoice")).decode(take.codes, pieces=take.pieces, voice=voice)
    assert distance(take, again) <= 2


@pytest.mark.parametrize("name", ["Qwen3-TTS-12Hz-1.7B-CustomVoice", "OmniVoice"])
def test_any_checkpoint_encodes_audio_at_any_rate(tiny_checkpoint, name):
    codec, samples = Codec(tiny_checkpoint(name)), clone(2, rate=16_000).clip.samples[:32_000]
    codes = codec.encode(samples, 16_000)
    assert len(codes) == 2 * codec.rate and len(np.unique(codes[:, 0])) > 1
    for wrong in (codes[:, 1:], codes[:0], codes + 5000, codes / 2):
        with pytest.raises(RequestError, match=r"[cC]odes"):
            codec.decode(wrong)
    with pytest.raises(RequestError, match="do not make up"):
        codec.decode(codes, pieces=[1, 2])


def test_a_model_without_a_codec_says_so():
    with pytest.raises(ModelError, match=r"has no codec.*qwen3 or omnivoice has one"):
        Codec("kokoro")
