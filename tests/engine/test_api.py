from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue

import numpy as np
import pytest

from engine import (
    EngineError,
    Model,
    Request,
    RequestError,
    Sampling,
    Speech,
    SpeechError,
    Voice,
    clone_voice,
)
from engine.stepper import Stepper
from scripts.benchmark import workload
from tests.scripted import ScriptedEngine, eventually

CLIP, TRANSCRIPT = workload.clip(0, seconds=1)
FRAME = 1920
SEED_AFTER_0 = 670058416
MODES = {
    "CustomVoice": [
        {"voice": "Ryan"},
        {"voice": "serena", "instruct": "Sadly.", "non_streaming_mode": False},
    ],
    "Base": [{"voice": Voice(clip=CLIP)}, {"voice": Voice(clip=CLIP, transcript=TRANSCRIPT)}],
    "VoiceDesign": [{"voice": Voice(description="An old man.")}],
}


@pytest.fixture
def engine(monkeypatch):
    engine = ScriptedEngine()
    monkeypatch.setattr("engine.api.load", lambda *_, **__: engine)
    return engine


@pytest.fixture
def model(engine):
    with Model() as model:
        yield model


@pytest.mark.parametrize("variant", MODES)
def test_joined_chunks_are_the_one_shot_audio_in_every_voice_mode(variant, tiny_checkpoint):
    """All at once from threads, so streams and whole takes share a batch."""
    settings = {"seed": 5, "min_seconds": 0.56, "max_seconds": 0.56}
    text = "The lamp was lit."
    with (
        Model(tiny_checkpoint(f"Qwen3-TTS-12Hz-1.7B-{variant}"), device="cpu") as model,
        ThreadPoolExecutor(9) as pool,
    ):
        wholes = [pool.submit(model.generate, text, **mode, **settings) for mode in MODES[variant]]
        streams = [
            (whole, size, pool.submit(list, model.stream(text, chunk_size=size, **mode, **settings)))
            for mode, whole in zip(MODES[variant], wholes, strict=True)
            for size in (1, 3)
        ]
        for whole, size, chunks in streams:
            pieces, pcm = [chunk.pcm for chunk in chunks.result()], whole.result().pcm
            assert [len(piece) / FRAME for piece in pieces] == {1: [1] * 7, 3: [3, 3, 1]}[size]
            assert pcm.std() > 100
            # Sums in another order may round a sample the other way.
            np.testing.assert_allclose(np.concatenate(pieces), pcm, atol=1, rtol=0)


def test_omnivoice_streams_a_sentence_at_a_time(tiny_checkpoint):
    text = "The lamp was lit and the kettle was on. And then at long last the story could begin."
    with Model(tiny_checkpoint("OmniVoice"), device="cpu") as model:
        chunks = list(model.stream(text, sampling=Sampling(steps=1), duration=5))
    assert len(chunks) == 2 and all(chunk.duration > 1 for chunk in chunks)


def test_many_texts_come_back_in_their_order_each_in_its_voice(model, engine):
    texts, voices = ["a", "a long one", "medium"], ["default", Voice(clip=CLIP), "DEFAULT"]
    speeches = model.generate(iter(texts), voice=voices, seed=np.int64(3))
    asked = {request.id: request for request in engine.added}
    assert [asked[speech.id].text for speech in speeches] == texts
    assert [asked[speech.id].voice.kind for speech in speeches] == ["default", "clone", "default"]
    assert model.generate([]) == []


def test_each_text_may_have_its_own_settings(model, engine):
    model.generate(["aaa", "bb", "c"], language=["en", "de", None], seed=np.arange(3), max_seconds=2)
    asked = [(request.language, request.seed, request.max_seconds) for request in engine.added]
    assert asked == [("en", 0, 2), ("de", 1, 2), (None, 2, 2)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Model(3), "model must be a string or a path"),
        (lambda: Model("qwen3", gpu_memory="8"), "gpu_memory must be a number"),
        (lambda: Model("qwen3", device=0), "Unknown device '0'"),
        (lambda: Model("qwen3", revision=1), "revision must be a string"),
        (lambda: Sampling(temperature="hot"), "temperature must be a number"),
        (lambda: Voice(clip="me.wav"), "clip must be a Clip"),
        (lambda: Voice(description=["old"]), "description must be a string"),
        (lambda: clone_voice(None), "A clip is a path"),
        (lambda: clone_voice("me.wav", transcript=1), "transcript must be a string"),
    ],
)
def test_an_argument_of_the_wrong_type_is_named(call, message):
    with pytest.raises(EngineError, match=message):
        call()


