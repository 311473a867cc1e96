"""How listeners would rate a take's sound, from 1 to 10."""

from __future__ import annotations

from concurrent.futures import Future

import numpy as np

from pipeline.checks.futures import then
from pipeline.checks.scores.batcher import Batcher, Outputs, WindowModel
from pipeline.checks.scores.scorer import DECIMALS, Score
from pipeline.checks.take import Take
from pipeline.checks.verdict import FLAWLESS, Finding

_POINTS_TO_FLAWLESS = 2.0
"""So far above the limit, a take has nothing against it. A tenth of that is a doubt."""


class Quality:
    def __init__(self, model: WindowModel, limit: float) -> None:
        self._batcher, self._limit = Batcher(model), limit

    def submit(self, take: Take) -> Future[Score]:
        """The mean of its windows, weighed by their lengths, as the model's makers compute it."""
        size = round(self._batcher.model.seconds * take.sample_rate)
        windows = [take.pcm[start : start + size] for start in range(0, len(take.pcm), size)]

        def score(ratings: Outputs) -> Score:
            mean = np.average(ratings[:, 0], weights=[len(window) for window in windows])
            return judged(round(float(mean), DECIMALS), self._limit)

        return then(score, self._batcher.submit(windows, take.sample_rate))

    def close(self) -> None:
        self._batcher.close()


def judged(quality: float, limit: float) -> Score:
    if not limit:
        return Score(quality)
    message = f"The sound's quality is {quality:.2f}, and the limit (--min-quality) is {limit:g}."
    badness = 1 - (quality - limit) / _POINTS_TO_FLAWLESS
    return Score(quality, Finding(badness, "low_quality", message) if badness > 0 else FLAWLESS)
