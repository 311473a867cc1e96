"""Walks one XHTML document and gathers its blocks."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable
from typing import NamedTuple

from pipeline.books.book import DROP_CAPITAL, Block, Document, Mark, Reading, Skip
from pipeline.books.pauses import seconds_of
from pipeline.books.readers import semantics
from pipeline.books.readers.builder import BlockBuilder
from pipeline.books.readers.markup import Element, attributes, body_of, plain_text, tag, text_nodes
from pipeline.languages.detection import USUAL, primary

BLOCKS = re.compile(
    "address|article|aside|blockquote|body|caption|center|d[dlt]|details|div|fieldset|figcaption|figure|"
    "footer|h[1-6r]|header|hgroup|legend|li|main|nav|[ou]l|p|pre|section|summary|table|text|tr"
)
_NOT_WORDS = {"script", "style", "title", "desc", "rt", "rp", "rtc", "annotation", "annotation-xml"}
_ITEMS = {"li", "dt", "dd", "tr", "caption", "figcaption", "aside"}
_FALLBACKS = {"audio", "video", "noscript", "template", "iframe", "button", "select", "textarea", "del"}
_VERSE = re.compile(r"\b(?:line|verse|poem|poetry|stanza|i[0-9]{1,2})\b")
_TITLE = re.compile(r"(?i)\bchap(?:ter)?[-_]?(?:title|head(?:ing|er)?|num(?:ber)?)\b")
_OWN_LINE = re.compile(r"\b(?:line|i[0-9]{1,2})\b")


class _Context(NamedTuple):
    """What an element inherits."""

    skip: Skip | None = None
    level: int = 0
    identity: int = 0
    group: int | None = None
    keeps_lines: bool = False
    in_link: bool = False
    in_ruby: bool = False
    """One whose reading is said."""
    in_verse: bool = False
    foreign: bool = False
    stands_alone: bool = False


class DocumentReader:
    """`link` turns an href into a target. `types` gives EPUB 2's landmark for a target."""

    def __init__(
        self,
        root: Element,
        name: str,
        *,
        link: Callable[[str], str],
        skip: Skip | None = None,
        types: dict[str, str] | None = None,
    ) -> None:
        self.document = Document(name, "".join(node.text for node in text_nodes(root)))
        self.phonetic_hints = 0
        self._link, self._types = link, types or {}
        self._builder = BlockBuilder(self.document)
        self._builder.block.anchors.append(name)
        self._position = 0
        self._identities = itertools.count(1)
        self._initial = ""
        self._language = primary(attributes(root).get("lang") or attributes(body_of(root)).get("lang"))
        self._visit(body_of(root), _Context(skip=skip))
        self._finish(_Context(skip=skip))
        self.blocks: list[Block] = self._builder.blocks
        self.trailing_anchors = self._builder.block.anchors
        """Anchors after the last text: they lead to whatever comes next."""

    def _visit(self, element: Element, outer: _Context) -> None:
        name, named = tag(element), attributes(element)
        is_block = BLOCKS.fullmatch(name) is not None
        if is_block:
            self._finish(outer)
        anchors = [f"{self.document.name}#{named[key]}" for key in ("id", "name") if key in named]
        self._builder.block.anchors += anchors
        self.phonetic_hints += "ph" in named
        if name in _NOT_WORDS:
            self.document.markup.append(self._pass_over(element))
            return
        reason = (
            Skip.HIDDEN if name in _FALLBACKS else semantics.skip_reason(element, named, inline=not is_block)
        )
        if is_block and anchors:
            reason = reason or semantics.TYPES.get(self._types.get(anchors[0], ""))
        if reason in semantics.MARKS or (reason and not is_block and not _holds_blocks(element)):
            self._mark(element, reason or Skip.HIDDEN)
            return
        if reason:
            self._finish(outer)
        inner = self._context(element, named, outer, reason, is_block)
        self._open(name, named, outer)
        block, start = self._builder.block, self._builder.length
        self._add(element.text, inner)
        for child in element:
            if tag(child):
                self._visit(child, inner)
            self._add(child.tail, inner)
        if block is self._builder.block:
            if (say := semantics.reading(element, named)) and start == self._builder.length:
                self._builder.say_here(say)
            elif say:
                self._builder.read_as(start, say)
            elif inner.foreign and (is_block or not outer.foreign):
                self._builder.read_as(start, None)
        if is_block or reason:
            self._finish(inner)
        elif "drop" in named.get("class", "") and re.fullmatch(DROP_CAPITAL, plain_text(element)):
            self._builder.glue(unless="AIO")

    def _context(
        self, element: Element, named: dict[str, str], outer: _Context, reason: Skip | None, is_block: bool
    ) -> _Context:
        name, inner = tag(element), outer
        if reason and (not outer.skip or reason is Skip.NOTE):
            inner = inner._replace(skip=reason)
        if "lang" in named:
            inner = inner._replace(foreign=primary(named["lang"]) not in (self._language or USUAL, None))
        if name == "ruby" and semantics.reading(element, named):
            inner = inner._replace(in_ruby=True)
        if name == "a" and "href" in named and ":" not in named["href"]:
            inner = inner._replace(in_link=True)
        if is_block:
            in_verse = outer.in_verse or bool(
                _VERSE.search(named.get("class", "") + " " + named.get("type", ""))
            )
            group = outer.identity if name == "div" or in_verse else None
            level = int(name[1]) if re.fullmatch("h[1-6]", name) else outer.level or 2 * (name == "hgroup")
            if not level and _TITLE.search(named.get("class", "")) and not _holds_blocks(element):
                level = 2 * (len(plain_text(element)) < 120)
            keeps_lines = outer.keeps_lines or name == "pre"
            inner = inner._replace(
                identity=next(self._identities),
                group=group,
                in_verse=in_verse,
                level=level,
                keeps_lines=keeps_lines,
                stands_alone=name in _ITEMS or (outer.stands_alone and name == "p"),
            )
        return inner

    def _open(self, name: str, named: dict[str, str], outer: _Context) -> None:
        builder = self._builder
        if name == "hr":
            builder.block.kind = "break"
        elif name == "br" and builder.at_line_start and not outer.level:
            self._finish(outer)  # Two line breaks in a row end a paragraph.
        elif name == "br" or (name == "span" and _OWN_LINE.search(named.get("class", ""))):
            builder.gap("\n")
        elif name == "break" and (seconds := seconds_of(named)) is not None:
            self.document.pauses.append((self._position, seconds))
        elif name in ("td", "th"):
            builder.gap("\t")
        elif name == "img" and not builder.length and re.fullmatch(DROP_CAPITAL, named.get("alt", "")):
            self._initial = named["alt"]
        elif name == "img" and not outer.in_ruby and (character := semantics.pictured_character(named)):
            builder.say_here(character)

    def _add(self, text: str | None, context: _Context) -> None:
        if not text:
            return
        builder = self._builder
        for line in text.splitlines(keepends=True) if context.keeps_lines else [text]:
            if context.keeps_lines and line.isspace() and "\n" in line and builder.at_line_start:
                self._finish(context)
            before = builder.length
            builder.add(line, self._position, find_marks=context.skip is not Skip.CODE)
            builder.block.linked += (builder.length - before) * context.in_link
            self._position += len(line)
            if context.keeps_lines and line.endswith("\n"):
                builder.gap("\n")

    def _mark(self, element: Element, reason: Skip) -> None:
        start, end = self._pass_over(element)
        written = self.document.text[start:end]
        for inner in element.iterdescendants():
            if tag(inner) and inner.get("id"):
                self._builder.block.anchors.append(f"{self.document.name}#{inner.get('id')}")
        if written.strip():
            href = semantics.link_of(element)
            self._builder.block.marks.append(Mark(start, end, reason, self._link(href) if href else None))
        if written != written.strip():
            self._builder.gap(" ")

    def _pass_over(self, element: Element) -> tuple[int, int]:
        start = self._position
        self._position += sum(len(node.text) for node in text_nodes(element))
        return start, self._position

    def _finish(self, context: _Context) -> None:
        block = self._builder.finish()
        if block is None:
            return
        block.skip, block.group, block.stands_alone = context.skip, context.group, context.stands_alone
        if context.level and block.text:
            block.kind, block.level = "heading", context.level
        if self._initial and (word := re.match(r"\w+", block.text)):
            # A drop capital that is a picture: its letter is only in the `alt` text.
            if not word[0].startswith(self._initial[-1]) and all(
                r.start >= word.end() for r in block.readings
            ):
                block.readings.append(Reading(0, word.end(), self._initial + word[0].lower()))
            self._initial = ""


def _holds_blocks(element: Element) -> bool:
    return any(BLOCKS.fullmatch(tag(inner)) for inner in element.iterdescendants())
