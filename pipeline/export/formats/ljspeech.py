"""LJSpeech: `wavs/`, and three columns that its loaders split at `|` with no quoting."""

from __future__ import annotations

from collections.abc import Iterator

from pipeline.export.formats.base import AUDIO_NAME, Entries, Format
from pipeline.export.items import json_line


class LJSpeech(Format):
    loading = (
        "`metadata.csv` is the training split: file, text, spoken form. In it, `|` and line breaks have "
        "become spaces. `train.jsonl` has the exact texts and all other columns."
    )
    own_files = f"wavs/{AUDIO_NAME}"
    audio_formats = ("wav",)

    def audio_folder(self, split: str, number: int) -> str:
        return "wavs"

    def lists(self, entries: Entries) -> Iterator[tuple[str, bytes]]:
        for split, item, _ in entries():
            cells = (" ".join(item[name].replace("|", " ").split()) for name in ("key", "text", "spoken"))
            yield (
                "metadata.csv" if split == "train" else f"metadata_{split}.csv",
                f"{'|'.join(cells)}\n".encode(),
            )
            yield f"{split}.jsonl", json_line(item)
