"""In bf16, the engine is no further from the makers' fp32 than twice their own bf16 is.

On a card this runs at full size, on the checkpoints in $QUIRE_CHECKPOINTS (built there if missing); `-s`
shows the distances. On the CPU the same code runs on tiny checkpoints.
"""

import os
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch

from engine import Request, Sampling, Speech
from engine.loading import load
from engine.ops import make_ops, portable
from engine.qwen3.clip_encoder import ClipEncoder
from scripts import checkpoints
from scripts.benchmark import workload
from tests.engine.qwen3 import cases
from tests.engine.qwen3.oracle import Oracle, question
from tests.engine.qwen3.teacher import Teacher

MODELS = {"preset": cases.PRESETS, "clone": cases.CLONES}
DTYPES = ("float32", "bfloat16")


@dataclass(frozen=True)
class Scale:
    frames: int
    """More than the codec's window."""
    crowd: int
    clip_seconds: float


SCALES = {"cuda": Scale(80, 320, 6), "cpu": Scale(10, 6, 1.5)}


class Lesson:
    """Two requests for each kind of voice, the codes that they are made to give, and the makers' answers."""

    def __init__(self, device, folders):
        self.device, self.folders, self.scale = device, folders, SCALES[device]
        self.voice = cases.clone(1, self.scale.clip_seconds)
        self.clip = ClipEncoder(folders["clone"], device, torch.bfloat16).encode([self.voice])[0]
        seconds = self.scale.frames * cases.FRAME
        plain = Request(
            id="", text=cases.LONG, sampling=Sampling(repetition_penalty=1), max_seconds=seconds,
            min_seconds=seconds,
        )  # fmt: skip
        self.requests = {
            "preset": [
                replace(plain, voice=cases.preset("ryan"), language="english"),
                replace(plain, voice=cases.preset("eric"), instruct="Slowly.", non_streaming_mode=False),
            ],
            "clone": [
                replace(plain, voice=self.voice, language="english"),
                replace(plain, voice=replace(self.voice, transcript=None), non_streaming_mode=True),
            ],
        }
        self.codes = np.random.default_rng(0).integers(2048, size=(2, self.scale.frames, 16))

    def questions(self):
        asked = {}
        for kind, folder in self.folders.items():
            for dtype in DTYPES:
                where = {"device": self.device, "dtype": dtype}
                for index, request in enumerate(self.requests[kind]):
                    # Rounding changes a clip's codes, so the makers are given ours.
                    clip = self.clip.codes if request.voice.transcript else None
                    arguments = request, self.codes[index], clip
                    asked[kind, dtype, index] = question("follow", folder, *arguments, **where)
                if kind == "clone":
                    asked["clip", dtype] = question("encode", folder, self.voice, **where)
        return asked


@pytest.fixture(scope="module")
def lessons(tiny_checkpoint, tmp_path_factory):
    """Gives a device's lesson and the oracle, which works on while the engines load."""
    made = {}

    def lesson(device):
        if device not in made:
            root = Path(os.environ.get("QUIRE_CHECKPOINTS") or tmp_path_factory.mktemp("full-size"))
            folders = {
                kind: tiny_checkpoint(name)
                if device == "cpu"
                else checkpoints.cached(name, root, device=device)
                for kind, name in MODELS.items()
            }
            lesson = Lesson(device, folders)
            made[device] = (
                lesson,
                stack.enter_context(Oracle(lesson.questions(), tmp_path_factory.mktemp("makers"))),
            )
        return made[device]

    with ExitStack() as stack:
        yield lesson


def finish(engine, requests):
    for request in requests:
        engine.add(request)
    events = []
    while engine.pending:
        events += engine.step()
    assert all(isinstance(event, Speech) for event in events)
    return {event.seed: event for event in events}


