"""Opens an EPUB 2 or 3: its files, reading order, contents and metadata."""

from __future__ import annotations

import contextlib
import posixpath
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import unquote

from pipeline.books import limits
from pipeline.books.book import Link
from pipeline.books.readers.markup import Element, attributes, find_all, parse, plain_text, tag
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


class Epub:
    """Files are only ever read from the archive into memory, so no name can lead outside it."""

    def __init__(self, path: str | Path, decoder: TextDecoder | None = None) -> None:
        self.path, self._decoder = Path(path), decoder or TextDecoder()
        self._archive = _open_archive(self.path)
        try:
            self.names = [name for name in self._archive.namelist() if not name.endswith("/")]
            self._exact = set(self.names)
            self._loose = {_loosely(name): name for name in self.names}
            self._refuse_drm()
            self.package_name = self._find_package()
            self.package = self.parse(self.package_name)
            self.items = self._read_items()
            self.spine = self._read_spine()
        except BaseException:
            self._archive.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._archive.close()

    def find(self, name: str) -> str | None:
        """The archive's own spelling of a name: links often differ in case or in Unicode form."""
        return name if name in self._exact else self._loose.get(_loosely(name))

    def link(self, base: str, href: str) -> str:
        """As `resolve`, in the archive's own spelling."""
        name, mark, anchor = resolve(base, href).partition("#")
        return (self.find(name) or name) + mark + anchor

    def read(self, name: str, *, limit: int = limits.FILE_BYTES) -> bytes:
        entry = self._entry(name)
        if entry.file_size > limit:
            raise Refusal(f"{self.path}: {name} unpacks to more than the limit, {limit // limits.MIB} MiB.")
        try:
            with self._archive.open(entry) as file:
                return file.read(entry.file_size + 1)
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError) as error:
            raise Refusal(f"{self.path} is damaged: {name} cannot be unpacked ({error}).") from None

    def parse(self, name: str) -> Element:
        place = f"{self.path}: {name}"
        return parse(self._decoder.text(self.read(name), place), place)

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

    def _entry(self, name: str) -> zipfile.ZipInfo:
        found = self.find(name)
        if found is None:
            raise Refusal(f"{self.path} is incomplete: it names {name}, which is not in the archive.")
        return self._archive.getinfo(found)

    def _refuse_drm(self) -> None:
        locked = any(entry.flag_bits & 1 for entry in self._archive.infolist())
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


def _loosely(name: str) -> str:
    if not name.isascii():
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()  # Many zip tools write UTF-8 without saying so.
    return unicodedata.normalize("NFC", name.replace("\\", "/")).casefold()


def _open_archive(path: Path) -> zipfile.ZipFile:
    too_many = f"{path} holds too many files: the limit is {limits.ARCHIVE_ENTRIES:,}."
    try:
        if _directory_size(path) > limits.ARCHIVE_DIRECTORY_BYTES:
            raise Refusal(too_many)
        archive = zipfile.ZipFile(path)
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error.strerror}.") from None
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        raise Refusal(f"{path} is not an EPUB: it is not a zip archive, or is cut short.") from None
    entries = archive.infolist()
    if len(entries) > limits.ARCHIVE_ENTRIES:
        problem = too_many
    elif sum(entry.file_size for entry in entries) > limits.ARCHIVE_UNPACKED_BYTES:
        problem = f"{path} unpacks to more than the limit, {limits.ARCHIVE_UNPACKED_BYTES // limits.MIB} MiB."
    elif any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        problem = f"{path} is not an EPUB: its files are packed by another method than Deflate."
    else:
        return archive
    archive.close()
    raise Refusal(problem)


def _directory_size(path: Path) -> int:
    """The size of the zip's list of files, which `zipfile` would load whole before we could count it."""
    size = path.stat().st_size
    with path.open("rb") as file:
        file.seek(max(0, size - (1 << 17)))
        tail = file.read()
    end = tail.rfind(b"PK\x05\x06")
    if end < 0:
        return 0
    if (wide := tail.rfind(b"PK\x06\x06", max(0, end - 76), end)) >= 0:  # Zip64
        return int.from_bytes(tail[wide + 40 : wide + 48], "little")
    return int.from_bytes(tail[end + 12 : end + 16], "little")
