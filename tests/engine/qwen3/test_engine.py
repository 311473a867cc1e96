"""What the step machine promises, whatever the weights say."""

import random
import shutil
from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from engine import Chunk, Failure, Request, Sampling, Speech, Voice
from engine.errors import ModelError, RequestError
from engine.loading import load
from engine.ops import Ops
from engine.qwen3.sizing import choose_sizes
from scripts.benchmark import workload
from tests.engine.ops.twins import plain_whole_pass, plain_whole_unit

PRESETS, CLONES = "Qwen3-TTS-12Hz-1.7B-CustomVoice", "Qwen3-TTS-12Hz-1.7B-Base"
FRAME = 0.08


def request(id, frames=6, **options):
    return Request(id=id, text="The ship came in at night.", forced_seconds=frames * FRAME, **options)


def finish(engine):
    events = []
    while engine.pending:
        events += engine.step()
    return events


def speak(engine, *requests):
    for each in requests:
        engine.add(each)
    return {event.id: event for event in finish(engine) if not isinstance(event, Chunk)}


@pytest.fixture
def start(tiny_checkpoint):
    return lambda name=PRESETS, **options: load(tiny_checkpoint(name), device="cpu", **options)


@pytest.fixture(scope="module")
def engine(tiny_checkpoint):
    return load(tiny_checkpoint(PRESETS), device="cpu")


@pytest.fixture
def altered(tiny_checkpoint, tmp_path):
    def alter(change, file="model.safetensors"):
        folder = shutil.copytree(tiny_checkpoint(PRESETS), tmp_path / "model")
        tensors = load_file(tiny_checkpoint(PRESETS) / file)
        change(tensors)
        save_file(tensors, folder / file)
        return folder

    return alter


def test_a_seed_fixes_a_take_whatever_its_neighbours(engine):
    alone = speak(engine, request("a", seed=7))["a"]
    together = speak(engine, request("x", 9, seed=8), request("a", seed=7), request("b", seed=7 + 2**32))
    np.testing.assert_array_equal(together["a"].codes, alone.codes)
    assert (together["b"].codes != alone.codes).mean() > 0.5


def test_prompts_that_are_padded_for_a_graph_give_the_same_takes(engine, start, monkeypatch):
    monkeypatch.setattr(
        "engine.qwen3.engine.choose_sizes",
        lambda *given: replace(choose_sizes(*given), graph_prefill_tokens=128),
    )
    # Three fill a bucket in part; then one leaves their tokens behind it; and twelve fit none.
    padded, groups = start(), (range(3), range(3, 4), range(4, 16))
    for group in groups:
        requests = [request(str(seed), seed=seed) for seed in group]
        expected, found = speak(engine, *requests), speak(padded, *requests)
        for id, take in expected.items():
            np.testing.assert_array_equal(found[id].codes, take.codes)


def test_the_users_limit_is_a_success_and_the_automatic_cap_is_not(engine):
    limited = speak(engine, request("a", 30, max_seconds=4 * FRAME))["a"]
    assert (limited.ending, len(limited.codes), limited.duration) == ("length", 4, 4 * FRAME)
    # No code is the end token, so the row would go on for ever.
    with (
        mock.patch.object(engine._config, "end_code", -1),
        mock.patch.object(engine._frames, "_bias") as bias,
    ):
        bias.__getitem__.return_value = torch.where(torch.arange(3072) < 2048, 0, -torch.inf)
        endless = speak(engine, Request(id="b", text="Yes"))["b"]
    assert endless.ending == "runaway" and 4 < endless.duration < 8


def test_what_cannot_be_spoken_is_refused_and_leaves_nothing_behind(start):
    engine = start(cache_tokens=256)
    with pytest.raises(RequestError, match="Split the text"):
        engine.add(Request(id="a", text="the night " * 100))
    engine.add(request("a"))
    with pytest.raises(RequestError, match="already"):
        engine.add(request("a"))
    assert [event.id for event in finish(engine)] == ["a"]


