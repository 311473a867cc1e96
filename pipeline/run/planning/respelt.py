"""A manifest whose `spoken` column is brought up to date as it is read."""

from __future__ import annotations

import contextlib
import copy
import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.books.edits import SPOKEN_KEY, outdated
from pipeline.manifest import Manifest, Voices, column
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.problems import Report, refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.run.planning.held_forms import HeldForms, written_keys
from pipeline.run.planning.respellers import Respellers
from pipeline.store.rows import FRESH, KEY, WRITTEN
from pipeline.store.shard import WHOLE, Shard

if TYPE_CHECKING:
    from pipeline.books.respelling import Respeller

_SAMPLE_ROWS = 64


class RespeltManifest(Manifest):
    """`rules` is --spoken-form. With None, only the edited rows of a plan are respelt, as the plan was.

    A `shard` makes forms only for its own rows. `FRESH` tells which rows it left.
    """

    def __init__(
        self,
        written: Manifest,
        voices: Voices,
        rules: bool | None,
        lexicon: Path | None,
        decoder: TextDecoder,
        held: HeldForms | None = None,
        shard: Shard = WHOLE,
    ) -> None:
        self.location, self.name, self.warnings = written.location, written.name, written.warnings
        self.metadata, self._written, self._voices = written.metadata, written, voices
        self._rules, self._lexicon, self._decoder, self._held = rules, lexicon, decoder, held
        fields = [field for field in written.schema if field.name not in (SPOKEN_KEY, WRITTEN, KEY, FRESH)]
        if "spoken" not in written.schema.names:
            fields.insert(written.schema.get_field_index("text") + 1, pa.field("spoken", pa.string()))
        self._shard, self._is_lazy = shard, False
        self.schema = pa.schema([*fields, (WRITTEN, pa.int64()), *[(FRESH, pa.bool_())] * (shard.count > 1)])
        self._for_all = self._respeller(bool(rules)) if rules or lexicon else None

    def count_rows(self) -> int:
        return self._written.count_rows()

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        with contextlib.ExitStack() as cleanup:
            on_all_cores = functools.cache(
                lambda one: cleanup.enter_context(contextlib.closing(Respellers(one)))
            )
            for batch in self._written.batches(size, report=report):
                made = self._respelt(batch, on_all_cores)
                columns = [made[name] if name in made else batch[name] for name in self.schema.names]
                yield pa.record_batch(columns, schema=self.schema)

    def without_new_forms(self) -> Manifest:
        """For validation, which no rule's or lexicon's wording bears on."""
        lazy = copy.copy(self)
        lazy._is_lazy = True
        return lazy

    def _respelt(
        self, batch: pa.RecordBatch, on_all_cores: Callable[[Respeller], Respellers]
    ) -> dict[str, pa.Array]:
        edited = np.array(outdated(batch), bool)
        spoken = pc.if_else(edited, None, column(batch, "spoken"))
        left = edited | bool(self._for_all)
        if self._is_lazy or not left.any():
            return {
                "spoken": spoken,
                WRITTEN: pa.nulls(len(batch), pa.int64()),
                FRESH: pa.nulls(len(batch), pa.bool_()),
            }
        languages = pc.coalesce(column(batch, "language"), self._languages_of(column(batch, "voice")))
        cells = {name: batch[name] for name in ("id", "text", "skip")}
        rows = pa.record_batch(cells | {"spoken": spoken, "language": languages})
        keys = written_keys(rows)
        written = pa.array(keys, mask=~left)
        if self._held:
            held, forms = self._held.find(rows, keys)
            spoken, left = pc.if_else(held & left, forms, spoken), left & ~held
        left &= batch["skip"].is_null().to_numpy(zero_copy_only=False)
        ours = left.copy()
        if self._shard.count > 1:
            ours[left] = self._shard.holds(batch["id"].filter(left).to_pylist())
        if self._for_all and (wanted := ours & ~edited).any():
            spoken = pc.replace_with_mask(
                spoken, wanted, on_all_cores(self._for_all).spoken(rows.filter(wanted))
            )
        if (wanted := ours & edited).any():
            spoken = pc.replace_with_mask(
                spoken, wanted, on_all_cores(self._for_edited).spoken(rows.filter(wanted))
            )
        return {"spoken": spoken, WRITTEN: written, FRESH: pa.array(ours, mask=~left)}

    def _languages_of(self, names: pa.Array) -> pa.Array:
        return pa.array([self._voices.get(name).language for name in names.to_pylist()], pa.string())

    @functools.cached_property
    def _for_edited(self) -> Respeller:
        planned_so = self.metadata.extra.get("spoken_form", True)
        return self._respeller(planned_so if self._rules is None else self._rules)

    def _respeller(self, rules: bool) -> Respeller:
        from pipeline.books.respelling import Respeller
        from pipeline.languages.detection import guess

        none = pa.RecordBatch.from_pylist([], self._written.schema)
        first = next(self._written.batches(_SAMPLE_ROWS, report=lambda _: None), none)
        unstated = pc.coalesce(
            column(first, "language"), self._languages_of(column(first, "voice"))
        ).is_null()
        usual = guess(" ".join(text[:200] for text in first["text"].filter(unstated).drop_null().to_pylist()))
        return Respeller(
            rules=rules,
            lexicon=self._lexicon,
            language=self.metadata.language,
            usual=usual,
            decoder=self._decoder,
        )
