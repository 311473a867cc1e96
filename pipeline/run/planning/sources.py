"""A run's rows as it will hash and speak them: a book is planned, then rows are cast and respelt."""

from __future__ import annotations

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from pipeline.books.edits import SPOKEN_KEY
from pipeline.books.options import LAYOUT, PlanOptions, is_book
from pipeline.casting import apply_cast
from pipeline.casting.characters import CharacterManifest
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest import Manifest, Voices, open_manifest, write_manifest
from pipeline.manifest.characters import CHARACTER, GUESS
from pipeline.manifest.encoding import TextDecoder
from pipeline.run.planning import characters
from pipeline.run.planning.edited import with_edits, without_edits
from pipeline.run.planning.held_forms import HeldForms
from pipeline.run.planning.held_ids import hold_ids
from pipeline.run.planning.recipe import FOR_BOOKS, Recipe
from pipeline.run.planning.respelt import RespeltManifest
from pipeline.run.planning.witness import Witness
from pipeline.run.settings import RunSettings
from pipeline.store import RunFolder
from pipeline.store.row_edits import read_edits
from pipeline.store.shard import WHOLE, Shard

if TYPE_CHECKING:
    from pipeline.books.plan import BookPlan
    from pipeline.casting.voices_draft import VoicesDraft


class Sources(NamedTuple):
    manifest: Manifest
    voices: Voices
    recipe: Recipe
    voices_file: Location | None
    """That of the characters, which the user need not name."""
    voices_draft: VoicesDraft | None
    """What that file is to hold, for a book."""
    witness: Witness
    """The rows before their spoken forms are made."""


@contextlib.contextmanager
def open_rows(
    settings: RunSettings, earlier: RunFolder | None = None, decoder: TextDecoder | None = None
) -> Iterator[tuple[Manifest, Voices]]:
    with open_sources(settings, earlier, decoder) as sources:
        yield sources.manifest, sources.voices


@contextlib.contextmanager
def open_sources(
    settings: RunSettings, earlier: RunFolder | None, decoder: TextDecoder | None, shard: Shard = WHOLE
) -> Iterator[Sources]:
    """Rows that `earlier` has keep their ids, cuts, spoken forms and cast voices."""
    root = earlier.root if earlier else settings.out
    earlier = earlier if earlier and (earlier.root / "rows.parquet").exists() else None
    source, decoder = locate(settings.manifest), decoder or TextDecoder(settings.encoding)
    edits = read_edits(earlier.root) if earlier else {}
    with tempfile.TemporaryDirectory(prefix="quire-") as name, without_edits(earlier) as earlier:
        kept = characters.in_run_folder(locate(root or name))
        voices, file, draft = characters.given_voices(settings, kept, decoder), None, None
        lexicon = _on_disk(locate(settings.lexicon), Path(name, "lexicon")) if settings.lexicon else None
        planned = _is_book(settings)
        recipe = Recipe.of(settings, planned, lexicon, decoder)
        if planned:
            plan = _planned(source, settings, lexicon, Path(name), decoder)
            plan = _held(plan, earlier, recipe, settings)
            if settings.characters and not voices.casts_characters:
                draft = characters.draft_for_book(plan, kept, voices, settings, earlier, decoder)
                file, voices = kept, characters.with_draft(voices, draft, settings)
                plan.warnings.extend(draft.notes)
            manifest = _as_manifest(plan, source, Path(name))
        else:
            manifest = _listed(source, settings, decoder)
            manifest = hold_ids(manifest, earlier) if earlier else manifest
            if not voices.casts_characters and (beside := characters.beside_plan(manifest, decoder)):
                file, voices = beside[0], voices.over(beside[1])
        manifest = with_edits(manifest, edits, [CHARACTER, "voice"])
        if CHARACTER in manifest.schema.names and (voices.casts_characters or GUESS in manifest.schema.names):
            manifest = CharacterManifest(manifest, voices)
        if settings.cast and not (planned and settings.characters):
            manifest, voices = apply_cast(
                settings.cast, manifest, voices, seed=settings.seed or 0, earlier=earlier, decoder=decoder
            )
        manifest = witness = Witness(manifest, edits)
        if not planned and (settings.spoken_form or lexicon or SPOKEN_KEY in manifest.schema.names):
            held = _held_forms(earlier, recipe, settings)
            # Where every form is made anew, only all of them show which finished rows would be remade.
            share = shard if held or not earlier else WHOLE
            manifest = RespeltManifest(manifest, voices, settings.spoken_form, lexicon, decoder, held, share)
        manifest = with_edits(manifest, edits, ["spoken", "pause_after"], recipe.lexicon)
        yield Sources(manifest, voices, recipe, file, draft, witness)


def refuse_book_settings(settings: RunSettings) -> None:
    for name in (*FOR_BOOKS, *LAYOUT):
        if getattr(settings, name) is not None and not _is_book(settings):
            flag, manifest = name.replace("_", "-"), settings.manifest
            raise Refusal(f"{flag} is for a book, and {manifest} is a manifest. Plan the book with it.")


def _is_book(settings: RunSettings) -> bool:
    return not settings.columns and is_book(settings.manifest)


def _on_disk(file: Location, folder: Path) -> Path:
    if file.is_local:
        return Path(file.path)
    locate(folder / file.name).write_bytes(file.read_bytes())
    return folder / file.name


def _planned(
    book: Location, settings: RunSettings, lexicon: Path | None, scratch: Path, decoder: TextDecoder
) -> BookPlan:
    from pipeline.books.plan import plan_book

    options = PlanOptions(
        lexicon=lexicon, **settings.those_given(["language", "spoken_form", *FOR_BOOKS, *LAYOUT])
    )
    plan = plan_book(_on_disk(book, scratch / "book"), options, decoder=decoder)
    if not book.is_local:
        plan.metadata.extra["source"]["path"] = book.url
    return plan


def _held(plan: BookPlan, earlier: RunFolder | None, recipe: Recipe, settings: RunSettings) -> BookPlan:
    from pipeline.run.planning.held_book import hold_book

    if earlier and (before := recipe.before(earlier, settings)).is_book:
        return hold_book(plan, earlier, recipe, before, replan=settings.replan)
    return plan


def _held_forms(earlier: RunFolder | None, recipe: Recipe, settings: RunSettings) -> HeldForms | None:
    if not earlier or settings.replan:
        return None
    before = recipe.before(earlier, settings)
    if before.is_book or recipe.asks_for_other_rows(before):
        return None
    return HeldForms(earlier, recipe.touched_since(before))


def _as_manifest(plan: BookPlan, book: Location, scratch: Path) -> Manifest:
    # Errors quote this name.
    file = scratch / f"the plan of {book.name[-40:]}.parquet"
    write_manifest(plan.table.drop_columns(SPOKEN_KEY), file, metadata=plan.metadata)
    manifest = open_manifest(file)
    manifest.location, manifest.warnings = book, plan.warnings
    return manifest


def _listed(source: Location, settings: RunSettings, decoder: TextDecoder) -> Manifest:
    manifest = open_manifest(source, columns=settings.columns, encoding=decoder)
    if settings.language:
        manifest.metadata = dataclasses.replace(manifest.metadata, language=settings.language)
    return manifest
