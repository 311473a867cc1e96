"""Rewrites what mammoth would drop or not know: fields, ruby, hidden text, an author's heading styles."""

from __future__ import annotations

import re
from collections import Counter

from lxml import etree

from pipeline.books.readers.markup import Element, attributes, tag

_UNWRAPPED = ("{*}fldSimple", "{*}dir", "{*}bdo", "{*}oMathPara", "{*}oMath")
_REMOVED = ("{*}commentReference", "{*}blip", "{*}imagedata", "{*}pPrChange", "{*}rPrChange")
_RENAMED = {"cr": "br", "ptab": "tab"}
_LONGEST_INHERITANCE = 20


class Styles:
    """What a paragraph has from its style, and the labels that Word counts out, such as `Chapter 3`."""

    def __init__(self, styles: Element | None, numbering: Element | None) -> None:
        self._styles = _by(styles, "style", "styleId")
        self._lists, self._schemes = (
            _by(numbering, "num", "numId"),
            _by(numbering, "abstractNum", "abstractNumId"),
        )
        self._counts: Counter[tuple[str, int]] = Counter()

    def heading_level(self, paragraph: Element) -> int:
        """0 for other paragraphs."""
        level = _number(self._inherited(paragraph, "pPr/outlineLvl"), 9)
        return min(level + 1, 6) if level < 9 else 0

    def count(self, paragraph: Element) -> str:
        """The paragraph's automatic label, if it has one. Call it for every paragraph, in order."""
        key = self._inherited(paragraph, "pPr/numPr/numId") or ""
        if key not in self._lists:
            return ""
        depth = min(_number(self._inherited(paragraph, "pPr/numPr/ilvl"), 0), 8)
        levels = _by(self._schemes.get(_value(self._lists[key], "abstractNumId") or ""), "lvl", "ilvl")
        self._counts[key, depth] += 1
        for deeper in range(depth + 1, 9):
            if _value(levels.get(str(deeper)), "lvlRestart") != "0":
                self._counts[key, deeper] = 0

        def number(place: re.Match[str]) -> str:
            level = int(place[1]) - 1
            return str(self._counts[key, level] - 1 + _number(_value(levels.get(str(level)), "start"), 1))

        label, numbers = re.subn("%([1-9])", number, (_value(levels.get(str(depth)), "lvlText") or "")[:80])
        return label if numbers else ""

    def _inherited(self, paragraph: Element, path: str) -> str | None:
        holder, parent = paragraph, _value(paragraph, "pPr/pStyle")
        for _ in range(_LONGEST_INHERITANCE):
            if (value := _value(holder, path)) is not None or parent not in self._styles:
                return value
            holder = self._styles[parent]
            parent = _value(holder, "basedOn")
        return None


def prepare(part: Element, styles: Styles) -> None:
    word = part.tag.partition("}")[0] + "}"
    etree.strip_elements(part, *_REMOVED)
    for formula in part.iter("{*}oMath"):
        formula[:] = [_run(word, "".join(text.text or "" for text in formula.iter("{*}t")))]
    etree.strip_tags(part, *_UNWRAPPED)
    for element in part.iter("{*}cr", "{*}ptab"):
        element.tag = word + _RENAMED[tag(element)]
    for link in part.iter("{*}hyperlink"):
        if "id" in attributes(link):
            link.attrib.clear()  # It leads out of the book.
    for ruby in list(part.iter("{*}ruby")):
        ruby.tag = word + "smartTag"
        ruby[:] = [
            _styled(
                _run(word, "".join(text.text or "" for text in ruby.iterfind(f"{{*}}{name}//{{*}}t"))), style
            )
            for name, style in (("rubyBase", "quire-base"), ("rt", "quire-reading"))
        ]
    for run in part.iterfind(".//{*}r/{*}rPr/{*}vanish/../.."):
        if _value(run, "rPr/vanish") not in ("0", "false"):
            _styled(run, "quire-hidden")
    for paragraph in part.iter("{*}p"):
        if paragraph.find("{*}pPr") is not None and paragraph.find("{*}pPr/{*}rPr/{*}del") is None:
            _prepare_paragraph(paragraph, styles, word)


def visible_text(part: Element) -> str:
    """All that Word shows once the changes are accepted. A `Choice` is repeated by its `Fallback`."""
    etree.strip_elements(part, "{*}moveFrom", "{*}Choice")
    for holder in part.findall(".//{*}trPr/{*}del/../..") + part.findall(".//{*}del"):
        holder.clear()
    return "".join(text.text or "" for text in part.iter("{*}t"))


def _prepare_paragraph(paragraph: Element, styles: Styles, word: str) -> None:
    level, label = styles.heading_level(paragraph), styles.count(paragraph)
    is_empty = paragraph.find(".//{*}t") is None
    if label and (re.search(r"[^\W\d]", label) or (level and is_empty)):
        run = _run(word, label)
        etree.SubElement(run, word + "br")
        paragraph.insert(1, run)
        etree.strip_elements(paragraph, "{*}numPr")
    if level:
        _styled(paragraph, f"quire-heading-{level}")
    if _value(paragraph, "pPr/pageBreakBefore", "1") not in (None, "0", "false"):
        paragraph.addprevious(etree.Element(word + "p"))


def _run(word: str, text: str) -> Element:
    run = etree.Element(word + "r")
    etree.SubElement(run, word + "t").text = text
    return run


def _styled(element: Element, style: str) -> Element:
    """`element` is a paragraph or a run."""
    if (properties := element.find(element.tag + "Pr")) is None:
        properties = etree.SubElement(element, element.tag + "Pr")
    properties.insert(0, etree.Element(element.tag + "Style", {element.tag[:-1] + "val": style}))
    return element


def _by(parent: Element | None, name: str, key: str) -> dict[str, Element]:
    children = () if parent is None else parent.iterfind("{*}" + name)
    return {attributes(child).get(key, ""): child for child in children}


def _value(parent: Element | None, path: str, bare: str = "") -> str | None:
    found = None if parent is None else parent.find("{*}" + path.replace("/", "/{*}"))
    return None if found is None else attributes(found).get("val", bare)


def _number(value: str | None, default: int) -> int:
    return int(value) if value and re.fullmatch("[0-9]{1,6}", value) else default
