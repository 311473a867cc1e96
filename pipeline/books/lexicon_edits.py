"""Changes one entry of a lexicon file, and leaves the rest as its owner wrote it."""

from __future__ import annotations

import csv
import io
import json
import tempfile
from pathlib import Path

from pipeline.books.lexicon import columns_of, read_lexicon
from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.manifest.encoding import TextDecoder


def entries_of(file: Location, decoder: TextDecoder) -> dict[str, str]:
    return _entries(file.read_bytes(), file.name, decoder) if file.exists() else {}


def set_entry(file: Location, written: str, spoken: str | None, decoder: TextDecoder) -> None:
    """None removes it. A file that is not there is made."""
    entries = entries_of(file, decoder)
    data = file.read_bytes() if entries else b""
    wanted = {key: value for key, value in (entries | {written: spoken}).items() if value is not None}
    if not wanted:
        raise Refusal(f"That is the only entry of {file}, and a lexicon cannot be empty.")
    text = decoder.text(data, file.name) if data else ""
    if text.lstrip().startswith("<"):
        text = _in_pls(text, file.name, written, spoken)
    elif text.lstrip().startswith("{"):
        text = json.dumps(wanted, ensure_ascii=False, indent=2) + "\n"
    else:
        text = _in_lines(text, file.name, written, spoken)
    # Without the mark, Excel reads UTF-8 as the system's code page.
    is_marked = data.startswith("\ufeff".encode()) or (
        file.name.lower().endswith(".csv") and not text.isascii()
    )
    data = text.encode("utf-8-sig" if is_marked else "utf-8")
    if _entries(data, file.name, decoder) != wanted:
        raise Refusal(
            f"The entry {written!r} would not read back from {file} as it was typed. Edit the file."
        )
    file.write_bytes(data, durable=True)


def _entries(data: bytes, name: str, decoder: TextDecoder) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        (copy := Path(folder, name)).write_bytes(data)
        try:
            return read_lexicon(copy, decoder)
        except Refusal as error:
            raise Refusal(str(error).replace(str(copy), name)) from None


def _in_lines(text: str, name: str, written: str, spoken: str | None) -> str:
    lines, ending = text.splitlines(), "\r\n" if "\r\n" in text else "\n"
    separator, columns, rows = columns_of(text, Path(name)) if text else ("=", None, {})
    first, second = columns or (0, 1)
    filled = {
        number: row if columns else [cell for cell in row if cell.strip()] for number, row in rows.items()
    }
    own = [number for number, row in filled.items() if row[first].strip() == written]
    cells = list(filled[own[-1]]) if own else [""] * (max(first, second) + 1)
    cells[first], cells[second] = written, spoken or ""
    if name.lower().endswith((".csv", ".tsv")):
        # After a space, which the reader drops, a spreadsheet sees no formula.
        for at in (first, second):
            cells[at] = " " * cells[at].startswith(("=", "+", "-", "@")) + cells[at]
    line = io.StringIO()
    csv.writer(line, delimiter=separator, lineterminator="").writerow(cells)
    is_plain = separator == "=" and not columns and '"' not in line.getvalue()
    new = [" = ".join(cells) if is_plain else line.getvalue()] * (spoken is not None)
    for number in reversed(own):
        lines[number - 1 : number], new = new, []
    return "".join(line + ending for line in lines + new)


def _in_pls(text: str, name: str, written: str, spoken: str | None) -> str:
    from lxml import etree

    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False)
    try:
        root = etree.fromstring(text.lstrip().encode(), parser)
    except etree.XMLSyntaxError as error:
        raise Refusal(f"{name} is not well-formed XML, so it cannot be edited here: {error}") from None
    for grapheme in root.findall(".//{*}grapheme"):
        lexeme = grapheme.getparent()
        if (grapheme.text or "").strip() == written and lexeme.find("{*}alias") is not None:
            lexeme.remove(grapheme)
            if lexeme.find("{*}grapheme") is None:
                lexeme.getparent().remove(lexeme)
    if spoken is not None:
        space = etree.QName(root).namespace
        lexeme = etree.SubElement(root, etree.QName(space, "lexeme"))
        lexeme.tail = "\n"
        etree.SubElement(lexeme, etree.QName(space, "grapheme")).text = written
        etree.SubElement(lexeme, etree.QName(space, "alias")).text = spoken
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n'
        + etree.tostring(root.getroottree(), encoding="unicode")
        + "\n"
    )
