"""Opens an EPUB 2 or 3: its files, reading order, contents and metadata."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from pipeline.books import limits
from pipeline.books.book import Link
from pipeline.books.readers.archive import Archive
from pipeline.books.readers.markup import Element, attributes, find_all, plain_text, tag
from pipeline.errors import Refusal
from pipeline.manifest.encoding import TextDecoder

_FONT_OBFUSCATION = ("http://www.idpf.org/2008/embedding", "http://ns.adobe.com/pdf/enc#RC")
_FONTS = (".otf", ".ttf", ".woff", ".woff2")


@dataclass(frozen=True)
class Item:
    name: str
    media_type: str
    properties: tuple[str, ...]
    linear: bool = True


def resolve(base: str, href: str) -> str:
    """The name in the archive, with any `#anchor`, that a link in the file `base` points to."""
    path, mark, anchor = href.strip().partition("#")
    path = unquote(path).replace("\\", "/")
    name = posixpath.normpath(posixpath.join(posixpath.dirname(base), path)).lstrip("/") if path else base
    return name + (mark + unquote(anchor) if anchor else "")


class Epub(Archive):
    def __init__(self, path: str | Path, decoder: TextDecoder | None = None) -> None:
        super().__init__(Path(path), "an EPUB", decoder)
        try:
            self._refuse_drm()
            self.package_name = self._find_package()
            self.package = self.parse(self.package_name)
            self.items = self._read_items()
            self.spine = self._read_spine()
        except BaseException:
            self._archive.close()
            raise

    def link(self, base: str, href: str) -> str:
        """As `resolve`, in the archive's own spelling."""
        name, mark, anchor = resolve(base, href).partition("#")
        return (self.find(name) or name) + mark + anchor

    def metadata(self, name: str) -> list[str]:
        """The values of a Dublin Core element, such as `title`."""
        return [text for element in find_all(self.package, name) if (text := plain_text(element))]

    def authors(self) -> list[str]:
        """The creators, without translators and illustrators where roles tell them apart."""
        roles = {
            meta.get("refines"): plain_text(meta)
            for meta in find_all(self.package, "meta")
            if meta.get("property") == "role"
        }
        authors = [
            plain_text(creator)
            for creator in find_all(self.package, "creator")
            if attributes(creator).get("role", roles.get(f"#{creator.get('id')}", "aut")) == "aut"
        ]
        return [author for author in authors if author] or self.metadata("creator")

    def cover(self) -> Item | None:
        images = {
            key: item
            for key, item in self.items.items()
            if item.media_type.startswith("image/") and self.find(item.name)
        }
        named = [m.get("content") for m in find_all(self.package, "meta") if m.get("name") == "cover"]
        candidates = [item for item in images.values() if "cover-image" in item.properties]
        candidates += [images[key] for key in named if key in images]
        candidates += [item for key, item in images.items() if "cover" in (key + item.name).lower()]
        return next(iter(candidates), None)

    def guide(self) -> dict[str, str]:
        """EPUB 2's landmarks: for each target, its type (`toc`, `copyright-page`)."""
        return {
            self.link(self.package_name, reference.get("href", "")): reference.get("type", "")
            for reference in find_all(self.package, "reference")
        }

    def contents(self) -> list[Link]:
        """The EPUB 3 navigation document's entries, or else the NCX's."""
        present = [item for item in self.items.values() if self.find(item.name)]
        for item in present:
            if "nav" in item.properties:
                lists = list(find_all(self.parse(item.name), "nav"))
                lists.sort(key=lambda nav: "toc" not in attributes(nav).get("type", "").split())
                if lists and (links := list(self._links(lists[0], item.name, 0))):
                    return links
        for item in present:
            if item.media_type == "application/x-dtbncx+xml" or item.name.endswith(".ncx"):
                return list(self._links(self.parse(item.name), item.name, 0))
        return []

    def _links(self, parent: Element, base: str, depth: int) -> Iterator[Link]:
        for child in parent:
            is_entry = tag(child) in ("li", "navpoint")
            if is_entry:
                label = next((part for part in child if tag(part)), child)
                pointers = find_all(child, "a" if tag(child) == "li" else "content")
                if hrefs := [href for part in pointers if (href := part.get("href") or part.get("src"))]:
                    yield Link(plain_text(label), self.link(base, hrefs[0]), depth)
            yield from self._links(child, base, depth + is_entry)

    def _refuse_drm(self) -> None:
        locked = self.has_password
        if self.find("META-INF/encryption.xml"):
            for data in find_all(self.parse("META-INF/encryption.xml"), "encrypteddata"):
                methods = [attributes(method) for method in find_all(data, "encryptionmethod")]
                files = [reference.get("URI", "").lower() for reference in find_all(data, "cipherreference")]
                obfuscated = methods and methods[0].get("Algorithm") in _FONT_OBFUSCATION
                locked |= not (obfuscated or (files and files[0].endswith(_FONTS)))
        if locked:
            raise Refusal(f"{self.path} is protected by DRM or a password. Use a copy that is free of DRM.")

    def _find_package(self) -> str:
        names = []
        if self.find("META-INF/container.xml"):
            roots = find_all(self.parse("META-INF/container.xml"), "rootfile")
            names = [self.find(resolve("", root.get("full-path", ""))) for root in roots]
        names += [name for name in self.names if name.endswith(".opf") and "__MACOSX" not in name]
        if package := next(filter(None, names), None):
            return package
        raise Refusal(f"{self.path} is a zip archive but not an EPUB: it has no package (.opf) file.")

    def _read_items(self) -> dict[str, Item]:
        return {
            item.get("id", ""): Item(
                self.link(self.package_name, item.get("href", "")),
                item.get("media-type", ""),
                tuple(item.get("properties", "").split()),
            )
            for item in find_all(self.package, "item")
        }

    def _read_spine(self) -> list[Item]:
        spine: dict[str, Item] = {}
        for reference in find_all(self.package, "itemref"):
            item = self.items.get(reference.get("idref", ""))
            if item is None:
                raise Refusal(f"{self.path} is incomplete: no file has the id {reference.get('idref')!r}.")
            if not item.media_type.startswith("image/") or "svg" in item.media_type:
                linear = reference.get("linear") != "no"
                spine.setdefault(item.name, Item(item.name, item.media_type, item.properties, linear))
        if sum(self._entry(name).file_size for name in spine) > limits.BOOK_BYTES:
            limit = limits.BOOK_BYTES // limits.MIB
            raise Refusal(f"{self.path}: its documents unpack to more than the limit, {limit} MiB.")
        return list(spine.values())
