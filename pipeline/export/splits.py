"""Train, validation and test splits that share no text and, on request, no speaker."""

from __future__ import annotations

import hashlib
import logging
import re
import unicodedata
from collections.abc import Mapping, Sequence

from pipeline.errors import Refusal
from pipeline.export.items import Item, conversation_of, result_rows
from pipeline.export.scratch import Scratch
from pipeline.export.settings import ExportSettings
from pipeline.export.speakers import Speakers
from pipeline.manifest.conversations import CONVERSATION, SPEAKER, label
from pipeline.manifest.splits import SPLIT, split_named
from pipeline.store import RunFolder

log = logging.getLogger(__name__)

SPLITS = ("train", "validation", "test")
_NUMBER = re.compile(r"((?:(?<!\w)[-.#])?\d+(?:[-–.,:/ ]\d+)*%?)")


def text_key(text: str) -> bytes:
    """Texts are the same if they differ only in case, spacing or punctuation outside numbers."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    letters = "".join(
        part if number % 2 else "".join(c for c in part if unicodedata.category(c)[0] not in "PZC")
        for number, part in enumerate(_NUMBER.split(folded))
    )
    return hashlib.blake2b(letters.encode(), digest_size=12).digest()


def lot(seed: int, name: bytes) -> float:
    return int.from_bytes(hashlib.blake2b(b"%d " % seed + name, digest_size=6).digest()) / 2**48


def source_split(row: Item) -> str | None:
    return split_named(label(row.get(SPLIT)))


def text_keys(items: Sequence[Item]) -> list[bytes]:
    """As written, then as spoken. A conversation is one text: any two may share a "Thank you"."""
    written = " ".join(item.get("written") or item["text"] for item in items)
    return list(map(text_key, dict.fromkeys((written, " ".join(item["spoken"] for item in items)))))


class Splitter:
    """A text's split is the source's, or else follows from a hash, so it stays as the set grows."""

    def __init__(
        self, settings: ExportSettings, scratch: Scratch, speakers: Speakers, runs: Sequence[RunFolder]
    ) -> None:
        self._shares, self._seed, self._scratch = settings.shares, settings.seed, scratch
        self._group, self._resplit = speakers.group, settings.resplit
        self._dealt = self._deal(speakers.seconds()) if settings.split_speakers else None
        self._held_out = set() if settings.resplit else self._note_held_out(runs)
        for split in sorted(self._held_out.intersection(self._shares)):
            log.warning("The source has a %s split, which is kept. --resplit draws a new one.", split)

    def split(self, items: Sequence[Item]) -> str:
        """One of `SPLITS` for a row or a conversation, or else the reason why none can have it."""
        if len(self._shares) == 1 and not self._held_out:
            return "train"
        given = set() if self._resplit else {source_split(item) for item in items} - {None}
        if len(given) > 1:
            return "its conversation is in several splits"
        source = given.pop() if given else None
        # The source's training rows may go only to a split that the source lacks.
        allowed = set(SPLITS) - self._held_out if source == "train" else {source} if source else set(SPLITS)
        if self._dealt is not None:
            dealt = {self._dealt[self._group(item["speaker"])] for item in items}
            if len(dealt) > 1 or not (allowed := allowed & dealt):
                return "its speaker is in another split"
        keys = text_keys(items)
        known = {split for key in keys if (split := self._scratch.recall("split", key))}
        if known and source not in self._held_out and (len(known) > 1 or not (allowed := allowed & known)):
            return "its text is in another split"
        drawn = self._draw(keys[0])
        split = drawn if drawn in allowed else next(split for split in SPLITS if split in allowed)
        for key in keys:
            self._scratch.note("split", key, split)
        return split

    def _note_held_out(self, runs: Sequence[RunFolder]) -> set[str]:
        """Beforehand, so that of two rows with one text it is the training row that gives way."""
        splits = set()
        for run in runs:
            columns = (SPLIT, "text", "spoken", "status", CONVERSATION, SPEAKER)
            for row in result_rows(run, columns) if SPLIT in run.schema.names else ():
                if (split := source_split(row)) and split != "train":
                    splits.add(split)
                    if row["status"] == "ok" and not conversation_of(row):
                        for key in text_keys([row | {"spoken": row.get("spoken") or row["text"]}]):
                            self._scratch.note("split", key, split)
        return splits

    def _draw(self, key: bytes) -> str:
        drawn = lot(self._seed, key)
        for split, share in self._shares.items():
            if (drawn := drawn - share) < 0:
                return split
        return "train"

    def _deal(self, seconds: Mapping[str, float]) -> dict[str, str]:
        """Each split gets a speaker, and then more for as long as that brings it nearer to its share."""
        if len(seconds) < len(self._shares):
            raise Refusal(
                f"{len(self._shares)} splits with no speaker in common need as many speakers, and there are "
                f"{len(seconds)}. Leave out --split-speakers, or cast more voices."
            )
        waiting = sorted(seconds, key=lambda name: lot(self._seed, name.encode()))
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
