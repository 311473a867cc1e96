"""Brings an EPUB 2's package and pages up to EPUB 3, the first version with media overlays."""

from __future__ import annotations

import re

from lxml import etree

from pipeline.audiobook.epub.package import Package, set_property
from pipeline.audiobook.epub.xml import DC, OPF, OPS, XHTML, XML_LANG, add, sibling_name
from pipeline.books.markup import Element, find_all, tag

# What HTML5 dropped, and the CSS that looks the same.
_ELEMENTS = {
    "acronym": ("abbr", ""),
    "big": ("span", "font-size: larger"),
    "center": ("div", "text-align: center"),
    "font": ("span", ""),
    "strike": ("s", ""),
    "tt": ("span", "font-family: monospace"),
}
_STYLES = {
    "align": "text-align",
    "bgcolor": "background-color",
    "cellspacing": "border-spacing",
    "clear": "clear",
    "color": "color",
    "face": "font-family",
    "height": "height",
    "valign": "vertical-align",
    "width": "width",
}
_DROPPED = frozenset(
    {"abbr", "alink", "axis", "cellpadding", "char", "charoff", "compact", "frame", "hspace", "link",
     "longdesc", "noshade", "nowrap", "profile", "rev", "rules", "scheme", "size", "summary", "text",
     "version", "vlink", "vspace"}
)  # fmt: skip
_SIZED = ("canvas", "embed", "iframe", "img", "object", "video")
_SCRIPTS_AND_FOREIGN = {"svg": "svg", "math": "mathml", "script": "scripted"}


def upgrade_package(package: Package) -> None:
    package.root.set("version", "3.0")
    for wrapper in [part for part in package.metadata if tag(part) in ("dc-metadata", "x-metadata")]:
        package.metadata.extend(list(wrapper))
        package.metadata.remove(wrapper)
    for tours in list(find_all(package.root, "tours")):
        package.root.remove(tours)
    for guide in list(find_all(package.root, "guide")):
        if not len(guide):
            package.root.remove(guide)
    terms = [term for term in package.metadata if tag(term) and etree.QName(term).namespace == DC]
    # EPUB 3 has one date: that of publication.
    dates = sorted(
        (t for t in terms if tag(t) == "date"), key=lambda t: t.get(f"{{{OPF}}}event") != "publication"
    )
    for term in terms:
        if term in dates[1:] or not (term.text or "").strip():
            package.remove(term)
            continue
        for key in [key for key in term.attrib if key not in ("id", XML_LANG)]:
            value, name = term.attrib.pop(key), etree.QName(key).localname
            if name in ("role", "file-as") and value.strip() and tag(term) in ("creator", "contributor"):
                meta = package.add_meta(name, value, refines=term)
                if name == "role":
                    meta.set("scheme", "marc:relators")
        if tag(term) in ("date", "format", "identifier", "language", "type"):
            term.attrib.pop(XML_LANG, None)


def as_xhtml(root: Element) -> Element:
    """A page that was read as HTML gets its namespace, a head and a title."""
    if etree.QName(root).namespace is None:
        fixed = etree.Element(f"{{{XHTML}}}html", nsmap={None: XHTML, "epub": OPS})
        for element in root.iter(etree.Element):
            if "{" not in element.tag:
                element.tag = f"{{{XHTML}}}{tag(element)}"
            for key in [key for key in element.attrib if not re.fullmatch(r"(\{.*\})?[A-Za-z_][\w.-]*", key)]:
                value = element.attrib.pop(key)
                if key == "epub:type":
                    element.set(f"{{{OPS}}}type", value)
            element.attrib.pop("xmlns", None)
        fixed.attrib.update(root.attrib)
        fixed.extend(list(root))
        etree.cleanup_namespaces(fixed, keep_ns_prefixes=["epub"])
        root = fixed
    if next(find_all(root, "head"), None) is None:
        root.insert(0, root.makeelement(sibling_name(root, "head")))
    return root


def upgrade_page(root: Element, item: Element, title: str) -> None:
    """Changes elements and attributes only, so the offsets into the text still hold."""
    head = next(find_all(root, "head"))
    heading = next(find_all(head, "title"), None)
    heading = add(head, "title") if heading is None else heading
    heading.text = (heading.text or "").strip() or title
    for meta in list(find_all(head, "meta")):
        # The page is written as UTF-8 whatever it was, and EPUB 3 allows no other pragma.
        if meta.get("http-equiv") or meta.get("charset"):
            meta.getparent().remove(meta)
    for element in root.iter(f"{{{XHTML}}}*"):
        _modernise(element)
    names = {tag(element) for element in root.iter()}
    for name, property in _SCRIPTS_AND_FOREIGN.items():
        set_property(item, property, name in names)


def _modernise(element: Element) -> None:
    name, attributes, styles = tag(element), element.attrib, []
    if name in _ELEMENTS:
        replacement, style = _ELEMENTS[name]
        element.tag = sibling_name(element, replacement)
        styles.append(style)
    for key in list(attributes):
        value = attributes[key].strip()
        if key in _STYLES and not (key in ("width", "height") and name in _SIZED and value.isdigit()):
            styles.append(_style(name, key, value) if value else "")
            del attributes[key]
        elif key in _DROPPED or (key in ("charset", "shape") and name in ("a", "link")):
            del attributes[key]
        elif key == "border":
            del attributes[key]
            if name == "table" and value != "0":
                attributes[key] = "1"
        elif key == "scope" and name == "td":
            del attributes[key]
    if name == "a" and "name" in attributes:
        anchor = attributes.pop("name")
        if "id" not in attributes:
            attributes["id"] = anchor
    if "lang" in attributes and XML_LANG in attributes:
        attributes["lang"] = attributes[XML_LANG]
    if any(styles):
        attributes["style"] = "; ".join(filter(None, [*styles, attributes.get("style")]))


def _style(element: str, attribute: str, value: str) -> str:
    if attribute == "align" and element in ("img", "table"):
        if value in ("left", "right"):
            return f"float: {value}"
        return "margin-left: auto; margin-right: auto" if element == "table" else f"vertical-align: {value}"
    value = "both" if (attribute, value) == ("clear", "all") else value
    return f"{_STYLES[attribute]}: {value}{'px' if value.isdigit() and 'color' not in attribute else ''}"
