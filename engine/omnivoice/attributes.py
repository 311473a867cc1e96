"""The voice attributes that OmniVoice takes in place of a free description."""

from __future__ import annotations

import difflib
import re

from engine.errors import RequestError
from engine.omnivoice.text import has_chinese

_ACCENTS = "american australian british canadian chinese indian japanese korean portuguese russian"
_DIALECTS = "东北 云南 四川 宁夏 桂林 河南 济南 甘肃 石家庄 贵州 陕西 青岛"

# A voice has at most one value of each kind. The two spellings of a value stand in the same place.
_ENGLISH = {
    "gender": ["male", "female"],
    "age": ["child", "teenager", "young adult", "middle-aged", "elderly"],
    "pitch": [f"{level} pitch" for level in ("very low", "low", "moderate", "high", "very high")],
    "style": ["whisper"],
    "accent": [f"{place} accent" for place in _ACCENTS.split()],
}
_CHINESE = {
    "gender": ["男", "女"],
    "age": ["儿童", "少年", "青年", "中年", "老年"],
    "pitch": [f"{level}音调" for level in ("极低", "低", "中", "高", "极高")],
    "style": ["耳语"],
    "dialect": [f"{place}话" for place in _DIALECTS.split()],
}
_KIND_AND_PLACE = {
    value: (kind, place)
    for spellings in (_ENGLISH, _CHINESE)
    for kind, values in spellings.items()
    for place, value in enumerate(values)
}


def spell_attributes(instruct: str, text: str = "") -> str:
    """`instruct` as the model saw it in training, for speaking `text`; raises `RequestError`."""
    chosen: dict[str, tuple[int, str]] = {}
    for value in filter(None, (part.strip().lower() for part in re.split("[,，]", instruct))):
        if value not in _KIND_AND_PLACE:
            raise RequestError(_unknown(value))
        kind, place = _KIND_AND_PLACE[value]
        if chosen.setdefault(kind, (place, value))[0] != place:
            raise RequestError(f"A voice has one {kind}, not both {chosen[kind][1]!r} and {value!r}.")
    if "accent" in chosen and "dialect" in chosen:
        raise RequestError("A voice has an English accent or a Chinese dialect, not both.")
    in_chinese = "dialect" in chosen or (has_chinese(text) and "accent" not in chosen)
    spellings, comma = (_CHINESE, "，") if in_chinese else (_ENGLISH, ", ")
    return comma.join(spellings[kind][place] for kind, (place, _) in chosen.items())


def _unknown(value: str) -> str:
    close = difflib.get_close_matches(value, _KIND_AND_PLACE, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    kinds = _ENGLISH | {"dialect": _CHINESE["dialect"]}
    known = "; ".join(f"{kind}: {', '.join(values)}" for kind, values in kinds.items())
    return f"OmniVoice has no voice attribute {value!r}.{hint} It takes a comma-separated list of {known}."
