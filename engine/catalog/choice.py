"""Turns what a user typed after `--model` into checkpoints."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from engine.cards import count_cards
from engine.catalog.files import hub_config
from engine.catalog.registry import ALIASES, families, read_config
from engine.errors import ModelError, RequestError
from engine.info import PUBLISHED, ModelInfo
from engine.languages import language_code, language_name
from engine.piper.family import BY_LANGUAGE
from engine.request import Request
from engine.voice import VoiceKind

_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True)
class ModelSet:
    """The checkpoints that one model name stands for. The first speaks the voice `default`."""

    members: tuple[ModelInfo, ...]

    def for_kind(self, kind: VoiceKind) -> ModelInfo:
        """The member for this kind of voice; failing that the first, whose `check` says why not."""
        able = (info for info in self.members if info.speaks(kind) and not info.is_voice(info.label))
        return next(able, self.members[0])

    def for_voice(self, kind: VoiceKind, preset: str | None = None) -> ModelInfo:
        """As `for_kind`; but a Piper voice is a checkpoint of its own, which need not be a member."""
        info = self.for_kind(kind)
        if not preset or preset.lower() in info.presets:
            return info
        if member := next((member for member in self.members if member.is_voice(preset)), None):
            return member
        try:
            return _described_once(other) if (other := info.other_voice(preset)) else info
        except ModelError as error:
            raise RequestError(str(error)) from error

    def pick(self, request: Request) -> ModelInfo:
        """The member that speaks the request, or `RequestError`."""
        info = self.for_voice(request.voice.kind, request.voice.preset)
        info.check(request)
        return info


def model_set(model: str | os.PathLike[str], revision: str | None = None) -> ModelSet:
    """One checkpoint; or, for an alias of a size or a folder of checkpoints, one for each kind of voice.

    `revision` is a commit, tag or branch of one checkpoint, which `pin` then takes.
    """
    members = _members(os.fspath(model), revision)
    if revision and len(members) > 1:
        raise ModelError(f"A revision belongs to one checkpoint. Name one, such as {members[0].name}.")
    return ModelSet((replace(members[0], revision=revision),) if revision else members)


def _members(name: str, revision: str | None) -> tuple[ModelInfo, ...]:
    suffixes = tuple(filter(None, (family.suffix for family in families().values())))
    path = Path(os.path.abspath(os.path.expanduser(name)))
    if name.strip() and os.path.exists(path):
        if members := _local(path, suffixes):
            return members
        if name.lower() not in ALIASES:
            raise ModelError(f"{path} holds no model: no config.json, and no {' or '.join(suffixes)} file.")
    return tuple(_from_hub(member, suffixes, revision) for member in ALIASES.get(name.lower(), (name,)))


def describe(model: str | os.PathLike[str]) -> ModelInfo:
    """What a model can do. Only a hub model that is not in the catalogue takes a download, of its config."""
    return model_set(model).members[0]


_described_once = functools.lru_cache(256)(describe)


def default_model(languages: Iterable[str | None] = (), *, cluster: bool = False) -> tuple[str, str | None]:
    """The model for texts in these languages when none is named, and a line that the user must be shown."""
    if cluster or count_cards():
        return "qwen3-1.7b", None
    codes = sorted({code for code in map(language_code, languages) if code}) or ["en"]
    if len(codes) > 1 or codes[0] not in BY_LANGUAGE:
        raise ModelError(
            "No NVIDIA card was found, and no default Piper voice speaks "
            f"{' and '.join(map(language_name, codes))}. Name a model with --model."
        )
    voice = BY_LANGUAGE[codes[0]]
    other = " Kokoro (--model kokoro) is slower, and has more natural voices."
    other *= describe("kokoro").speaks_language(codes[0])
    return voice, f"No NVIDIA card found: speaking with the Piper voice {voice} on the CPU.{other}"


def _from_hub(name: str, suffixes: tuple[str, ...], revision: str | None) -> ModelInfo:
    if name.lower() in PUBLISHED:
        return PUBLISHED[name.lower()]
    is_own_name = any(family.locate(name) for family in families().values())
    if is_own_name or (_HUB_NAME.fullmatch(name) and not name.endswith(suffixes)):
        try:
            return read_config(name, hub_config(name, revision))
        except ModelError as error:
            if Path(name).parent.is_dir() and "/" in name:
                raise ModelError(f"There is no folder {name}. {error}") from error
            raise
    raise ModelError(
        f"There is no model or folder {name!r}. Give a folder, a hub name, a Piper voice such as "
        f"{BY_LANGUAGE['en']}, or one of: {', '.join(ALIASES)}."
    )


def _local(path: Path, suffixes: tuple[str, ...]) -> tuple[ModelInfo, ...]:
    if (path / "config.json").is_file():
        return (read_config(str(path), path / "config.json"),)
    voices = sorted(file for file in (path, *path.glob("*")) if file.suffix in suffixes and file.is_file())
    if len(voices) > 1:
        raise ModelError(f"{path} holds several voices. Name one, such as {voices[0]}.")
    if voices:
        return (read_config(str(voices[0]), Path(f"{voices[0]}.json")),)
    return _siblings(path)


def _siblings(parent: Path) -> tuple[ModelInfo, ...]:
    """Of the checkpoints in a folder, the largest of each variant."""
    found = []
    for config in sorted(parent.glob("*/config.json")):
        with suppress(ModelError):
            found.append(read_config(str(config.parent), config))
    members = []
    for variant in dict.fromkeys(info.variant for info in (*PUBLISHED.values(), *found) if info.variant):
        alike = [info for info in found if info.variant == variant]
        largest = [info for info in alike if info.size == max(other.size or "" for other in alike)]
        if len(largest) > 1:
            raise ModelError(
                f"{parent} holds both {largest[0].label} and {largest[1].label}. Name one of them."
            )
        members += largest
    return tuple(members)
