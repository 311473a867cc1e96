"""The results: the run's copy of its manifest, joined with the ledger."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from pipeline.errors import Refusal
from pipeline.store.codes import as_lists
from pipeline.store.ledger import FAILED, SKIPPED, Ledger, States
from pipeline.store.rows import DIGEST_KEY, KEY, RECIPE_KEY, UNEDITED, WRITTEN
from pipeline.store.schema import (
    CODE_FIELDS,
    LATER_FIELDS,
    RATE_FIELDS,
    RESULT_FIELDS,
    SCORE_FIELDS,
    VERDICT_FIELDS,
)
from pipeline.store.words import as_written

_ADDED = {field.name: field for field in RESULT_FIELDS}
_OF_THE_AUDIO = {"audio_path", "words", *(field.name for field in CODE_FIELDS)}
_OF_THE_BEST_TAKE = {
    "rejected_path",
    *(field.name for field in (*VERDICT_FIELDS, *RATE_FIELDS, *SCORE_FIELDS)),
}


def stored_names(manifest_names: Sequence[str]) -> list[str]:
    """An input column that the results would hide is kept as `input_<name>`."""
    taken = {*manifest_names, *_ADDED}
    names = []
    for name in manifest_names:
        if name in _ADDED:
            while name in taken:
                name = f"input_{name}"
            taken.add(name)
        names.append(name)
    return names


def later_columns(
    manifest_names: Sequence[str], fields: Sequence[pa.Field] = LATER_FIELDS
) -> dict[str, pa.Field]:
    """By their names in the results, where one that the manifest has too is `run_<name>`."""
    columns = {}
    for field in fields:
        name = field.name
        while name in manifest_names:
            name = f"run_{name}"
        columns[name] = field
    return columns


def manifest_columns(results: pa.Schema) -> list[str]:
    return results.names[: results.names.index(RESULT_FIELDS[0].name)]


def results_schema(rows: pa.Schema) -> pa.Schema:
    metadata = {k: v for k, v in (rows.metadata or {}).items() if k not in (DIGEST_KEY, RECIPE_KEY)}
    own = [field for field in rows if field.name not in ("row_hash", UNEDITED, WRITTEN, KEY)]
    later = [field.with_name(name) for name, field in later_columns(rows.names).items()]
    return pa.schema([*own, *RESULT_FIELDS, *later], metadata)


def row_batches(rows: pq.ParquetFile, columns: Sequence[str] | None = None) -> Iterator[pa.Table]:
    """A row group at a time: Arrow's own batch reader keeps what it has read."""
    for group in range(rows.num_row_groups):
        yield rows.read_row_group(group, columns=columns, use_threads=False)


def states_of(batch: pa.Table, ledger: Ledger) -> States:
    states = ledger.states(batch["row_hash"].to_numpy())
    states.status[batch["skip"].is_valid().to_numpy()] = SKIPPED
    return states


def join(rows: pq.ParquetFile, ledger: Ledger, columns: Sequence[str] | None) -> Iterator[pa.Table]:
    schema = results_schema(rows.schema_arrow)
    if columns is not None:
        schema = pa.schema([schema.field(name) for name in columns if name in schema.names], schema.metadata)
    fields = _ADDED | later_columns(rows.schema_arrow.names)
    own = [name for name in schema.names if name not in fields]
    added = {name: fields[name].name for name in schema.names if name in fields and name != "row_hash"}
    texts = [n for n in ("text", "spoken") if n in rows.schema_arrow.names and "words" in added.values()]
    batches = row_batches(rows, list(dict.fromkeys([*own, *texts, "row_hash", "skip"])))
    if {"words", "codes"}.intersection(added.values()):
        batches = (group[some] for group in batches for some in ledger.portions(group["row_hash"].to_numpy()))
    for batch in batches:
        found = _outcomes(batch, ledger, list(added.values()))
        if "words" in found:
            found["words"] = as_written(found["words"], batch)
        if "codes" in found:
            found["codes"] = as_lists(found["codes"])
        yield pa.table([found[added[n]] if n in added else batch[n] for n in schema.names], schema=schema)


def _outcomes(batch: pa.Table, ledger: Ledger, names: list[str]) -> dict[str, pa.ChunkedArray]:
    skipped = batch["skip"].is_valid()
    hashes = np.where(skipped.to_numpy(), 0, batch["row_hash"].to_numpy())
    latest = ledger.latest(hashes, list(dict.fromkeys(["status", *names])))
    found = {name: latest[name] for name in latest.column_names}
    status = found["status"] = pc.if_else(skipped, "skipped", found["status"].fill_null("pending"))
    if "attempts" in found:
        found["attempts"] = found["attempts"].fill_null(0)
    is_ok = pc.equal(status, "ok")
    for name in () if pc.all(is_ok).as_py() else _OF_THE_AUDIO.intersection(found):
        found[name] = pc.if_else(is_ok, found[name], None)
    failed = ledger.states(hashes).status == FAILED
    if failed.any() and (wanted := _OF_THE_BEST_TAKE.intersection(names)):
        best = ledger.best_rejected(np.where(failed, hashes, 0), sorted({"rejected_path", *wanted}))
        for name in wanted:
            found[name] = pc.if_else(best["rejected_path"].is_valid(), best[name], found[name])
    return found


def find_rows(rows: pq.ParquetFile, ids: Sequence[str]) -> list[tuple[int, int]]:
    """Each one's position and hash. Refuses them all if one is unknown or skipped."""
    found, start, wanted = {}, 0, pa.array(ids, pa.string())
    for batch in row_batches(rows, ["id", "row_hash", "skip"]):
        places = np.flatnonzero(pc.is_in(batch["id"], wanted).to_numpy())
        for place, row in zip(places.tolist(), batch.take(places).to_pylist(), strict=True):
            if row["skip"] is not None:
                raise Refusal(
                    f"The row {row['id']!r} is skipped ({row['skip']}). Empty its `skip` cell first."
                )
            if not row["row_hash"]:
                raise Refusal(f"The row {row['id']!r} is not planned yet. Run its shard first.")
            found[row["id"]] = (start + place, row["row_hash"])
        start += len(batch)
    if unknown := [id for id in ids if id not in found]:
        raise Refusal(f"No row has the id {', '.join(map(repr, unknown))}. The ids are in results.parquet.")
    return [found[id] for id in dict.fromkeys(ids)]
