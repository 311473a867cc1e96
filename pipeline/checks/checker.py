"""The one object that a worker asks about its takes."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection
from concurrent.futures import Future
from dataclasses import replace
from functools import partial

from engine import ModelError
from engine.languages import language_code
from pipeline.checks.asr.choice import Guesses, default_recogniser, written_language
from pipeline.checks.asr.heard import Heard, within
from pipeline.checks.asr.transcriber import Transcriber
from pipeline.checks.compare import compare
from pipeline.checks.futures import known, then
from pipeline.checks.rates import count_edits
from pipeline.checks.scores.scorers import Scorers
from pipeline.checks.settings import CheckSettings
from pipeline.checks.signal import check_signal
from pipeline.checks.take import Take
from pipeline.checks.verdict import DOUBT, FLAWLESS, Finding, Verdict
from pipeline.languages.word_times import retimed
from pipeline.manifest.sounds import without_tags

_ERRORS_THAT_CONFIRM_A_CUT = 3


class Checker:
    """Make it before the engine, and give the engine `reserved_memory`. Any thread may submit."""

    def __init__(
        self,
        settings: CheckSettings,
        *,
        device: str = "cpu",
        languages: Collection[str | None] = (),
        gpu_memory: float | None = None,
        guesses: Guesses | None = None,
    ) -> None:
        """`languages` are those that the job's rows state, and `guesses` are for the rows that state none.
        With both, no recogniser is loaded later. Otherwise one may be, outside the reserved memory."""
        self._settings, self._guesses = settings, guesses or Guesses()
        self._loads_late = guesses is None
        self._device, self._gpu_memory = device, gpu_memory
        self._transcribers: dict[str, Transcriber] = {}
        self._loading = threading.Lock()
        self._scorers = Scorers(settings.scores, device, gpu_memory)
        self.similarity = self._scorers.similarity
        """The scorer, which also embeds takes for a voiceprint."""
        self.reserved_memory = self._scorers.reserved_memory
        """GiB of GPU memory."""
        if settings.level == "asr":
            codes = {language_code(language) for language in languages or [None]}
            if None in codes:
                codes = codes - {None} | self._guesses.languages
            for name in sorted(set(map(self._model, codes))):
                self._load(name, warm=True)

    def submit(self, take: Take) -> Future[Verdict]:
        """Checks the signal on the calling thread; a transcript and scores come later, with their batches."""
        verdict = self._check(take)
        is_silent = verdict.done() and not verdict.exception() and verdict.result().worst.kind == "silence"
        return verdict if is_silent or not len(take.pcm) else self._scorers.add_to(verdict, take)

    def _check(self, take: Take) -> Future[Verdict]:
        if self._settings.level == "none":
            return known(Verdict(level="none", advisory=self._settings.advisory))
        verdict = Verdict(level="signal", worst=check_signal(take), advisory=self._settings.advisory)
        # Other faults are transcribed too, for whoever must choose among a row's rejected takes.
        mute = verdict.rejected and verdict.worst.kind == "silence"
        if self._settings.transcribes(take.id) and not mute:
            language = self._guesses.language_of(take.text, take.language)
            model = self._model(language)
            with self._loading:
                if self._loads_late and model not in self._transcribers:
                    self._load(model, warm=False)
            transcriber = self._transcribers.get(model)
            if transcriber and transcriber.recogniser.knows(language):
                deepen = partial(
                    with_transcript,
                    replace(verdict, asr_model=model),
                    take,
                    language=language,
                    is_strong_in=transcriber.recogniser.is_strong_in,
                    words=self._settings.words,
                )
                return then(deepen, transcriber.submit(take.pcm, take.sample_rate, language, take.text))
            verdict = replace(verdict, unverified=True)
        return known(verdict)

    def close(self) -> None:
        """Finishes the takes that were submitted, and frees the models."""
        self._scorers.close()
        while self._transcribers:
            self._transcribers.popitem()[1].close()

    def _model(self, language: str | None) -> str:
        return self._settings.asr_model or default_recogniser(language, self._device)

    def _load(self, name: str, *, warm: bool) -> Transcriber:
        try:
            from pipeline.checks.asr.loading import load_recogniser, load_warm
        except ModuleNotFoundError as error:
            raise ModelError(
                f"Transcribing needs {error.name}: pip install 'quire-tts[torch]', or use --check signal."
            ) from error
        recogniser, memory = (
            load_warm(name, self._device, self._gpu_memory, words=self._settings.words)
            if warm
            else (load_recogniser(name, self._device, words=self._settings.words), 0.0)
        )
        self.reserved_memory += memory
        self._transcribers[name] = Transcriber(recogniser)
        return self._transcribers[name]


def with_transcript(
    verdict: Verdict,
    take: Take,
    transcript: str,
    language: str | None,
    is_strong_in: Callable[[str], bool] = lambda language: True,
    words: bool = False,
) -> Verdict:
    """The signal's verdict, deepened. `is_strong_in` is the recogniser's."""
    if words and isinstance(transcript, Heard):
        timed = retimed(without_tags(take.text), transcript.words())
        verdict = replace(verdict, words=within(timed, take.duration) or None)
    transcript = str(transcript)
    found = compare(take.text, transcript, language=language, truncated=take.truncated)
    verdict = replace(verdict, edits=count_edits(take.text, transcript))
    if found.worst.score >= DOUBT and not is_strong_in(language or written_language(take.text)):
        return replace(verdict, transcript=transcript, unverified=True)
    worst = found.worst
    if verdict.faulty:
        # A fault in the signal is the cause, and names the verdict.
        worst = verdict.worst._replace(score=max(verdict.worst.score, worst.score))
    elif verdict.worst.score >= DOUBT:
        worst = max(_settled(verdict.worst, found.ending_errors), worst)
    return replace(verdict, level="asr", worst=worst, transcript=transcript, error_rate=found.error_rate)


def _settled(doubt: Finding, ending_errors: int) -> Finding:
    """The last word, as it was heard, clears a doubt about the ending or confirms it."""
    if doubt.kind != "cut_off" or 0 < ending_errors < _ERRORS_THAT_CONFIRM_A_CUT:
        return doubt
    return Finding(1.0, doubt.kind, "The take ends inside its last word.") if ending_errors else FLAWLESS
