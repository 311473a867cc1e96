"""Tags such as `[laughs]`: a model that can performs them, and any other leaves them out."""

from __future__ import annotations

import functools
import re
from collections.abc import Mapping
from typing import Any

from engine.catalog import families

PERFORMS = "performs_tags"
"""In `run.json`. Books, and folders from before this key, give the model their text as it is."""

_ALIKE = {"[laughter]": "laugh|chuckl|giggl|snicker", "[sigh]": "sigh"}
_OTHERS = (
    "cough|gasp|groan|moan|grunt|sniff|sniffl|sneez|yawn|sob|sobb|cry|cri|scoff|snort|gulp|hum|humm|breath|"
    "inhal|exhal|throat|whisper|shout|scream|whistl|paus|silenc|applaus|music|nois|inaudibl|crosstalk"
)
_ENDING = r"(?:e|s|es|ed|ing|ter)?\b"
_BRACKETS = re.compile(r"\[([A-Za-z]+(?:[ _-][A-Za-z]+){0,3})\]")


def performed(text: str, said: str, family: str) -> str:
    """`said` is `text` or its spoken form, whose rules make round brackets of square ones."""
    if "[" not in text and "[" not in said:
        return said
    before = said
    for inside in dict.fromkeys(_BRACKETS.findall(text) + _BRACKETS.findall(said)):
        if (tag := _tag_for(inside.lower(), family)) is not None:
            written = rf"(?i)[\[(]{re.sub('[ _-]', '[ _-]', inside)}[\])]"
            said = re.sub(written, tag or "\0", said)
    if "\0" in said and said != before:
        # No gap is left before a comma or a full stop, and no mark at the start.
        said = re.sub(r"\A[\s\0]*\0[.,;:!?]*|\s?\0+(?=[.,;:!?])", "", said)
        said = " ".join(said.replace("\0", " ").split())
    return said


def without_tags(text: str) -> str:
    return performed(text, text, "")


def said_in(info: Mapping[str, Any], text: str, spoken: str | None, model: str | None) -> str:
    """What the model was given for a row of the run folder whose `run.json` is `info`."""
    said = spoken or text
    if not info.get(PERFORMS) or ("[" not in text and "[" not in said):
        return said
    family = next((each["family"] for each in info.get("models", ()) if each["name"] == model), None)
    return performed(text, said, family) if family else said


@functools.lru_cache(1024)
def _tag_for(inside: str, family: str) -> str | None:
    """The family's own tag, or an empty one; None if the words name no sound, as in `[sic]`."""
    own = families()[family].tags if family in families() else ()
    if f"[{inside}]" in own:
        return f"[{inside}]"
    words = inside.replace("_", " ")
    for tag, stems in _ALIKE.items():
        if re.search(rf"\b(?:{stems}){_ENDING}", words):
            return tag if tag in own else ""
    is_anothers = any(f"[{inside}]" in other.tags for other in families().values())
    return "" if is_anothers or re.search(rf"\b(?:{_OTHERS}){_ENDING}", words) else None
