"""Roman numerals, only where the words around them show that they are numerals."""

from __future__ import annotations

import re
import unicodedata

from pipeline.languages.english.numbers import cardinal, ordinal, year
from pipeline.languages.english.rules import Match, Rules, text_after, word_before
from pipeline.languages.roman import ROMAN, roman_value

_LONG_SERIES = "chapter|chap\\.|canto|psalm|sonnet|bowl"
_LABELS = (
    f"{_LONG_SERIES}|part|book|volume|vol\\.|act|scene|section|article|appendix|plate|table|figure|fig\\.|war|"
    "phase|stage|type|class|title|letter|stave|episode|lesson|grade|level|page|pp?\\.|no\\."
)
_RULERS = (
    "Albert|Alexander|Alfonso|Amenhotep|Benedict|Boniface|Catherine|Charles|Christian|Clement|Constantine|"
    "Darius|Edward|Elizabeth|Ferdinand|Francis|Frederick|George|Gregory|Gustav|Gustavus|Harold|Henri|Henry|"
    "Innocent|Isabella|Ivan|James|John|Joseph|Julius|Leo|Leopold|Louis|Ludwig|Mary|Mehmed|Napoleon|Nicholas|"
    "Otto|Paul|Peter|Philip|Pius|Ptolemy|Ramses|Rameses|Richard|Robert|Sixtus|Urban|Wilhelm|William"
)
_RANKS = {"king", "queen", "pope", "emperor", "empress", "tsar", "czar", "sultan", "kaiser", "prince"}
_NOT_AFTER_THE_PRONOUN = re.compile(r"\s*(?:$|[\n.,;:)—–!?]|['’]s\b| (?:of|and|is|in|to|has|ended|began)\b)")
_REIGNS = re.compile(r" (?:was|had|died|ruled|reigned|became|succeeded)\b")
_LEADING = re.compile(rf"^({ROMAN})(?=$|\n|[.:)]| ?[—–-] ?)(?!\. ?[A-Z]\.|-\w)")
_LEADING_BEFORE_TITLE = re.compile(rf"^(?=[IVX]{{2}})({ROMAN})(?= )")
_NUMERAL = rf"(?P<numeral>{ROMAN})\b(?P<stop>\.(?= [a-z]|[,;]))?"

_MAY_HOLD_ONE = re.compile(r" (?:[IVXLCDM]++|[ivxlc]++)(?:th)?\b")
_TWO_LETTERS = re.compile("[IVXLCDM][IVXLCDM]")
_OWN_CHARACTERS = re.compile("[Ⅰ-ⅿ]{1,15}")

_rules = Rules()


def say_numerals(text: str, *, heading: bool) -> str:
    text = text if text.isascii() else _OWN_CHARACTERS.sub(_own_characters, text)
    if heading and (match := _LEADING.match(text) or _LEADING_BEFORE_TITLE.match(text)):
        is_letter = match[1] in ("D", "M", "DC", "CD", "MD", "MIX", "DIV") or roman_value(match[1]) > 399
        if not is_letter:
            text = cardinal(roman_value(match[1])).capitalize() + text[match.end() :]
    may_hold_one = _TWO_LETTERS.search(text) or any(map(_may_be_one, _MAY_HOLD_ONE.finditer(text)))
    return _rules.apply(text) if may_hold_one else text


def _may_be_one(match: Match) -> bool:
    """Most are the pronoun, and trying each rule on them is slow."""
    if match[0] != " I":
        return True
    before = word_before(match)
    return not before.endswith(",") and (not before.islower() or before.startswith(("chap", "vol")))


def _own_characters(match: Match) -> str:
    """Unicode's `Ⅳ` is a numeral wherever it stands."""
    value = roman_value(unicodedata.normalize("NFKC", match[0]))
    if re.fullmatch(_RULERS, word_before(match).title()):
        return f"the {ordinal(value).capitalize()}"
    return str(value)


@_rules.rule(rf"\b(?P<label>(?i:{_LABELS})s?) (?:{_NUMERAL}|(?P<small>[ivx]{{1,7}}|[lc][xvi]{{1,7}})\b)")
def _after_a_label(match: Match) -> str:
    label, numeral, after = match["label"], match["numeral"] or match["small"].upper(), text_after(match)
    if not re.fullmatch(ROMAN, numeral) or re.match(r"['’](?!s\b)|-[a-z]", after):
        return match[0]
    if not re.fullmatch(_LONG_SERIES, label.lower()) and (
        numeral in ("L", "C") or roman_value(numeral) > 100
    ):
        return match[0]  # "Part C", "Class MIX"
    if numeral in ("D", "M") or (label.lower() in ("letter", "type", "no.") and numeral in ("I", "V", "X")):
        if label != "Letter" and label != "LETTER" and (label, numeral) != ("Type", "I"):
            return match[0]
    elif numeral == "I":
        clear = match["stop"] or _NOT_AFTER_THE_PRONOUN.match(after)
        opens = label[0].isupper() and (match.start() == 0 or label in ("War", "Chapter", "Part", "Volume"))
        if not (opens or (clear and (label[0].isupper() or label.startswith(("chap", "vol"))))):
            return match[0]  # "the book I read"
    words = cardinal(roman_value(numeral))
    return f"{label.capitalize() if label.isupper() else label} {words}"


@_rules.rule(rf"\b(?P<name>(?=[A-Z])(?i:{_RULERS})) (?=[IVX]){_NUMERAL}")
def _after_a_ruler(match: Match) -> str:
    numeral, before, after = match["numeral"], word_before(match).lower(), text_after(match)
    if len(numeral) == 1 and before not in _RANKS:
        is_initial = re.match(r"\. (?!(?:The|He|She|It|In|His|Her|But)\b)[A-Z]", after)
        is_subject = before in ("", "of", "under", "by", "and", "when") and _REIGNS.match(after)
        clear = match["stop"] or _NOT_AFTER_THE_PRONOUN.match(after) or is_subject
        if is_initial or (numeral == "I" and not clear):
            return match[0]  # "Albert I. Jones", "I told Mary I would"
    if re.match(r"['’](?!s\b)", after):
        return match[0]
    return f"{match['name']} the {ordinal(roman_value(numeral)).capitalize()}"


@_rules.rule(r"\b([A-Z][a-z]+ (?:[A-Z]\. )?[A-Z][a-z]+,?) (III?)\b(?:\.(?= [a-z]))?")
def _after_a_surname(match: Match) -> str:
    return f"{match[1]} the {ordinal(len(match[2])).capitalize()}"


@_rules.rule(rf"\b(?=[IVX])({ROMAN})th\b")
def _ordinal(match: Match) -> str:
    return ordinal(roman_value(match[1]))


@_rules.rule(rf"\b(?=[IVXL]{{2}}|[CMD][CMDLXVI]{{3}}){_NUMERAL}")
def _no_word(match: Match) -> str:
    """`XVII` and `MCMIX` can be nothing else; `IV`, `XL` and `MIX` can."""
    numeral = match["numeral"]
    is_name = word_before(match).istitle() and word_before(match) not in ("The", "An", "His", "Her", "Size")
    if numeral in ("XX", "XXX", "XL", "LI", "LIV", "LV", "LX") or (
        numeral in ("IV", "VI", "XI") and not is_name
    ):
        return match[0]
    value = roman_value(numeral)
    return year(value) if value > 1000 else cardinal(value)
