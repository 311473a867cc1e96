"""Drafts a book's voices file. What a person has written in it stays, comments too."""

from __future__ import annotations

import logging
import os
from collections.abc import Collection
from typing import Any

import tomlkit

from engine import RequestError
from engine.catalog import default_model, model_set
from pipeline.casting import proposal
from pipeline.casting.cast import read_cast
from pipeline.casting.pool import Candidate, given_voices, own_voices
from pipeline.casting.proposal import Part
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.files.outputs import Output, copy_names
from pipeline.manifest import Voices, VoiceSpec
from pipeline.manifest.characters import DIALOGUE, NARRATOR, name_key, owners
from pipeline.manifest.encoding import TextDecoder

log = logging.getLogger(__name__)

_HEADER = """\
# Who has which voice. Edit it freely: Quire only adds new characters, and counts the lines again.
# A character's `voice` is one of the model's, or the name of a [voices.NAME] table.
# To make one person of two, delete one's table and add its names to the other's.

"""
_FIELDS = ("preset", "clip", "transcript", "description", "sample_text", "language", "instruct")


class VoicesDraft:
    """`given` are voices of the user's from another file. `afresh` passes over what this one holds."""

    def __init__(
        self, file: Location, decoder: TextDecoder, given: Voices | None = None, *, afresh: bool = False
    ) -> None:
        self.file, self._decoder, self._given = file, decoder, given or Voices()
        self.notes: list[str] = []
        self._drops_voices = False
        is_there = not afresh and file.info().size
        self._before = Voices.load(file if is_there else None, decoder=decoder)
        self._document: Any = tomlkit.parse(
            decoder.text(file.read_bytes(), file.name) if is_there else _HEADER
        )

    @property
    def text(self) -> str:
        return tomlkit.dumps(self._document)

    @property
    def voices(self) -> Voices:
        return Voices.from_document(self._document.unwrap(), self.file)

    @property
    def characters(self) -> dict[str, dict[str, Any]]:
        return self._document.unwrap().get("characters", {})

    @property
    def model(self) -> str | None:
        """That of the file as it was found."""
        return self._before.model

    def save(self) -> None:
        data, output = self.text.encode(), Output(self.file)
        old = self.file.read_bytes() if self.file.exists() else b""
        if data == old:
            return
        if output.is_untouched():
            with output.replacing():
                self.file.write_bytes(data, durable=True)
            return
        if self._drops_voices:
            copy = next(copy for copy in copy_names(self.file) if not copy.exists())
            copy.write_bytes(old, durable=True)
            log.warning("Voices that this model lacks were replaced. The old file is %s.", copy)
        self.file.write_bytes(data, durable=True)

    def choose_model(self, model: str | None, language: str, *, cluster: bool = False) -> None:
        """Voices that another model than the file's cannot speak are proposed anew."""
        if not (model := model or self._before.model):
            model, notice = default_model([language], cluster=cluster)
            self.notes += filter(None, [notice])
        self._models = model_set(model)
        self._own = own_voices(self._models, language)
        model = locate(model).url if self._models.members[0].is_local else model
        if model != self._before.model:
            self._document["model"] = model
            self._drop_unspeakable()
        for kind in ("voices", "characters"):
            self._document.setdefault(kind, tomlkit.table(is_super_table=True))

    def _drop_unspeakable(self) -> None:
        def is_lost(name: str) -> bool:
            spec = self._given.over(self._before).get(name)
            try:
                self._models.for_voice(spec.kind, spec.preset).check_voice(spec.kind, preset=spec.preset)
            except RequestError:
                self._drops_voices = True
                return True
            return False

        for table in self._document.get("characters", {}).values():
            voice = table.get("voice", "")
            if voice and voice.casefold() not in (NARRATOR, DIALOGUE) and is_lost(voice):
                table["voice"] = ""
        for name in list(filter(is_lost, self._document.get("voices", {}))):
            del self._document["voices"][name]

    def set_role(self, role: str, voice: str | None, *, is_repeated: bool = False) -> None:
        """A flag that `is_repeated` from the last time must not undo an edit of the file."""
        if not voice or voice.casefold() == role:
            return
        asked = self._given.over(self._before).get(voice)
        if not (is_repeated and role in self._before.named):
            self._write_voice(role, asked)
        elif voice.casefold() not in self._given.named and _sound(asked) != _sound(self._before.named[role]):
            self.notes.append(
                f"[voices.{role}] in {self.file.name} is no longer {voice}, and the file decides. "
                f"Delete that table to have {voice} again."
            )

    def add_parts(self, parts: list[Part], *, deleted: Collection[str] = ()) -> None:
        """Each part's name is that of its table, if it has one. The `deleted` get none again."""
        tables = self._document["characters"]
        taken = {*owners(self.characters), *(name_key(part.name) for part in parts)}
        for name in tables.keys() - {part.name for part in parts}:
            tables[name]["lines"] = 0
        for part in parts:
            if part.name not in tables:
                if part.name in deleted:
                    continue
                names = {name_key(name): name for name in part.names if name_key(name) not in taken}
                taken |= names.keys()
                tables[part.name] = {"voice": "", "names": [part.name, *names.values()]}
                tables[part.name]["gender"] = part.gender or ""
            for key, value in {"lines": part.lines, "sample": part.sample}.items():
                if tables[part.name].get(key) != value:
                    tables[part.name][key] = value
            part.gender = tables[part.name].get("gender") or None

    def propose(self, parts: list[Part], cast: str | os.PathLike[str] | None = None) -> None:
        """A voice for each role and character that has none."""
        theirs = []
        if cast:
            theirs = given_voices(
                read_cast(locate(cast), self._given, self._decoder), self._models, self._own
            )
        if not (pool := theirs + self._own):
            raise Refusal(f"{self._document['model']} has no voices of its own. Give clips with --cast.")
        tables = self._document.get("characters", {})
        voices = {name: table.get("voice", "").strip().casefold() for name, table in tables.items()}
        pool = self._fill_roles(parts, pool, set(voices.values()))
        by_name, total = {part.name: part for part in parts}, sum(part.lines for part in parts)
        for part in (part for part in parts if voices.get(part.name) == ""):
            named = (self._given.named.get(name.casefold()) for name in (part.name, *part.names))
            voice = NARRATOR if part.narrates else DIALOGUE
            needs_one = not part.narrates and not proposal.is_minor(part, total)
            if own := next(filter(None, named), None):
                voice = own.name
            elif needs_one and (chosen := proposal.for_part(part, pool, voices, by_name)):
                voice = chosen.voice.name
                if chosen.voice.preset != voice.casefold() and voice.casefold() not in self._named():
                    self._write_voice(voice, chosen.voice)
            tables[part.name]["voice"], voices[part.name] = voice, voice.casefold()

    def _fill_roles(self, parts: list[Part], pool: list[Candidate], used: set[str]) -> list[Candidate]:
        """Returns what is left for the characters."""

        def left() -> list[Candidate]:
            roles = {_sound(voice) for key, voice in self._named().items() if key in (NARRATOR, DIALOGUE)}
            return [one for one in pool if _sound(one.voice) not in roles]

        def free() -> list[Candidate]:
            return [one for one in left() if one.voice.name.casefold() not in used]

        if NARRATOR not in self._named():
            gender = next((part.gender for part in parts if part.narrates), None)
            choices = [one for one in free() if one in self._own] or free() or pool
            self._write_voice(NARRATOR, proposal.for_narrator(choices, gender).voice)
        if DIALOGUE not in self._named():
            spare = proposal.for_dialogue([one for one in free() if one in self._own] or free())
            self._write_voice(DIALOGUE, spare.voice if spare else self._named()[NARRATOR])
        return left()

    def _named(self) -> dict[str, VoiceSpec]:
        own = {"characters": {}, "voices": self._document["voices"].unwrap()}
        return {**Voices.from_document(own, self.file).named, **self._given.named}

    def _write_voice(self, name: str, voice: VoiceSpec) -> None:
        table = {key: value for key in _FIELDS if (value := getattr(voice, key))} or {"preset": "default"}
        if voice.silence_after != VoiceSpec.silence_after:
            table["silence_after"] = voice.silence_after
        if spelt := next((one.voice.name for one in self._own if one.voice.preset == voice.preset), None):
            table |= {"preset": spelt} if voice.preset else {}
        if self.file.is_local and table.get("clip", "").startswith("/"):
            table["clip"] = os.path.relpath(table["clip"], self.file.parent.path)
        tables = self._document["voices"]
        name = next((known for known in tables if known.casefold() == name.casefold()), name)
        if tables.get(name) != table:
            tables[name] = table


def _sound(voice: VoiceSpec) -> tuple[Any, ...]:
    return (voice.preset or "default").casefold(), voice.clip, voice.description
