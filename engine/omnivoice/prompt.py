"""The text tokens that stand before the clip and the frames to fill."""

from __future__ import annotations

import re
from pathlib import Path

from tokenizers import Tokenizer

from engine.errors import ModelError
from engine.omnivoice.family import FAMILY
from engine.omnivoice.text import tidy

# Sounds such as [laughter] are tokenised alone, so that their ids do not depend on their neighbours.
_SOUND = re.compile(f"({'|'.join(map(re.escape, FAMILY.tags))})")
_MARKS = [
    "denoise",
    *(f"{field}_{end}" for field in ("lang", "instruct", "text") for end in ("start", "end")),
]


class Prompter:
    def __init__(self, folder: Path) -> None:
        path = folder / "tokenizer.json"
        try:
            self._tokenizer = Tokenizer.from_file(str(path))
        except Exception as error:  # The library raises nothing narrower.
            raise ModelError(f"Cannot read {path}: {error}.") from error
        self._marks: dict[str, int] = {}
        for name in _MARKS:
            if (token := self._tokenizer.token_to_id(f"<|{name}|>")) is None:
                raise ModelError(f"{path} is not OmniVoice's tokenizer: it has no <|{name}|>.")
            self._marks[name] = token
        # A text that spells out a control token stays text.
        self._tokenizer.encode_special_tokens = True

    def tokens(self, text: str, *, language: str | None, instruct: str, transcript: str | None) -> list[int]:
        """`transcript` is what the reference says, where there is one."""
        spoken = tidy(text if transcript is None else f"{transcript} {text}")
        return [
            *([] if transcript is None else [self._marks["denoise"]]),
            *self._field("lang", language or "None"),
            *self._field("instruct", instruct or "None"),
            *self._field("text", spoken),
        ]

    def _field(self, name: str, value: str) -> list[int]:
        tokens = [self._marks[f"{name}_start"]]
        for part in _SOUND.split(value):
            tokens += self._tokenizer.encode(part, add_special_tokens=False).ids
        return [*tokens, self._marks[f"{name}_end"]]
