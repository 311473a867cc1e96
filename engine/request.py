"""What to say, and how."""

from __future__ import annotations

from dataclasses import dataclass

from engine.arguments import require_range
from engine.errors import RequestError
from engine.voice import Voice


@dataclass(frozen=True, kw_only=True)
class Sampling:
    """Sampling settings. None keeps the checkpoint's default; a family ignores those it lacks."""

    greedy: bool = False
    temperature: float | None = None
    top_k: int | None = None
    """0 keeps every code."""
    top_p: float | None = None
    repetition_penalty: float | None = None
    predictor_temperature: float | None = None
    """Qwen3-TTS: the `predictor_` settings govern codes 1 to 15 of a frame, the others code 0."""
    predictor_top_k: int | None = None
    predictor_top_p: float | None = None
    steps: int | None = None
    """OmniVoice: unmasking steps."""
    guidance: float | None = None
    """OmniVoice: classifier-free guidance scale."""

    def __post_init__(self) -> None:
        for name in ("temperature", "predictor_temperature", "guidance"):
            require_range(name, getattr(self, name), 0, 100)
        for name in ("top_k", "predictor_top_k"):
            require_range(name, getattr(self, name), 0, 1_000_000)
        for name in ("top_p", "predictor_top_p"):
            require_range(name, getattr(self, name), 0, 1)
        require_range("repetition_penalty", self.repetition_penalty, 0.01, 100)
        require_range("steps", self.steps, 1, 1024)


@dataclass(frozen=True, kw_only=True)
class Request:
    """One utterance."""

    id: str
    """Unique among the requests that an engine holds."""
    text: str
    voice: Voice = Voice()  # noqa: RUF009 (frozen)
    language: str | None = None
    """A name or a code (`english`, `en`, `en-US`); None means `auto`."""
    instruct: str | None = None
    seed: int = 0
    sampling: Sampling = Sampling()
    min_seconds: float | None = None
    max_seconds: float | None = None
    """The user's own limit: reaching it is a success, with the ending `length`."""
    non_streaming_mode: bool | None = None
    """Qwen3-TTS: whether all the text is in the prompt. None: false for clones, else true."""
    duration: float | None = None
    """OmniVoice: the length to speak the text in."""
    speed: float | None = None
    """OmniVoice, Kokoro and Piper: above 1 is faster."""
    chunk_size: int | None = None
    """Asks for a `Chunk` every so many frames (or sentences, where a model cannot do frames)."""
    forced_seconds: float | None = None
    """For random weights, which never stop: the sampler forces the end token at this length."""

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise RequestError("The text is empty.")
        require_range("min_seconds", self.min_seconds, 0)
        for name in ("max_seconds", "duration", "forced_seconds"):
            require_range(name, getattr(self, name), 0.01)
        if self.min_seconds and self.max_seconds and self.min_seconds > self.max_seconds:
            raise RequestError(f"min_seconds ({self.min_seconds}) is above max_seconds ({self.max_seconds}).")
        require_range("speed", self.speed, 0.1, 10)
        require_range("chunk_size", self.chunk_size, 1)
