"""Plans a request: the pieces that its text is spoken in, each with its prompt and length."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.errors import RequestError
from engine.languages import language_code
from engine.omnivoice.attributes import spell_attributes
from engine.omnivoice.languages import LANGUAGE_IDS, STANDARD_VARIETY
from engine.omnivoice.length import estimate_frames
from engine.omnivoice.prompt import Prompter
from engine.omnivoice.text import split_evenly, split_sentences, with_final_mark
from engine.request import Request

FRAME_RATE = 25
LONGEST_PIECE = 60 * FRAME_RATE
_LONGEST_WHOLE = 30 * FRAME_RATE
_USUAL_PIECE = 15 * FRAME_RATE
_SHORTEST_SENTENCE = 2 * FRAME_RATE


@dataclass(frozen=True, eq=False)
class Reference:
    """An encoded clip."""

    codes: NDArray[np.int16]
    rms: float


@dataclass(frozen=True)
class TextPiece:
    tokens: list[int]
    frames: int
    reference_frames: int
    """The clip's length. Without a clip, later pieces have the first as their reference."""


def model_language(language: str | None) -> str | None:
    written = (language or "").strip().lower()
    if written in LANGUAGE_IDS:
        return written
    code = language_code(language)
    return code and STANDARD_VARIETY.get(code, code)


def plan_pieces(request: Request, clip: Reference | None, prompter: Prompter) -> list[TextPiece]:
    language = model_language(request.language)
    described = ",".join(filter(None, (request.voice.description, request.instruct)))
    instruct = spell_attributes(described, request.text)
    pace = (with_final_mark(request.voice.transcript or ""), len(clip.codes)) if clip else None
    total, speed = _length(request, pace)

    texts = _split(request, total)
    pieces = []
    for text in texts:
        frames = total if len(texts) == 1 else estimate_frames(text, pace=pace, speed=speed)
        if frames > LONGEST_PIECE:
            raise RequestError(
                f"{text[:40]!r} would last {frames / FRAME_RATE:.0f} s, and OmniVoice speaks at most "
                f"{LONGEST_PIECE // FRAME_RATE} s without a break. Lower `duration`, or raise `speed`."
            )
        transcript, reference_frames = pace or (None, 0)
        tokens = prompter.tokens(text, language=language, instruct=instruct, transcript=transcript)
        pieces.append(TextPiece(tokens, frames, reference_frames))
        if pace is None:
            # The first piece sets the pace of the rest, and it already has the speed in it.
            pace, speed = (text, frames), 1.0
    return pieces


def _length(request: Request, pace: tuple[str, int] | None) -> tuple[int, float]:
    """The frames of the whole text, and the speed that gives them."""
    speed = request.speed or 1.0
    seconds = request.duration or request.forced_seconds
    frames = int(seconds * FRAME_RATE) if seconds else estimate_frames(request.text, pace=pace, speed=speed)
    wanted = max(1, frames, int((request.min_seconds or 0) * FRAME_RATE))
    if seconds or wanted != frames:
        speed = estimate_frames(request.text, pace=pace) / wanted
    return wanted, speed


def _split(request: Request, frames: int) -> list[str]:
    def characters(span: int) -> int:
        return max(1, int(span / (frames / len(request.text))))

    if request.chunk_size:
        return split_sentences(request.text, characters(_SHORTEST_SENTENCE), characters(_USUAL_PIECE))
    return split_evenly(request.text, characters(_USUAL_PIECE)) if frames > _LONGEST_WHOLE else [request.text]
