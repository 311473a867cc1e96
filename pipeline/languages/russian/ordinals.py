"""Days, years, centuries, and numbers written with an ending such as `5-го`."""

from __future__ import annotations

import re

from pipeline.languages.roman import ROMAN
from pipeline.languages.russian.grammar import case_after, in_words, noun_after, ordinal, preposition
from pipeline.languages.spoken.reader import Match, Place
from pipeline.languages.spoken.symbols import table

NTH = rf"(?:[0-9]{{1,4}}|{ROMAN})"
LIST = rf"(?P<list>(?:(?:, | ?[-–—] ?| (?:и|или|по|до) ){NTH}){{0,4}})"
PERIOD = r"(?:(?:год|век)(?:[ауеы]|о[мв]|а[мх]|ами)?|(?:сто|тысяче)лети[еяию])\b|гг?\.|вв?\.|гг\b"
_CASES = table("=n; а|ов|я=g; у|ам|ю=d; ом|ами=i; е|ах|и=p; ы=n")
_PERIODS = {
    "г": table("n|a=год; g=года; d|p=году; i=годом"),
    "гг": table("n|a=годы; g=годов; d=годам; i=годами; p=годах"),
    "в": table("n|a=век; g=века; d=веку; i=веком; p=веке"),
    "вв": table("n|a=века; g=веков; d=векам; i=веками; p=веках"),
}
_BEFORE_GODU = table("в|во|о|на=p; к|ко|по=d")
_ERA = re.compile(r" (?:до )?н(?:\. ?э|ашей)")
_MONTHS = r"(?:январ|феврал|март|апрел|ма|ию[нл]|август|\w+бр)[ьйаяею]?$"


def name_period(match: Match, stop: str) -> str:
    """Writes out `г.` and `в.`, in the case that the preposition asks for."""
    place, name = Place.of(match), match[3].rstrip(".")
    first = re.split(r"\W", match[1])[0]
    is_year = len(first) == 4 or _ERA.match(place.after) or (preposition(place) == "в" and first[-1] != "0")
    if name[0] == "г" and not is_year:
        return match[0]  # Or grams.
    last = re.search(r" (по|до) \w+$", match[1])
    case = _case_of_a_period(last[1] if last else preposition(place), place)
    if match[1].endswith("-е"):
        case = "n"
    if case is None:
        return match[0]
    return f"{match[1]} {_PERIODS[name[0] if last else name][case]}{stop}"


def _case_of_a_period(word: str, place: Place) -> str | None:
    if word in ("в", "во"):
        return "p"
    is_dated = re.match(_MONTHS, word)
    if word in ("с", "со") or is_dated or re.search(r"[0-9][./]$", place.before):
        return "g"
    return case_after(word) or (None if word else "n")


def period(match: Match) -> str | None:
    """`3 года` is three years, and `5 года` can only be the fifth."""
    value, noun, place = int(match["number"]), match["noun"], Place.of(match)
    if noun[-1] in ".г":
        return None if value < 1000 and noun == "г" else match[0]
    is_dated = value >= 1000 or re.match(r" \w+ (?:до )?нашей", place.after) or noun.endswith(("е", "веку"))
    last = 0 if value % 100 // 10 == 1 else value % 10
    if re.search("(?:ов|ах|ам|ами)$", noun) or match["list"]:
        may_count = value < 100 and not (noun == "веках" and match["list"])
    else:
        may_count = last == 1 or (2 <= last <= 4 and noun.endswith(("а", "я")))
    if may_count and not is_dated and (value, noun[:3]) != (21, "век"):
        return None if value < 100 else match[0]
    return nth_period(value, place) or match[0]


def nth_period(value: int, place: Place) -> str | None:
    found = re.match(rf"{LIST} ?(?P<noun>{PERIOD})", place.after)
    if not found:
        return None
    word, noun = preposition(place), found["noun"]
    ending = re.sub("^(?:год|век|.*лети)", "", noun)
    if noun.endswith(".") or re.search(" (?:по|до) ", found["list"]):
        case = _case_of_a_period(word, place)
    elif noun == "году":
        case = _BEFORE_GODU.get(word)
    else:
        case = "n" if noun.endswith("летие") else _CASES.get(ending)
    return case and ordinal(value, case, "n" if "лети" in noun else "m")


def day_of_month(match: Match) -> str | None:
    day, place = int(match["number"]), Place.of(match)
    is_named = place.previous in ("сегодня", "завтра") and re.match(r" \w+(?:[.!?]|$)", place.after)
    return ordinal(day, "n" if is_named else case_of_a_day(preposition(place)), "n") if 0 < day < 32 else None


def case_of_a_day(word: str) -> str:
    return case_after(word) or "g"


def with_ending(match: Match) -> str:
    """Of the forms that end so, the one that the words beside it allow."""
    value, ending, place = int(match["number"]), match["ending"], Place.of(match)
    noun = noun_after(place)
    is_decade = (
        value % 10 == 0 and value > 10 and (value > 1000 or not noun or noun.startswith(("год", "гг")))
    )
    if ending in ("ти", "ух", "ех") or (ending in ("х", "ми") and not is_decade):
        said = in_words(value, "cardinal", "g")
        return said if said.endswith(ending.replace("ех", "ёх")) else match[0]
    if ending == "е":
        return ordinal(value, "n", "p" if is_decade or re.search("[ыи]е?$(?<![нт]ие)", noun) else "n")
    if ending in ("й", "м"):
        form = _form_by_neighbours(ending, preposition(place), noun)
    else:
        forms = ((case, gender) for gender in "mfnp" for case in "ngdaip")
        form = next((each for each in forms if ordinal(value, *each).endswith(ending)), None)
    return ordinal(value, *form) if form else match[0]


def _form_by_neighbours(ending: str, word: str, noun: str) -> tuple[str, str] | None:
    """`5-й` is пятый or пятой, and `5-м` пятом or пятым."""
    if ending == "й":
        if re.search("[еиы]$|ой$", noun) or case_after(word) not in (None, "a"):
            return "g", "f"
        return ("n", "m") if not word or re.search("[^аяуюоь]$", noun) else None
    if re.search("[оеая]м$", noun) and word not in ("в", "во", "на") and case_after(word) != "p":
        return "i", "m"
    if word in ("в", "во", "на") or case_after(word) == "p" or not (word or noun):
        return "p", "m"
    return ("i", "m") if word in ("с", "со") or case_after(word) == "i" else None
