"""The manifest with each row's hash, and which rows are left to speak."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine.catalog import ModelInfo
from engine.languages import language_code
from pipeline.books.options import choose_chapters
from pipeline.checks.asr.choice import Guesses
from pipeline.files import Location, locate
from pipeline.manifest import Manifest, column
from pipeline.manifest.metadata import PARQUET_KEY
from pipeline.manifest.schema import PLACE_COLUMNS
from pipeline.run.messages import Task
from pipeline.run.planning.pilot import Pilot
from pipeline.run.planning.styles import Stylist, row_hashes, said
from pipeline.run.settings import RunSettings
from pipeline.store import Draft, Shard
from pipeline.store.ledger import FAILED, PENDING, Ledger
from pipeline.store.results import row_batches, states_of, stored_names
from pipeline.store.takes import take_folder

_TASKS_AT_ONCE = 4096


@dataclass
class Stage:
    """The rows that are left for one checkpoint."""

    model: ModelInfo
    rows: int = 0
    characters: int = 0
    languages: set[str | None] = field(default_factory=set)
    clip: Location | None = None
    """One of its clips on a disk, by which workers prove that they can see them."""
    clones: bool = False
    guesses: Guesses = field(default_factory=Guesses)


class Plan:
    def __init__(self, manifest: Manifest, settings: RunSettings, stylist: Stylist, shard: Shard) -> None:
        self._settings, self._stylist, self._shard = settings, stylist, shard
        self.rows = 0
        self.only: NDArray[np.intp] | None = None
        """The positions of the rows to speak, whatever their state, in place of all that are left."""
        self._chapters: list[int] | None = None
        schema = _stored_schema(manifest)
        self.draft = Draft((self._hashed(batch, schema) for batch in manifest.batches()), schema)
        if settings.chapters:
            with self.draft.rows() as rows:
                present = pc.unique(column(rows.read(["chapter"]), "chapter")).drop_null().to_pylist()
            self._chapters = choose_chapters(settings.chapters, present)

    def hashes(self) -> NDArray[np.int64]:
        with self.draft.rows() as rows:
            return rows.read(["row_hash"])["row_hash"].to_numpy()

    def stages(self, ledger: Ledger) -> list[Stage]:
        stages: dict[str, Stage] = {}
        for batch, _, _ in self._left(ledger):
            styles, places = self._stylist.styles(batch)
            counts = np.bincount(places).tolist()
            characters = np.bincount(places, pc.utf8_length(said(batch)).to_numpy()).tolist()
            unstated: dict[str, list[int]] = {}
            for place, (style, count, length) in enumerate(zip(styles, counts, characters, strict=True)):
                stage = stages.setdefault(style.model.name, Stage(style.model))
                stage.rows += count
                stage.characters += int(length)
                stage.languages.add(style.voice.language)
                stage.clones |= style.voice.clip is not None
                if not stage.clip and isinstance(style.voice.clip, str) and style.voice.clip.startswith("/"):
                    stage.clip = locate(style.voice.clip)
                if len(style.model.languages) == 1:
                    stage.guesses.certain = style.model.languages[0]
                elif self._settings.check == "asr" and language_code(style.voice.language) is None:
                    unstated.setdefault(style.model.name, []).append(place)
            for name, wanted in unstated.items():
                stages[name].guesses.add(said(batch).filter(np.isin(places, wanted)).to_pylist())
        return list(stages.values())

    def pilot(self, ledger: Ledger, limit: int) -> Pilot:
        return Pilot(((batch, positions) for batch, positions, _ in self._left(ledger)), limit)

    def tasks(self, model: ModelInfo, ledger: Ledger) -> Iterator[Task]:
        tries = self._settings.max_attempts
        for batch, positions, attempts in self._left(ledger):
            styles, places = self._stylist.styles(batch)
            cells = (batch.column("row_hash"), batch.column("id"), said(batch), column(batch, "seed"))
            numbers = (places.tolist(), positions.tolist(), attempts.tolist())
            for row_hash, id, text, seed, place, position, used in zip(
                *(values.to_pylist() for values in cells), *numbers, strict=True
            ):
                if styles[place].model is model:
                    folder = take_folder(position, self._shard)
                    yield Task(row_hash, id, text, styles[place], folder, seed, used + 1, used + tries)

    def _left(self, ledger: Ledger) -> Iterator[tuple[pa.RecordBatch, NDArray[np.intp], NDArray[np.int32]]]:
        """The rows to speak, their positions in the manifest, and the attempts that they have had."""
        wanted = (PENDING, FAILED) if self._settings.retry_failed else (PENDING,)
        start = 0
        with self.draft.rows() as rows:
            for group, keys in enumerate(row_batches(rows, ["id", "row_hash", "skip"])):
                states = states_of(keys, ledger)
                left = np.flatnonzero(np.isin(states.status, wanted))
                if self.only is not None:
                    left = self.only[(start <= self.only) & (self.only < start + len(keys))] - start
                if self._chapters is not None:
                    chapters = rows.read_row_group(group, ["chapter"])["chapter"].to_numpy()
                    left = left[np.isin(chapters[left], self._chapters)]
                if self._shard.count > 1:
                    left = left[self._shard.holds(keys["id"].take(left).to_pylist())]
                table = rows.read_row_group(group, use_threads=False) if len(left) else keys
                for offset in range(0, len(left), _TASKS_AT_ONCE):
                    some = left[offset : offset + _TASKS_AT_ONCE]
                    [batch] = table.take(some).combine_chunks().to_batches()
                    yield batch, start + some, states.attempts[some]
                start += len(keys)

    def _hashed(self, batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
        """Also fills in `voice` and `language`, so that the results say what was used."""
        self.rows += len(batch)
        speaks = batch.column("skip").is_null()
        spoken = batch.filter(speaks)
        styles, places = self._stylist.styles(spoken)
        hashes = np.zeros(len(batch), np.int64)
        hashes[speaks.to_numpy(zero_copy_only=False)] = row_hashes(
            spoken, styles, places, self._settings.seed or 0
        )
        cells = dict(zip(stored_names(batch.schema.names), batch.columns, strict=True))
        names = pa.array([style.voice.name or None for style in styles], pa.string()).take(places)
        languages = pa.array([style.voice.language for style in styles], pa.string()).take(places)
        own = column(spoken, "voice")
        names = pc.coalesce(pc.if_else(pc.equal(pc.utf8_lower(own), "default"), names, own), names)
        cells["voice"] = pc.replace_with_mask(column(batch, "voice"), speaks, names)
        cells["language"] = pc.replace_with_mask(column(batch, "language"), speaks, languages)
        cells["row_hash"] = pa.array(hashes)
        return pa.record_batch([cells[name] for name in schema.names], schema=schema)


def _stored_schema(manifest: Manifest) -> pa.Schema:
    fields = [
        field.with_name(name)
        for field, name in zip(manifest.schema, stored_names(manifest.schema.names), strict=True)
        if name not in PLACE_COLUMNS
    ]
    fields += [pa.field(n, pa.string()) for n in ("voice", "language") if n not in manifest.schema.names]
    return pa.schema([*fields, pa.field("row_hash", pa.int64())], {PARQUET_KEY: manifest.metadata.to_json()})
