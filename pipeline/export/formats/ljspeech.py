"""LJSpeech: `wavs/`, and three columns that are split at `|`."""

from __future__ import annotations

from collections.abc import Iterator

from pipeline.export.formats.base import AUDIO_NAME, Entries, Format
from pipeline.export.items import json_line


class LJSpeech(Format):
    loading = (
        "`metadata.csv` is the training split: file, text, spoken form. In it, `|` and line breaks have "
        "become spaces. `train.jsonl` has the exact texts and all other columns. Where there are several "
        "speakers, `speakers.csv` is for Piper: file, speaker, spoken form."
    )
    own_files = f"wavs/{AUDIO_NAME}"
    audio_formats = ("wav",)

    def audio_folder(self, split: str, number: int) -> str:
        return "wavs"

    def lists(self, entries: Entries) -> Iterator[tuple[str, bytes]]:
        has_speakers = len({item["speaker"] for _, item, _ in entries()}) > 1
        for split, item, _ in entries():
            ending, said = "" if split == "train" else f"_{split}", item[self.layout.said]
            yield f"metadata{ending}.csv", _line(item["key"], item["text"], said)
            if has_speakers:
                yield f"speakers{ending}.csv", _line(item["key"], item["speaker"], said)
            yield f"{split}.jsonl", json_line(item)


def _line(*cells: str) -> bytes:
    """Piper's trainer takes a `"` at a cell's start for CSV quoting. After a space it is text to all."""
    plain = (" ".join(cell.replace("|", " ").split()) for cell in cells)
    return ("|".join(" " * cell.startswith('"') + cell for cell in plain) + "\n").encode()
