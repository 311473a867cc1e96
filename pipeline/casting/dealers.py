"""Chooses the voices of one text's takes. Run folders hold the choices: the recipes must not change."""

from __future__ import annotations

import bisect
import heapq
import itertools
import math
import random
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from typing import Protocol


class Dealer(Protocol):
    def deal(self, id: str, kept: Sequence[int | None]) -> list[int]:
        """The voice of each take, as a place in the pool. `kept` has those that are already settled."""


class Balanced:
    """Each take goes to the voice that is furthest behind its share. It must see the texts in order."""

    def __init__(self, weights: Sequence[float], takes: int, seed: int, counts: Sequence[int]) -> None:
        self._weights, self._counts = weights, list(counts)
        self._limits = _limits(weights, takes)
        self._random = random.Random(seed).random
        self._turns = sorted(map(self._next_turn, range(len(weights))))

    def deal(self, id: str, kept: Sequence[int | None]) -> list[int]:
        used = Counter(kept)
        voices, passed = [], []
        for voice in kept:
            if voice is None:
                while used[self._turns[0][1]] >= self._limits[self._turns[0][1]]:
                    passed.append(heapq.heappop(self._turns))
                voice = self._turns[0][1]
                used[voice] += 1
                self._counts[voice] += 1
                heapq.heapreplace(self._turns, self._next_turn(voice))
            voices.append(voice)
        for turn in passed:
            heapq.heappush(self._turns, turn)
        return voices

    def _next_turn(self, voice: int) -> tuple[float, int]:
        # The random part keeps voices from falling in step with a pattern in the manifest.
        return (self._counts[voice] + self._random()) / self._weights[voice], voice


class ById:
    """Draws from the seed and the row's id alone, so shares are met only on average."""

    def __init__(self, weights: Sequence[float], takes: int, seed: int) -> None:
        self._seed = seed
        self._limits = _limits(weights, takes)
        self._bounds = list(itertools.accumulate(weights))

    def deal(self, id: str, kept: Sequence[int | None]) -> list[int]:
        used = Counter(kept)
        draws = (self._draw(id, number) for number in itertools.count())
        voices = []
        for voice in kept:
            if voice is None:
                voice = next(drawn for drawn in draws if used[drawn] < self._limits[drawn])
                used[voice] += 1
            voices.append(voice)
        return voices

    def _draw(self, id: str, number: int) -> int:
        digest = blake2b(f"{self._seed} {number} {id}".encode(), digest_size=6).digest()
        return bisect.bisect_right(self._bounds, int.from_bytes(digest) / 2**48 * self._bounds[-1])


def _limits(weights: Sequence[float], takes: int) -> list[int]:
    """A voice speaks a text twice only where its weight cannot be met otherwise."""
    total = math.fsum(weights)
    return [max(1, math.ceil(takes * weight / total - 1e-9)) for weight in weights]
