"""A manifest row as a Python object."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from engine import Sampling
from pipeline.settings.kinds import kind_of

SAMPLING_COLUMNS = tuple(field.name for field in dataclasses.fields(Sampling))
LENGTH_COLUMNS = ("min_seconds", "max_seconds", "duration", "speed")
MAX_PAUSE_SECONDS = 600
OPENING_CREDITS, CLOSING_CREDITS = CREDITS = ("opening credits", "closing credits")
"""The `kind` of the rows that an audiobook sets apart from its chapters."""


@dataclass(kw_only=True, slots=True)
class Row:
    """Each field is a column with a meaning. None is an empty cell: the run's own setting holds."""

    id: str = ""
    text: str = ""
    spoken: str | None = None
    voice: str | None = None
    ref_audio: str | None = None
    ref_audio_bytes: bytes | None = field(default=None, repr=False)
    ref_text: str | None = None
    language: str | None = None
    instruct: str | None = None
    seed: int | None = None
    chapter: int | None = None
    chapter_title: str | None = None
    pause_after: float | None = None
    skip: str | None = None
    greedy: bool | None = None
    temperature: float | None = None
    top_k: int | None = None
    top_p: float | None = None
    repetition_penalty: float | None = None
    predictor_temperature: float | None = None
    predictor_top_k: int | None = None
    predictor_top_p: float | None = None
    steps: int | None = None
    guidance: float | None = None
    min_seconds: float | None = None
    max_seconds: float | None = None
    duration: float | None = None
    speed: float | None = None

    @property
    def say(self) -> str:
        return self.spoken or self.text

    def sampling(self, default: Sampling) -> Sampling:
        """The run's sampling settings with this row's own on top."""
        own = self._given(SAMPLING_COLUMNS)
        return dataclasses.replace(default, **own) if own else default

    def lengths(self) -> dict[str, Any]:
        """The length settings that this row gives, as arguments of `engine.Request`."""
        return self._given(LENGTH_COLUMNS)

    def _given(self, columns: tuple[str, ...]) -> dict[str, Any]:
        return {name: value for name in columns if (value := getattr(self, name)) is not None}


_TYPES = {str: pa.string(), bytes: pa.binary(), int: pa.int64(), float: pa.float64(), bool: pa.bool_()}
COLUMNS: dict[str, pa.DataType] = {f.name: _TYPES[kind_of(Row, f.name)] for f in dataclasses.fields(Row)}


def rows(batch: pa.RecordBatch | pa.Table) -> list[Row]:
    names = [name for name in batch.schema.names if name in COLUMNS]
    columns = [batch.column(name).to_pylist() for name in names]
    return [Row(**dict(zip(names, cells, strict=True))) for cells in zip(*columns, strict=True)]
