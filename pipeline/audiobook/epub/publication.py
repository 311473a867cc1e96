"""An EPUB 3 in the making: its package document, and the files that it lists."""

from __future__ import annotations

import itertools
import posixpath
import zipfile
from collections.abc import Callable, Container, Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import TypeAlias
from urllib.parse import quote

from lxml import etree

from pipeline.books.book import Link
from pipeline.books.readers.markup import Element, find_all

XHTML = "http://www.w3.org/1999/xhtml"
OPS = "http://www.idpf.org/2007/ops"
OPF = "http://www.idpf.org/2007/opf"
DC = "http://purl.org/dc/elements/1.1/"
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
PAGE = "application/xhtml+xml"

Content: TypeAlias = bytes | Path | Callable[[], bytes]
"""Large files are not read until they are written."""

_CONTAINER = "urn:oasis:names:tc:opendocument:xmlns:container"


def append(parent: Element, name: str, attributes: dict[str, str] | None = None, text: str = "") -> Element:
    """A new last child, in its parent's namespace unless `name` has one."""
    qualified = name if name.startswith("{") else etree.QName(etree.QName(parent).namespace, name)
    child = etree.SubElement(parent, qualified, attributes)
    child.text = text or None
    return child


def remove(element: Element) -> None:
    """Takes an element out, but not the text that follows it."""
    parent, previous = element.getparent(), element.getprevious()
    if previous is None:
        parent.text = (parent.text or "") + (element.tail or "")
    else:
        previous.tail = (previous.tail or "") + (element.tail or "")
    element.tail = None
    parent.remove(element)


def href(base: str, target: str) -> str:
    """The link from the file `base` to a name in the archive, with any `#anchor`."""
    name, mark, anchor = target.partition("#")
    path = posixpath.relpath(f"/{name}", posixpath.dirname(f"/{base}"))
    return quote(path, safe="/@") + mark + quote(anchor, safe=":")


def ids_in(root: Element) -> set[str]:
    return set(root.xpath("//@id", smart_strings=False))


def fresh_names(prefix: str, taken: Container[str]) -> Iterator[str]:
    return (name for number in itertools.count(1) if (name := f"{prefix}{number}") not in taken)


def new_page(title: str, language: str) -> tuple[Element, Element]:
    """An empty XHTML document, and its body."""
    root = etree.Element(
        f"{{{XHTML}}}html", {XML_LANG: language, "lang": language}, {None: XHTML, "epub": OPS}
    )
    append(append(root, "head"), "title", text=title)
    return root, append(root, "body", {"dir": "auto"})


def new_package(identifier: str) -> Element:
    attributes = {"version": "3.0", "unique-identifier": "identifier"}
    package = etree.Element(f"{{{OPF}}}package", attributes, {None: OPF, "dc": DC})
    append(append(package, "metadata"), f"{{{DC}}}identifier", {"id": "identifier"}, identifier)
    append(package, "manifest")
    append(package, "spine")
    return package


def serialise(root: Element, doctype: str | None = None) -> bytes:
    return etree.tostring(root, xml_declaration=True, encoding="UTF-8", doctype=doctype)