def test_a_runaway_is_made_again_with_another_seed(model):
    speech = model.generate("runaway")
    assert speech.ending == "end" and speech.seed == SEED_AFTER_0
    with pytest.raises(SpeechError, match="did not stop"):
        model.generate("runaway", attempts=1)
    with pytest.raises(SpeechError, match="did not stop"):
        list(model.stream("runaway"))


def test_one_failed_text_loses_none_of_the_others(model):
    with pytest.raises(SpeechError, match=r"1 of 3 texts failed\. Text 1") as caught:
        model.generate(["one", "fail", "three"])
    assert [type(result) for result in caught.value.results] == [Speech, type(None), Speech]


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (["fine", " "], {}, "Text 1: The text is empty"),
        (["fine", None], {}, "Text 1: A text must be a string"),
        (["one", "two"], {"voice": ["default"]}, "2 texts but 1 voices"),
        ("x" * 5000, {}, "5,000 characters"),
        ("fine", {"voice": Path("anna.wav")}, "clone_voice"),
        ("fine", {"seed": None}, "seed must be a whole number"),
        ("fine", {"sampling": Sampling(top_k=0.5)}, "top_k must be a whole number"),
        ("fine", {"sampling": {"top_k": 5}}, "must be a Sampling"),
        (["one", "two"], {"language": ["en"]}, "2 texts but 1 languages"),
        (["one", "two"], {"language": ["en", 7]}, "Text 1: language must be a string"),
        ("fine", {"instruct": b"Sadly."}, "instruct must be a string"),
        ("fine", {"max_seconds": "3"}, "max_seconds must be a number"),
        ("fine", {"non_streaming_mode": "no"}, "non_streaming_mode must be True or False"),
        ("fine", {"attempts": "3"}, "attempts must be a whole number"),
        ("fine", {"attempts": 0}, "attempts must be at least 1"),
        (None, {}, "A text must be a string"),
        ("fine", {"speed": 1.5}, "no `speed`"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_call_is_refused_before_any_work(text, settings, message, model, engine):
    with pytest.raises(RequestError, match=message):
        model.generate(text, **settings)
    assert not engine.added


def test_a_text_that_the_tokenizer_rejects_does_not_stop_the_model(tiny_checkpoint):
    with Model(tiny_checkpoint("Qwen3-TTS-12Hz-1.7B-CustomVoice"), device="cpu") as model:
        with pytest.raises(RequestError):
            model.generate("half a pair: \ud83d")
        assert model.generate("Still here.", max_seconds=0.08).ending == "length"


def test_dropping_a_stream_frees_its_slot(model, engine):
    streams = [model.stream("hold") for _ in range(engine.capacity)]
    assert all(next(stream) for stream in streams) and engine.pending == engine.capacity
    streams.pop().close()
    streams.clear()
    eventually(lambda: engine.pending == 0)
    assert model.generate("next").ending == "end"


def test_generation_goes_on_while_the_reader_is_busy(model, engine):
    stream = model.stream("words")
    next(stream)
    eventually(lambda: engine.pending == 0)
    assert list(stream) == []


def test_closing_ends_the_calls_under_way(model, engine):
    stream = model.stream("hold")
    next(stream)
    model.close()
    assert engine.closed
    for call in (lambda: next(stream), lambda: model.generate("late")):
        with pytest.raises(EngineError, match="closed"):
            call()


def test_an_engine_that_breaks_tells_every_caller(model):
    bystander = model.stream("hold")
    next(bystander)
    for call in (lambda: model.generate("break"), lambda: next(bystander)):
        with pytest.raises(EngineError, match="illegal memory access"):
            call()


def test_cancelling_a_request_that_has_ended_spares_its_next_attempt():
    engine, events = ScriptedEngine(), SimpleQueue()
    stepper, request = Stepper(lambda: engine), Request(id="same", text="words")
    stepper.submit(request, events.put)
    assert events.get(timeout=60).seed == 0
    stepper.cancel("same")
    stepper.submit(replace(request, seed=1), events.put)
    assert events.get(timeout=60).seed == 1
    stepper.close()


def test_a_request_that_is_cancelled_as_it_fails_is_not_retaken():
    engine, events = ScriptedEngine(), SimpleQueue()
    stepper, step = Stepper(lambda: engine), engine.step
    engine.step = lambda: (stepper.cancel("a"), step())[1]
    stepper.submit(Request(id="a", text="fail"), events.put, attempts=3)
    assert events.get(timeout=60).kind == "not_finite" and len(engine.added) == 1
    stepper.close()
