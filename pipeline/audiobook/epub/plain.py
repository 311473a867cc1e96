"""Sets a book's text anew from its rows, a page for each chapter."""

from __future__ import annotations

import uuid
from collections.abc import Sequence

from pipeline.audiobook.book import BookRow, Chapter, one_line
from pipeline.audiobook.epub.marking import Anchor, Anchors
from pipeline.audiobook.epub.publication import Publication, append, new_package, new_page
from pipeline.audiobook.tags import Tags
from pipeline.books.book import Link, Skip
from pipeline.books.readers.markup import Element

_PARAGRAPH_PAUSE_S = 0.5
_UNSEEN = (Skip.HIDDEN, Skip.METADATA)


def made_up_identifier(tags: Tags) -> str:
    """The same for every build, so that a reader's library takes a new one for the same book."""
    return uuid.uuid5(uuid.NAMESPACE_URL, f"quire:{tags.title}:{tags.author}").urn


def typeset(chapters: Sequence[Chapter], tags: Tags) -> tuple[Publication, Anchors]:
    publication = Publication(new_package(made_up_identifier(tags)), "EPUB/package.opf")
    title, language = one_line(tags.title), tags.language or "und"
    publication.set_field("title", title)
    publication.set_field("language", language)
    if tags.author:
        publication.set_field("creator", one_line(tags.author))
    if cover := tags.cover:
        publication.set_cover(publication.add(f"EPUB/cover.{cover.extension}", cover.media_type, cover.data))

    anchors: Anchors = {}
    links = []
    for number, chapter in enumerate(chapters, 1):
        link = Link(one_line(chapter.title), f"EPUB/chapter-{number:03d}.xhtml", 0)
        root, body = new_page(link.title, language)
        anchors |= _fill(body, chapter, link)
        append(publication.spine, "itemref", {"idref": publication.add_page(link.target, root).get("id")})
        links.append(link)
    publication.add_contents(links, title=title, language=language)
    return publication, anchors


def _fill(body: Element, chapter: Chapter, link: Link) -> Anchors:
    rows = [
        row for row in chapter.rows if row.kind != "mark" and row.skip not in _UNSEEN and row.text.strip()
    ]
    opens_with_title = bool(rows) and (rows[0].kind == "heading" or one_line(rows[0].text) == link.title)
    if not opens_with_title:
        append(body, "h1", text=link.title)
    anchors: Anchors = {}
    for index, row in enumerate(rows):
        if opens_with_title and index == 0:
            append(body, "h1")
        elif row.kind == "heading":
            append(body, "h2")
        elif index == opens_with_title or _ends_paragraph(rows[index - 1], row):
            append(body, "p").tail = "\n"
        elif not _touch(rows[index - 1], row):
            body[-1][-1].tail = " "
        span = append(body[-1], "span", {"id": f"row-{row.position + 1}"}, one_line(row.text))
        anchors[row.position] = [Anchor(page=link.target, id=span.get("id"), order=index, letters=1)]
    return anchors


def _ends_paragraph(row: BookRow, following: BookRow) -> bool:
    return row.pause >= _PARAGRAPH_PAUSE_S or row.kind == "heading" or bool(row.skip or following.skip)


def _touch(row: BookRow, following: BookRow) -> bool:
    """Whether they join with no space, as sentences do in Chinese and Japanese."""
    return bool(row.place and following.place and row.place.end == following.place.start)
