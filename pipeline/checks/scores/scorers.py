"""The scorers that a run asks for, and what their scores do to a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import replace

from engine import ModelError
from pipeline.checks.futures import then
from pipeline.checks.scores.batcher import WindowModel
from pipeline.checks.scores.models import DEFAULTS, model_folder
from pipeline.checks.scores.quality import Quality
from pipeline.checks.scores.scorer import Score, Scorer
from pipeline.checks.scores.similarity import Similarity
from pipeline.checks.settings import ScoreSettings
from pipeline.checks.take import Take
from pipeline.checks.verdict import WORST_SCORE, Verdict

_KINDS: dict[str, Callable[[WindowModel, float], Scorer]] = {
    "similarity": Similarity,
    "quality": Quality,
}
FINDINGS = {"other_voice": "similarity", "low_quality": "quality"}
"""The score that each kind of finding comes from."""


class Scorers:
    def __init__(self, wanted: Sequence[ScoreSettings], device: str, gpu_memory: float | None) -> None:
        self._scorers: dict[str, Scorer] = {}
        self.reserved_memory = 0.0
        for score in wanted:
            model, memory = _load(score, device, gpu_memory)
            if (limit := model.limit if score.limit is None else score.limit) is None:
                raise ModelError(f"No limit is known for {score.model}. Give --min-{score.name}, or 0.")
            self._scorers[score.name] = _KINDS[score.name](model, limit)
            self.reserved_memory += memory
        similarity = self._scorers.get("similarity")
        self.similarity = similarity if isinstance(similarity, Similarity) else None

    def add_to(self, verdict: Future[Verdict], take: Take) -> Future[Verdict]:
        if not self._scorers:
            return verdict
        return then(self._scored, verdict, *(scorer.submit(take) for scorer in self._scorers.values()))

    def close(self) -> None:
        for scorer in self._scorers.values():
            scorer.close()

    def _scored(self, verdict: Verdict, *scores: Score) -> Verdict:
        values = {name: score.value for name, score in zip(self._scorers, scores, strict=True)}
        for name, value in values.items():
            if value is not None and not math.isfinite(value):
                raise ModelError(f"The {name} model gave {value}. Its weights may be damaged.")
        # Noise makes a voice unlike itself, so of two faults it is the cause.
        findings = [verdict.worst, *(score.finding for score in reversed(scores))]
        worst = max(findings)
        cause = next((finding for finding in findings if finding.score >= 1), worst)
        return replace(verdict, worst=cause._replace(score=min(worst.score, WORST_SCORE)), scores=values)


def _load(score: ScoreSettings, device: str, gpu_memory: float | None) -> tuple[WindowModel, float]:
    try:
        from pipeline.checks.scores.networks.loading import load_warm
    except ModuleNotFoundError as error:
        raise ModelError(f"--score needs {error.name}: pip install 'quire-tts[torch]'.") from error
    name = score.model or DEFAULTS[score.name]
    return load_warm(score.name, name, model_folder(name), device, gpu_memory)