@pytest.mark.parametrize("seed", range(3))
def test_in_a_cramped_engine_each_row_ends_once_and_a_cancelled_one_says_no_more(start, seed):
    dice, engine = random.Random(seed), start(CLONES, max_batch=3, cache_tokens=128)
    voices = [Voice(clip=clip, transcript=text) for clip, text in (workload.clip(n, 0.6) for n in range(2))]
    rows = [
        request(str(n), dice.randint(2, 14), voice=dice.choice(voices), chunk_size=dice.choice([None, 1, 3]))
        for n in range(10)
    ]
    waiting, cancelled, events = rows[::-1], set(), []
    while waiting or engine.pending:
        if waiting and dice.random() < 0.5:
            engine.add(waiting.pop())
        if dice.random() < 0.1 and (victim := dice.choice(rows)) not in waiting:
            engine.cancel(victim.id)
            cancelled.add(victim.id)
        news = engine.step()
        assert not cancelled & {event.id for event in news}
        events += news
    speeches = [event for event in events if isinstance(event, Speech)]
    assert len({speech.id for speech in speeches}) == len(speeches)
    assert {speech.id for speech in speeches} | cancelled == {row.id for row in rows}
    roomy = speak(start(CLONES), *(replace(rows[int(speech.id)], chunk_size=None) for speech in speeches))
    for speech in speeches:
        np.testing.assert_allclose(speech.samples, roomy[speech.id].samples, rtol=0, atol=1e-4)
        if rows[int(speech.id)].chunk_size:
            chunks = [event.pcm for event in events if isinstance(event, Chunk) and event.id == speech.id]
            np.testing.assert_array_equal(np.concatenate(chunks), speech.pcm)
    assert engine._batcher._scheduler.free_pages == engine.sizes.pages - 1
    assert len(engine._decoder._free_lanes) == engine.sizes.lanes


def test_queued_rows_start_in_groups_but_a_row_with_room_starts_at_once(start):
    engine = start(max_batch=40)
    with mock.patch.object(engine._frames, "prefill", wraps=engine._frames.prefill) as prefill:
        for n in range(39):
            engine.add(request(str(n), 4 + n))
        engine.step()
        engine.add(request("alone", 44))
        engine.step()
        assert [len(call.args[0]) for call in prefill.call_args_list] == [39, 1]
        takes = speak(engine, *(request(f"queued {n}", 20) for n in range(18)))
    assert len(takes) == 58
    assert 2 < prefill.call_count < 8


def test_a_row_whose_logits_are_not_finite_fails_alone(start):
    engine = start(max_batch=2)
    good = speak(engine, request("good"))["good"]
    bad = replace(request("bad"), text="water")
    token = min(set(engine._prompts.tokenise(bad).spoken) - set(engine._prompts.tokenise(request("")).spoken))
    engine._frames._talker.table[token] = torch.nan
    # The last row inherits the pages that the bad one has left full of NaN.
    takes = speak(engine, bad, request("good"), request("after"))
    assert isinstance(takes["bad"], Failure) and takes["bad"].kind == "not_finite"
    for id in ("good", "after"):
        np.testing.assert_array_equal(takes[id].codes, good.codes)


def test_samples_that_are_not_finite_are_a_failure(altered):
    def spoil(tensors):
        tensors["decoder.decoder.0.conv.bias"][0] = torch.nan

    engine = load(altered(spoil, "speech_tokenizer/model.safetensors"), device="cpu")
    takes = speak(engine, request("whole"), request("streamed", chunk_size=1))
    assert [take.kind for take in takes.values()] == ["not_finite"] * 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors: tensors.pop("talker.model.norm.weight"), "lacks the tensor talker.model.norm"),
        (lambda tensors: tensors.update({"talker.model.norm.weight": torch.ones(3)}), r"shape \[3\]"),
        (lambda tensors: tensors.update({"talker.extra": torch.ones(3)}), "such as talker.extra"),
    ],
)
def test_a_checkpoint_that_differs_from_its_config_is_refused(altered, change, message):
    with pytest.raises(ModelError, match=message):
        load(altered(change), device="cpu")


def test_whole_units_and_whole_passes_give_the_same_take(start, monkeypatch):
    """With plain twins for Hopper's kernels. The take is longer than a chunk, so the state is carried."""
    asked = request("a", frames=35, sampling=Sampling(greedy=True))
    expected = speak(start(), asked)["a"]
    monkeypatch.setattr(Ops, "whole_unit", plain_whole_unit)
    monkeypatch.setattr(Ops, "whole_pass", plain_whole_pass)
    with mock.patch.object(Ops, "short_attention", None):
        found = speak(start(), asked)["a"]
    assert np.array_equal(found.codes, expected.codes)
    assert np.abs(found.pcm.astype(int) - expected.pcm).max() <= 1 < expected.pcm.std()
