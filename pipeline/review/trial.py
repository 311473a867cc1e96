"""Shows whether a model speaks rightly on this machine, by transcribing its fast and its plain path."""

from __future__ import annotations

from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any, NamedTuple

from engine import Model, ModelError, Request, Speech, SpeechError
from engine.accel import inspect_host
from engine.catalog import ModelInfo
from pipeline.checks import Checker, CheckSettings, Take, Verdict
from pipeline.checks.verdict import WORST_SCORE, Finding

SENTENCES = (
    "The old bridge was closed for the winter, so we took the long road home.",
    "She opened the window and listened to the rain in the garden.",
    "Nobody in the village could remember a warmer summer.",
    "Please bring the blue book from the table near the door.",
)
# Small recognisers mishear about one sound in twenty of clean speech; a broken engine loses most.
_MOST_ERRORS = 0.2
# As long as any sentence could take, so that a model that never stops does not hold up the answer.
_MAX_SECONDS = 10


class Line(NamedTuple):
    text: str
    heard: str
    error_rate: float
    verdict: Verdict


@dataclass(frozen=True, kw_only=True)
class Trial:
    mode: str
    reasons: tuple[str, ...]
    speeches: list[Speech | None]
    lines: tuple[Line, ...] = ()

    @property
    def error_rate(self) -> float:
        return fmean(line.error_rate for line in self.lines)

    @property
    def checks(self) -> str:
        """What a run would make of these takes."""
        verdicts = [line.verdict for line in self.lines]
        counts = sum(v.rejected for v in verdicts), sum(v.doubtful for v in verdicts)
        rejected, doubtful = (f"{n} of {len(self.lines)} ({n / len(self.lines):.0%})" for n in counts)
        return f"The run's checks reject {rejected} of these takes, and doubt {doubtful}."


def run_trials(info: ModelInfo, asr_model: str | None, options: dict[str, Any]) -> list[Trial]:
    """The fast path, then the plain one if that is another. One model is in memory at a time."""
    if info.languages and "en" not in info.languages:
        raise ModelError(f"The test sentences are English, which {info.label} does not speak.")
    trials = [_speak(info, options)]
    if trials[0].mode not in ("torch", "cpu"):
        trials.append(_speak(info, options | {"accel": "torch"}))
    settings, device = CheckSettings(level="asr", asr_model=asr_model), inspect_host(options["device"]).device
    with closing(Checker(settings, device=device, languages=["en"])) as checker:
        return [
            replace(t, lines=tuple(map(partial(_listen, checker), SENTENCES, t.speeches))) for t in trials
        ]


def verdict(trials: list[Trial]) -> tuple[bool, str]:
    """Whether all is well, and what to conclude."""
    right, fast = [trial.error_rate <= _MOST_ERRORS for trial in trials], trials[0].mode
    if all(right):
        return True, "The engine is right on this machine."
    if right[-1]:
        return False, f"The mode {fast} is wrong on this card. Use --accel torch, and please report it."
    if right[0]:
        return False, f"The mode {fast} is right, but the mode torch is not. Please report it."
    return False, "The speech does not match the text. Check the model's files and the recogniser."


def _speak(info: ModelInfo, options: dict[str, Any]) -> Trial:
    speeches: list[Speech | None]
    with Model(info, **options) as model:
        try:
            speeches = list(model.generate(SENTENCES, language="en", max_seconds=_MAX_SECONDS))
        except SpeechError as error:
            speeches = list(error.results)
        return Trial(mode=model.acceleration.mode, reasons=model.acceleration.reasons, speeches=speeches)


def _listen(checker: Checker, text: str, speech: Speech | None) -> Line:
    found = Verdict(level="signal", worst=Finding(WORST_SCORE, "no_take", "The model made no take."))
    if speech:
        take = Take.of(Request(id="", text=text, language="en"), speech, id=text)
        # A run has no limit on length, so a take that met ours is not excused its ending.
        found = checker.submit(replace(take, truncated=False)).result()
    if found.transcript is None or found.error_rate is None:
        return Line(text, "(no sound)", 1.0, found)
    return Line(text, found.transcript, found.error_rate, found)
