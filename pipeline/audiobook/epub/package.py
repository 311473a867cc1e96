"""The archive being written, and the package document that lists what is in it."""

from __future__ import annotations

import posixpath
import zipfile
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from lxml import etree

from pipeline.audiobook.epub.xml import DC, EPUB_TYPE, XHTML_TYPE, add, href, new_page, serialise, unused
from pipeline.audiobook.tags import Cover
from pipeline.books.epub import Link
from pipeline.books.markup import Element, find_all, tag

ACTIVE_CLASS = "-epub-media-overlay-active"
_HIGHLIGHT_CSS = f".{ACTIVE_CLASS} {{ background-color: #ffe680; color: #000; }}\n"
_CONTAINER = "urn:oasis:names:tc:opendocument:xmlns:container"


class Package:
    def __init__(self, archive: zipfile.ZipFile, name: str, root: Element, taken: Iterable[str] = ()) -> None:
        """`taken` are the names in the source's archive, which our own files must keep clear of."""
        self._archive, self.name, self.root = archive, name, root
        self.metadata, self.manifest = (next(find_all(root, part)) for part in ("metadata", "manifest"))
        self._ids = set(root.xpath("//@id"))
        base = posixpath.dirname(name)
        folders = {posixpath.relpath(f"/{file}", f"/{base}").split("/")[0].lower() for file in taken}
        self.own_folder = posixpath.join(base, unused("narration", folders))
        self.documents: dict[str, Element] = {}
        """The manifest's item for each page."""
        archive.writestr("mimetype", "application/epub+zip", zipfile.ZIP_STORED)
        self._stylesheet = f"{self.own_folder}/highlight.css"
        self.add_file(self._stylesheet, "text/css", _HIGHLIGHT_CSS.encode())

    def new_id(self, wanted: str) -> str:
        self._ids.add(found := unused(wanted, self._ids))
        return found

    def write(self, name: str, data: bytes) -> None:
        self._archive.writestr(name, data)

    def add_file(
        self, name: str, media_type: str, data: bytes | Path, properties: str | None = None
    ) -> Element:
        if isinstance(data, Path):
            self._archive.write(data, name, zipfile.ZIP_STORED)
        else:
            self.write(name, data)
        identifier = self.new_id(posixpath.basename(name).replace(".", "-"))
        fields = {"id": identifier, "href": href(self.name, name), "media-type": media_type}
        return add(self.manifest, "item", None, fields | ({"properties": properties} if properties else {}))

    def add_meta(self, property: str, value: str, refines: Element | None = None) -> Element:
        meta = add(self.metadata, "meta", value, {"property": property})
        if refines is not None:
            refines.set("id", refines.get("id") or self.new_id(tag(refines)))
            meta.set("refines", f"#{refines.get('id')}")
        return meta

    def remove(self, element: Element) -> None:
        """Takes an item or a piece of metadata away, with all that refines it."""
        if (parent := element.getparent()) is not None:
            parent.remove(element)
        if element.get("id"):
            for meta in [
                meta for meta in self.metadata if tag(meta) and meta.get("refines") == f"#{element.get('id')}"
            ]:
                self.remove(meta)

    def remove_meta(self, *properties: str) -> None:
        for meta in list(find_all(self.metadata, "meta")):
            if meta.get("property") in properties:
                self.remove(meta)

    def set_dublin_core(self, name: str, value: str) -> None:
        for element in list(find_all(self.metadata, name)):
            self.remove(element)
        add(self.metadata, f"{{{DC}}}{name}", value)

    def set_cover(self, cover: Cover) -> None:
        for item in find_all(self.manifest, "item"):
            set_property(item, "cover-image", False)
        for meta in list(find_all(self.metadata, "meta")):
            if meta.get("name") == "cover":
                self.remove(meta)
        item = self.add_file(
            f"{self.own_folder}/cover.{cover.extension}", cover.media_type, cover.data, "cover-image"
        )
        add(self.metadata, "meta", None, {"name": "cover", "content": item.get("id")})

    def link_stylesheet(self, name: str, page: Element) -> None:
        fields = {"rel": "stylesheet", "type": "text/css", "href": href(name, self._stylesheet)}
        add(next(find_all(page, "head")), "link", None, fields)

    def add_navigation(self, title: str, language: str | None, links: Sequence[Link]) -> None:
        name = f"{self.own_folder}/contents.xhtml"
        root, body = new_page(title, language)
        lists = [add(add(body, "nav", None, {EPUB_TYPE: "toc"}), "ol")]
        for link in links:
            del lists[link.depth + 1 :]
            if link.depth >= len(lists) and len(lists[-1]):
                entry = lists[-1][-1]
                lists.append(entry[1] if len(entry) > 1 else add(entry, "ol"))
            file, _, anchor = link.target.partition("#")
            add(add(lists[-1], "li"), "a", link.title or title, {"href": href(name, file, anchor)})
        self.add_file(name, XHTML_TYPE, serialise(root, page=True), "nav")

    def close(self) -> None:
        for meta in list(find_all(self.metadata, "meta")):
            if meta.get("property") == "dcterms:modified" and not meta.get("refines"):
                self.remove(meta)
        self.add_meta("dcterms:modified", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
        self.write(self.name, serialise(self.root))
        container = etree.Element(f"{{{_CONTAINER}}}container", nsmap={None: _CONTAINER}, version="1.0")
        fields = {"full-path": href("", self.name), "media-type": "application/oebps-package+xml"}
        add(add(container, "rootfiles"), "rootfile", None, fields)
        self.write("META-INF/container.xml", serialise(container))


def set_property(item: Element, name: str, present: bool) -> None:
    properties = [word for word in item.attrib.pop("properties", "").split() if word != name] + [
        name
    ] * present
    if properties:
        item.set("properties", " ".join(properties))
