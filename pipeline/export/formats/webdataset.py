"""WebDataset: tar files in which an item's members share a key."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from pipeline.export.formats.base import SPLIT, Format, Sample, hub_configs, writing_tar
from pipeline.export.items import json_line


class WebDataset(Format):
    loading = (
        '```python\nwebdataset.WebDataset(sorted(glob.glob("data/train-*.tar")), shardshuffle=False)\n```'
    )
    own_files = rf"data/{SPLIT}-\d+\.tar"

    def write_shard(self, split: str, number: int, samples: Iterable[Sample]) -> list[str]:
        path = f"data/{split}-{number:05d}.tar"
        with writing_tar(self.layout.root / path) as add:
            for sample in samples:
                key = sample.item["key"]
                add(self.audio_name(sample), sample.audio)
                add(f"{key}.txt", sample.item["text"].encode())
                add(f"{key}.json", json_line(sample.item))
        return [path]

    def hub_header(self, splits: Sequence[str]) -> dict[str, Any]:
        return hub_configs(splits, "tar")
