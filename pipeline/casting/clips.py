"""A folder or a table of clips, as voices. A speaker's several clips are named `speaker/clip`."""

from __future__ import annotations

import logging
import posixpath
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
import pyarrow.fs as pafs

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest import VoiceSpec, cells
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.files import files_under
from pipeline.manifest.formats import open_source
from pipeline.manifest.ids import hash_values
from pipeline.manifest.normalise import resolve_clip_path, split_clips
from pipeline.manifest.problems import refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.manifest.schema import header_key

log = logging.getLogger(__name__)

_AUDIO = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a")
_TRANSCRIPTS = (".txt", ".normalized.txt", ".lab")
_TABLES = (".csv", ".tsv", ".jsonl", ".parquet")
_CLIP_HEADERS = "clip ref_audio audio audio_filepath audio_path file file_name filename path"
# What tables call their columns; the first that is there is used.
_HEADERS = {
    "clip": _CLIP_HEADERS.split(),
    "transcript": ["transcript", "ref_text", "text", "transcription", "sentence"],
    "voice": ["voice", "speaker", "speaker_id", "client_id", "name"],
    "weight": ["weight"],
}


class _NoClipColumn(ValueError):
    pass


def read_clips(
    source: Location, decoder: TextDecoder, traits: dict[str, dict[str, Any]] | None = None
) -> list[tuple[VoiceSpec, float]]:
    """Each clip's voice and weight. `traits` gets a table's other cells, such as `gender`, by voice."""
    try:
        kind = source.info().type
        if kind == pafs.FileType.NotFound:
            raise ValueError(f"there is no folder or table of clips at {source}.")
        clips = list((_in_folder if kind == pafs.FileType.Directory else _in_table)(source, decoder))
    except OSError as error:
        raise Refusal(f"Cannot read the clips in {source}: {error}") from error
    if not clips:
        raise ValueError(f"{source} holds no clip ({', '.join(_AUDIO)}).")
    names = list(_names(clips))
    if traits is not None:
        traits.update(
            (name, clip["traits"]) for name, clip in zip(names, clips, strict=True) if "traits" in clip
        )
    return [
        (VoiceSpec(name=name, clip=clip["clip"], transcript=clip.get("transcript")), clip.get("weight", 1.0))
        for name, clip in zip(names, clips, strict=True)
    ]


def _in_folder(folder: Location, decoder: TextDecoder) -> Iterator[dict[str, Any]]:
    """Transcripts are in a text file beside each clip, or in a table at the top of the folder."""
    names = files_under(folder)
    listed: dict[str, dict[str, Any]] = {}
    for name in names:
        if "/" not in name and name.lower().endswith(_TABLES):
            try:
                listed |= {clip["clip"]: clip for clip in _in_table(folder / name, decoder)}
            except _NoClipColumn as error:
                log.warning("No transcripts are taken from this table: %s", error)
    present = set(names)
    for name in names:
        stem, suffix = posixpath.splitext(name)
        if suffix.lower() not in _AUDIO:
            continue
        clip = {"clip": (folder / name).url}
        file = next((folder / (stem + end) for end in _TRANSCRIPTS if stem + end in present), None)
        if file and (words := decoder.text(file.read_bytes(), file.url).split()):
            clip["transcript"] = " ".join(words)
        yield clip | listed.get(clip["clip"], {})


def _in_table(file: Location, decoder: TextDecoder) -> Iterator[dict[str, Any]]:
    headers = {name: name for names in _HEADERS.values() for name in names}
    source = open_source(file, file.name, headers, decoder)
    places = {header_key(name): place for place, name in enumerate(source.schema.names)}
    found = {
        key: places[name] for key, names in _HEADERS.items() for name in reversed(names) if name in places
    }
    is_ljspeech = "clip" not in found and "id" in places and (file.parent / "wavs").exists()
    if "clip" not in found and not is_ljspeech:
        raise _NoClipColumn(f"{file} needs a column named `clip`. It has: {', '.join(source.schema.names)}.")
    found.setdefault("clip", places.get("id", 0))
    others = [
        place
        for place, field in enumerate(source.schema)
        if field.name and place not in found.values() and _is_trait(cells.plain_type(field.type))
    ]
    for batch, rows in source.batches(BATCH_ROWS, refuse):
        columns = {key: cells.plain(batch.column(place)) for key, place in found.items()}
        clips = split_clips(columns["clip"])
        columns["clip"] = clips.get("ref_audio", columns["clip"])
        columns = {key: _typed(key, values, file, rows) for key, values in columns.items()}
        columns["bytes"] = clips.get("ref_audio_bytes", pa.nulls(len(batch)))
        if others:
            columns["traits"] = batch.select(
                list({batch.schema.names[p]: p for p in others}.values())
            ).to_struct_array()
        for row, clip in zip(rows.to_pylist(), pa.table(columns).to_pylist(), strict=True):
            path = f"wavs/{clip['clip']}.wav" if is_ljspeech else clip["clip"]
            clip["clip"] = clip.pop("bytes") or (path and resolve_clip_path(path, file.parent))
            if not clip["clip"]:
                raise ValueError(f"{file.name}, row {row} names no clip.")
            yield {key: value for key, value in clip.items() if value is not None}


def _is_trait(kind: pa.DataType) -> bool:
    return not pa.types.is_nested(kind) and kind != pa.binary()


def _typed(key: str, values: pa.Array, file: Location, rows: pa.Array) -> pa.Array:
    def complain(position: int, message: str) -> None:
        raise ValueError(f"{file.name}, row {rows[position].as_py()}: {key} {message}")

    if key == "weight":
        return cells.convert(values, pa.float64(), complain)
    return cells.null_if_blank(cells.convert(values, pa.string(), complain), trim=True)


def _names(clips: list[dict[str, Any]]) -> Iterator[str]:
    paths = [clip["clip"] for clip in clips if isinstance(clip["clip"], str)]
    shared = len(posixpath.commonprefix(paths).rpartition("/")[0]) + 1
    speakers = Counter(clip.get("voice") for clip in clips)
    for clip in clips:
        if isinstance(clip["clip"], str):
            stem = posixpath.splitext(clip["clip"][shared:])[0]
        else:
            stem = f"clip-{hash_values(pa.array([clip['clip']]))[0]:016x}"
        speaker = clip.get("voice")
        if speaker is None:
            yield stem
        else:
            yield speaker if speakers[speaker] == 1 else f"{speaker}/{stem.removeprefix(f'{speaker}/')}"
