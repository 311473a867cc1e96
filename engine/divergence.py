"""Measures how far a lower precision moves a model's predictions, on whatever weights it has."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor

from engine.catalog import ModelInfo
from engine.loading import load
from engine.request import Request, Sampling

_SECONDS, _STEPS = 3, 8


class Divergence(NamedTuple):
    nats: float
    """The mean Kullback-Leibler divergence of a prediction from the reference's."""
    agreement: float
    """The share of predictions whose likeliest code is the reference's."""


def compare(reference: Tensor, logits: Tensor) -> Tensor:
    """[predictions, 2]: the parts of a `Divergence`. Codes that the reference bars do not count."""
    expected, found = (each.flatten(0, -2).float().log_softmax(-1) for each in (reference, logits))
    nats = torch.where(expected.isfinite(), expected.exp() * (expected - found), 0).sum(-1)
    return torch.stack((nats, expected.argmax(-1) == found.argmax(-1)), 1)


def divergence(info: ModelInfo, texts: Sequence[str], precision: str, **options: Any) -> Divergence:
    """Speaks in the default precision, then follows the same codes in `precision`, both in plain torch."""
    references: deque[Tensor] = deque()
    results = []

    def record(logits: Tensor) -> Tensor:
        references.append(logits.to("cpu", copy=True))
        return logits

    def follow(logits: Tensor) -> Tensor:
        reference = references.popleft().to(logits)
        results.append(compare(reference, logits).cpu())
        return reference

    def speak(precision: str | None, tap: Callable[[Tensor], Tensor]) -> None:
        with closing(
            load(info, accel="torch", precision=precision, max_batch=len(texts), **options)
        ) as engine:
            cast(Any, engine).tap_logits(tap)
            for number, text in enumerate(texts):
                sampling = Sampling(steps=_STEPS)
                engine.add(Request(id=str(number), text=text, max_seconds=_SECONDS, sampling=sampling))
            while engine.pending:
                engine.step()

    speak(None, record)
    speak(precision, follow)
    return Divergence(*torch.cat(results).mean(0).tolist())
