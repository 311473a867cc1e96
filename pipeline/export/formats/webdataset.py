"""WebDataset: tar files in which an item's members share a key."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pyarrow as pa

from pipeline.export.codes import as_npy
from pipeline.export.formats.base import SPLIT, Format, Sample, hub_configs, writing_tar
from pipeline.export.items import json_line
from pipeline.store.schema import CODES


class WebDataset(Format):
    loading = (
        '```python\nwebdataset.WebDataset(sorted(glob.glob("data/train-*.tar")), shardshuffle=False)\n```'
    )
    own_files = rf"data/{SPLIT}-\d+\.tar"
    holds_conversations = True

    def write_shard(self, split: str, number: int, samples: Iterable[Sample]) -> list[str]:
        path, codes = f"data/{split}-{number:05d}.tar", self.layout.codes_apart
        with writing_tar(self.layout.root / path) as add:
            for sample in samples:
                key = sample.item["key"]
                add(self.audio_name(sample), sample.audio)
                add(f"{key}.txt", sample.item["text"].encode())
                add(
                    f"{key}.json",
                    json_line({name: cell for name, cell in sample.item.items() if name != codes}),
                )
                if codes:  # Even if it has none: `datasets` wants the same members of every item.
                    add(f"{key}.codes.npy", as_npy(sample.item[codes]))
        return [path]

    def hub_header(self, splits: Sequence[str]) -> dict[str, Any]:
        """Without the types, `datasets` guesses them from five items, in which a column may be empty."""
        codes = self.layout.codes_apart
        features = [
            {"name": self.layout.audio_format, "dtype": "audio"},
            *({"name": name, "dtype": "string"} for name in ("txt", "__key__", "__url__")),
            {
                "name": "json",
                **_feature(pa.struct(field for field in self.layout.schema if field.name != codes)),
            },
            *[{"name": "codes.npy", **_feature(CODES.type)}] * bool(codes),
        ]
        return hub_configs(splits, "tar") | {"dataset_info": {"features": features}}


def _feature(kind: pa.DataType) -> dict[str, Any]:
    """The type that a value has once it is JSON, as a dataset card spells it."""
    if pa.types.is_struct(kind):
        return {"struct": [{"name": field.name, **_feature(field.type)} for field in kind]}
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        inner = _feature(kind.value_type)
        return {"list": inner.get("struct") or inner.get("dtype") or inner}
    if pa.types.is_nested(kind):
        return {"dtype": "json"}
    if pa.types.is_floating(kind):
        return {"dtype": "float64"}
    return {"dtype": str(kind) if pa.types.is_integer(kind) or pa.types.is_boolean(kind) else "string"}
