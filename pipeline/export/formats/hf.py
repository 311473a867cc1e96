"""Hugging Face Parquet, with the audio in it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.export.formats.base import SPLIT, Format, Sample, hub_configs

_AUDIO = pa.field("audio", pa.struct([("bytes", pa.binary()), ("path", pa.string())]))
# What `datasets` itself writes for audio, and the hub's viewer expects.
_ROWS_A_GROUP = 100


class HuggingFace(Format):
    loading = '```python\ndatasets.load_dataset("path/to/this/folder")\n```'
    own_files = rf"data/{SPLIT}-\d+\.parquet"
    holds_conversations = True

    def write_shard(self, split: str, number: int, samples: Iterable[Sample]) -> list[str]:
        features = {"audio": {"sampling_rate": self.layout.sample_rate, "_type": "Audio"}}
        schema = pa.schema(
            [_AUDIO, *self.layout.schema], {"huggingface": json.dumps({"info": {"features": features}})}
        )
        rows = (s.item | {"audio": {"bytes": s.audio, "path": self.audio_name(s)}} for s in samples)
        path = f"data/{split}-{number:05d}.parquet"
        with (
            (self.layout.root / path).writing() as file,
            pq.ParquetWriter(file, schema, use_dictionary=False, write_statistics=False) as writer,
        ):
            while group := list(islice(rows, _ROWS_A_GROUP)):
                writer.write_table(pa.Table.from_pylist(group, schema))
        return [path]

    def hub_header(self, splits: Sequence[str]) -> dict[str, Any]:
        return hub_configs(splits, "parquet")
