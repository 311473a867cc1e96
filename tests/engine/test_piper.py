import numpy as np
import pytest

from engine import DeviceError, Model, ModelError, RequestError, load
from engine.catalog import describe, download
from engine.runtime.sentences import cut


@pytest.fixture(scope="module")
def model(piper):
    with Model(piper, device="cpu") as model:
        yield model


def test_a_seed_fixes_the_take_and_a_stream_is_its_sentences(model):
    text = "Good day. Come in."
    whole, chunks = model.generate(text, seed=1), list(model.stream(text, seed=1))
    assert len(chunks) == 2 and whole.sample_rate == 22050 and np.abs(whole.samples).max() > 0.1
    assert np.array_equal(np.concatenate([chunk.pcm for chunk in chunks]), whole.pcm)
    assert not np.array_equal(model.generate(text, seed=2).pcm, whole.pcm)


def test_speed_and_the_length_limit_apply(model):
    assert model.generate("Good morning.", speed=2).duration < 0.8 * model.generate("Good morning.").duration
    short = model.generate("Good morning. Come in.", max_seconds=0.2)
    assert (short.ending, short.duration) == ("length", 0.2)


@pytest.mark.parametrize("text", ["Go [[home]] now", "Go\0home\nnow"])
def test_brackets_and_control_characters_hide_no_word(text, model):
    assert np.array_equal(model.generate(text).pcm, model.generate("Go home now").pcm)


def test_punctuation_alone_is_refused_not_shipped_as_silence(model):
    with pytest.raises(RequestError, match="nothing to pronounce"):
        model.generate("…")


def test_an_endless_sentence_is_cut_between_words_and_loses_nothing():
    phonemes = list("wɜːdz " * 400)
    parts = list(cut(phonemes, 500))
    assert [phoneme for part in parts for phoneme in part] == phonemes
    assert all(len(part) <= 500 and part[-1] == " " for part in parts)


def test_a_damaged_voice_and_a_card_are_refused(piper, tmp_path):
    source = download(describe(piper))
    (tmp_path / "voice.onnx").write_bytes(source.read_bytes()[:9999])
    (tmp_path / "voice.onnx.json").write_bytes(source.with_suffix(".onnx.json").read_bytes())
    with pytest.raises(ModelError, match="Cannot read the Piper voice"):
        load(tmp_path)
    with pytest.raises(DeviceError, match="CPU only"):
        load(piper, device="cuda")
