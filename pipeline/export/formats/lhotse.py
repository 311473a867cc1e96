"""Lhotse Shar. Unlike Lhotse's plain manifests it holds no paths, so the set can be moved."""

from __future__ import annotations

import gzip
from collections.abc import Iterable
from typing import Any

from pipeline.export.codes import as_npy
from pipeline.export.conversations import TURNS
from pipeline.export.formats.base import SPLIT, Format, Sample, SetLayout, writing_tar
from pipeline.export.items import Item, json_line


class Lhotse(Format):
    loading = '```python\nlhotse.CutSet.from_shar(in_dir="train")\n```'
    own_files = rf"{SPLIT}/(cuts|recording|codes)\.\d+\.(jsonl\.gz|tar)"
    holds_conversations = True

    def write_shard(self, split: str, number: int, samples: Iterable[Sample]) -> list[str]:
        paths = [f"{split}/recording.{number:06d}.tar", f"{split}/cuts.{number:06d}.jsonl.gz"]
        lines, arrays = [], []
        with writing_tar(self.layout.root / paths[0]) as add:
            for sample in samples:
                cut = _cut(sample, self.layout)
                add(self.audio_name(sample), sample.audio)
                add(f"{cut['id']}.json", json_line(cut["recording"]))
                if column := self.layout.codes_apart:
                    arrays += _array(cut, sample.item[column])
                lines.append(json_line(cut))
        if arrays:
            paths.append(f"{split}/codes.{number:06d}.tar")
            with writing_tar(self.layout.root / paths[-1]) as add:
                for name, data in arrays:
                    add(name, data)
        (self.layout.root / paths[1]).write_bytes(gzip.compress(b"".join(lines), mtime=0))
        return paths


def _array(cut: dict[str, Any], codes: list[list[int]] | None) -> list[tuple[str, bytes]]:
    """The members that give a cut its `codes`. Lhotse would trim a temporal array to the audio's length."""
    if not codes:
        return [(f"{cut['id']}.nodata", b""), (f"{cut['id']}.nometa", b"")]
    array = {
        "storage_type": "shar",
        "storage_path": "",
        "storage_key": "",
        "shape": [len(codes), len(codes[0])],
    }
    return [(f"{cut['id']}.npy", as_npy(codes)), (f"{cut['id']}.json", json_line(array))]


def _cut(sample: Sample, layout: SetLayout) -> dict[str, Any]:
    item, channels = sample.item, list(range(layout.channels or 1))
    recording = {
        "id": item["key"],
        "sources": [{"type": "shar", "channels": channels, "source": ""}],
        "sampling_rate": item["sample_rate"],
        "num_samples": sample.length,
        "duration": item["duration_s"],
        "channel_ids": channels,
    }
    if layout.channels:
        spans = [(turn, turn["start_s"], turn["channel"]) for turn in item[TURNS]]
    else:
        spans = [(item, 0, 0)]
    return {
        "id": item["key"],
        "start": 0,
        "duration": item["duration_s"],
        "channel": channels if channels[1:] else 0,
        "supervisions": [_supervision(*span, layout) | {"recording_id": item["key"]} for span in spans],
        "recording": recording,
        "type": "MultiCut" if channels[1:] else "MonoCut",
    }


def _supervision(item: Item, start: float, channel: int, layout: SetLayout) -> dict[str, Any]:
    known = {name: item[name] for name in ("text", "language", "speaker")}
    # Lhotse reads a custom table with certain keys as one of its own manifests; a list it leaves alone.
    custom = {
        name: [value] if isinstance(value, dict) else value
        for name, value in item.items()
        if name not in known and name not in (layout.words, layout.codes_apart)
    }
    span = {"id": item["key"], "start": start, "duration": item["duration_s"], "channel": channel}
    if layout.words and (words := item[layout.words]):
        timed = [[w["word"], w["start_s"], round(w["end_s"] - w["start_s"], 3), None] for w in words]
        span["alignment"] = {"word": timed}
    return span | known | {"custom": custom | {"normalized_text": item[layout.said]}}
