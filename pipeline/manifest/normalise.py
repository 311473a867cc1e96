"""Gives one file's cells their meaning: names, types, ids, clip paths and skipped rows."""

from __future__ import annotations

import functools
import os
from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipeline.files import Location, is_url, locate
from pipeline.manifest import cells
from pipeline.manifest.formats.source import Source
from pipeline.manifest.ids import IdMaker
from pipeline.manifest.problems import Problem, Report
from pipeline.manifest.schema import COLUMNS, MAX_TEXT_CHARACTERS, map_columns
from pipeline.manifest.skips import EMPTY, FALSE_WORDS, MARKED, TRUE_WORDS, Skip
from pipeline.manifest.splits import SPLIT

_KEPT_AS_WRITTEN = ("text", "spoken", "chapter_title")
# Binary cells this short are paths that lost their string type: no usable clip is so small.
_MAX_PATH_BYTES = 1024


class Normaliser:
    def __init__(self, source: Source, mapping: Mapping[str, str], split: str | None = None) -> None:
        """`split` is the one that the file's name tells of. A column of that name wins."""
        self.source = source
        self._positions = map_columns(source.schema.names, mapping, source.name)
        types = {name: cells.plain_type(source.schema.field(at).type) for name, at in self._positions.items()}
        if "ref_audio" in types and (types["ref_audio"] == pa.binary() or _is_audio(types["ref_audio"])):
            types["ref_audio_bytes"] = pa.binary()
        self._split = None if SPLIT in types else split
        if self._split:
            types[SPLIT] = pa.string()
        self.schema = pa.schema((name, COLUMNS.get(name, kind)) for name, kind in types.items())

    def columns(
        self, raw: pa.RecordBatch, rows: pa.Array, ids: IdMaker, report: Report
    ) -> dict[str, pa.Array]:
        def complain(name: str, position: int, message: str) -> None:
            report(Problem(self.source.name, rows[position].as_py(), f"{name} {message}"))

        columns = {name: cells.plain(raw.column(at)) for name, at in self._positions.items()}
        if "ref_audio" in columns:
            columns |= split_clips(columns["ref_audio"])
        for name in [name for name in COLUMNS if name in columns]:
            values = cells.convert(columns[name], COLUMNS[name], functools.partial(complain, name))
            if values.type == pa.string():
                values = _within_limit(values, functools.partial(complain, name))
                values = cells.null_if_blank(values, trim=name not in _KEPT_AS_WRITTEN)
            columns[name] = values
        columns["text"] = columns["text"].fill_null("")
        # Ids come from clip paths as written, so that moving the manifest renames nothing.
        columns["id"] = ids.ids(pa.record_batch(columns))
        columns["skip"] = _skip_reasons(columns)
        if "ref_audio" in columns:
            columns["ref_audio"] = _resolve_paths(columns["ref_audio"], self.source.location.parent)
        if self._split:
            columns[SPLIT] = pa.repeat(self._split, len(rows))
        return columns | {"_file": pa.repeat(self.source.name, len(rows)), "_row": rows}


def resolve_clip_path(path: str, folder: Location) -> str:
    """A relative path starts at `folder`, unless the file is only to be found another usual way."""
    if is_url(path) and not path.startswith("file:"):
        return path
    clip = locate(path, base=folder)
    if clip.is_local and not os.path.exists(clip.path):
        # Lists made on Windows have backslashes, and OmniVoice's start at the working directory.
        others = (locate(path.replace("\\", "/"), base=folder).path, locate(path).path)
        return next(filter(os.path.exists, others), clip.path)
    return clip.url


def _is_audio(kind: pa.DataType) -> bool:
    """Whether this is Hugging Face's `Audio` feature."""
    return pa.types.is_struct(kind) and any(field.name in ("bytes", "path") for field in kind)


def split_clips(clips: pa.Array) -> dict[str, pa.Array]:
    """`ref_audio` and `ref_audio_bytes`, for a column that may hold audio; nothing for one of paths."""
    if _is_audio(clips.type):
        fields = dict(zip((field.name for field in clips.type), clips.flatten(), strict=True))
        data = fields.get("bytes", pa.nulls(len(clips))).cast(pa.binary())
        paths = fields.get("path", pa.nulls(len(clips))).cast(pa.string())
        # Where there are bytes, the path is only the original file name.
        return {"ref_audio": cells.null_where(paths, data.is_valid()), "ref_audio_bytes": data}
    if clips.type == pa.binary():
        is_path = pc.and_(
            pc.less_equal(pc.binary_length(clips), _MAX_PATH_BYTES),
            pc.invert(pc.match_substring(clips, "\0")),
        )
        return {
            "ref_audio": cells.null_where(clips, pc.invert(is_path)),
            "ref_audio_bytes": cells.null_where(clips, is_path),
        }
    return {}


def _within_limit(values: pa.Array, complain: cells.Complain) -> pa.Array:
    if values.nbytes <= MAX_TEXT_CHARACTERS:
        return values
    too_long = pc.greater(pc.utf8_length(values), MAX_TEXT_CHARACTERS).fill_null(False)
    for position in np.flatnonzero(too_long):
        complain(int(position), f"is over the limit of {MAX_TEXT_CHARACTERS:,} characters.")
    return cells.null_where(values, too_long)


def _skip_reasons(columns: Mapping[str, pa.Array]) -> pa.Array:
    said = pc.coalesce(columns["spoken"], columns["text"]) if "spoken" in columns else columns["text"]
    wordless = pc.if_else(pc.equal(said, ""), EMPTY, Skip.NO_WORDS.value)
    has_words = pc.match_substring_regex(said, "[A-Za-z0-9]")  # Far quicker than all scripts' letters.
    if has_words.false_count:
        has_words = pc.match_substring_regex(said, r"[\pL\pN]")
    reasons = cells.null_where(wordless, has_words)
    if "skip" not in columns:
        return reasons
    given, word = columns["skip"], pc.utf8_lower(columns["skip"])
    given = pc.if_else(pc.is_in(word, pa.array(TRUE_WORDS)), MARKED, given)
    return pc.coalesce(cells.null_where(given, pc.is_in(word, pa.array(FALSE_WORDS))), reasons)


def _resolve_paths(paths: pa.Array, folder: Location) -> pa.Array:
    encoded = paths.dictionary_encode()
    resolved = [resolve_clip_path(path, folder) for path in encoded.dictionary.to_pylist()]
    return pa.array(resolved, pa.string()).take(encoded.indices)
