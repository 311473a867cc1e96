"""Parses a book's XML and HTML safely, and defines the offsets that rows use to point into it."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html.entities import html5
from typing import Any, TypeAlias

from lxml import etree

from pipeline.books import limits
from pipeline.errors import Refusal

Element: TypeAlias = Any
"""An lxml element; lxml has no type annotations."""

_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*>")
_DOCTYPE = re.compile(r"<!DOCTYPE[^>\[]*+(?:\[.*?\]\s*)?>", re.DOTALL | re.IGNORECASE)
_DECLARED_ENTITY = re.compile(r"<!ENTITY\s+([\w.-]+)")
_ENTITY = re.compile(r"&([\w.-]{1,64});")
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_SELF_CLOSED = re.compile(r"<(?!br|hr|img)([a-zA-Z][\w:]*+)([^<>]*)/>")
_PARAGRAPH = re.compile(rb"<(?:p|div|li|tr|d[dt]|h[1-6r]|blockquote)[\s/>]|<br ?/?>\s*<br", re.IGNORECASE)
_PREFORMATTED = re.compile(rb"<pre\b(?:[^<]++|<(?!/pre))*+", re.IGNORECASE)
_END_OF_PAGE = re.compile(r"</(?:body|html)\s*>", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class TextNode:
    """An element's `text` or `tail`. `start` counts the characters of all nodes before it."""

    element: Element
    is_tail: bool
    start: int
    text: str


def parse(markup: str, name: str, *, strict: bool = False) -> Element:
    """Returns the root. What is not well-formed XML is read as a browser would, or refused if `strict`."""
    if markup.count("<") > limits.DOCUMENT_TAGS:
        raise Refusal(f"{name} has more than {limits.DOCUMENT_TAGS:,} tags, which is the limit.")
    markup = _without_entities(_CONTROL.sub(" ", _DECLARATION.sub("", markup)), name)
    try:
        root = _parse_xml(markup.encode())
    except etree.XMLSyntaxError as error:
        if strict:
            raise Refusal(f"{name} is damaged: {error.msg}.") from None
        root = _parse_html(markup, name)
    depth = 0
    for event, _ in etree.iterwalk(root, events=("start", "end")):
        depth += 1 if event == "start" else -1
        if depth > limits.MARKUP_DEPTH:
            raise Refusal(f"{name} nests elements more than {limits.MARKUP_DEPTH} deep, which is the limit.")
    return root


def count_paragraphs(markup: bytes) -> int:
    """An estimate from the tags alone, so that a book far too long is refused before it is parsed."""
    typed = sum(re.subn(rb"\n[ \t\r]*\n\s*", b"", pre[0])[1] for pre in _PREFORMATTED.finditer(markup))
    return typed + sum(1 for _ in _PARAGRAPH.finditer(markup))


def tag(element: Element) -> str:
    """The name without its namespace; empty for a comment."""
    name = element.tag
    return name.rpartition("}")[2].rpartition(":")[2].lower() if isinstance(name, str) else ""


def attributes(element: Element) -> dict[str, str]:
    """The attributes by their names without namespaces."""
    return {key.rpartition("}")[2].rpartition(":")[2]: value for key, value in element.items()}


def find_all(root: Element, name: str) -> Iterator[Element]:
    return (element for element in root.iter() if tag(element) == name)


def plain_text(element: Element) -> str:
    """An element's text on one line, without ruby readings."""
    return " ".join("".join(_strings(element)).split())


def body_of(root: Element) -> Element:
    return next((child for child in root if tag(child) == "body"), root)


def text_nodes(root: Element) -> Iterator[TextNode]:
    """Yields the text of a document's body. `source_start` and `source_end` count in it."""
    start = 0
    for element, is_tail, text in _nodes(body_of(root)):
        if text:
            yield TextNode(element, is_tail, start, text)
            start += len(text)


def _nodes(element: Element) -> Iterator[tuple[Element, bool, str | None]]:
    yield element, False, element.text
    for child in element:
        if tag(child):
            yield from _nodes(child)
        yield child, True, child.tail


def _strings(element: Element) -> Iterator[str]:
    yield " " if tag(element) == "br" else element.text or ""
    for child in element:
        if tag(child) not in ("", "rt", "rp"):
            yield from _strings(child)
        yield child.tail or ""


def _without_entities(markup: str, name: str) -> str:
    """Turns HTML's named characters into numbers and drops the DOCTYPE, so nothing can expand."""
    declared: set[str] = set()
    opening = re.search("<!DOCTYPE", markup[:4096], re.IGNORECASE)
    if opening and (doctype := _DOCTYPE.match(markup, opening.start())):
        declared = set(_DECLARED_ENTITY.findall(doctype[0]))
        markup = markup[: doctype.start()] + "\n" * doctype[0].count("\n") + markup[doctype.end() :]
    if "<!ENTITY" in markup:
        declared.update(_DECLARED_ENTITY.findall(markup))

    def as_numbers(match: re.Match[str]) -> str:
        if characters := html5.get(match[1] + ";"):
            return "".join(f"&#{ord(character)};" for character in characters)
        if match[1] in declared:
            raise Refusal(f"{name} uses an entity of its own, {match[0]}. Entities are never expanded.")
        return "&amp;" + match[0][1:]

    return _ENTITY.sub(as_numbers, markup)


def _parse_xml(data: bytes) -> Element:
    return etree.fromstring(data, etree.XMLParser(resolve_entities=False, no_network=True, load_dtd=False))


def _parse_html(markup: str, name: str) -> Element:
    # In HTML, `<title/>` would swallow the page, and text after `</body>` would leave the body.
    markup = _END_OF_PAGE.sub("", _SELF_CLOSED.sub(r"<\1\2></\1>", markup))
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, huge_tree=True)
    root = etree.fromstring(markup.encode(), parser) if markup.strip() else None
    if root is None:
        return etree.Element("html")
    if fatal := parser.error_log.filter_from_fatals():
        if "depth" not in fatal[0].message:
            raise Refusal(f"{name} cannot be read at line {fatal[0].line}: {fatal[0].message}")
        return root  # Deeper than our own limit, which `parse` reports.
    with contextlib.suppress(etree.XMLSyntaxError):
        return _parse_xml(etree.tostring(root, encoding="utf-8"))  # The HTML parser drops namespaces.
    return root
