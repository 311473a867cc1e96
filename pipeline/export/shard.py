"""The unit of work: so many items of one split. Its receipt, written last, lets an export resume."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import soundfile
import soxr
from numpy.typing import NDArray

from engine.speech import PCM_SCALE, to_pcm
from pipeline.errors import Refusal
from pipeline.export.codes import with_code_lists
from pipeline.export.conversations import encoded, mixed
from pipeline.export.formats import FORMATS
from pipeline.export.formats.base import Sample, SetLayout
from pipeline.export.items import json_line, plain
from pipeline.export.selection import Chosen, Joined
from pipeline.files import Location, explain
from pipeline.files.outputs import digest_of
from pipeline.store import decode_take, encode_take
from pipeline.store.take_files import TakeFile
from pipeline.store.takes import checksum

RECEIPTS = ".export"


@dataclass(frozen=True)
class SetShard:
    format: str
    layout: SetLayout
    split: str
    number: int
    chosen: list[Chosen | Joined]

    @property
    def receipt(self) -> Location:
        return self.layout.root / f"{RECEIPTS}/{self.split}-{self.number:05d}.json"

    def digest(self) -> str:
        layout = self.layout
        facts = [self.format, layout.sample_rate, layout.audio_format, str(layout.schema), layout.said]
        facts += (
            [layout.channels, layout.seed, [unit.item["key"] for unit in self.chosen]]
            if layout.channels
            else []
        )
        return hashlib.sha256(
            json_line([facts, [(item, take.name) for item, take in _turns(self.chosen)]])
        ).hexdigest()


def read_receipt(file: Location) -> dict[str, Any]:
    """`digest`, `split`, `files` with their sizes, and `items`.

    Also the `sha256` of each file, and of all the `takes` that went in, which the first release left out.
    """
    receipt: dict[str, Any] = json.loads(file.read_bytes())
    return receipt


def write_shard(shard: SetShard) -> bool | Refusal:
    """Whether it had to be written. A refusal is returned, because Ray would wrap one that is raised."""
    layout, root, digest = shard.layout, shard.layout.root, shard.digest()
    try:
        if not (root / f"{RECEIPTS}/format").exists():
            return Refusal(f"This node cannot see {root}. Export to a shared disk, or to s3://.")
        if _is_whole(shard, digest):
            return False
        shard.receipt.delete()
        writer, items, takes = FORMATS[shard.format](layout), [], hashlib.sha256()

        def samples() -> Iterator[Sample]:
            for unit in shard.chosen:
                data = list(map(_take, _turns([unit])))
                takes.update(b"".join(data))
                sample = _sample(unit, data, layout)
                items.append(plain(sample.item))
                yield sample._replace(
                    item=with_code_lists(sample.item, layout.codes, joined=bool(layout.channels))
                )

        files = writer.write_shard(shard.split, shard.number, samples())
        sizes = {name: info.size for name, info in zip(files, file_infos(root, files), strict=True)}
        receipt = {"digest": digest, "split": shard.split, "files": sizes, "items": items}
        contents = {"sha256": {name: digest_of(root / name) for name in files}, "takes": takes.hexdigest()}
        shard.receipt.write_bytes(json_line(receipt | contents))
    except OSError as error:
        return Refusal(explain(root, error))
    except Refusal as refusal:
        return refusal
    return True


def file_infos(root: Location, names: list[str]) -> list[pa.fs.FileInfo]:
    return [(root / name).info() for name in names]


def _is_whole(shard: SetShard, digest: str) -> bool:
    try:
        receipt = read_receipt(shard.receipt)
    except (FileNotFoundError, ValueError):
        return False
    files = receipt["files"]
    sizes = [info.size for info in file_infos(shard.layout.root, list(files))]
    if receipt["digest"] != digest or sizes != list(files.values()):
        return False
    if "takes" not in receipt:
        written = shard.receipt.info().mtime_ns
        return all((chosen.take.info().mtime_ns or 0) <= written for chosen in _turns(shard.chosen))
    takes = hashlib.sha256()
    for chosen in _turns(shard.chosen):
        takes.update(_take(chosen))
    return bool(receipt["takes"] == takes.hexdigest())


def _take(chosen: Chosen) -> bytes:
    try:
        return chosen.take.read_bytes()
    except FileNotFoundError:
        return b""


def _sample(unit: Chosen | Joined, takes: list[bytes], layout: SetLayout) -> Sample:
    rate, item = layout.sample_rate, unit.item
    parts = [_samples(chosen, data, rate) for chosen, data in zip(_turns([unit]), takes, strict=True)]
    if layout.channels:
        item, pcm = mixed(item, parts, rate, layout.channels, layout.seed, layout.words)
        audio = encoded(pcm, rate, layout.audio_format)
    else:
        audio = b"".join(encode_take(pcm := parts[0], rate, layout.audio_format))
    return Sample(item | {"duration_s": len(pcm) / rate, "sample_rate": rate}, audio, len(pcm))


def _samples(chosen: Chosen, data: bytes, wanted_rate: int) -> NDArray[np.int16]:
    item, take = chosen
    try:
        pcm, rate = decode_take(data)
    except soundfile.SoundFileError:
        rate = 0
    if not rate or len(pcm) != round(item["duration_s"] * rate):
        raise Refusal(
            f"The audio of the row {item['id']!r}, {take}, is missing or not whole. "
            "If you edited it, `pipeline accept` keeps it. Otherwise `pipeline run` makes it again."
        )
    if isinstance(take, TakeFile) and take.checksum is not None and take.checksum != checksum(data):
        raise Refusal(
            f"The audio of the row {item['id']!r}, {take}, has changed since its word times, codes or scores "
            "were made. `pipeline accept` keeps the edit, and `pipeline check` then labels it anew."
        )
    if rate == wanted_rate:
        return pcm
    # As floats: soxr would dither whole numbers, and no two exports would be alike.
    return to_pcm(soxr.resample(pcm.astype("float32") / PCM_SCALE, rate, wanted_rate, "VHQ"))


def _turns(units: list[Chosen | Joined]) -> list[Chosen]:
    return [chosen for unit in units for chosen in (unit.turns if isinstance(unit, Joined) else [unit])]
