"""Takes over a publisher's EPUB, with the spoken text marked. An EPUB 2 becomes an EPUB 3."""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from lxml import etree

from pipeline.audiobook.book import BookRow, Chapter, one_line
from pipeline.audiobook.epub import html5
from pipeline.audiobook.epub.links import Links
from pipeline.audiobook.epub.marking import Anchors, mark
from pipeline.audiobook.epub.plain import made_up_identifier
from pipeline.audiobook.epub.publication import DC, PAGE, XHTML, Publication, append, new_package, remove
from pipeline.audiobook.tags import Tags
from pipeline.books import limits
from pipeline.books.book import Link
from pipeline.books.readers.epub import Epub
from pipeline.books.readers.markup import attributes, find_all, plain_text, tag
from pipeline.errors import Refusal

_OVERLAY = "application/smil+xml"
_PAGES = (PAGE, "text/html", "text/x-oeb1-document")
# EPUB 3 replaces the first two, and no page of an EPUB 2 keeps a script.
_OUTDATED = ("dtbncx", "page-map", "javascript", "adobe-page-template")
_KEPT_IN_META_INF = ("META-INF/encryption.xml", "META-INF/com.apple.ibooks.display-options.xml")


def adopt(epub: Epub, chapters: Sequence[Chapter], tags: Tags) -> tuple[Publication, Anchors]:
    is_epub3 = epub.package.get("version", "").startswith("3")
    publication = _keep_package(epub) if is_epub3 else _upgrade_package(epub, tags)
    for name in filter(epub.find, _KEPT_IN_META_INF):
        publication.files[name] = epub.read(name)

    segments: dict[str, list[BookRow]] = defaultdict(list)
    for segment in (segment for chapter in chapters for segment in chapter.spoken):
        if segment.place:
            segments[segment.place.file].append(segment)
    anchors: Anchors = {}
    for name, item in publication.items.items():
        if item.get("media-type") in _PAGES:
            root = epub.parse(name)
            # Offsets count in the page as it was planned, so it is marked before anything is mended.
            anchors |= mark(root, name, segments[name])
            if not is_epub3 or root.tag != f"{{{XHTML}}}html" or root.find(f"{{{XHTML}}}head") is None:
                root = html5.upgrade(root, one_line(tags.title))
            item.set("media-type", PAGE)
            publication.pages[name] = root
            del publication.files[name]
    if not anchors:
        raise Refusal(f"No spoken row has a place in the pages of {epub.path}. Use --plain-markup.")

    links = Links(epub, publication)
    for name in publication.pages:
        links.mend_page(name)
    for name, item in list(publication.items.items()):
        if item.get("media-type") == "text/css":
            css = epub.read(name).decode("utf-8", "surrogateescape")
            publication.files[name] = links.mend_css(name, css).encode("utf-8", "surrogateescape")
    _describe(publication, epub, tags)
    if not any("nav" in item.get("properties", "").split() for item in publication.items.values()):
        contents = _contents(epub, links)
        publication.add_contents(contents, title=one_line(tags.title), language=_language(epub, tags))
    return publication, anchors


def _reader(epub: Epub, name: str) -> partial[bytes]:
    return partial(epub.read, name, limit=limits.ARCHIVE_UNPACKED_BYTES)


def _keep_package(epub: Epub) -> Publication:
    publication = Publication(copy.deepcopy(epub.package), epub.package_name, taken=epub.names)
    for item in list(find_all(publication.manifest, "item")):
        item.attrib.pop("media-overlay", None)
        name = epub.link(epub.package_name, item.get("href", ""))
        if epub.find(name) and name not in publication.items:
            publication.items[name], publication.files[name] = item, _reader(epub, name)
        elif "://" not in item.get("href", ""):
            remove(item)
    # Records that the metadata links to are not in the manifest.
    for link in find_all(publication.package, "link"):
        if epub.find(name := epub.link(epub.package_name, link.get("href", ""))):
            publication.files.setdefault(name, _reader(epub, name))
    _remove_narration(publication, epub)
    return publication


