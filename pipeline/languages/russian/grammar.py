"""A Russian number in its case and gender, where the words beside it show them."""

from __future__ import annotations

import functools
import re

from num2words import num2words

from pipeline.languages.spoken.reader import Place

# The cases, by num2words' letters: nominative, genitive, dative, accusative, instrumental, prepositional.
_GOVERNS = {
    "g": "от|до|из|без|около|более|менее|свыше|для|у|после|больше|меньше|порядка|кроме|среди|против|течение|"
    "возрасте|протяжении|размере|старше|моложе|младше|выше|ниже|вместо|вокруг|начале|конце|середине|"
    "половине|весной|летом|осенью|зимой|начала|конца|середины",
    "d": "ко?|благодаря|согласно",
    "a": "через|спустя|за|на|про|по",
    "i": "между|над|перед",
    "p": "об?|при",
}
_ABOUT = "примерно|приблизительно|почти|всего|лишь|только|ровно|целых|ещ[её]|уже|чем|также|даже"
_VERB = (
    r"\w{2,}(?:ть|л|л[аои]|[еёиаяую]т|ся|сь|[нт][оы]|[ийь]те)"
    r"|был[аои]?|е(?:му|й)|мне|тебе|есть|это|и|а|но|или|что|как|где|плюс|минус"
)
_LIKE_A_VERB = (
    r"\w*(?:ость|част|результат|бюджет|совет|комитет|материал|числ|начал|цел|сил|сторон|стран|мест)\w?"
)
_MEASURED = (
    "(?:длин|высот|ширин|глубин|масс|толщин)ой|(?:площад|стоимост|скорост|мощност)ью|(?:вес|объ[её]м|"
    "размер)ом"
)
_NOT_NOUNS = "и|или|а|но|в|во|на|из|от|до|по|с|со|к|у|за|для|не|же|это|был[аои]?|плюс|минус|равно"
_LISTED = re.compile(r"(?:[0-9]{1,4}|[IVX]{1,5})(?:-\w{1,2})?(?:, | ?[-–—] ?| и | или )$")
_MASCULINE = "рубль|день|путь|пути|месяц|житель|автомобиль|юань|джоуль|паскаль|мужчин[аы]"
_FEMININE = "ночь|часть|треть|четверть|дверь|жизнь|степень"


@functools.lru_cache(maxsize=8192)
def in_words(value: int, to: str = "cardinal", case: str = "n", gender: str = "m") -> str:
    """`gender` is m, f, n, or p for the plural. CLDR's ordinals have faults, so these are num2words'."""
    said = num2words(value, lang="ru", to=to, case=case, gender=gender, plural=gender == "p", animate=False)
    return re.sub(r"^одн\w+ (?=тысяч)", "", said)


def ordinal(value: int, case: str = "n", gender: str = "m") -> str:
    return in_words(value, "ordinal", case, gender)


def preposition(place: Place) -> str:
    """The word that governs the number, past words such as `почти` and the earlier numbers of a list."""
    while listed := _LISTED.search(place.before):
        place = place._replace(before=place.before[: listed.start()])
    while re.fullmatch(_ABOUT, place.previous):
        place = place.earlier.earlier if place.previous == "чем" else place.earlier
    return place.previous


def case_after(word: str) -> str | None:
    return next((case for case, words in _GOVERNS.items() if re.fullmatch(words, word)), None)


def noun_after(place: Place) -> str:
    return "" if re.fullmatch(_NOT_NOUNS, place.following) else place.following


def cardinal_case(value: int, place: Place) -> str | None:
    """`na` after a verb, whose subject or object it may be."""
    word, noun = preposition(place), noun_after(place)
    governed = "g" if word in ("с", "со") else case_after(word)
    for case, ending in (("i", "[аяьыи]ми"), ("p", "[ая]х"), ("d", "[ая]м")):
        if value > 1 and re.fullmatch(rf"\w{{2,}}{ending}", noun) and not noun.endswith("грамм"):
            return case
    if word in ("с", "со") and not re.search(r"\b(?:до|по) [0-9]", place.after):
        return None  # Both "from" and "with".
    ends_in_one = value % 10 == 1 and value % 100 != 11
    if governed == "g":
        return None if noun.endswith(("а", "я")) and not ends_in_one else "g"
    if governed in ("d", "i", "p"):
        return None if noun else governed
    if re.fullmatch(r"\w+[ыи]х", noun) and (governed or word in ("в", "во")):
        return None  # The adjective is the same in two cases.
    if word in ("в", "во") or governed:
        if ends_in_one and (word == "по" or re.search("(?:[еи]|о[мй])$", noun)):
            return None
        return "a"
    is_verb = re.fullmatch(_VERB, word) and not re.fullmatch(_LIKE_A_VERB, word)
    is_few = 2 <= value % 10 <= 4 and value % 100 // 10 != 1
    if not word or not noun or re.fullmatch(_MEASURED, word):
        return "n"
    # After 2, 3 and 4 the noun is singular only where they are not declined.
    if is_few:
        return "n" if re.search("[аяыи]$", noun) else None
    return "na" if is_verb else None


def cardinal_gender(value: int, case: str, noun: str) -> str | None:
    """Only one, and two where it is not declined, show their gender."""
    last = 0 if value % 100 // 10 == 1 else value % 10
    if not noun or not (last == 1 or (last == 2 and case in ("n", "a"))) or re.fullmatch(_MASCULINE, noun):
        return "m"
    if re.fullmatch(_FEMININE, noun):
        return "f"
    if last == 2 or case == "g":
        endings = {"m": "[ая]|ого", "f": "[ыи]|ой|ые"}
    else:
        endings = {
            "m": "[бвгджзклмнпрстфхцчшщ]|[ыи]й",
            "f": "[ая]" if case == "n" else "[ую]",
            "n": "о|ие|ое",
        }
    found = (gender for gender, ending in endings.items() if re.search(f"(?:{ending})$", noun))
    return None if re.search("[ыи]х$|мени$|мя$", noun) else next(found, None)
