"""From a book's chapters to the speaker of each quotation."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pyarrow as pa

from pipeline.books.book import Block
from pipeline.books.chapters import Chapter
from pipeline.books.characters.endpoint import Endpoint
from pipeline.books.characters.llm import Asker
from pipeline.books.characters.records import Character, Guess, Paragraph
from pipeline.books.characters.rules import find_speakers
from pipeline.books.options import PlanOptions
from pipeline.books.segments import Segment, Segmenter
from pipeline.manifest.characters import CHARACTER, GUESS

NOBODY = Guess(None)


@dataclass(frozen=True)
class Speakers:
    guesses: dict[tuple[Block, int], Guess]
    warnings: list[str]

    @property
    def characters(self) -> list[Character]:
        return list(dict.fromkeys(guess.character for guess in self.guesses.values() if guess.character))

    def add_columns(self, table: pa.Table, segments: list[Segment]) -> pa.Table:
        guesses = [self.guesses.get(row.quotation, NOBODY) if row.quotation else NOBODY for row in segments]
        for at, (name, wanted) in enumerate([(CHARACTER, True), (GUESS, False)]):
            names = [who.name if who and is_sure == wanted else None for who, is_sure in guesses]
            place = table.column_names.index("text") + 1 + at
            table = table.add_column(place, name, pa.array(names, pa.string()))
        return table


def attribute(
    chapters: list[Chapter], segmenter: Segmenter, options: PlanOptions, chosen: Collection[int]
) -> Speakers:
    """The rules read the whole book, and not only the `chosen` chapters: the rest tells who is who."""
    found = list(_paragraphs(chapters, segmenter))
    paragraphs = [paragraph for *_, paragraph in found]
    guesses, warnings = {}, []
    if segmenter.language == "en":
        guesses = find_speakers(paragraphs)
    elif not options.llm:
        warnings.append(
            "Without --llm, speakers are found only in English. All speech has the dialogue voice."
        )
    if options.llm:
        wanted = (number for number, (chapter, *_) in enumerate(found) if chapter in chosen)
        places = ((number, at) for number in wanted for at in range(len(paragraphs[number].speeches)))
        doubtful = {place for place in places if not guesses.get(place, NOBODY).is_sure}
        asker = Asker(Endpoint(options.llm, options.llm_model), paragraphs, guesses)
        if unanswered := asker.settle(doubtful):
            warnings.append(f"The language model gave no valid answer for {unanswered:,} quotation(s).")
    return Speakers({(found[number][1], at): guess for (number, at), guess in guesses.items()}, warnings)


def _paragraphs(chapters: list[Chapter], segmenter: Segmenter) -> Iterator[tuple[int, Block, Paragraph]]:
    for chapter in chapters:
        opens_scene = True
        for block in chapter.blocks:
            if block.kind == "text" and not block.skip and block.text:
                yield chapter.number, block, Paragraph(block.text, segmenter.speeches(block), opens_scene)
                opens_scene = False
            opens_scene |= block.kind in ("break", "heading")
