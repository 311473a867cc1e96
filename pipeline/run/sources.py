"""A run's rows as it will hash and speak them: a book is planned, then rows are respelt and cast."""

from __future__ import annotations

import contextlib
import dataclasses
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from pipeline.books.options import DEFAULT_MAX_CHARS, PlanOptions, is_book
from pipeline.casting import apply_cast
from pipeline.errors import Refusal
from pipeline.location import Location, locate
from pipeline.manifest import Manifest, Voices, open_manifest, write_manifest
from pipeline.manifest.problems import Report, refuse
from pipeline.manifest.reader import BATCH_ROWS
from pipeline.run.settings import RunSettings
from pipeline.store import RunFolder

_FOR_BOOKS = ("dialogue_voice", "notes", "max_chars")


@contextlib.contextmanager
def open_rows(settings: RunSettings, earlier: RunFolder | None = None) -> Iterator[tuple[Manifest, Voices]]:
    """Rows that `earlier` has cast keep their voices."""
    source, voices = locate(settings.manifest), Voices.load(settings.voices, default=settings.voice)
    with tempfile.TemporaryDirectory(prefix="quire-") as name:
        lexicon = _on_disk(locate(settings.lexicon), Path(name, "lexicon")) if settings.lexicon else None
        if not settings.columns and is_book(source):
            manifest = _planned(source, settings, lexicon, Path(name))
        else:
            manifest = _listed(source, settings, lexicon)
        if settings.cast:
            manifest, voices = apply_cast(
                settings.cast, manifest, voices, seed=settings.seed or 0, earlier=earlier
            )
        yield manifest, voices


def _on_disk(file: Location, folder: Path) -> Path:
    if file.is_local:
        return Path(file.path)
    locate(folder / file.name).write_bytes(file.read_bytes())
    return folder / file.name


def _planned(book: Location, settings: RunSettings, lexicon: Path | None, scratch: Path) -> Manifest:
    from pipeline.books.plan import plan_book

    options = PlanOptions(
        language=settings.language,
        lexicon=lexicon,
        spoken_form=settings.spoken_form is not False,
        notes=settings.notes or "skip",
        dialogue_voice=settings.dialogue_voice,
        max_chars=settings.max_chars or DEFAULT_MAX_CHARS,
    )
    plan = plan_book(_on_disk(book, scratch / "book"), options)
    if not book.is_local:
        plan.metadata.extra["source"]["path"] = book.url
    write_manifest(plan.table, scratch / "plan.parquet", metadata=plan.metadata)
    manifest = open_manifest(scratch / "plan.parquet")
    manifest.location, manifest.warnings = book, plan.warnings
    return manifest


def _listed(source: Location, settings: RunSettings, lexicon: Path | None) -> Manifest:
    for name in _FOR_BOOKS:
        if getattr(settings, name) is not None:
            raise Refusal(
                f"{name.replace('_', '-')} is for a book, and {source} is a manifest. Plan the book with it."
            )
    manifest = open_manifest(source, columns=settings.columns)
    if settings.language:
        manifest.metadata = dataclasses.replace(manifest.metadata, language=settings.language)
    return (
        _Respelt(manifest, bool(settings.spoken_form), lexicon)
        if settings.spoken_form or lexicon
        else manifest
    )


class _Respelt(Manifest):
    def __init__(self, written: Manifest, rules: bool, lexicon: Path | None) -> None:
        from pipeline.books.respelling import Respeller

        self.location, self.name, self.warnings = written.location, written.name, written.warnings
        self.metadata, self.schema, self._written = written.metadata, written.schema, written
        if "spoken" not in self.schema.names:
            self.schema = self.schema.insert(
                self.schema.get_field_index("text") + 1, pa.field("spoken", pa.string())
            )
        self._respeller = Respeller(rules=rules, lexicon=lexicon, language=written.metadata.language)

    def count_rows(self) -> int:
        return self._written.count_rows()

    def batches(self, size: int = BATCH_ROWS, *, report: Report = refuse) -> Iterator[pa.RecordBatch]:
        for batch in self._written.batches(size, report=report):
            spoken = self._respeller.spoken(batch)
            columns = [spoken if name == "spoken" else batch[name] for name in self.schema.names]
            yield pa.record_batch(columns, schema=self.schema)
