"""A run's second step: hashes the rows, and finds those that are left to speak."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from engine import ClipError
from engine.catalog import ModelInfo
from engine.languages import language_code
from pipeline.books.options import choose_chapters
from pipeline.checks.asr.choice import Guesses
from pipeline.files import Location, locate
from pipeline.manifest import column
from pipeline.manifest.sounds import PERFORMS
from pipeline.run.messages import Task
from pipeline.run.planning import resume
from pipeline.run.planning.designs import Designs
from pipeline.run.planning.pilot import Pilot
from pipeline.run.planning.remakes import refuse_remakes
from pipeline.run.planning.resolve import RunInputs, validated
from pipeline.run.planning.reuse import ROWS_FROM, staged_rows
from pipeline.run.planning.styles import StyleResolver, said
from pipeline.store import Entry, RunWriter, StagedRows
from pipeline.store.displaced import describe_take, left_behind
from pipeline.store.inputs import UNKNOWN, fingerprint
from pipeline.store.ledger import FAILED, PENDING
from pipeline.store.results import find_rows, states_of
from pipeline.store.sweep import sweep
from pipeline.store.takes import take_folder

log = logging.getLogger(__name__)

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
    guesses: Guesses = field(default_factory=Guesses)


class RunPlan:
    """The hashed rows, and those of them that are to be spoken. It holds no row in memory."""

    def __init__(self, inputs: RunInputs, writer: RunWriter, cleanup: contextlib.ExitStack) -> None:
        self.inputs, self.writer, self.designs = inputs, writer, Designs(inputs)
        self._settings, self._cleanup = inputs.settings, cleanup
        self._resolver = StyleResolver(inputs, self.designs)
        self._finished_groups: set[int] = set()
        """Row groups with no row left, which later passes need not read."""
        self.staged, self._ledger = self._hash_rows(), writer.ledger()
        self.stages: list[Stage] = []
        self.pilot: Pilot | None = None
        self.displaced: list[str] = []
        self._chapters: list[int] | None = None
        self._only: NDArray[np.intp] | None = None
        """The positions of the rows to speak, whatever their state, in place of all that are left."""

    def choose_rows(self, redo: Sequence[str]) -> None:
        inputs, settings = self.inputs, self._settings
        with self.staged.rows() as rows:
            if settings.chapters:
                present = pc.unique(column(rows.read(["chapter"]), "chapter")).drop_null().to_pylist()
                self._chapters = choose_chapters(settings.chapters, present)
            if not settings.redo_changed:
                refuse_remakes(inputs, self._ledger, rows)
            if sweep(self.writer, self._ledger):
                del self._ledger
                self._ledger = self.writer.ledger()
            if (inputs.folder.root / "rows.parquet").exists():
                with inputs.folder.rows() as before:
                    self.displaced = list(map(_out_of_use, left_behind(self._ledger, before, rows)))
            if redo:
                self._only = np.sort([position for position, _ in find_rows(rows, redo)])
        if settings.limit and not redo:
            self.pilot = Pilot(((batch, positions) for batch, positions, _ in self._left()), settings.limit)
            self._only = self.pilot.positions
        self.stages = self._stages(check_clips=bool(inputs.folder.info))

    def speak_only(self, positions: NDArray[np.intp]) -> None:
        """In ascending order."""
        self._only = positions
        self.stages = self._stages(check_clips=False)

    def hash_again(self) -> None:
        """Once voices are designed: a row's hash covers its clip's contents, which exist only now."""
        self.staged, self._finished_groups = self._hash_rows(), set()
        self.writer.write_rows(self.staged)
        self.writer.write_info(**{ROWS_FROM: self.rows_from})
        self.stages = self._stages(check_clips=False)

    def end(self) -> None:
        """Lets go of its view of the ledger, which for ten million rows is a fifth of a gigabyte."""
        del self._ledger

    def _hash_rows(self) -> StagedRows:
        rows, self.rows_from = staged_rows(self.inputs, self._resolver)
        return self._cleanup.enter_context(contextlib.closing(rows))

    def _stages(self, *, check_clips: bool) -> list[Stage]:
        stages: dict[str, Stage] = {}
        for batch, _, _ in self._left():
            styles, places = self._resolver.styles(batch)
            if check_clips:
                self._resolver.check_clips(styles)
            counts = np.bincount(places).tolist()
            characters = np.bincount(places, pc.utf8_length(said(batch)).to_numpy()).tolist()
            unstated: dict[str, list[int]] = {}
            for place, (style, count, length) in enumerate(zip(styles, counts, characters, strict=True)):
                stage = stages.setdefault(style.model.name, Stage(style.model))
                stage.rows += count
                stage.characters += int(length)
                stage.languages.add(style.voice.language)
                if not stage.clip and isinstance(style.voice.clip, str) and style.voice.clip.startswith("/"):
                    stage.clip = locate(style.voice.clip)
                if len(style.model.languages) == 1:
                    stage.guesses.certain = style.model.languages[0]
                elif self._settings.check == "asr" and language_code(style.voice.language) is None:
                    unstated.setdefault(style.model.name, []).append(place)
            for name, wanted in unstated.items():
                stages[name].guesses.add(said(batch).filter(np.isin(places, wanted)).to_pylist())
        return list(stages.values())

    def tasks(self, model: ModelInfo) -> Iterator[Task]:
        tries = self._settings.max_attempts
        for batch, positions, attempts in self._left():
            styles, places = self._resolver.styles(batch)
            texts = self._resolver.texts(batch, styles, places)
            cells = (batch.column("row_hash"), batch.column("id"), texts, column(batch, "seed"))
            numbers = (places.tolist(), positions.tolist(), attempts.tolist())
            for row_hash, id, text, seed, place, position, used in zip(
                *(values.to_pylist() for values in cells), *numbers, strict=True
            ):
                if styles[place].model is model:
                    folder = take_folder(position, self.inputs.shard)
                    yield Task(row_hash, id, text, styles[place], folder, seed, used + 1, used + tries)

    def _left(self) -> Iterator[tuple[pa.RecordBatch, NDArray[np.intp], NDArray[np.int32]]]:
        """The rows to speak, their positions in the manifest, and the attempts that they have had."""
        wanted = (PENDING, FAILED) if self._settings.retry_failed else (PENDING,)
        end = 0
        with self.staged.rows() as rows:
            for group in range(rows.num_row_groups):
                start, end = end, end + rows.metadata.row_group(group).num_rows
                if self._only is not None:
                    if not len(left := self._only[(start <= self._only) & (self._only < end)] - start):
                        continue
                elif group in self._finished_groups:
                    continue
                keys = rows.read_row_group(group, ["row_hash", "skip"], use_threads=False)
                states = states_of(keys, self._ledger)
                if self._only is None and not len(left := np.flatnonzero(np.isin(states.status, wanted))):
                    self._finished_groups.add(group)
                    continue
                if self._chapters is not None:
                    chapters = rows.read_row_group(group, ["chapter"])["chapter"].to_numpy()
                    left = left[np.isin(chapters[left], self._chapters)]
                if self.inputs.shard.count > 1:
                    ids = rows.read_row_group(group, ["id"], use_threads=False)["id"]
                    left = left[self.inputs.shard.holds(ids.take(left).to_pylist())]
                table = rows.read_row_group(group, use_threads=False) if len(left) else keys
                for offset in range(0, len(left), _TASKS_AT_ONCE):
                    some = left[offset : offset + _TASKS_AT_ONCE]
                    [batch] = table.take(some).combine_chunks().to_batches()
                    yield batch, start + some, states.attempts[some]


def _out_of_use(entry: Entry) -> str:
    return (
        f"The row {entry.id!r} has changed or gone, so {describe_take(entry)} is no longer used. It stays at "
        f"{entry.audio_path}: `pipeline takes` lists it, and `pipeline accept --take N` brings it back."
    )


def plan(inputs: RunInputs, redo: Sequence[str], cleanup: contextlib.ExitStack) -> RunPlan:
    """Takes the folder's lock, and writes `run.json` and `rows.parquet` unless the run is refused."""
    writer = cleanup.enter_context(inputs.folder.writing(inputs.shard, publish=False))
    try:
        planned = RunPlan(inputs, writer, cleanup)
        planned.choose_rows(redo)
    except ClipError:
        validated(inputs.settings, inputs.manifest, inputs.voices, clips=True)  # Its refusal names the rows.
        raise
    if draft := inputs.voices_draft:
        draft.save()
        log.info("The characters' voices are in %s.", draft.file)
        if inputs.settings.voices == draft.file.url:
            inputs.fingerprints["voices"] = fingerprint("voices", draft.file)
    # run.json first: a run that is killed between the two is then resumed with the same settings.
    record = resume.record(inputs.settings, inputs.manifest.location.url, inputs.models, writer.folder.info)
    record |= {PERFORMS: inputs.performs_tags, ROWS_FROM: planned.rows_from}
    # A kill between them must not leave the rows passing for those of either version of a changed file.
    known = writer.folder.info.get("inputs", {})
    unsure = {kind: now if now == known.get(kind) else UNKNOWN for kind, now in inputs.fingerprints.items()}
    writer.write_info(**record, folder=writer.folder.root.url, inputs=unsure)
    writer.write_rows(planned.staged)
    writer.write_info(inputs=inputs.fingerprints)
    for line in planned.displaced:
        log.warning("%s", line)
    return planned
