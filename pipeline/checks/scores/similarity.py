"""How like its voice a take sounds: the cosine of their speaker embeddings."""

from __future__ import annotations

import functools
import math
import threading
from collections import OrderedDict
from concurrent.futures import Future

import numpy as np
import soxr
from numpy.typing import NDArray

from engine.speech import to_pcm
from engine.voice import Clip
from pipeline.checks.futures import known, then
from pipeline.checks.levels import FRAMES_PER_SECOND, frame_power
from pipeline.checks.scores.batcher import Batcher, Outputs, Window, WindowModel
from pipeline.checks.scores.scorer import DECIMALS, Score
from pipeline.checks.signal import PAUSE_DB
from pipeline.checks.take import Take
from pipeline.checks.verdict import Finding
from pipeline.checks.voiceprint import Embedding, Voiceprint, unit

SHORTEST_JUDGED_SECONDS = 1.0
"""With less speech than this, a voice's own takes score like a stranger's."""
_ALLOWANCE = ((SHORTEST_JUDGED_SECONDS, 3.5), (1.8, 1.0))
"""Seconds of speech, and how many times as far from its voice so short a take may be."""
_AT_MOST_A_DOUBT = 0.99
_FRAMES_BESIDE_SPEECH = 6
_CLIP_RATE = 24_000
"""That of most takes, whose batches the clips then share."""
_CLIPS_REMEMBERED = 8192


class Similarity:
    def __init__(self, model: WindowModel, limit: float) -> None:
        self._batcher = Batcher(model)
        self._limit = limit
        self._clips: OrderedDict[str, Future[Voiceprint | None]] = OrderedDict()
        self._lock = threading.Lock()

    def submit(self, take: Take) -> Future[Score]:
        if take.voice is None:
            return known(Score(None))
        voiceprint = self._of_clip(take.voice) if isinstance(take.voice, Clip) else take.voice
        return then(functools.partial(self.judge, take), self.embed(take.pcm, take.sample_rate), voiceprint)

    def judge(self, take: Take, heard: Embedding | None, voiceprint: Voiceprint | None) -> Score:
        if heard is None or voiceprint is None:
            return Score(None)
        voice = voiceprint.without(take.id)
        similarity = round(float(heard.vector @ voice.vector), DECIMALS)
        seconds = min(heard.seconds, voice.seconds)
        if not self._limit or seconds < SHORTEST_JUDGED_SECONDS:
            return Score(similarity)
        allowance = float(np.interp(seconds, *_ALLOWANCE))
        allowed = (1 - self._limit) * allowance
        score = max(1 - similarity, 0) / allowed
        # A whisper or a shout that the row asked for is unlike the voice's plain takes.
        score = min(score, _AT_MOST_A_DOUBT) if take.instructed else score
        message = (
            f"Its similarity to the voice's {voiceprint.source} is {similarity:.2f}, and the limit "
            f"(--min-similarity) is {1 - allowed:.2f}{' for so little speech' * (allowance > 1)}."
        )
        return Score(similarity, Finding(score, "other_voice", message))

    def embed(self, pcm: NDArray[np.int16], sample_rate: int) -> Future[Embedding | None]:
        """None for silence."""
        if not len(speech := without_pauses(pcm, sample_rate)):
            return known(None)

        def mean(vectors: Outputs) -> Embedding:
            return Embedding(unit(unit(vectors).mean(0)), len(speech) / sample_rate)

        windows = _windows(speech, round(self._batcher.model.seconds * sample_rate))
        return then(mean, self._batcher.submit(windows, sample_rate))

    def close(self) -> None:
        self._batcher.close()

    def _of_clip(self, clip: Clip) -> Future[Voiceprint | None]:
        with self._lock:
            if clip.digest not in self._clips:
                pcm = to_pcm(soxr.resample(clip.samples, clip.sample_rate, _CLIP_RATE))
                self._clips[clip.digest] = then(Voiceprint.of_clip, self.embed(pcm, _CLIP_RATE))
                if len(self._clips) > _CLIPS_REMEMBERED:
                    self._clips.popitem(last=False)
            self._clips.move_to_end(clip.digest)
            return self._clips[clip.digest]


def without_pauses(pcm: NDArray[np.int16], sample_rate: int) -> NDArray[np.int16]:
    power = frame_power(pcm, sample_rate)
    if not power.any():
        return pcm[:0]
    sounding = power > np.sort(power)[-min(5, len(power))] * 10 ** (PAUSE_DB / 10)
    beside = _FRAMES_BESIDE_SPEECH
    kept = np.convolve(sounding, np.ones(2 * beside + 1))[beside:-beside] > 0
    size = max(sample_rate // FRAMES_PER_SECOND, 1)
    return pcm[len(pcm) % size :].reshape(-1, size)[kept].ravel()


def _windows(speech: NDArray[np.int16], size: int) -> list[Window]:
    """Evenly spread, and overlapping by at least half. Speech that is too short for one is repeated."""
    if (spare := len(speech) - size) <= 0:
        return [np.resize(speech, size)]
    steps = math.ceil(2 * spare / size)
    return [speech[start : start + size] for start in (spare * step // steps for step in range(steps + 1))]
