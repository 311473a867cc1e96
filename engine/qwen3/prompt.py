"""Lays out the talker's input. A token is the sum of some rows of the embedding table."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from engine.errors import RequestError
from engine.languages import language_name
from engine.qwen3.config import BLANK, Config
from engine.qwen3.tokenizer import load_tokenizer
from engine.request import Request

DEFAULT_PRESET = "ryan"
DEFAULT_DESCRIPTION = "A clear, calm narrator with a neutral accent, speaking at a natural pace."

Codes = NDArray[np.int16]

_VOICE_TEXTS_KEPT = 256
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class Texts:
    """A request's texts as rows of the table."""

    spoken: list[int]
    transcript: list[int]
    instruction: list[int]

    def __len__(self) -> int:
        return len(self.spoken) + len(self.transcript) + len(self.instruction)


@dataclass(frozen=True)
class Prompt:
    tokens: NDArray[np.int32]
    """[length, codebooks + 1]: each token's rows for its codes, then the row for its text."""
    trailing: NDArray[np.int32]
    """The text row that goes with each generated frame; the last, which is padding, repeats."""
    speaker_at: int | None
    """The token that a clone's speaker vector is added to."""


class PromptBuilder:
    OVERHEAD = 12
    """A bound on the tokens of a prompt that are neither its texts nor its clip."""

    def __init__(self, folder: Path, config: Config) -> None:
        self._config = config
        self._tokenizer = load_tokenizer(folder)
        self._pad, self._begin, self._end, self._open, self._close = (
            config.text_rows + config.model[f"{name}_token_id"]
            for name in ("tts_pad", "tts_bos", "tts_eos", "im_start", "im_end")
        )
        self._voice_rows = lru_cache(_VOICE_TEXTS_KEPT)(self._rows)
        self._assistant, self._user, self._newline = map(self._rows, ("assistant\n", "user\n", "\n"))

    def tokenise(self, request: Request) -> Texts:
        voice, variant = request.voice, self._config.model["tts_model_type"]
        description = voice.description
        if description is None and not request.instruct and variant == "voice_design":
            description = DEFAULT_DESCRIPTION
        wishes = " ".join(filter(None, (description, request.instruct))).strip()
        instruction = [self._open, *self._user, *self._voice_rows(wishes), self._close, *self._newline]
        return Texts(
            spoken=self._rows(request.text.strip()),
            transcript=self._voice_rows((voice.transcript or "").strip()),
            instruction=instruction if wishes else [],
        )

    def build(self, request: Request, texts: Texts, reference: Codes | None) -> Prompt:
        """`reference` holds the clip's codes for a clone in context."""
        cloned = request.voice.kind == "clone"
        opening = [*texts.instruction, self._open, *self._assistant]
        tags = [*self._tags(request), *[BLANK] * cloned, self._code("codec_pad_id")]
        text = [*opening, *[self._pad] * (len(tags) - 1), self._begin]
        first_codes = [*[BLANK] * len(opening), *tags]
        speaker_at = len(text) - 2 if cloned else None

        unread = [*texts.transcript, *texts.spoken, self._end]
        all_at_once = not cloned if request.non_streaming_mode is None else request.non_streaming_mode
        if all_at_once:
            text += unread
            first_codes += [self._code("codec_pad_id")] * len(unread)
            unread = []
        # The start code and the clip's frames each take one token of the text that is left.
        audio = 1 + (0 if reference is None else len(reference))
        text += (unread + [self._pad] * audio)[:audio]
        first_codes.append(self._code("codec_bos_id"))

        tokens = np.full((len(text), self._config.codebooks + 1), BLANK, np.int32)
        tokens[:, -1] = text
        tokens[: len(first_codes), 0] = first_codes
        if reference is not None:
            tokens[len(first_codes) :, :-1] = reference + self._config.code_rows
        return Prompt(tokens, np.array([*unread[audio:], self._pad], np.int32), speaker_at)

    def _rows(self, text: str) -> list[int]:
        if broken := _SURROGATE.search(text):
            raise RequestError(f"The text is not valid Unicode at character {broken.start() + 1}.")
        return [self._config.text_rows + token for token in self._tokenizer.encode(text).ids]

    def _code(self, name: str) -> int:
        return int(self._config.code_rows[0]) + self._config.talker[name]

    def _tags(self, request: Request) -> list[int]:
        """The language between its markers, then the preset speaker."""
        talker, first = self._config.talker, int(self._config.code_rows[0])
        speakers = talker.get("spk_id") or {}
        speaker = None
        if request.voice.kind == "preset":
            speaker = (request.voice.preset or "").lower()
        elif request.voice.kind == "default" and speakers:
            # A fine-tuned checkpoint has speakers of its own.
            speaker = DEFAULT_PRESET if DEFAULT_PRESET in speakers else next(iter(speakers))
        language = language_name(request.language)
        if speaker is not None and language in ("auto", "chinese"):
            language = (talker.get("spk_is_dialect") or {}).get(speaker) or language
        named = [] if language == "auto" else [first + talker["codec_language_id"][language]]
        return [
            self._code("codec_think_id" if named else "codec_nothink_id"),
            self._code("codec_think_bos_id"),
            *named,
            self._code("codec_think_eos_id"),
            *([] if speaker is None else [first + speakers[speaker]]),
        ]
