"""Who speaks in the book, and the voices that they can be given."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import os
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import tomlkit

from engine import EngineError
from engine.catalog import model_set
from pipeline.casting.pool import own_voices
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.outputs import copy_names
from pipeline.manifest import Voices, VoiceSpec
from pipeline.manifest.characters import CHARACTER, name_key, owners, voices_beside
from pipeline.manifest.voices import DEFAULT
from pipeline.run.planning.characters import in_run_folder
from pipeline.studio.changes import Change, expect, perform
from pipeline.studio.desk import Desk
from pipeline.studio.speaking import catch_up

_MOST_PARTS = 300
_SAMPLE_CHARACTERS = 90


def _files(desk: Desk) -> list[Location]:
    """The run's voices file, and then that of its characters."""
    sources = desk.folder.sources
    found = [sources["voices"]] if "voices" in sources else []
    if CHARACTER in desk.index().names:
        found += [
            file for file in (voices_beside(sources["manifest"]), in_run_folder(desk.root)) if file.exists()
        ]
    return list(dict.fromkeys(found))


def _voices(desk: Desk) -> Voices:
    voices = Voices(default=desk.folder.info.get("settings", {}).get("voice", DEFAULT))
    for file in _files(desk):
        voices = voices.over(Voices.load(file, decoder=desk.decoder))
    return voices


def _sounds_like(spec: VoiceSpec) -> str:
    return spec.preset or spec.description or (os.path.basename(spec.clip_name) if spec.clip else DEFAULT)


def choices(desk: Desk) -> dict[str, Any]:
    """The voices and the characters that a line can be given."""
    voices, info = _voices(desk), desk.folder.info
    offered = {spec.name: f"{spec.name} ({_sounds_like(spec)})" for spec in voices.named.values()}
    with contextlib.suppress(EngineError, KeyError):
        own = own_voices(model_set(info["settings"]["model"]), desk.index().metadata.language or "en")
        for voice, gender in own:
            if voice.preset and voice.name.casefold() not in voices.named:
                offered[voice.name] = f"{voice.name} ({gender})" if gender else voice.name
    characters = [name for file in _files(desk) for name in _document(desk, file).get("characters", {})]
    return {
        "voices": [{"name": name, "label": label} for name, label in offered.items()],
        "characters": characters,
    }


def list_parts(desk: Desk) -> dict[str, Any]:
    """Each character, and each voice that speaks rows of no character. The largest part comes first."""
    index, voices, groups = desk.index(), _voices(desk), []
    for start, table in index.scan(["text", "skip", "voice", CHARACTER]):
        at = np.arange(start, start + len(table))
        # The best sample has audio, and is of about one breath's length.
        unfit = np.abs(pc.utf8_length(table["text"]).fill_null(0).to_numpy() - _SAMPLE_CHARACTERS).clip(
            0, 999
        )
        rank = (unfit + 1000 * ~index.is_ok[at]).astype(np.int64) << 32 | at
        cells = {
            "name": table[CHARACTER].cast(pa.string()),
            "voice": table["voice"],
            "rank": rank,
            "seconds": index.seconds[at],
        }
        groups.append(pa.table(cells).filter(table["skip"].is_null()))
    totals = (
        pa.concat_tables(groups)
        .group_by(["name", "voice"])
        .aggregate([("rank", "min"), ("rank", "count"), ("seconds", "sum")])
    )
    names = owners(
        {k: v for file in _files(desk) for k, v in _document(desk, file).get("characters", {}).items()}
    )
    parts: dict[tuple[bool, str], dict[str, Any]] = {}
    for row in totals.sort_by([("rank_count", "descending")])[: 4 * _MOST_PARTS].to_pylist():
        character, voice = names.get(name_key(row["name"] or "")), row["voice"] or DEFAULT
        spec = voices.get(voices.of_character(character) if character else voice)
        part = {"name": character or voice, "is_character": bool(character), "lines": 0, "seconds": 0}
        part |= {
            "voice": spec.name if character else _sounds_like(spec),
            "sample": row["rank_min"] & 0xFFFF_FFFF,
        }
        part = parts.setdefault((bool(character), character or voice), part)
        part["lines"] += row["rank_count"]
        part["seconds"] += row["seconds_sum"]
    listed = sorted(parts.values(), key=lambda part: -part["lines"])[:_MOST_PARTS]
    samples = index.lines([part["sample"] for part in listed])
    listed = [part | {"sample": sample} for part, sample in zip(listed, samples, strict=True)]
    return {"parts": listed, "is_whole": len(totals) <= _MOST_PARTS, **choices(desk)}


def recast(desk: Desk, name: str, is_character: bool, voice: str) -> dict[str, Any]:
    catch_up(desk)
    voices, label = _voices(desk), f"Gave {name} the voice {voice}"
    key = ["voices", name]
    new: Any
    if is_character:
        key, new = ["characters", name, "voice"], voice
    elif name.casefold() == voices.default.casefold() and name.casefold() not in voices.named:
        old = desk.folder.info.get("settings", {}).get("voice")
        return perform(
            desk, swap_default, Change(kind="default voice", key=None, old=old, new=voice, label=label)
        )
    else:
        spec = dataclasses.asdict(voices.get(voice))
        key[1] = voices.get(name).name
        new = {k: v for k, v in spec.items() if k != "name" and v not in (None, getattr(VoiceSpec, k))} or {
            "preset": DEFAULT
        }
        if language := voices.get(name).language:  # It is that of the part's rows, whoever speaks them.
            new["language"] = language
    old = _at(_document(desk, _file_with(desk, key)), key)
    if old == new:
        return {"message": "Nothing has changed."}
    return perform(desk, swap_voice, Change(kind="voice", key=key, old=old, new=new, label=label))


def swap_default(desk: Desk, change: Change) -> None:
    expect(desk.folder.info.get("settings", {}).get("voice"), change, "The run's voice")
    desk.set_setting("voice", change.new)


def swap_voice(desk: Desk, change: Change) -> None:
    file, is_first = _file_with(desk, change.key), not _files(desk)
    document = _document(desk, file)
    expect(_at(document, change.key), change, f"{change.key[1]} in {file.name}")
    if change.key[0] == "characters" and _at(document, change.key[:2]) is None:
        raise Refusal(f"{file.name} has no character {change.key[1]!r}.")
    table = document.setdefault(change.key[0], tomlkit.table(is_super_table=True))
    table = table[change.key[1]] if len(change.key) > 2 else table
    if change.new is None:
        del table[change.key[-1]]
    else:
        table[change.key[-1]] = change.new
    if not (text := tomlkit.dumps(document)).strip():
        desk.set_setting("voices", None)
        file.delete()
        return
    file.write_bytes(text.encode(), durable=True)
    if is_first:
        desk.set_setting("voices", file.url)


def _file_with(desk: Desk, key: list[str]) -> Location:
    """The voices file that has this voice or character; or else the first, or a new one."""
    if files := _files(desk):
        return next((file for file in files if _at(_document(desk, file), key[:2]) is not None), files[0])
    manifest = desk.folder.sources["manifest"]
    file = voices_beside(manifest) if manifest.info().is_file else in_run_folder(desk.root)
    return next(name for name in itertools.chain([file], copy_names(file)) if not name.exists())


def _document(desk: Desk, file: Location) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(desk.decoder.text(file.read_bytes(), file.name) if file.exists() else "")
    except ValueError as error:
        raise Refusal(f"Cannot read the voices file {file}: {error}") from error


def _at(document: tomlkit.TOMLDocument, key: list[str]) -> Any:
    found: Any = document.unwrap()
    for part in key:
        found = (found or {}).get(part)
    return found
