"""Lhotse Shar. Unlike Lhotse's plain manifests it holds no paths, so the set can be moved."""

from __future__ import annotations

import gzip
from collections.abc import Iterable
from typing import Any

from pipeline.export.formats.base import SPLIT, Format, Sample, writing_tar
from pipeline.export.items import json_line


class Lhotse(Format):
    loading = '```python\nlhotse.CutSet.from_shar(in_dir="train")\n```'
    own_files = rf"{SPLIT}/(cuts|recording)\.\d+\.(jsonl\.gz|tar)"

    def write_shard(self, split: str, number: int, samples: Iterable[Sample]) -> list[str]:
        paths = [f"{split}/recording.{number:06d}.tar", f"{split}/cuts.{number:06d}.jsonl.gz"]
        lines = []
        with writing_tar(self.layout.root / paths[0]) as add:
            for sample in samples:
                cut = _cut(sample)
                add(self.audio_name(sample), sample.audio)
                add(f"{cut['id']}.json", json_line(cut["recording"]))
                lines.append(json_line(cut))
        (self.layout.root / paths[1]).write_bytes(gzip.compress(b"".join(lines), mtime=0))
        return paths


def _cut(sample: Sample) -> dict[str, Any]:
    item = sample.item
    span = {"id": item["key"], "start": 0, "duration": item["duration_s"], "channel": 0}
    said = {name: item[name] for name in ("text", "language", "speaker")}
    # Lhotse reads a custom table with certain keys as one of its own manifests; a list it leaves alone.
    custom = {
        name: [value] if isinstance(value, dict) else value
        for name, value in item.items()
        if name not in said
    }
    recording = {
        "id": item["key"],
        "sources": [{"type": "shar", "channels": [0], "source": ""}],
        "sampling_rate": item["sample_rate"],
        "num_samples": sample.length,
        "duration": item["duration_s"],
        "channel_ids": [0],
    }
    supervision = span | said | {"recording_id": item["key"], "custom": custom}
    return span | {"supervisions": [supervision], "recording": recording, "type": "MonoCut"}
