"""Names and small tools that all of an EPUB's XML files share."""

from __future__ import annotations

import itertools
import posixpath
from collections.abc import Container
from urllib.parse import quote

from lxml import etree

from pipeline.books.markup import Element

XHTML = "http://www.w3.org/1999/xhtml"
OPS = "http://www.idpf.org/2007/ops"
OPF = "http://www.idpf.org/2007/opf"
DC = "http://purl.org/dc/elements/1.1/"
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
EPUB_TYPE = f"{{{OPS}}}type"
XHTML_TYPE = "application/xhtml+xml"


def add(
    parent: Element, name: str, text: str | None = None, attributes: dict[str, str] | None = None
) -> Element:
    """Appends a child. A bare name takes the parent's namespace."""
    child = etree.SubElement(parent, name if "{" in name else sibling_name(parent, name), attributes or {})
    child.text = text
    return child


def sibling_name(element: Element, name: str) -> str:
    return etree.QName(etree.QName(element).namespace, name).text


def serialise(root: Element, *, page: bool = False) -> bytes:
    doctype = "<!DOCTYPE html>" if page else None
    return etree.tostring(root, encoding="utf-8", xml_declaration=True, doctype=doctype)


def href(base: str, target: str, anchor: str = "") -> str:
    """The link from the file `base` to the file `target`, both named as in the archive."""
    path = posixpath.relpath(f"/{target}", f"/{posixpath.dirname(base)}")
    return quote(path, safe="/@") + (f"#{quote(anchor)}" if anchor else "")


def unused(name: str, taken: Container[str]) -> str:
    candidates = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)


def new_page(title: str, language: str | None) -> tuple[Element, Element]:
    """The root and the body of an empty XHTML document."""
    root = etree.Element(f"{{{XHTML}}}html", nsmap={None: XHTML, "epub": OPS})
    if language:
        root.attrib.update({"lang": language, XML_LANG: language})
    add(add(root, "head"), "title", title)
    return root, add(root, "body")
