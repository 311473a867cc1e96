"""One request on its way through the engine."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from engine.errors import RequestError
from engine.qwen3.clip_encoder import EncodedClip
from engine.qwen3.config import Config
from engine.qwen3.prompt import Codes, Prompt, PromptBuilder, Texts
from engine.request import Request
from engine.speech import Ending

MIN_FRAMES = 2
FRAMES_PER_TOKEN = 3.8
"""Narration runs at about 3.3 text tokens a second."""
# The automatic cap: three times the usual length and four seconds more.
_CAP_PER_TOKEN, _CAP_BASE = 12, 50
# The host learns of a row's end one step late.
_OVERRUN = 2


@dataclass(eq=False)
class Qwen3Take:
    request: Request
    texts: Texts
    min_frames: int
    max_frames: int
    ending_at_max: Ending
    codes: Codes
    """The frames so far. While the take runs, they are brought up to date only for a stream's chunks."""
    clip: EncodedClip | None = None
    prompt: Prompt | None = None
    ending: Ending | None = None


def plan_take(request: Request, texts: Texts, config: Config, max_tokens: int) -> Qwen3Take:
    """Sets the limits on a request's length, or refuses one that cannot fit in `max_tokens`."""
    voice = request.voice
    prompt = len(texts) + PromptBuilder.OVERHEAD
    if voice.clip is not None and texts.transcript:
        prompt += config.frames(voice.clip.duration + voice.silence_after) + 1
    room = max_tokens - prompt - _OVERRUN

    least = max(MIN_FRAMES, config.frames(request.min_seconds or 0))
    asked = max(least, config.frames(request.forced_seconds or 0))
    cap = max(_CAP_PER_TOKEN * len(texts.spoken), asked) + _CAP_BASE
    limit = math.inf if request.max_seconds is None else max(1, config.frames(request.max_seconds))
    if (likely := min(limit, max(asked, round(FRAMES_PER_TOKEN * len(texts.spoken))))) > room:
        raise RequestError(
            f"This request needs about {prompt + likely:,} tokens, and a row can have {max_tokens:,}. "
            "Split the text, shorten the clip, or raise --gpu-memory."
        )
    cap = min(cap, room)
    return Qwen3Take(
        request=request,
        texts=texts,
        min_frames=least,
        max_frames=int(min(cap, limit)),
        ending_at_max="length" if limit <= cap else "runaway",
        codes=np.zeros((0, config.codebooks), np.int16),
    )