class Publication:
    """Names are those in the archive."""

    def __init__(self, package: Element, name: str, *, taken: Iterable[str] = ()) -> None:
        self.package, self.name = package, name
        self.metadata, self.manifest, self.spine = (
            next(find_all(package, part)) for part in ("metadata", "manifest", "spine")
        )
        self.items: dict[str, Element] = {}
        self.files: dict[str, Content] = {}
        self.pages: dict[str, Element] = {}
        """The XHTML documents, which stay open to change until they are written."""
        self._ids = fresh_names("quire-", ids_in(package))
        parts = {part.casefold() for name in taken for part in name.split("/")}
        own = next(fresh_names("quire", parts)) if "quire" in parts else "quire"
        self.folder = posixpath.join(posixpath.dirname(name), own)
        """For the files that we add."""

    def add(self, name: str, media_type: str, content: Content) -> Element:
        self.files[name] = content
        return self._list(name, media_type)

    def add_page(self, name: str, root: Element) -> Element:
        self.pages[name] = root
        return self._list(name, PAGE)

    def _list(self, name: str, media_type: str) -> Element:
        attributes = {"id": next(self._ids), "href": href(self.name, name), "media-type": media_type}
        self.items[name] = append(self.manifest, "item", attributes)
        return self.items[name]

    def unlist(self, name: str) -> None:
        """Takes a file out, with all that the package says of it."""
        item = self.items.pop(name)
        self.files.pop(name, None)
        remove(item)
        self.remove_metadata(lambda entry: entry.get("refines") == f"#{item.get('id')}")

    def add_meta(self, property: str, value: str, *, about: Element = None) -> None:
        refines = {} if about is None else {"refines": f"#{about.get('id')}"}
        append(self.metadata, "meta", {"property": property, **refines}, value)

    def remove_metadata(self, matches: Callable[[Element], bool]) -> None:
        """Also removes what refines the entries that match."""
        entries = [entry for entry in self.metadata.iterchildren(etree.Element) if matches(entry)]
        for entry in entries:
            remove(entry)
        if gone := {f"#{entry.get('id')}" for entry in entries if entry.get("id")}:
            self.remove_metadata(lambda entry: entry.get("refines") in gone)

    def set_field(self, name: str, value: str) -> None:
        """Replaces a Dublin Core field, such as `title`."""
        self.remove_metadata(lambda entry: entry.tag == f"{{{DC}}}{name}")
        append(self.metadata, f"{{{DC}}}{name}", text=value)

    def set_cover(self, cover: Element) -> None:
        for item in self.items.values():
            set_property(item, "cover-image", item is cover)
        # Many readers know only EPUB 2's way to name it.
        self.remove_metadata(lambda entry: entry.get("name") == "cover")
        append(self.metadata, "meta", {"name": "cover", "content": cover.get("id")})

    def add_contents(self, links: Iterable[Link], *, title: str, language: str) -> None:
        name = f"{self.folder}/contents.xhtml"
        root, body = new_page(title, language)
        lists = [append(append(body, "nav", {f"{{{OPS}}}type": "toc"}), "ol")]
        for link in links:
            del lists[link.depth + 1 :]
            if link.depth >= len(lists) and len(lists[-1]):
                lists.append(append(lists[-1][-1], "ol"))
            append(append(lists[-1], "li"), "a", {"href": href(name, link.target)}, link.title or title)
        set_property(self.add_page(name, root), "nav", True)

    def write(self, path: Path) -> None:
        self.remove_metadata(lambda entry: entry.get("property") == "dcterms:modified")
        self.add_meta("dcterms:modified", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
        etree.indent(self.package)
        container = etree.Element(f"{{{_CONTAINER}}}container", {"version": "1.0"}, {None: _CONTAINER})
        root_file = {"full-path": self.name, "media-type": "application/oebps-package+xml"}
        append(append(container, "rootfiles"), "rootfile", root_file)

        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr("mimetype", "application/epub+zip", zipfile.ZIP_STORED)
            archive.writestr("META-INF/container.xml", serialise(container))
            archive.writestr(self.name, serialise(self.package))
            for name, root in self.pages.items():
                archive.writestr(name, serialise(root, "<!DOCTYPE html>"))
            for name, content in self.files.items():
                if isinstance(content, Path):
                    # Stored, so that a reader can seek in the audio.
                    archive.write(content, name, zipfile.ZIP_STORED)
                else:
                    archive.writestr(name, content() if callable(content) else content)


def set_property(item: Element, name: str, present: bool) -> None:
    others = [other for other in item.attrib.pop("properties", "").split() if other != name]
    if names := others + [name] * present:
        item.set("properties", " ".join(names))
