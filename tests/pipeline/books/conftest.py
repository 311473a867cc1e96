import itertools
import zipfile
from urllib.parse import quote

import pytest

from pipeline.books.options import PlanOptions
from pipeline.books.plan import plan_book

CONTAINER = '<container><rootfiles><rootfile full-path="OPS/book.opf"/></rootfiles></container>'
NAMESPACES = (
    'xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops" '
    'xmlns:ssml="http://www.w3.org/2001/10/synthesis"'
)
MEDIA_TYPES = {"pls": "application/pls+xml", "ncx": "application/x-dtbncx+xml", "png": "image/png"}


def page(body):
    return f"<html {NAMESPACES}><head><title>Not read</title></head><body>{body}</body></html>"


def navigation(entries):
    """Entries are (title, href) or (title, href, children)."""
    items = (
        f'<li><a href="{href}">{title}</a>{navigation(*children) if children else ""}</li>'
        for title, href, *children in entries
    )
    return f"<ol>{''.join(items)}</ol>"


def nav_points(entries):
    return "".join(
        f'<navPoint><navLabel><text>{title}</text></navLabel><content src="{href}"/>'
        f"{nav_points(*children) if children else ''}</navPoint>"
        for title, href, *children in entries
    )


@pytest.fixture
def epub(tmp_path):
    """Writes an EPUB. `pages` is one body, or bodies by file name; bytes are a whole file."""
    numbers = itertools.count()

    def write(pages, *, nav=None, ncx=None, spine=None, files=(), language="en", metadata="", guide=""):
        pages = pages if isinstance(pages, dict) else {"text.xhtml": pages}
        contents = {name: body if isinstance(body, bytes) else page(body) for name, body in pages.items()}
        contents |= dict(files)
        if nav:
            contents["nav.xhtml"] = page(f'<nav epub:type="toc">{navigation(nav)}</nav>')
        if ncx:
            contents["toc.ncx"] = f"<ncx><navMap>{nav_points(ncx)}</navMap></ncx>"
        items = "".join(
            f'<item id="{name}" href="{quote(name)}" properties="{"nav" * (name == "nav.xhtml")}" '
            f'media-type="{MEDIA_TYPES.get(name[-3:], "application/xhtml+xml")}"/>'
            for name in contents
        )
        references = "".join(f'<itemref idref="{name}"/>' for name in spine or pages)
        contents["book.opf"] = (
            '<package xmlns:dc="http://purl.org/dc/elements/1.1/"><metadata><dc:title>The Ferry</dc:title>'
            f"<dc:creator>Ann Ash</dc:creator><dc:language>{language}</dc:language>{metadata}</metadata>"
            f"<manifest>{items}</manifest><spine>{references}</spine><guide>{guide}</guide></package>"
        )
        path = tmp_path / f"book{next(numbers)}.epub"
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("mimetype", "application/epub+zip", zipfile.ZIP_STORED)
            archive.writestr("META-INF/container.xml", CONTAINER)
            for name, data in contents.items():
                archive.writestr(name if name.startswith("META-INF") else f"OPS/{name}", data)
        return path

    return write


@pytest.fixture
def text(tmp_path):
    def write(contents, name="book.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(contents.encode(encoding))
        return tmp_path / name

    return write


class Planned:
    """A plan, seen as its listener hears it."""

    def __init__(self, path, **options):
        self.plan = plan_book(path, PlanOptions(**options))
        self.rows = self.plan.table.to_pylist()
        self.heard = [row for row in self.rows if not row["skip"]]
        self.texts = [row["text"] for row in self.heard]
        self.said = [row["spoken"] or row["text"] for row in self.heard]
        self.speech = " ".join(self.said)
        self.skipped = [(row["skip"], row["text"]) for row in self.rows if row["skip"]]
        self.chapters = {row["chapter"]: row["chapter_title"] for row in self.rows}
        self.titles = list(self.chapters.values())


@pytest.fixture(scope="session")
def plan():
    return Planned
