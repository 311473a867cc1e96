"""Given the codes of a take that it has spoken, the engine computes what the makers' package does.

The yardstick is how far the makers' own half-precision run is from their fp32 run.
"""

from contextlib import closing
from dataclasses import replace
from unittest import mock

import numpy as np
import torch

from engine import Sampling, load
from engine.catalog import describe
from engine.omnivoice.batch import Batch
from engine.ops import choose_dtype, make_ops
from engine.qwen3.clip_encoder import ClipEncoder
from tests.engine.omnivoice.helpers import ask_makers, speak
from tests.engine.qwen3.oracle import Oracle, question
from tests.engine.qwen3.teacher import Teacher

# By our precision, then theirs. bf16 has three bits fewer than fp16.
ALLOWED = {torch.float32: {"bfloat16": 0.1, "float16": 0.1}, torch.bfloat16: {"bfloat16": 2, "float16": 16}}
OMNIVOICE_SAMPLES = {torch.float32: 1e-3, torch.bfloat16: 0.05}
"""Their codec stays in fp32, so this is a share of the samples themselves."""


def distance(values, reference):
    assert values.shape == reference.shape
    return np.linalg.norm(values - reference) / np.linalg.norm(reference)


def follow_qwen3(folder, request, codes, device, scratch):
    """Gives each part's distance from the makers' fp32, and the most that is allowed."""
    dtype, teacher = choose_dtype(torch.device(device)), Teacher({request.seed: codes}, device)
    clip = ClipEncoder(folder, device, dtype).encode([request.voice])[0].codes if request.voice.clip else None

    def taught_ops(*arguments):
        ops, reasons = make_ops(*arguments)
        teacher.attach(ops)
        return ops, reasons

    seconds = len(codes) / 12.5
    with (
        mock.patch("engine.qwen3.engine.make_ops", taught_ops),
        closing(load(folder, device=device)) as engine,
    ):
        speech = speak(
            engine,
            replace(
                request, sampling=Sampling(repetition_penalty=1), min_seconds=seconds, max_seconds=seconds
            ),
        )
    logits = teacher.seen(request.seed)
    questions = {
        theirs: question("follow", folder, request, codes, clip, device=device, dtype=theirs)
        for theirs in ("float32", "bfloat16")
    }
    with Oracle(questions, scratch) as oracle:
        exact, rounded = oracle.answers.values()
    for part, ours in {"talker": logits[:, 0], "predictor": logits[:, 1:], "samples": speech.samples}.items():
        yield (
            part,
            distance(ours, exact[part]),
            ALLOWED[dtype]["bfloat16"] * distance(rounded[part], exact[part]),
        )


def follow_omnivoice(folder, request, codes, device, scratch):
    """Likewise, with half of the codes masked."""
    with closing(load(folder, device=device)) as engine:
        model, hidden = engine._model, np.random.default_rng(0).random(codes.shape) < 0.5
        masked = np.where(hidden, model.backbone.mask, codes).astype(np.int32)
        clip = model.encoder(request.voice.clip).codes
        engine.add(request)
        (row,) = engine._waiting
        row.step = 1
        batch = Batch(model.backbone, [row], {row: torch.tensor(masked, device=device)})
        logits = batch.logits().log_softmax(-1).cpu().numpy()
        samples, (place,) = model.decoder([torch.tensor(codes, device=device)])
    questions = {theirs: (theirs, "follow", request, clip, masked) for theirs in ("float32", "float16")}
    questions["samples"] = ("float32", "decode", codes)
    exact, rounded, their_samples = ask_makers(folder, scratch, questions, device).values()
    dtype = choose_dtype(torch.device(device))
    yield "logits", distance(logits, exact), ALLOWED[dtype]["float16"] * distance(rounded, exact)
    yield "samples", distance(samples[place].cpu().numpy(), their_samples), OMNIVOICE_SAMPLES[dtype]


def test_teacher_forced_logits_and_samples(spoken, tmp_path):
    request, speech = spoken.takes[0]
    device = "cuda" if spoken.is_published and torch.cuda.is_available() else "cpu"
    follow = {"qwen3": follow_qwen3, "omnivoice": follow_omnivoice}[describe(spoken.folder).family]
    for part, ours, allowed in follow(spoken.folder, request, speech.codes, device, tmp_path):
        print(f"{part}: {ours:.2e} from the makers' fp32, where {allowed:.2e} is allowed")
        # Were their own run far off, a multiple of that would prove nothing.
        assert ours <= allowed < 0.25, part