def teach(lesson, kind, mode):
    """Each request's logits and samples by batch size: alone, and then among a crowd."""
    requests, size = lesson.requests[kind], lesson.scale.crowd
    seeds = {1: (1, 2), size: (3, 4)}
    teacher = Teacher({pair[n]: lesson.codes[n] for pair in seeds.values() for n in (0, 1)}, lesson.device)

    def taught_ops(*arguments):
        with mock.patch("engine.ops.choose_dtype", return_value=torch.bfloat16):
            ops, reasons = make_ops(*arguments)
        teacher.attach(ops)
        return ops, reasons

    # The engine captures its first graph as it loads. The rest of the card is for the makers' process.
    budget = {"gpu_memory": 32, "cache_tokens": 80_000} if lesson.device == "cuda" else {}
    with mock.patch("engine.qwen3.engine.make_ops", taught_ops):
        engine = load(lesson.folders[kind], accel=mode, device=lesson.device, max_batch=size, **budget)
    try:
        speeches = {}
        for request, seed in zip(requests, seeds[1], strict=True):
            speeches |= finish(engine, [replace(request, id=str(seed), seed=seed)])
        crowd = [
            replace(requests[index % 2], id=f"crowd-{index}", text=line.text, seed=100 + index)
            for index, line in enumerate(workload.lines(size - 2))
        ]
        for request, seed, place in zip(requests, seeds[size], (size // 3, size), strict=True):
            crowd.insert(place, replace(request, id=str(seed), seed=seed))
        before = engine.stats()
        speeches |= finish(engine, crowd)
        after = engine.stats()
    finally:
        engine.close()
    assert (portable.REASON in engine.acceleration.reasons) == (portable.is_forced() and mode != "torch")
    assert after.row_steps - before.row_steps > size / 2 * (after.steps - before.steps)

    def answer(seed):
        logits = teacher.seen(seed)
        return {"talker": logits[:, 0], "predictor": logits[:, 1:], "samples": speeches[seed].samples}

    return {batch: [answer(seed) for seed in pair] for batch, pair in seeds.items()}


def distance(values, reference):
    return float(np.linalg.norm(values - reference) / np.linalg.norm(reference))


def judge(label, ours, theirs):
    print(f"\n{label}: ours {ours:.5f}, the makers' bf16 {theirs:.5f}, ratio {ours / theirs:.2f}", end="")
    return ours <= 2 * theirs


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize(
    ("device", "mode", "path"),
    [
        pytest.param("cuda", "graph", "own", marks=pytest.mark.gpu),
        pytest.param("cuda", "graph", "portable", marks=pytest.mark.gpu),
        pytest.param("cuda", "torch-graph", "own", marks=pytest.mark.gpu),
        ("cpu", "torch", "own"),
    ],
)
def test_teacher_forced_logits_and_samples(device, mode, path, kind, lessons, monkeypatch):
    monkeypatch.setenv(portable.SWITCH, str(int(path == "portable")))
    lesson, oracle = lessons(device)
    verdicts = {}
    for batch, answers in teach(lesson, kind, mode).items():
        for index, answer in enumerate(answers):
            exact, rounded = (oracle.answers[kind, dtype, index] for dtype in DTYPES)
            assert exact["samples"].std() > 0.03 and np.abs(exact["samples"]).max() < 1
            for part, ours in answer.items():
                label = f"{mode}, {kind} {index}, batch {batch}, {part}"
                theirs = distance(rounded[part], exact[part])
                # Were the makers' own run far off, twice as far would prove nothing.
                assert theirs < 0.1, label
                verdicts[label] = judge(label, distance(ours, exact[part]), theirs)
    assert [label for label, passed in verdicts.items() if not passed] == []


@pytest.mark.parametrize("device", [pytest.param("cuda", marks=pytest.mark.gpu), "cpu"])
def test_a_clips_vector_and_codes(device, lessons):
    lesson, oracle = lessons(device)
    exact, rounded = (oracle.answers["clip", dtype] for dtype in DTYPES)
    vectors = lesson.clip.speaker.float().cpu().numpy(), rounded["speaker"]
    assert judge("speaker vector", *(distance(vector, exact["speaker"]) for vector in vectors))
    codes = lesson.clip.codes, rounded["codes"]
    assert judge("share of the clip's codes changed", *(np.mean(some != exact["codes"]) for some in codes))
