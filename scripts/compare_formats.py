"""Makes each EPUB into other formats with pandoc and LibreOffice, and compares the plans with the EPUB's.

`columns.pdf` has two columns. Both PDFs have an outline, a running head, page numbers and justified text.
"""

import re
import subprocess
import zipfile
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from functools import partial
from itertools import pairwise
from pathlib import Path

import click

from pipeline.books.cutting import UNSPACED
from pipeline.books.plan import plan_book

FORMATS = ("html", "docx", "odt", "pdf", "columns.pdf")
WORD = re.compile(rf"[{UNSPACED}]|[^\W_{UNSPACED}]+")
# pandoc would add a title page of its own, and pictures only slow the conversion.
FILTER = """
function Meta(meta) return {lang = meta.language or meta.lang} end
function Image(image) return {} end
"""
HEADER = "<style:header><text:p>The running head</text:p></style:header>"
COLUMNS = '<style:columns fo:column-count="2" fo:column-gap="0.3in"/>'


def convert(book: Path, format: str, folder: Path) -> Path:
    target = folder / f"{book.stem}.{format}"
    if target.exists():
        return target
    if format.endswith("pdf"):
        laid_out = folder / "steps" / target.with_suffix(".odt").name
        rewrite(convert(book, "odt", folder), laid_out, partial(lay_out, columns=format != "pdf"))
        profile = f"-env:UserInstallation={(folder / 'profile').resolve().as_uri()}"
        command = [
            "soffice",
            profile,
            "--headless",
            "--convert-to",
            "pdf",
            "--outdir",
            str(folder),
            str(laid_out),
        ]
    else:
        (folder / "filter.lua").write_text(FILTER)
        source = rewrite(book, folder / "steps" / book.name, keep_title_page)
        command = ["pandoc", str(source), "-s", "-L", str(folder / "filter.lua"), "-o", str(target)]
    subprocess.run(command, check=True, capture_output=True)
    return target


def rewrite(source: Path, target: Path, change: Callable[[str, bytes], bytes]) -> Path:
    """Copies a zip archive, changing its files by their names."""
    target.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def keep_title_page(name: str, data: bytes) -> bytes:
    """pandoc drops a section that is marked as one."""
    return data.replace(b'type="titlepage"', b'type=""') if name.endswith("html") else data


def lay_out(name: str, data: bytes, *, columns: bool) -> bytes:
    if name != "styles.xml":
        return data
    styles = re.sub("(?=<style:footer>)", HEADER, data.decode())
    styles = re.sub("(?=</style:page-layout-properties>)", COLUMNS * columns, styles)
    body = r'(?s)(style:name="Text_20_body".*?<style:paragraph-properties)'
    return re.sub(body, r'\1 fo:text-align="justify"', styles, count=1).encode()


def heard(book: Path) -> list[list[str]]:
    """The spoken words of each chapter."""
    chapters: dict[int, list[str]] = {}
    for row in plan_book(book).table.to_pylist():
        if not row["skip"]:
            chapters.setdefault(row["chapter"], []).extend(
                WORD.findall((row["spoken"] or row["text"]).lower())
            )
    return [chapters.get(number, []) for number in range(max(chapters) + 1)]


def matches(wanted: list[str], found: list[str]) -> Iterator[tuple[int, int]]:
    """The places of the words that both have in the same order, compared a window at a time."""
    one = two = 0
    while one < len(wanted) and two < len(found):
        pairs = [(0, 0)] if wanted[one] == found[two] else []
        for size in () if pairs else (200, 2000, 20000):
            matcher = SequenceMatcher(None, wanted[one : one + size], found[two : two + size], autojunk=False)
            runs = matcher.get_matching_blocks()
            if sure := next((index + 1 for index, run in enumerate(runs) if run.size >= 12), 0):
                pairs = [(a + step, b + step) for a, b, length in runs[:sure] for step in range(length)]
                break
        if not pairs:
            return
        yield from ((one + a, two + b) for a, b in pairs)
        one, two = one + pairs[-1][0] + 1, two + pairs[-1][1] + 1


def compare(wanted: list[list[str]], found: list[list[str]]) -> str:
    words, others = ([word for chapter in book for word in chapter] for book in (wanted, found))
    numbers, other_numbers = (
        [n for n, chapter in enumerate(book) for _ in chapter] for book in (wanted, found)
    )
    pairs = list(matches(words, others))
    extra = (len(others) - len(pairs)) / len(words)
    starts = sum(
        numbers[a] != numbers[c] and other_numbers[b] != other_numbers[d]
        for (a, b), (c, d) in pairwise(pairs)
    )
    return (
        f"chapters {len(found) - 1:>3} of {len(wanted) - 1:>3}   in order {len(pairs) / len(words):7.2%}   "
        f"same starts {starts:>3} of {len(set(numbers)) - 1:>3}   extra {extra:6.2%}"
    )


@click.command(help=__doc__)
@click.argument("books", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--folder", required=True, type=click.Path(path_type=Path), help="Keeps the converted books.")
@click.option("--format", "formats", multiple=True, default=FORMATS, type=click.Choice(FORMATS))
def main(books: tuple[Path, ...], folder: Path, formats: tuple[str, ...]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for book in books:
        wanted = heard(book)
        for format in formats:
            click.echo(
                f"{book.stem[:20]:<21}{format:<12}{compare(wanted, heard(convert(book, format, folder)))}"
            )


if __name__ == "__main__":
    main()
