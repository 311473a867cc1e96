"""NeMo: a JSON line for each file. NeMo looks for a relative path beside the manifest."""

from __future__ import annotations

from collections.abc import Iterator

from pipeline.export.formats.base import Entries, Format
from pipeline.export.items import json_line


class NeMo(Format):
    loading = "Give NeMo `manifest_filepath=train.jsonl`."
    lists_paths = True

    def lists(self, entries: Entries) -> Iterator[tuple[str, bytes]]:
        for split, item, path in entries():
            own = {
                "audio_filepath": self.listed(path),
                "duration": item["duration_s"],
                "normalized_text": item["spoken"],
                "lang": item["language"],
            }
            yield f"{split}.jsonl", json_line(own | item)
