"""Brings a page of an EPUB 2 up to the HTML of EPUB 3, with its text, classes and looks kept."""

from __future__ import annotations

import re

from lxml import etree

from pipeline.audiobook.epub.publication import OPS, XHTML, XML_LANG, append, remove
from pipeline.books.readers.markup import Element, body_of, find_all, plain_text, tag


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_PARENTS = {
    "li": _names("ol ul"),
    **dict.fromkeys(("dd", "dt"), _names("dl")),
    **dict.fromkeys(("td", "th"), _names("tr")),
    "tr": _names("table tbody tfoot thead"),
    "col": _names("colgroup"),
    **dict.fromkeys(("caption", "colgroup", "tbody", "tfoot", "thead"), _names("table")),
    "figcaption": _names("figure"),
}
BLOCKS = _HEADINGS.union(
    _PARENTS,
    _names("address article aside blockquote center details div dl fieldset figure footer form header"),
    _names("hgroup hr legend main menu nav ol p pre section summary table ul"),
)
_FORM_BLOCKS = _names("center details fieldset form hgroup legend main menu summary")
_INLINE = _names(
    "a abbr b bdi bdo br cite code del dfn em i img ins kbd mark q rb rp rt ruby s samp small span strong "
    "sub sup u var wbr"
)
_TRANSPARENT = _names("a del ins")
# EPUB 2 ran no scripts and had no forms, so dropping these changes nothing for a reader.
_DROPPED = _names("applet area base embed iframe input link meta param script select textarea title")
_RENAMED = {
    "acronym": ("abbr", ""),
    "big": ("span", "font-size: larger"),
    "center": ("div", "text-align: center"),
    "strike": ("s", ""),
    "tt": ("span", "font-family: monospace"),
}
_EVERYWHERE = _names(f"class dir id lang style title {XML_LANG} {{{OPS}}}type")
_OWN_ATTRIBUTES = {
    "a": _names("href"),
    "img": _names("alt src"),
    "link": _names("href media rel type"),
    "style": _names("media"),
    "ol": _names("start type"),
    "li": _names("value"),
    **dict.fromkeys(("td", "th"), _names("colspan rowspan")),
    **dict.fromkeys(("col", "colgroup"), _names("span")),
}
_AS_STYLE = {
    "align": "text-align",
    "bgcolor": "background-color",
    "color": "color",
    "face": "font-family",
    "height": "height",
    "valign": "vertical-align",
    "width": "width",
}
_LANGUAGE = re.compile(r"[A-Za-z]{2,8}(-[A-Za-z0-9]{1,8})*")


def upgrade(old: Element, title: str) -> Element:
    """Returns a new root, to which the old one's contents have moved."""
    root = etree.Element(f"{{{XHTML}}}html", nsmap={None: XHTML, "epub": OPS})
    _copy_attributes(old, root)
    head, body = append(root, "head"), append(root, "body")
    append(head, "title", text=next(map(plain_text, find_all(old, "title")), "") or title)
    for sheet in list(old.iter(etree.Element)):
        if tag(sheet) == "style" or (tag(sheet) == "link" and "stylesheet" in sheet.get("rel", "").lower()):
            _copy_attributes(sheet, append(head, tag(sheet), text=sheet.text or ""))
            remove(sheet)
    old_body = body_of(old)
    _copy_attributes(old_body, body)
    body.text = old_body.text
    body.extend([child for child in old_body if tag(child) != "head"])
    _upgrade_children(body, inline=False, in_link=False)
    _make_ids_unique(root)
    etree.cleanup_namespaces(root)
    return root


def _upgrade_children(parent: Element, *, inline: bool, in_link: bool) -> None:
    for child in list(parent.iterchildren(etree.Element)):
        name = tag(child)
        if name in _DROPPED:
            remove(child)
        elif name not in ("svg", "math"):
            name = _rename(child, inline=inline, in_link=in_link)
            holds_text = name in _INLINE or name in _HEADINGS or name in ("p", "pre", "dt")
            _upgrade_children(
                child, inline=inline if name in _TRANSPARENT else holds_text, in_link=in_link or name == "a"
            )
    if tag(parent) in ("ol", "ul"):
        for child in list(parent.iterchildren(etree.Element)):
            if tag(child) != "li":
                _add_style(_wrap(child, "li"), "list-style: none")


def _rename(element: Element, *, inline: bool, in_link: bool) -> str:
    """Gives an element a name that is allowed where it stands."""
    name, parent = tag(element), tag(element.getparent())
    is_block = name in BLOCKS or any(tag(inner) in BLOCKS for inner in element.iterchildren())
    if name == "col" and parent == "table":
        parent = tag(_wrap(element, "colgroup"))
    if name == "tfoot" and parent == "table":
        element.getparent().append(element)
    name, style = _RENAMED.get(name, (name, ""))
    if inline and name in BLOCKS:
        name, style = "span", f"display: block; {style}"
    elif name == "a" and in_link:
        name = "span"
    elif name not in _INLINE and not _fits(element, name, parent):
        name = "div" if is_block and not inline else "span"
    _add_style(element, style)
    element.tag = f"{{{XHTML}}}{name}"
    _copy_attributes(element, element)
    return name


def _fits(element: Element, name: str, parent: str) -> bool:
    if name == "dl":
        return re.fullmatch("((dt)+(dd)+)*", "".join(map(tag, element))) is not None
    return name in BLOCKS - _FORM_BLOCKS and parent in _PARENTS.get(name, (parent,))


def _copy_attributes(source: Element, target: Element) -> None:
    """Keeps those that are still allowed, and turns those for looks into a style."""
    name, given = tag(target), dict(source.attrib)
    allowed = _EVERYWHERE | _OWN_ATTRIBUTES.get(name, frozenset())
    target.attrib.clear()
    target.attrib.update({key: value for key, value in given.items() if key in allowed})
    if tag(source) == "a" and "name" in given and "id" not in given:
        target.set("id", given["name"])
    if name == "img":
        target.set("alt", given.get("alt", ""))
    if language := given.get(XML_LANG) or given.get("xml:lang") or given.get("lang"):
        for key in ("lang", XML_LANG):
            target.attrib.pop(key, None)
            if _LANGUAGE.fullmatch(language := language.strip().replace("_", "-")):
                target.set(key, language)
    if name == "table" and given.get("border", "0") != "0":
        target.set("border", "1")
    for key, value in given.items():
        if key == "align" and name in ("img", "table"):
            _add_style(target, f"float: {value}" if value in ("left", "right") else "margin: auto")
        elif key in _AS_STYLE and re.fullmatch(r"[\w#%., -]+", value):
            _add_style(target, f"{_AS_STYLE[key]}: {value}{'px' * value.isdigit()}")


def _add_style(element: Element, style: str) -> None:
    """The element's own style comes last, and so still wins."""
    if style := style.strip("; "):
        element.set("style", f"{style}; {element.get('style', '')}".strip())


def _wrap(element: Element, name: str) -> Element:
    wrapper = etree.Element(f"{{{XHTML}}}{name}")
    element.addprevious(wrapper)
    wrapper.append(element)
    return wrapper


def _make_ids_unique(root: Element) -> None:
    seen: set[str] = set()
    for element in root.xpath("//*[@id]"):
        if element.get("id") in seen or not re.fullmatch(r"\S+", element.get("id")):
            del element.attrib["id"]
        seen.add(element.get("id"))
