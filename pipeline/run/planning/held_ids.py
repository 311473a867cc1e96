"""Equal rows of a manifest that has no ids are numbered in order. A folder knows them by their neighbours."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.books.revision import unused_id
from pipeline.manifest import Manifest
from pipeline.manifest.problems import Report, refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.store import RunFolder
from pipeline.store.inputs import fingerprint

_MADE = r"^q[0-9a-f]{16}(-\d+)?$"
_STEM = 17
# A repeated row is known by its text and the nearest rows before and after it that are not repeated.
_CLUES = ((0, 1, 2), (0, 1), (0, 2), (0,))


def hold_ids(manifest: Manifest, folder: RunFolder) -> Manifest:
    if manifest.has_ids:
        return manifest
    with folder.rows() as rows:
        old = rows.read(["id"])["id"]
    old = old.filter(pc.match_substring_regex(old, _MADE)).combine_chunks()
    known = folder.info.get("inputs", {}).get("manifest")
    if not len(old) or (
        known and not len(_repeated(old)) and fingerprint("manifest", manifest.location, known) == known
    ):
        return manifest
    batches = manifest.batches(report=lambda _: None)
    new = pa.chunked_array([batch["id"] for batch in batches], pa.string()).combine_chunks()
    renamed = _renamed(old, new)
    return _Renamed(manifest, renamed) if renamed else manifest


def _repeated(ids: pa.Array) -> pa.Array:
    return _stems(ids.filter(pc.greater(pc.binary_length(ids), _STEM))).unique()


def _stems(ids: pa.Array) -> pa.Array:
    return pc.utf8_slice_codeunits(ids, 0, _STEM)


def _renamed(old: pa.Array, new: pa.Array) -> dict[str, str]:
    if not len(repeated := pa.concat_arrays([_repeated(old), _repeated(new)])):
        return {}
    olds, news = _placed(old, new, repeated), _placed(new, old, repeated)
    taken, names = set(olds), {}
    for clues in _CLUES:
        waiting = defaultdict(list)
        for id, place in reversed(olds.items()):
            waiting[tuple(place[clue] for clue in clues)].append(id)
        for id, place in list(news.items()):
            if ids := waiting[tuple(place[clue] for clue in clues)]:
                names[id] = ids.pop()
                del olds[names[id]], news[id]
    # An id that is still free stays, so only a row that has been displaced needs a search.
    displaced = [id for id in news if id in taken]
    taken.update(news)
    names |= {id: unused_id(id, taken) for id in displaced}
    return {id: name for id, name in names.items() if id != name}


def _placed(ids: pa.Array, others: pa.Array, repeated: pa.Array) -> dict[str, tuple[str | None, ...]]:
    is_repeated = pc.is_in(_stems(ids), repeated)
    posts = pc.if_else(pc.and_not(pc.is_in(ids, others), is_repeated), ids, None)
    columns = (ids, _stems(ids), pc.fill_null_forward(posts), pc.fill_null_backward(posts))
    rows = zip(*(cells.filter(is_repeated).to_pylist() for cells in columns), strict=True)
    return {row[0]: row[1:] for row in rows}


class _Renamed(Manifest):
    def __init__(self, written: Manifest, names: dict[str, str]) -> None:
        vars(self).update(vars(written))
        self._names = names

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        for batch in super().batches(size, report=report):
            ids = pa.array([self._names.get(id, id) for id in batch["id"].to_pylist()], pa.string())
            yield batch.set_column(batch.schema.get_field_index("id"), "id", ids)
