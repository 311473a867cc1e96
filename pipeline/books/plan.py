"""Plans a book: reads it, divides it, checks that no text is lost, and makes the manifest."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from engine.languages import language_code
from pipeline.books import coverage, joining, mending, notes, outline, prefixes, skipping
from pipeline.books.book import SOURCE_VERSION, Book
from pipeline.books.chapters import divide, doubts, listed_blocks, same_words
from pipeline.books.characters.records import Character
from pipeline.books.characters.speakers import attribute
from pipeline.books.credits import credits_of
from pipeline.books.dialogue import uses_dashes
from pipeline.books.edits import SPOKEN_KEY, spoken_key
from pipeline.books.lexicon import read_lexicon
from pipeline.books.options import PlanOptions, choose_chapters
from pipeline.books.pauses import take_typed_pauses
from pipeline.books.readers import read_book
from pipeline.books.segments import Segment, Segmenter, give_marked_pauses
from pipeline.books.spoken import SpokenForm
from pipeline.books.unusual import unmatched
from pipeline.errors import Refusal
from pipeline.languages import detection
from pipeline.manifest import Metadata, with_ids
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.row import OPENING_CREDITS

_SCHEMA = pa.schema(
    {
        "chapter": pa.int32(),
        "chapter_title": pa.string(),
        "text": pa.string(),
        "spoken": pa.string(),
        "skip": pa.string(),
        "voice": pa.string(),
        "pause_after": pa.float64(),
        "kind": pa.string(),
        "source_file": pa.string(),
        "source_start": pa.int64(),
        "source_end": pa.int64(),
        SPOKEN_KEY: pa.string(),
    }
)


@dataclass(frozen=True, kw_only=True)
class BookPlan:
    table: pa.Table
    metadata: Metadata
    covered: int
    """How many visible characters of the source were found in the rows."""
    is_whole: bool
    warnings: list[str]
    lexicon: dict[str, str] = field(default_factory=dict)
    characters: list[Character] = field(default_factory=list)


Plan = BookPlan  # Its earlier name.


def plan_book(
    path: str | Path, options: PlanOptions | None = None, *, decoder: TextDecoder | None = None
) -> BookPlan:
    path, options = Path(path), options or PlanOptions()
    warnings: list[str] = []
    decoder = decoder or TextDecoder(options.encoding, warnings.append)
    lexicon = read_lexicon(options.lexicon, decoder) if options.lexicon else None
    book = read_book(path, decoder)
    take_typed_pauses(book)
    _find_structure(book, read_notes=options.notes == "read")
    spoken = [block.text for block in book.blocks if block.text and not block.skip]
    if not spoken:
        advice = " If its pages are pictures, it needs OCR first." if book.may_be_scanned else ""
        raise Refusal(f"{path} has no text to speak.{advice}")
    sample = " ".join(text[:200] for text in spoken[:: len(spoken) // 40 + 1])
    code = language_code(options.language) or detection.settle(book.language, sample)
    if not options.language and detection.primary(book.language) not in (code, None):
        book.warnings.append(
            f"The book claims to be in English but reads as {code!r}; --language overrules this."
        )
    mending.silence_glosses(book.blocks, code)
    segmenter = Segmenter(
        language=code,
        limit=options.max_chars,
        spoken_form=SpokenForm(lexicon=lexicon, aliases=book.aliases, rules=options.spoken_form),
        dialogue=options.speech_voice is not None,
        dashes=options.speech_voice is not None and uses_dashes(spoken, code),
        speakers=options.characters,
    )
    title = options.title or book.title or path.stem
    chapters = divide(book, title=book.title or title)
    rows = [
        (chapter.number, chapter.full_title, segment)
        for chapter in chapters
        for segment in segmenter.segments(chapter.blocks)
    ]
    covered = coverage.verify(book.documents, [segment for *_, segment in rows])
    give_marked_pauses(book.documents, [segment for *_, segment in rows])
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    source = {
        "version": SOURCE_VERSION,
        "path": str(path.resolve()),
        "sha256": digest,
        "format": book.format,
    }
    if decoder.encoding:
        source["encoding"] = decoder.encoding
    metadata = Metadata(
        title=title,
        author=options.author or book.author,
        language=code,
        cover=book.cover,
        cover_type=book.cover_type,
        extra={"source": source, "spoken_form": options.spoken_form},
    )
    table = _table(rows, options)
    present, characters = {number for number, _, _ in rows}, []
    chosen = choose_chapters(options.chapters, present) if options.chapters else None
    if options.characters:
        speakers = attribute(chapters, segmenter, options, chosen or present)
        table, characters = (
            speakers.add_columns(table, [segment for *_, segment in rows]),
            speakers.characters,
        )
        warnings += speakers.warnings
    for kind, text in credits_of(options, title=title, author=metadata.author, language=code).items():
        table = _with_credits(table, kind, text, segmenter.spoken_form.say(text, code))
    warnings += _idle_entries(lexicon or {}, table)
    whole = len(table)
    if chosen:
        table = table.filter(pc.is_in(table["chapter"], pa.array(chosen, pa.int32())))
    return BookPlan(
        table=table,
        metadata=metadata,
        covered=covered,
        is_whole=len(table) == whole,
        warnings=warnings + book.warnings + doubts(chapters),
        lexicon=lexicon or {},
        characters=characters,
    )


def _find_structure(book: Book, *, read_notes: bool) -> None:
    book.blocks = prefixes.free_headings(outline.split_at_labels(book.blocks))
    listed = listed_blocks(book)
    for block, entries in listed.items():
        is_title = len(block.text) < 200 and any(same_words(block.text, title) for title, _ in entries)
        if block.kind == "text" and (
            is_title or outline.is_label(block.text) or outline.is_only_a_label(block.text)
        ):
            block.kind, block.level = "heading", 2
    mending.mark_page_numbers(book.blocks)
    skipping.skip_boilerplate(book.blocks)
    cited_by = notes.find_notes(book.blocks)
    if len(listed) < 3 and sum(block.kind == "heading" and not block.skip for block in book.blocks) < 2:
        outline.find_headings(book.blocks)
    else:
        for stretch in outline.undivided(book.blocks, lambda b: b in listed or b.kind == "heading"):
            outline.find_headings(stretch)
    skipping.skip_sections(book.blocks, listed.__contains__)
    if read_notes:
        book.blocks = notes.read_notes(book.blocks, cited_by)
    book.blocks = joining.join_lines(book.blocks)
    mending.mend_words(book.documents, book.blocks)


def _table(rows: list[tuple[int, str, Segment]], options: PlanOptions) -> pa.Table:
    segments = [segment for *_, segment in rows]
    spoken = [row.spoken if not row.skip and row.spoken != row.text else None for row in segments]
    columns = [
        [number for number, _, _ in rows],
        [title for _, title, _ in rows],
        [row.text for row in segments],
        spoken,
        [row.skip and row.skip.value for row in segments],
        [options.speech_voice if row.is_speech else None for row in segments],
        [_pause_after(row, options) for row in segments],
        [row.kind for row in segments],
        [row.document.name for row in segments],
        [row.start for row in segments],
        [row.end for row in segments],
        [spoken_key(row.text, said) for row, said in zip(segments, spoken, strict=True)],
    ]
    return with_ids(pa.table(columns, schema=_SCHEMA))


def _idle_entries(lexicon: dict[str, str], table: pa.Table) -> list[str]:
    idle = unmatched(lexicon, table["text"].filter(table["skip"].is_null()).to_pylist()) if lexicon else []
    listed = ", ".join(map(repr, idle[:20])) + f" and {len(idle) - 20:,} more" * (len(idle) > 20)
    return [f"The lexicon has entries that match nothing in the book: {listed}."] * bool(idle)


def _pause_after(row: Segment, options: PlanOptions) -> float | None:
    if row.marked_pause is not None or row.pause is None:
        return row.marked_pause
    given: float | None = getattr(options, row.pause.option)
    return row.pause.value if given is None else given


def _with_credits(table: pa.Table, kind: str, text: str, spoken: str) -> pa.Table:
    """They count as of the chapter beside them, so no chapter's number changes."""
    opens, said = kind == OPENING_CREDITS, spoken if spoken != text else None
    [row] = table.select(["chapter", "chapter_title"]).slice(0 if opens else len(table) - 1, 1).to_pylist()
    row |= {"id": kind.replace(" ", "-"), "text": text, "spoken": said, "kind": kind, "pause_after": 1.0}
    added = pa.Table.from_pylist([row | {SPOKEN_KEY: spoken_key(text, said)}], table.schema)
    return pa.concat_tables([added, table] if opens else [table, added]).combine_chunks()
