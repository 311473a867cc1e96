"""NeMo: a JSON line for each file. NeMo looks for a relative path beside the manifest."""

from __future__ import annotations

from collections.abc import Iterator

from pipeline.export.formats.base import Entries, Format
from pipeline.export.items import json_line


class NeMo(Format):
    loading = (
        "Give NeMo `manifest_filepath=train.jsonl`. Its `TTSDataset` looks for relative paths in the current "
        "folder, so start it in this one. `speaker` is a number, and `speaker_name` the name."
    )
    lists_paths = True

    def lists(self, entries: Entries) -> Iterator[tuple[str, bytes]]:
        names = sorted({item["speaker"] for _, item, _ in entries()})
        numbers = {name: number for number, name in enumerate(names)}
        for split, item, path in entries():
            own = {
                "audio_filepath": self.listed(path),
                "duration": item["duration_s"],
                "normalized_text": item[self.layout.said],
                "lang": item["language"],
            }
            speaker = {"speaker": numbers[item["speaker"]], "speaker_name": item["speaker"]}
            yield f"{split}.jsonl", json_line(own | item | speaker)
            for word in item[self.layout.words] or () if self.layout.words else ():
                span = f"{word['start_s']:.3f} {word['end_s'] - word['start_s']:.3f}"
                yield f"{split}.ctm", f"{item['key']} 1 {span} {word['word']} NA lex NA\n".encode()
