"""Mends a publisher's links: one that leads nowhere would make the whole book invalid."""

from __future__ import annotations

import mimetypes
import re
from functools import partial
from urllib.parse import quote

from pipeline.audiobook.epub.publication import Publication, href, ids_in, remove, set_property
from pipeline.books import limits
from pipeline.books.readers.epub import Epub, resolve
from pipeline.books.readers.markup import Element, find_all, tag

_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_CSS_URL = r"""url\(\s*["']?([^"')]*)["']?\s*\)"""
_CSS_WITH_URL = re.compile(
    rf"@font-face\s*\{{[^{{}}]*\}}|(?<=[;{{\s])[\w-]+\s*:[^;{{}}:]*{_CSS_URL}[^;{{}}]*;?"
)


class Links:
    def __init__(self, epub: Epub, publication: Publication) -> None:
        self._epub, self._publication = epub, publication
        self._ids = {name: ids_in(root) for name, root in publication.pages.items()}
        in_spine = {reference.get("idref") for reference in find_all(publication.spine, "itemref")}
        self._readable = {name for name, item in publication.items.items() if item.get("id") in in_spine}

    def destination(self, target: str) -> str | None:
        """The target, or its page if the anchor is not there, or None if a reader cannot go there."""
        name, _, anchor = target.partition("#")
        if name not in self._readable:
            return None
        return target if name not in self._ids or anchor in self._ids[name] else name

    def mend_page(self, page: str) -> None:
        root = self._publication.pages[page]
        for element in list(root.iter()):
            name = tag(element)
            if name == "a" and "href" in element.attrib:
                self._mend_hyperlink(page, element)
            elif name == "img" and not self._mend_resource(page, element, "src"):
                _replace_with_its_words(element)
            elif name == "link" and "stylesheet" in element.get("rel", ""):
                if not self._mend_resource(page, element, "href"):
                    remove(element)
            elif name == "style" and element.text:
                element.text = self.mend_css(page, element.text)
        item = self._publication.items[page]
        for name, property in (("svg", "svg"), ("math", "mathml")):
            if next(find_all(root, name), None) is not None:
                set_property(item, property, True)

    def mend_css(self, name: str, css: str) -> str:
        """Without the fonts and pictures that the book does not hold."""

        def kept(match: re.Match[str]) -> str:
            urls = [
                url for url in re.findall(_CSS_URL, match[0]) if not url.startswith(("data:", "http", "#"))
            ]
            return (
                match[0]
                if all(self._hold(self._epub.link(name, url.partition("?")[0])) for url in urls)
                else ""
            )

        return _CSS_WITH_URL.sub(kept, css)

    def _mend_hyperlink(self, page: str, element: Element) -> None:
        written = element.get("href").strip()
        if _SCHEME.match(written):
            address, mark, anchor = re.sub("%(?![0-9A-Fa-f]{2})", "%25", written).partition("#")
            safe = "%/:?@!$&'()*+,;="
            element.set("href", quote(address, safe) + mark + quote(anchor, safe))
        elif "#epubcfi(" not in written:
            target = self.destination(self._epub.link(page, written))
            if target is None:
                for key in ("href", "rel", "target", "type", "hreflang", "role"):
                    element.attrib.pop(key, None)
            elif target != resolve(page, written) or " " in written:
                element.set("href", href(page, target))

    def _mend_resource(self, page: str, element: Element, key: str) -> bool:
        written = element.get(key, "").strip()
        if _SCHEME.match(written) or not written:
            return written.startswith("data:")
        target = self._epub.link(page, written)
        if target != resolve(page, written) or " " in written:
            element.set(key, href(page, target))
        return self._hold(target)

    def _hold(self, target: str) -> bool:
        """Whether the book holds a file. One that the publisher forgot to list is listed now."""
        name = target.partition("#")[0]
        media_type = mimetypes.guess_type(name)[0]
        if name not in self._publication.items and self._epub.find(name) and media_type:
            read = partial(self._epub.read, name, limit=limits.ARCHIVE_UNPACKED_BYTES)
            self._publication.add(name, media_type, read)
        return name in self._publication.items


def _replace_with_its_words(image: Element) -> None:
    kept = {key: value for key, value in image.items() if key in ("id", "class")}
    image.tag, image.text = image.tag.removesuffix("img") + "span", image.get("alt")
    image.attrib.clear()
    image.attrib.update(kept)
