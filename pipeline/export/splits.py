"""Train, validation and test splits that share no text and, on request, no speaker."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Mapping

from pipeline.errors import Refusal
from pipeline.export.items import Item
from pipeline.export.scratch import Scratch
from pipeline.export.settings import ExportSettings

_NUMBER = re.compile(r"((?:(?<!\w)[-.#])?\d+(?:[-–.,:/ ]\d+)*%?)")


def text_key(text: str) -> bytes:
    """Texts are the same if they differ only in case, spacing or punctuation outside numbers."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    letters = "".join(
        part if number % 2 else "".join(c for c in part if unicodedata.category(c)[0] not in "PZC")
        for number, part in enumerate(_NUMBER.split(folded))
    )
    return hashlib.blake2b(letters.encode(), digest_size=12).digest()


def _lot(seed: int, name: bytes) -> float:
    return int.from_bytes(hashlib.blake2b(b"%d " % seed + name, digest_size=6).digest()) / 2**48


class Splitter:
    """A text's split follows from a hash, so it stays as the set grows."""

    def __init__(self, settings: ExportSettings, scratch: Scratch, seconds: Mapping[str, float]) -> None:
        """`seconds` are those of each speaker."""
        self._shares, self._seed, self._scratch = settings.shares, settings.seed, scratch
        self._speakers = self._deal(seconds) if settings.split_speakers else None

    def split(self, item: Item) -> str | None:
        """None if the item's text, as written or as spoken, belongs to another split than the item can."""
        if len(self._shares) == 1:
            return "train"
        keys = [text_key(text) for text in dict.fromkeys((item["text"], item["spoken"]))]
        splits = {split for key in keys if (split := self._scratch.recall("split", key))}
        if self._speakers is not None:
            splits.add(self._speakers[item["speaker"].casefold()])
        if len(splits) > 1:
            return None
        split = splits.pop() if splits else self._draw(keys[0])
        for key in keys:
            self._scratch.note("split", key, split)
        return split

    def _draw(self, key: bytes) -> str:
        lot = _lot(self._seed, key)
        for split, share in self._shares.items():
            if (lot := lot - share) < 0:
                return split
        return "train"

    def _deal(self, seconds: Mapping[str, float]) -> dict[str, str]:
        """Each split gets a speaker, and then more for as long as that brings it nearer to its share."""
        if len(seconds) < len(self._shares):
            raise Refusal(
                f"{len(self._shares)} splits with no speaker in common need as many speakers, and there are "
                f"{len(seconds)}. Leave out --split-speakers, or cast more voices."
            )
        waiting = sorted(seconds, key=lambda name: _lot(self._seed, name.encode()))
        dealt, total = dict.fromkeys(seconds, "train"), sum(seconds.values())
        held_out = [split for split in self._shares if split != "train"]
        for number, split in enumerate(held_out):
            lacking, for_others = self._shares[split] * total, len(held_out) - number
            while True:
                dealt[name := waiting.pop()] = split
                lacking -= seconds[name]
                if len(waiting) <= for_others or lacking < seconds[waiting[-1]] / 2:
                    break
        return dealt
