"""What a voice sounds like: the embedding of its clip, or of those of its takes that agree."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

FEWEST_TAKES = 3
"""Of two that differ, nobody can say which is the voice."""


class Embedding(NamedTuple):
    vector: NDArray[np.float32]
    """Of length 1."""
    seconds: float
    """Of speech."""


class Voiceprint:
    def __init__(self, source: Literal["clip", "takes"], members: list[tuple[str, Embedding]]) -> None:
        """Each member has its row's id."""
        self.source, self.members = source, members
        self._ids, self._whole = {id for id, _ in members}, _mean([each for _, each in members])

    @classmethod
    def of_clip(cls, clip: Embedding | None) -> Voiceprint | None:
        return clip and cls("clip", [("", clip)])

    @classmethod
    def of_takes(
        cls, takes: Iterable[tuple[str, Embedding | None]], fewest: int = FEWEST_TAKES
    ) -> Voiceprint | None:
        """The most typical take and those nearest to it, two thirds in all: the rest may be anyone's."""
        heard = [(id, take) for id, take in takes if take is not None]
        if len(heard) < fewest:
            return None
        vectors = np.stack([take.vector for _, take in heard])
        likeness, kept = vectors @ vectors.T, math.ceil(2 * len(heard) / 3)
        nearest = np.argsort(-likeness, axis=1, kind="stable")[:, :kept]
        typical = np.take_along_axis(likeness, nearest, axis=1).sum(1).argmax()
        return cls("takes", [heard[place] for place in sorted(nearest[typical])])

    def without(self, id: str) -> Embedding:
        """A row is compared with the other rows, if there are any."""
        if id not in self._ids or len(self._ids) == 1:
            return self._whole
        return _mean([each for other, each in self.members if other != id])


def unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def _mean(embeddings: list[Embedding]) -> Embedding:
    total = np.sum([each.vector * each.seconds for each in embeddings], axis=0)
    return Embedding(unit(total), sum(each.seconds for each in embeddings))
