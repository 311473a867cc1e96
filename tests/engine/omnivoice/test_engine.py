import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from engine import Chunk, Clip, ClipError, DeviceError, ModelError, Request, RequestError, Sampling, Voice
from engine.loading import load
from engine.omnivoice.backbone import Backbone
from tests.engine.omnivoice.helpers import clone, drain, make_engine, speak

QUICK = Sampling(steps=2)
STORY = (
    "The captain stood at the window all night. Oh! The ship had left before the morning came. "
    "Nobody knew where the stranger had gone."
)


def request(text="The door opened.", id="a", **fields):
    return Request(id=id, text=text, **{"sampling": QUICK} | fields)


@pytest.fixture(scope="module")
def engine(folder):
    return make_engine(folder)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "model")


def test_it_loads_by_its_folder_and_starts_with_no_work(folder):
    engine = load(folder, device="cpu")
    assert (engine.acceleration.mode, engine.pending, engine.stats().steps) == ("torch", 0, 0)
    assert engine.step() == []
    assert speak(engine, request(duration=1, sampling=Sampling())).codes.shape == (25, 8)
    assert engine.stats().steps == 32
    engine.close()
    engine.close()


def test_the_seed_alone_decides_the_take(engine):
    first, again, other = (speak(engine, request(seed=seed)) for seed in (-5, -5, 2**70))
    assert first.seed == -5
    assert np.array_equal(first.pcm, again.pcm)
    assert not np.array_equal(first.codes, other.codes)


@pytest.mark.parametrize("voice", [Voice(), clone(1)], ids=["automatic", "clone"])
def test_a_stream_gives_its_first_sentence_before_it_starts_the_rest(engine, voice):
    before = engine.stats().row_steps
    engine.add(request(STORY, voice=voice, chunk_size=8))
    while not (events := engine.step()):
        pass
    assert engine.stats().row_steps - before == QUICK.steps
    *chunks, speech = events + drain(engine)
    assert [type(chunk) for chunk in chunks] == [Chunk] * 3
    assert np.array_equal(np.concatenate([chunk.pcm for chunk in chunks]), speech.pcm)


def test_later_pieces_take_the_first_as_their_voice(engine):
    engine.add(request(STORY, chunk_size=1))
    while not engine.step():
        pass
    references = [row.reference for row in engine._waiting]
    codes = drain(engine)[-1].codes
    assert len(references) == 2
    for reference in references:
        assert np.array_equal(reference, codes[: len(reference)])


def test_a_long_text_in_the_automatic_voice_keeps_to_its_duration(engine):
    assert len(speak(engine, request(STORY * 3, duration=32)).codes) == pytest.approx(32 * 25, abs=10)


def test_limits_on_the_length(engine):
    whole, cut = (speak(engine, request(max_seconds=limit)) for limit in (60, 0.5))
    assert (whole.ending, cut.ending) == ("end", "length")
    assert np.array_equal(cut.pcm, whole.pcm[:12000])
    assert len(speak(engine, request(min_seconds=3)).codes) == 75
    assert len(speak(engine, request(forced_seconds=2)).codes) == 50

    engine.add(request(STORY, chunk_size=1, max_seconds=1))
    chunk, speech = drain(engine)
    assert (chunk.duration, speech.duration, speech.ending) == (1, 1, "length")


def test_a_cancelled_request_gives_nothing_and_disturbs_nobody(folder):
    engine, kept = make_engine(folder, max_batch=2), request(id="kept", sampling=Sampling(steps=4))
    alone = speak(engine, kept)
    for id in ("running", "kept", "waiting"):
        engine.add(replace(kept, id=id))
    engine.step()
    for id in ("running", "waiting", "unknown"):
        engine.cancel(id)
    assert engine.pending == 1
    (speech,) = drain(engine)
    assert np.array_equal(speech.codes, alone.codes)
    assert engine.step() == []


@pytest.mark.parametrize(
    ("fields", "error", "words"),
    [
        ({"instruct": "femail"}, RequestError, "Did you mean 'female'"),
        ({"voice": Voice(description="male"), "instruct": "女"}, RequestError, "one gender"),
        ({"instruct": "british accent, 四川话"}, RequestError, "not both"),
        ({"language": "qqq"}, RequestError, "qqq"),
        ({"voice": Voice(preset="ryan")}, RequestError, "no voice 'ryan'"),
        ({"voice": clone(1, transcript=None)}, RequestError, "transcript"),
        ({"voice": clone(1, transcript=" ")}, RequestError, "transcript"),
        ({"voice": Voice(clip=Clip(np.zeros(9000, "f"), 8000), transcript="A")}, ClipError, "silent"),
        ({"voice": clone(1, seconds=31)}, ClipError, "lasts 63 s"),
        ({"voice": Voice(clip=Clip(np.full(9000, np.nan, "f"), 8000), transcript="A")}, ClipError, "numbers"),
        ({"duration": 1e6}, RequestError, "at most 60 s"),
        ({"text": "雨" * 4000, "duration": 5}, RequestError, "tokens at once"),
    ],
)
def test_what_cannot_be_spoken_is_refused_at_once(engine, fields, error, words):
    with pytest.raises(error, match=words):
        engine.add(request(**fields))
    assert engine.pending == 0


def test_an_id_is_held_once(engine):
    engine.add(request())
    with pytest.raises(RequestError, match="already holds"):
        engine.add(request())
    assert len(drain(engine)) == 1


def test_one_step_that_is_not_finite_fails_that_row_alone(engine, monkeypatch):
    alone, logits = speak(engine, request(id="sound")), Backbone.logits

    def spoil_first_frame(*arguments):
        monkeypatch.undo()
        result = logits(*arguments)
        result[0, 3, 5] = torch.nan
        return result

    monkeypatch.setattr(Backbone, "logits", spoil_first_frame)
    engine.add(request(id="broken"))
    engine.add(request(id="sound"))
    failure, speech = drain(engine)
    assert (failure.id, failure.kind) == ("broken", "not_finite")
    assert np.array_equal(speech.codes, alone.codes)


def rewrite(path, change):
    tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
    change(tensors)
    save_file(tensors, path)


def test_silence_is_a_failure(copy):
    def mute(tensors):
        for part in ("weight", "bias"):
            tensors[f"acoustic_decoder.conv2.{part}"].zero_()

    rewrite(copy / "audio_tokenizer/model.safetensors", mute)
    assert speak(make_engine(copy), request()).kind == "silent"


@pytest.mark.parametrize(
    ("file", "change", "error", "words"),
    [
        ("", lambda t: t.pop("llm.norm.weight"), ModelError, "lacks the tensor llm.norm"),
        ("", lambda t: t.update(extra=torch.ones(1)), ModelError, "such as extra"),
        ("", lambda t: t["codebook_layer_offsets"].zero_(), ModelError, "codebook_layer_offsets"),
        ("", lambda t: t["llm.norm.weight"].fill_(torch.inf), DeviceError, "trial run failed"),
        ("audio_tokenizer", lambda t: t.pop("fc.bias"), ModelError, "lacks the tensor fc.bias"),
    ],
)
def test_a_damaged_checkpoint_is_refused(copy, file, change, error, words):
    rewrite(copy / file / "model.safetensors", change)
    with pytest.raises(error, match=words):
        make_engine(copy)


def test_a_damaged_config_is_refused(copy):
    (copy / "config.json").write_text(json.dumps({"model_type": "omnivoice"}))
    with pytest.raises(ModelError, match="lacks the setting"):
        make_engine(copy)
