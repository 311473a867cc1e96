"""Addresses of mail and of web pages, and names of files."""

from __future__ import annotations

import re

from pipeline.languages.english.numbers import digits, is_year
from pipeline.languages.english.rules import Match, pairs

_SIGNS = pairs(".=dot, /=slash, @=at, -=dash, _=underscore, :=colon, ~=tilde, &=and, +=plus")
# None is a word, so a missing space between two sentences makes no address.
_ENDINGS = (
    "com|org|net|edu|gov|info|biz|io|ai|app|dev|tv|uk|ca|au|nz|ie|eu|de|fr|es|nl|ch|ru|jp|cn|br|"
    "html?|pdf|txt|docx?|xlsx?|csv|json|xml|jpe?g|png|gif|mp[34]|wav|exe|zip|epub"
)
_INNER_DOT = re.compile(r"\.\w")
_ADDRESS = re.compile(
    r"(?:\b(?:https?|ftp|file):/{2,3}|\b(?=www\.)|(?<![\w.+&-])(?=\w[\w.+&-]*+@[\w-]++\.\w)"
    rf"|(?<![\w.-])(?=(?:[\w-]{{2,}}+\.){{1,5}}(?:{_ENDINGS})\b))([\w.+@/:~%#?=&-]*\w)/?"
)


def say_web_addresses(text: str) -> str:
    return _ADDRESS.sub(_address, text) if "://" in text or _INNER_DOT.search(text) else text


def _address(match: Match) -> str:
    words = re.sub(r"[\W_]", lambda sign: f" {_SIGNS.get(sign[0], '')} ", match[1])
    return re.sub("[0-9]{3,}", _number, words)


def _number(match: Match) -> str:
    return match[0] if is_year(match[0]) or match[0].endswith("00") else f" {digits(match[0])} "
