"""The engine against the makers' `qwen-tts`, in fp32 on tiny checkpoints."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch

from engine import Chunk, Speech
from engine.loading import load
from engine.ops.noise import noise_keys
from engine.ops.plain import Ops, restrict
from engine.ops.types import Draw
from engine.qwen3.clip_encoder import ClipEncoder
from engine.qwen3.frames import FrameRunner
from tests.conftest import SHARED
from tests.engine.qwen3 import cases
from tests.engine.qwen3.oracle import Oracle, question
from tests.engine.qwen3.teacher import Teacher

VOICES = SHARED / "inputs/voices"
RECORDED = cases.recorded_voices(VOICES) if VOICES.is_dir() else {}
GREEDY = cases.GREEDY | {
    cases.CLONES: cases.GREEDY[cases.CLONES]
    + [cases.greedy(name, voice, max_seconds=6 * cases.FRAME) for name, voice in RECORDED.items()]
}
EACH = [pytest.param(name, request, id=request.id) for name in GREEDY for request in GREEDY[name]]
# Long enough for Mimi's convolutions to need a second span, and ending inside a frame.
MADE_UP = {"long": cases.clone(5, 11.013), "short": cases.clone(6, 0.4, rate=48000, silence_after=0)}


@pytest.fixture(scope="module")
def makers(tiny_checkpoint, tmp_path_factory):
    questions = {}
    for name, requests in GREEDY.items():
        folder = tiny_checkpoint(name)
        for request in requests + cases.SAMPLED * (name == cases.PRESETS):
            questions[request.id] = question("speak", folder, request)
        if name == cases.CLONES:
            for key, voice in (MADE_UP | RECORDED).items():
                questions["clip", key] = question("encode", folder, voice)
    with Oracle(questions, tmp_path_factory.mktemp("makers")) as oracle:
        return oracle.answers


@pytest.fixture
def start(tiny_checkpoint):
    return lambda name, **options: load(tiny_checkpoint(name), device="cpu", **options)


@pytest.fixture(scope="module")
def engines(tiny_checkpoint):
    return {name: load(tiny_checkpoint(name), device="cpu") for name in GREEDY}


def speak(engine, requests, *, steps_between=0):
    events = []
    for request in requests:
        engine.add(request)
        for _ in range(steps_between):
            events += engine.step()
    while engine.pending:
        events += engine.step()
    return events


def assert_same_takes(events, requests, makers):
    speeches = {event.id: event for event in events if isinstance(event, Speech)}
    assert sorted(speeches) == sorted(request.id for request in requests)
    for request in requests:
        ours, theirs = speeches[request.id], makers[request.id]
        np.testing.assert_array_equal(ours.codes, theirs["codes"], err_msg=request.id)
        np.testing.assert_allclose(ours.samples, theirs["samples"], rtol=0, atol=1e-4, err_msg=request.id)
        limited = request.max_seconds and len(ours.codes) == round(request.max_seconds / cases.FRAME)
        assert ours.ending == ("length" if limited else "end"), request.id


def test_the_tiny_models_give_live_audio_and_end_by_themselves(makers):
    free = [r for rows in GREEDY.values() for r in rows if not r.max_seconds and not r.min_seconds]
    lengths = {len(makers[request.id]["codes"]) for request in free}
    assert len(lengths) >= 5 and max(lengths) < 40
    for request in free:
        samples = makers[request.id]["samples"]
        assert samples.std() > 0.03 and np.abs(samples).max() < 0.95


@pytest.mark.parametrize(("name", "case"), EACH)
def test_alone_the_prompt_codes_and_samples_are_the_makers(name, case, engines, makers):
    with mock.patch.object(FrameRunner, "prefill", autospec=True, side_effect=FrameRunner.prefill) as prefill:
        events = speak(engines[name], [case])
    runner, (row,) = prefill.call_args.args
    prompt = runner._talker.table[torch.tensor(row.tokens).long()].sum(1)
    if row.speaker:
        prompt[row.speaker[0]] += row.speaker[1]
    np.testing.assert_allclose(prompt, makers[case.id]["prompt"], rtol=0, atol=2e-5)
    assert_same_takes(events, [case], makers)


@pytest.mark.parametrize("name", GREEDY)
def test_rows_that_join_and_leave_a_batch_are_the_makers(name, start, makers):
    engine = start(name, max_batch=5)
    requests = [replace(row, chunk_size=3 if index % 2 else None) for index, row in enumerate(GREEDY[name])]
    # A sampled neighbour, which comes and goes, must change nothing.
    engine.add(replace(requests[0], id="neighbour", sampling=cases.SAMPLED[1].sampling, min_seconds=5))
    events = speak_cancelling(engine, requests, "neighbour")
    assert engine.stats().row_steps > 1.5 * engine.stats().steps
    assert_same_takes(events, requests, makers)
    for request in requests[1::2]:
        chunks = [event.samples for event in events if isinstance(event, Chunk) and event.id == request.id]
        np.testing.assert_allclose(np.concatenate(chunks), makers[request.id]["samples"], rtol=0, atol=1e-4)


def speak_cancelling(engine, requests, cancelled):
    events = []
    for request in requests[:2]:
        engine.add(request)
        events += engine.step() + engine.step()
    engine.cancel(cancelled)
    return events + speak(engine, requests[2:], steps_between=1)


@pytest.mark.parametrize(
    ("name", "id", "tokens"),
    [(cases.PRESETS, "at-least", 160), (cases.CLONES, "context-longer-than-text", 80)],
)
def test_rows_requeued_by_a_full_cache_are_the_makers(name, id, tokens, start, makers, monkeypatch):
    engine = start(name, cache_tokens=tokens)
    # The cache only fills when the scheduler's forecast is too low.
    monkeypatch.setattr(engine._batcher._scheduler, "_demand", lambda *_: np.zeros(1, np.int64))
    (case,) = [request for request in GREEDY[name] if request.id == id]
    # Unless it is limited, the engine refuses a text that would usually outgrow so small a cache.
    seconds = (len(makers[id]["codes"]) + 2) * cases.FRAME
    copies = [replace(case, id=str(index), max_seconds=seconds) for index in range(4)]
    events = speak(engine, copies, steps_between=2)
    assert engine.stats().requeued > 0
    assert_same_takes(events, copies, {copy.id: makers[id] for copy in copies})


def test_every_code_is_drawn_from_the_makers_distribution(start, makers):
    engine = start(cases.PRESETS)
    taught = {request.seed: makers[request.id]["codes"] for request in cases.SAMPLED}
    teacher = Teacher(taught, "cpu", width=3072, view=lambda logits, draw: restrict(logits, draw).softmax(-1))
    teacher.attach(engine.ops)
    requests = [replace(row, max_seconds=len(taught[row.seed]) * cases.FRAME) for row in cases.SAMPLED]
    assert_same_takes(speak(engine, requests), requests, makers)
    for request in requests:
        ours = teacher.seen(request.seed).reshape(-1, 3072)
        for row, theirs in zip(ours, makers[request.id]["distributions"][: len(ours)], strict=True):
            np.testing.assert_allclose(row[: len(theirs)], theirs, rtol=0, atol=2e-5, err_msg=request.id)
    first_codes = makers["repeating"]["codes"][:-1, 0]
    assert len(set(first_codes)) < len(first_codes)


def test_seeds_draw_codes_as_often_as_the_makers_distribution_says(makers):
    chances = makers["defaults"]["distributions"][0]
    chances, draws = chances[chances > 0], 20_000
    keys = torch.tensor(noise_keys(np.arange(draws, dtype=np.uint64), np.zeros(draws, np.int64)))
    draw = Draw(torch.ones(draws), torch.zeros(draws).int(), torch.ones(draws), *keys)
    codes = Ops(torch.device("cpu"), torch.float32).sample(
        torch.tensor(chances).log().expand(draws, -1), draw, 0
    )
    expected = chances * draws
    chi_squared = ((np.bincount(codes, minlength=len(chances)) - expected) ** 2 / expected).sum()
    # With 49 degrees of freedom, a right sampler passes 95 once in ten thousand.
    assert len(chances) == 50 and chi_squared < 95


@pytest.mark.parametrize("recorded", [False, True])
def test_clips_encoded_together_are_the_makers_one_at_a_time(recorded, tiny_checkpoint, makers, request):
    if recorded:
        request.getfixturevalue("shared")
    voices = RECORDED if recorded else MADE_UP
    encoded = ClipEncoder(tiny_checkpoint(cases.CLONES), "cpu", torch.float32).encode(list(voices.values()))
    for key, ours in zip(voices, encoded, strict=True):
        np.testing.assert_array_equal(ours.codes, makers["clip", key]["codes"])
        np.testing.assert_allclose(ours.speaker, makers["clip", key]["speaker"], rtol=0, atol=2e-5)
