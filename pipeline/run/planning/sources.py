"""A run's rows as it will hash and speak them: a book is planned, then rows are cast and respelt."""

from __future__ import annotations

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path

from pipeline.books.edits import SPOKEN_KEY
from pipeline.books.options import PlanOptions, is_book
from pipeline.casting import apply_cast
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest import Manifest, Voices, open_manifest, write_manifest
from pipeline.manifest.encoding import TextDecoder
from pipeline.run.planning.respelt import RespeltManifest
from pipeline.run.settings import RunSettings
from pipeline.store import RunFolder

_FOR_BOOKS = ("dialogue_voice", "notes", "max_chars")


@contextlib.contextmanager
def open_rows(
    settings: RunSettings, earlier: RunFolder | None = None, decoder: TextDecoder | None = None
) -> Iterator[tuple[Manifest, Voices]]:
    """Rows that `earlier` has cast keep their voices."""
    source, decoder = locate(settings.manifest), decoder or TextDecoder(settings.encoding)
    voices = Voices.load(settings.voices, default=settings.voice, decoder=decoder)
    with tempfile.TemporaryDirectory(prefix="quire-") as name:
        lexicon = _on_disk(locate(settings.lexicon), Path(name, "lexicon")) if settings.lexicon else None
        planned = _is_book(settings)
        if planned:
            manifest = _planned(source, settings, lexicon, Path(name), decoder)
        else:
            manifest = _listed(source, settings, decoder)
        if settings.cast:
            manifest, voices = apply_cast(
                settings.cast, manifest, voices, seed=settings.seed or 0, earlier=earlier, decoder=decoder
            )
        if not planned and (settings.spoken_form or lexicon or SPOKEN_KEY in manifest.schema.names):
            manifest = RespeltManifest(manifest, voices, settings.spoken_form, lexicon, decoder)
        yield manifest, voices


def refuse_book_settings(settings: RunSettings) -> None:
    for name in _FOR_BOOKS:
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
) -> Manifest:
    from pipeline.books.plan import plan_book

    options = PlanOptions(lexicon=lexicon, **settings.those_given(["language", "spoken_form", *_FOR_BOOKS]))
    plan = plan_book(_on_disk(book, scratch / "book"), options, decoder=decoder)
    if not book.is_local:
        plan.metadata.extra["source"]["path"] = book.url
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
