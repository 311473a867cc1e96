"""Finds the voices file of a run's characters: beside a plan, or for a book in the run folder."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from pipeline.files import Location, locate
from pipeline.manifest import Manifest, Voices
from pipeline.manifest.characters import CHARACTER, DIALOGUE, NARRATOR, voices_beside
from pipeline.manifest.encoding import TextDecoder
from pipeline.run.settings import RunSettings
from pipeline.store import RunFolder

if TYPE_CHECKING:
    from pipeline.books.plan import BookPlan
    from pipeline.casting.voices_draft import VoicesDraft

_FLAGS = {NARRATOR: "voice", DIALOGUE: "dialogue_voice"}


def in_run_folder(root: Location) -> Location:
    return root / "voices.toml"


def given_voices(settings: RunSettings, file: Location, decoder: TextDecoder) -> Voices:
    """Those of `--voices`, unless that is the file which the run itself keeps."""
    is_own = settings.characters and settings.voices and locate(settings.voices) == file
    return Voices.load(None if is_own else settings.voices, default=settings.voice, decoder=decoder)


def beside_plan(manifest: Manifest, decoder: TextDecoder) -> tuple[Location, Voices] | None:
    file = voices_beside(manifest.location)
    if CHARACTER not in manifest.schema.names or not file.exists():
        return None
    voices = Voices.load(file, decoder=decoder)
    return (file, voices) if voices.casts_characters else None


def draft_for_book(
    plan: BookPlan,
    file: Location,
    given: Voices,
    settings: RunSettings,
    earlier: RunFolder | None,
    decoder: TextDecoder,
) -> VoicesDraft:
    from pipeline.books.characters.parts import cast_parts
    from pipeline.casting.voices_draft import VoicesDraft

    draft = VoicesDraft(file, decoder, given)
    known = earlier.info.get("settings", {}) if earlier else {}
    model = settings.model or draft.model or known.get("model") or given.model
    draft.choose_model(model, plan.metadata.language or "en", cluster=bool(settings.address))
    for role, flag in _FLAGS.items():
        voice = getattr(settings, flag)
        draft.set_role(role, voice, is_repeated=voice == known.get(flag))
    before = []
    if earlier:
        with earlier.rows() as rows:
            if CHARACTER in rows.schema_arrow.names:
                before = rows.read([CHARACTER])[CHARACTER].unique().to_pylist()
    cast_parts(draft, plan.table, plan.characters, cast=settings.cast, planned_before=before)
    return draft


def with_draft(given: Voices, draft: VoicesDraft, settings: RunSettings) -> Voices:
    """The draft holds what the flags ask for. Only a voice of `--voices` is read anew from there."""
    named = dict(given.named)
    for role, flag in _FLAGS.items():
        if own := given.named.get((getattr(settings, flag) or "").casefold()):
            named[role] = replace(own, name=role)
    default = settings.voice if settings.voice and NARRATOR in named else NARRATOR
    return replace(given, named=named, default=default, model=None).over(draft.voices)
