"""Tells a file that was edited from one whose encoding is only detected differently than last time.

A run folder does not say how its files were read, so the likely other readings are tried on its row hashes.
"""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
from numpy.typing import NDArray

from engine.errors import EngineError
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder
from pipeline.run.planning.designs import Designs
from pipeline.run.planning.hashing import hash_rows
from pipeline.run.planning.resolve import RunInputs
from pipeline.run.planning.sources import open_rows
from pipeline.run.planning.styles import StyleResolver
from pipeline.store.ledger import OK, Ledger


def refuse_misreading(inputs: RunInputs, ledger: Ledger, rows: pq.ParquetFile) -> None:
    folder, decoder = inputs.folder, inputs.decoder
    if decoder.encoding or not decoder.samples or not (folder.root / "rows.parquet").exists():
        return
    with folder.rows() as earlier:
        before = _hashes(earlier)
    lost = np.setdiff1d(before[ledger.states(before).status == OK], _hashes(rows))
    regained = []
    for codec, other in decoder.other_readings() if len(lost) else ():
        trial = TextDecoder(note=lambda _: None, instead={codec: other})
        # The last run cannot have used a reading that is refused.
        with contextlib.suppress(Refusal, EngineError):
            regained.append((int(np.isin(lost, _hashes_with(inputs, trial)).sum()), codec, other))
    count, codec, other = max(regained, key=lambda trial: trial[0], default=(0, "", ""))
    if count:
        raise Refusal(
            f"{count:,} finished row(s) in {folder.root.url} would be made again, because "
            f"{', '.join(list(decoder.samples[codec])[:3])} now reads as {codec}, and was read as {other}. "
            f"Add --encoding {other} to keep them, or --redo-changed to take the new reading."
        )


def _hashes_with(inputs: RunInputs, decoder: TextDecoder) -> NDArray[np.int64]:
    with open_rows(inputs.settings, inputs.folder, decoder) as (manifest, voices):
        trial = replace(inputs, manifest=manifest, voices=voices)
        staged = hash_rows(manifest, StyleResolver(trial, Designs(trial)), inputs.settings.seed or 0)
    with contextlib.closing(staged), staged.rows() as rows:
        return _hashes(rows)


def _hashes(rows: pq.ParquetFile) -> NDArray[np.int64]:
    return rows.read(["row_hash"])["row_hash"].to_numpy()
