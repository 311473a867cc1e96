"""Enters a packed run's first rows as done without speaking them, so that only its end has to be run."""

import contextlib
import os
import secrets
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.files import locate
from pipeline.run import RunSettings
from pipeline.run.planning.plan import plan
from pipeline.run.planning.resolve import resolve
from pipeline.store.packs import PACKS
from pipeline.store.results import row_batches

_TAKES_A_PACK, _TAKE_BYTES, _ROOM_A_TAKE = 10_000, 140, 2048


def enter(settings: RunSettings, count: int) -> None:
    """The plan and the ledger are real. The packs have their right sizes, and hold nothing."""
    root = locate(settings.out or "")
    with contextlib.ExitStack() as cleanup:
        planned = plan(resolve(settings, root, cleanup), (), cleanup)
        model = planned.stages[0].model
        os.makedirs(root.path + f"/{PACKS}")
        for group in row_batches(planned.staged.rows(), ["id", "row_hash"]):
            for batch in group[:count].to_batches(_TAKES_A_PACK):
                size = len(batch) * _ROOM_A_TAKE + 1024
                pack = f"{PACKS}/{secrets.token_hex(8)}-{size}.tar"
                with open((root / pack).path, "wb") as file:
                    file.truncate(size)
                planned.writer.append(
                    _entries(batch, pack, {"model": model.name, "revision": model.revision})
                )
                planned.writer.compact()
            if (count := count - len(group)) <= 0:
                return


def _entries(rows: pa.RecordBatch, pack: str, origin: dict[str, str | None]) -> pa.Table:
    count, hashes = len(rows), rows["row_hash"].to_numpy()
    offsets = pa.array(512 + _ROOM_A_TAKE * np.arange(count)).cast(pa.string())
    digits = pa.array(np.frombuffer(hashes.astype(">i8").tobytes().hex().encode(), "S16")).cast(pa.string())
    parts = (
        f"{pack}/",
        offsets,
        f"+{_TAKE_BYTES}/",
        rows["id"],
        "-",
        pc.utf8_slice_codeunits(digits, 4),
        "-1.wav",
    )
    same = {"event": "take", "status": "ok", "attempts": 1, "audio_bytes": _TAKE_BYTES, "duration_s": 0.002}
    same |= {"sample_rate": 24_000, "accel": "stand-in", "worker": "head start", "check": "none", **origin}
    now = round(datetime.now(UTC).timestamp() * 1e6)
    return pa.table(
        {name: pa.repeat(value, count) for name, value in same.items()}
        | {"id": rows["id"], "row_hash": hashes, "audio_path": pc.binary_join_element_wise(*parts, "")}
        | {
            "seed": hashes >> 33 & 0x7FFF_FFFF,
            "audio_hash": hashes * 31,
            "finished_at": now + 100 * np.arange(count),
        }
    )