def _remove_narration(publication: Publication, epub: Epub) -> None:
    """A page can have one overlay only, so an earlier one goes, with the audio that only it used."""
    names: set[str] = set()
    for overlay in (item for item in epub.items.values() if item.media_type == _OVERLAY):
        if epub.find(overlay.name):
            clips = find_all(epub.parse(overlay.name), "audio")
            names |= {overlay.name, *(epub.link(overlay.name, clip.get("src", "")) for clip in clips)}
    for page in epub.spine if names else ():
        names -= {epub.link(page.name, source) for source in epub.parse(page.name).xpath("//@src")}
    for name in names & publication.items.keys():
        publication.unlist(name)
    publication.remove_metadata(lambda entry: entry.get("property", "").startswith("media:"))


def _upgrade_package(epub: Epub, tags: Tags) -> Publication:
    # Obfuscated fonts are keyed by the identifier, so it must stay.
    identifiers = sorted(
        find_all(epub.package, "identifier"),
        key=lambda entry: entry.get("id") != epub.package.get("unique-identifier"),
    )
    identifier = next(filter(None, map(plain_text, identifiers)), None) or made_up_identifier(tags)
    publication = Publication(new_package(identifier), epub.package_name, taken=epub.names)
    _upgrade_metadata(publication, epub, identifier)
    in_spine = {item.name for item in epub.spine}
    for item in epub.items.values():
        outdated = any(kind in item.media_type for kind in _OUTDATED)
        if epub.find(item.name) and item.name not in publication.items and not outdated:
            is_page = item.name in in_spine and "svg" not in item.media_type
            publication.add(item.name, PAGE if is_page else item.media_type, _reader(epub, item.name))
    for item in epub.spine:
        linear = {} if item.linear else {"linear": "no"}
        append(publication.spine, "itemref", {"idref": publication.items[item.name].get("id"), **linear})
    if direction := next(find_all(epub.package, "spine")).get("page-progression-direction"):
        publication.spine.set("page-progression-direction", direction)
    if cover := epub.cover():
        publication.set_cover(publication.items[cover.name])
    return publication


def _upgrade_metadata(publication: Publication, epub: Epub, identifier: str) -> None:
    has_date = False
    for number, entry in enumerate(epub.package.iter(f"{{{DC}}}*")):
        name, text, given = tag(entry), plain_text(entry), attributes(entry)
        if not text or (name, text) == ("identifier", identifier) or (name == "date" and has_date):
            continue
        has_date |= name == "date"
        field = append(publication.metadata, etree.QName(DC, name).text, {"id": f"field-{number}"}, text)
        for property in ("file-as", "role"):
            if given.get(property) and name in ("creator", "contributor"):
                publication.add_meta(property, given[property], about=field)
    for entry in find_all(epub.package, "meta"):
        if entry.get("name", "cover") != "cover" and entry.get("content"):
            append(publication.metadata, "meta", {"name": entry.get("name"), "content": entry.get("content")})


def _language(epub: Epub, tags: Tags) -> str:
    """The publisher's, which may name a region, unless the book turned out to be in another."""
    declared = next(iter(epub.metadata("language")), "")
    if tags.language and not f"{declared}-".lower().startswith(f"{tags.language}-".lower()):
        return tags.language
    return declared or "und"


def _describe(publication: Publication, epub: Epub, tags: Tags) -> None:
    """Puts in what the user has said in place of the publisher."""
    if [tags.title] != epub.metadata("title")[:1]:
        publication.set_field("title", one_line(tags.title))
    if tags.author and tags.author != ", ".join(epub.authors()):
        publication.set_field("creator", one_line(tags.author))
    language = _language(epub, tags)
    if [language] != epub.metadata("language")[:1]:
        publication.set_field("language", language)
    own = epub.cover()
    if (cover := tags.cover) and (own is None or cover.original != epub.read(own.name)):
        name = f"{publication.folder}/cover.{cover.extension}"
        publication.set_cover(publication.add(name, cover.media_type, cover.data))


def _contents(epub: Epub, links: Links) -> list[Link]:
    found = [
        Link(one_line(link.title), target, link.depth)
        for link in epub.contents()
        if (target := links.destination(link.target))
    ]
    return found or [Link("", epub.spine[0].name, 0)]
