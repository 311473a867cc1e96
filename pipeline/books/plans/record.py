"""What `plan` wrote before anyone edited it. It is kept apart, since editors drop a file's metadata."""

from __future__ import annotations

import dataclasses
import json
import re
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pipeline.books.edits import SPOKEN_KEY
from pipeline.books.plans.inputs import is_of_first_release
from pipeline.books.plans.sheet import PLACE, Sheet, place_of
from pipeline.books.revision import Cells
from pipeline.files import Location
from pipeline.files.outputs import FOLDER
from pipeline.manifest import Metadata

_KEY = b"quire.planned"
_PLANNED_ID = re.compile(r"q[0-9a-f]{16}")
_NAME = re.compile(r"(.+)\.(\d+)\.planned")


@dataclass(frozen=True, kw_only=True)
class Record:
    table: pa.Table
    metadata: Metadata
    options: dict[str, Any]
    """Those of `PlanOptions` that were given. The lexicon's path starts at the plan's folder."""
    lexicon: dict[str, str] = field(default_factory=dict)
    retired: list[str] = field(default_factory=list)
    """The ids of the rows that updates have removed."""
    file: Location | None = None
    """None if the record was worked out from the plan."""


def write_record(plan: Location, record: Record) -> Location:
    """Earlier records stay: a kill may leave the earlier plan in place, or its owner may put it back."""
    number = max((number for name, number, _ in _records(plan) if name == plan.name), default=0) + 1
    facts = {name: getattr(record, name) for name in ("options", "lexicon", "retired")}
    stored = {_KEY: json.dumps(facts | {"metadata": record.metadata.to_json()})}
    file = plan.parent / FOLDER / f"{plan.name}.{number}.planned"
    with file.writing() as stream:
        pq.write_table(record.table.replace_schema_metadata(stored), stream, compression="zstd")
    return file


def find_record(plan: Location, sheet: Sheet) -> Record | None:
    """The one that most of the plan's rows came from. So a plan may be renamed within its folder."""
    marks, source = set(map(_mark, sheet.rows)), source_digest(sheet.metadata)
    found = [(name == plan.name, number, _read(file)) for name, number, file in _records(plan)]
    ranked = [
        (source in (None, source_digest(record.metadata)), is_named, number, record)
        for is_named, number, record in found
        if record
    ]
    # The .meta.json may be another draft's: a kill came between the two files, or only one was put back.
    is_known = any(fits and is_named for fits, is_named, *_ in ranked)
    best, merit = None, (0, False, False, 0)
    for fits, is_named, number, record in ranked:
        if (fits or is_known) if is_named else (fits and _may_be_renamed(sheet, record)):
            shared = len(
                marks.intersection(map(_mark, record.table.select([*PLACE, SPOKEN_KEY]).to_pylist()))
            )
            if not shared and is_named:  # The columns that only Quire uses may have been deleted.
                shared = len(set(sheet.ids).intersection(record.table["id"].to_pylist()))
            if shared and (shared, fits, is_named, number) > merit:
                best, merit = record, (shared, fits, is_named, number)
    return best


def _may_be_renamed(sheet: Sheet, record: Record) -> bool:
    """Not if the plan is from before there were records, or has more of the book, as beside a sample."""
    if is_of_first_release(sheet.metadata):
        return False
    marked = (
        id for id, row in zip(sheet.ids, sheet.rows, strict=True) if row.get(SPOKEN_KEY) and row.get("id")
    )
    return set(filter(_PLANNED_ID.fullmatch, marked)) <= {*record.table["id"].to_pylist(), *record.retired}


def source_digest(metadata: Metadata) -> str | None:
    source = metadata.extra.get("source")
    return source.get("sha256") if isinstance(source, dict) else None


def _mark(row: Cells) -> tuple[Any, ...]:
    return (*place_of(row), row.get(SPOKEN_KEY))


def _records(plan: Location) -> list[tuple[str, int, Location]]:
    names = (_NAME.fullmatch(info.base_name) for info in (plan.parent / FOLDER).list())
    return [(name[1], int(name[2]), plan.parent / FOLDER / name[0]) for name in names if name]


def _read(file: Location) -> Record | None:
    try:
        with file.open() as stream:
            table = pq.ParquetFile(stream).read()
        facts = json.loads((table.schema.metadata or {})[_KEY])
    except (pa.ArrowException, OSError, KeyError, ValueError):
        return None
    facts["metadata"] = Metadata.from_json(facts["metadata"], source=file.url)
    known = {field.name for field in dataclasses.fields(Record)}
    return Record(
        table=table.replace_schema_metadata(), file=file, **{n: facts[n] for n in known & facts.keys()}
    )
