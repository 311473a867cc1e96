"""Russian as a reader says it. The numbers are num2words', since CLDR's ordinals have faults."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable

from num2words import num2words

from pipeline.languages.roman import ROMAN
from pipeline.languages.russian.grammar import (
    cardinal_case,
    cardinal_gender,
    case_after,
    noun_after,
    preposition,
)
from pipeline.languages.spoken.amounts import Amount
from pipeline.languages.spoken.european import European
from pipeline.languages.spoken.reader import Match, Place, Rule
from pipeline.languages.spoken.symbols import CURRENCIES, UNITS, table

_NTH = rf"(?:[0-9]{{1,4}}|{ROMAN})"
_LIST = rf"(?P<list>(?:(?:, | ?[-–—] ?| (?:и|или|по|до) ){_NTH}){{0,4}})"
_PERIOD = r"(?:(?:год|век)(?:[ауеы]|о[мв]|а[мх]|ами)?|столети[еяию]|тысячелети[еяию])\b|гг?\.|вв?\.|гг\b"
_CASES = table("=n; а|ов|я=g; у|ам|ю=d; ом|ами=i; е|ах|и=p; ы=n")
_PERIODS = {
    "г": table("n|a=год; g=года; d|p=году; i=годом"),
    "гг": table("n|a=годы; g=годов; d=годам; i=годами; p=годах"),
    "в": table("n|a=век; g=века; d=веку; i=веком; p=веке"),
    "вв": table("n|a=века; g=веков; d=векам; i=веками; p=веках"),
}
_KINGS = "п[её]тр|никола|александр|пав[е]?л|иван|васили|людовик|карл|генрих|фридрих|наполеон|георг|эдуард|ричард|пи"
_QUEENS = "екатерин|елизавет"
_NAME_CASES = {"m": table("|й=n; а|я=g; у|ю=d; ом|ем=i; е=p"), "f": table("а=n; ы=g; е=d; у=a; ой=i")}
_PARTS = ("десят", "сот", "тысячн", "десятитысячн", "стотысячн", "миллионн")


@functools.lru_cache(maxsize=8192)
def _words(value: int, to: str = "cardinal", case: str = "n", gender: str = "m") -> str:
    """`gender` is m, f, n, or p for the plural."""
    words = num2words(value, lang="ru", to=to, case=case, gender=gender, plural=gender == "p", animate=False)
    return re.sub(r"^одн\w+ (?=тысяч)", "", words)


def _ordinal(value: int, case: str = "n", gender: str = "m") -> str:
    return _words(value, "ordinal", case, gender)


def _parts(value: int, stem: str, case: str) -> str:
    """`две целых`, `одна десятая`."""
    ending = {"n": "ая", "g": "ой", "a": "ую"}[case] if _words(value).endswith("один") else "ых"
    return f"{_words(value, 'cardinal', case, 'f')} {stem}{ending}"


def _case_of_a_part(place: Place) -> str | None:
    case = cardinal_case(5, place._replace(after=" частей"))
    return case if case in ("n", "g", "a", "na") else None


def _if_alike(cases: str | None, said_in: Callable[[str], str | None]) -> str | None:
    """The reading, if it is the same in each of the cases that it may be in."""
    readings = {said_in(case) for case in cases or ""}
    return readings.pop() if len(readings) == 1 else None


class Russian(European):
    code, country, between = "ru", "ru", "между"
    signs = table("""
        +=плюс; −=минус; ×=на; ==равно; .=точка; @=собака; /=слеш; :=двоеточие; -=дефис; _=нижнее подчёркивание;
        &=амперсанд
    """)
    words = table("to=—; and=и; of=; comma=запятая; point=точка")
    units = UNITS | {
        written: UNITS[symbol]
        for written, symbol in table("""
            °С|° С=°C; нм=nm; мкм=µm; мм=mm; см=cm; дм=dm; м=m; км=km; см²=cm²; м²|м2|кв. м|кв.м=m²;
            км²|км2|кв. км|кв.км=km²; га=ha; см³=cm³; м³|м3|куб. м=m³; мл=ml; л=l; мг=mg; г=g; кг=kg; т=t; мс=ms;
            сек|сек.=s; мин|мин.=min; ч|ч.=h; км/ч=km/h; м/с=m/s; Гц=Hz; кГц=kHz; МГц=MHz; ГГц=GHz; Вт=W; кВт=kW;
            МВт=MW; ккал=kcal; КБ|Кб=kB; МБ|Мб=MB; ГБ|Гб=GB; ТБ|Тб=TB
        """).items()
    }
    currencies = CURRENCIES | table("руб.|руб|р.=RUB; коп.|коп=kopeck; долл.=USD")
    money = table("""
        RUB=рубль,рубля,рублей; USD=доллар,доллара,долларов; GBP=фунт,фунта,фунтов; JPY=иена,иены,иен;
        kopeck=копейка,копейки,копеек
    """)
    cents = table("*=цент,цента,центов; RUB|BYN|UAH=копейка,копейки,копеек; GBP=пенс,пенса,пенсов")
    scales = table("""
        тыс.|тыс=тысяча,тысячи,тысяч; млн|млн.=миллион,миллиона,миллионов; млрд|млрд.=миллиард,миллиарда,миллиардов;
        трлн|трлн.=триллион,триллиона,триллионов
    """)
    scale_words = "(?:тысяч|миллион|миллиард|триллион)(?:[аиу]|ов)?"
    abbreviations = table("""
        т. е.=то есть; Т. е.=То есть; т. д.=так далее; т. п.=тому подобное; т. к.=так как; Т. к.=Так как; в т. ч.=в том числе;
        н. э.=нашей эры; напр.=например; и пр.=и прочее
    """)
    titles = table("")
    labels = table("№=номер; §=параграф")
    numbered = (
        "номер|параграф|глав[аыеу]|страниц[аыеу]|стать[яиею]|пункт[аеу]?|дом[аеу]?|квартир[аыеу]|стр|рис"
    )

    def rules(self) -> list[Rule]:
        return [
            (rf"(?P<number>[0-9]{{1,4}})(?={_LIST} ?(?P<noun>{_PERIOD}|г\b(?<=[0-9]{{4}} г)))", self._period),
            (rf"(?P<number>[0-9]{{1,2}})(?={_LIST} {self.month})", self._day),
            (
                r"(?P<number>[0-9]{1,6})-?(?P<ending>[оеыиауьт]?(?:го|му|ми|[йямхею])|[тм]и|[уе]х)\b",
                self._with_ending,
            ),
            (r"(?P<number>[0-9]{1,3})-(?P<rest>[а-яё]{2,}(?:н|ов|ев)[а-я]{2,3})\b", self._compound),
            *super().rules(),
        ]

    def spell(self, value: int, form: str = "numbering") -> str:
        return _words(value)

    def prepare(self, text: str, heading: bool) -> str:
        text = super().prepare(text, heading)
        return re.sub(
            rf"(?<![\w-])({_NTH}(?:-[ех])?{_LIST}) ?(гг?\.|вв?\.|гг\b|г\b(?<=[0-9]{{4}} г))",
            self._name_period,
            text,
        )

    def count(self, amount: Amount, place: Place) -> float:
        if amount.top:
            return 1.5
        if (
            amount.is_whole
            and cardinal_case(amount.value, place._replace(after=f" штук{place.after}")) == "g"
        ):
            return 1.5 if _words(amount.value).endswith("один") else 5
        return amount.count

    def per(self, unit: str) -> str | None:
        return {"час": "в час", "минута": "в минуту", "секунда": "в секунду"}.get(unit) or (
            None if unit.endswith(("а", "я")) else f"на {unit}"
        )

    def numeral(self, value: int, place: Place) -> str | None:
        word, noun = preposition(place), noun_after(place)
        if self.is_label(place.previous):
            return _words(value)
        if 1000 < value < 2100 and word and not re.search("(?:ов|е[йв]|лет|человек|[ая]х)$", noun):
            case = "p" if word in ("в", "во") else "g" if word in ("с", "со") else case_after(word)
            if case and not noun:
                return _ordinal(value, case)  # A year.
            return None
        case = cardinal_case(value, place)
        if case == "a" and word in ("в", "во") and re.match(r" \w+ (?:от|к|\w+ее)\b| процент", place.after):
            return None  # "В 5 км от" is declined, and "в 5 км" alone is not.

        def said_in(case: str) -> str | None:
            gender = cardinal_gender(value, case, noun)
            return gender and _words(value, "cardinal", case, gender)

        return _if_alike(case, said_in)

    def decimal(self, amount: Amount, place: Place) -> str | None:
        is_version = amount.mark == "." and not noun_after(place)
        if amount.is_code or len(amount.decimals) > len(_PARTS) or is_version:
            return super().decimal(amount, place)
        parts = ((amount.value, "цел"), (int(amount.decimals), _PARTS[len(amount.decimals) - 1]))
        return _if_alike(_case_of_a_part(place), lambda case: " ".join(_parts(*part, case) for part in parts))

    def fraction(self, amount: Amount, place: Place) -> str | None:
        def said_in(case: str) -> str:
            is_one = _words(amount.top).endswith("один")
            name = _ordinal(amount.bottom, case, "f") if is_one else _ordinal(amount.bottom, "g", "p")
            part = f"{_words(amount.top, 'cardinal', case, 'f')} {name}"
            return f"{_parts(amount.value, 'цел', case)} {part}" if amount.value else part

        return _if_alike(_case_of_a_part(place), said_in)

    def date(self, day: int, month: str, year: str, place: Place) -> str:
        said = f"{_ordinal(day, self._case_of_a_day(preposition(place)), 'n')} {month} "
        said += "ноль " * year.startswith("0") + _ordinal(int(year), "g")
        return said if place.following.startswith("год") else f"{said} года"

    def clock(self, hour: int, minute: int, place: Place) -> str | None:
        if place.previous in ("с", "со"):
            place = place._replace(before="от ")
        parts = [self.counted(hour, "duration-hour", place._replace(after=""))]
        if minute:
            parts.append(self.counted(minute, "duration-minute", place._replace(after="")))
        return " ".join(filter(None, parts)) if all(parts) else None

    def roman(self, value: int, match: Match) -> str | None:
        place = Place.of(match)
        if match["ending"] or value >= 100:
            return None
        if re.match(f"{_LIST} ?(?:{_PERIOD})", place.after):
            return self._nth_period(value, place)
        if name := re.fullmatch(f"(?:({_KINGS})|{_QUEENS})([а-я]{{0,2}})", place.previous):
            gender = "m" if name[1] else "f"
            case = _NAME_CASES[gender].get(name[2])
            return _ordinal(value, case, gender) if case and place.name.istitle() else None
        gender = table("глава|часть|книга|песнь=f; том|акт=m; действие|явление|письмо=n").get(
            place.previous, ""
        )
        return _ordinal(value, "n", gender) if gender else None

    def _name_period(self, match: Match) -> str:
        """Writes out `г.` and `в.`, in the case that the preposition asks for."""
        place, name = Place.of(match), match[3].rstrip(".")
        first = re.split(r"\W", match[1])[0]
        if name[0] == "г" and len(first) < 4 and not (preposition(place) == "в" or "эры" in place.after[:16]):
            return match[0]  # Or grams.
        last = re.search(r" (по|до) \w+$", match[1])
        case = self._case_of_a_period(last[1] if last else preposition(place), place)
        if match[1].endswith("-е"):
            case = "n"
        if case is None:
            return match[0]
        return f"{match[1]} {_PERIODS[name[0] if last else name][case]}{self.stop(match)}"

    def _case_of_a_period(self, word: str, place: Place) -> str | None:
        if word in ("в", "во"):
            return "p"
        is_dated = word in self.month_names or re.match(
            "(?:январ|феврал|март|апрел|ма[ейя]|ию[нл]|август|\\w+бр)", word
        )
        if word in ("с", "со") or is_dated or re.search(r"[0-9]\.$", place.before):
            return "g"
        return case_after(word) or (None if word else "n")

    def _period(self, match: Match) -> str | None:
        """`3 года` is three years, and `5 года` can only be the fifth."""
        value, noun, place = int(match["number"]), match["noun"], Place.of(match)
        if noun[-1] in ".г":
            return None if value < 1000 and noun == "г" else match[0]
        is_dated = (
            value >= 1000 or re.match(r" \w+ (?:до )?нашей", place.after) or noun.endswith(("е", "веку"))
        )
        last = 0 if value % 100 // 10 == 1 else value % 10
        if re.search("(?:ов|ах|ам|ами)$", noun) or match["list"]:
            may_count = value < 100 and not (noun == "веках" and match["list"])
        else:
            may_count = last == 1 or (2 <= last <= 4 and noun.endswith(("а", "я")))
        if may_count and not is_dated and (value, noun[:3]) != (21, "век"):
            return None if value < 100 else match[0]
        return self._nth_period(value, place) or match[0]

    def _nth_period(self, value: int, place: Place) -> str | None:
        found = re.match(rf"{_LIST} ?(?P<noun>{_PERIOD})", place.after)
        if not found:
            return None
        word, noun = preposition(place), found["noun"]
        ending = re.sub("^(?:год|век|.*лети)", "", noun)
        if noun.endswith(".") or re.search(" (?:по|до) ", found["list"]):
            case = self._case_of_a_period(word, place)
        elif noun == "году":
            case = (
                "p"
                if word in ("в", "во", "о", "на")
                else "d"
                if case_after(word) == "d" or word == "по"
                else None
            )
        else:
            case = "n" if noun.endswith("летие") else _CASES.get(ending)
        return case and _ordinal(value, case, "n" if "лети" in noun else "m")

    def _day(self, match: Match) -> str | None:
        day = int(match["number"])
        return _ordinal(day, self._case_of_a_day(preposition(Place.of(match))), "n") if 0 < day < 32 else None

    def _case_of_a_day(self, word: str) -> str:
        return case_after(word) or "g"

    def _with_ending(self, match: Match) -> str:
        """Of the forms that end so, the one that the words beside it allow."""
        value, ending, place = int(match["number"]), match["ending"], Place.of(match)
        word, noun = preposition(place), noun_after(place)
        is_decade = (
            value % 10 == 0 and value > 10 and (value > 1000 or not noun or noun.startswith(("год", "гг")))
        )
        if ending in ("ти", "ух", "ех") or (ending in ("х", "ми") and not is_decade):
            said = _words(value, "cardinal", "g")
            return said if said.endswith(ending.replace("ех", "ёх")) else match[0]
        if ending == "й":
            is_feminine = re.search("[еиы]$|ой$", noun) or (case_after(word) or "a") != "a"
            choice = (
                ("g", "f")
                if is_feminine
                else ("n", "m")
                if not word or re.search("[^аяуюоь]$", noun)
                else None
            )
        elif ending == "е":
            choice = ("n", "p" if is_decade or re.search("[ыи]е?$(?<![нт]ие)", noun) else "n")
        elif ending == "м":
            is_instrumental = word in ("с", "со") or case_after(word) == "i" or re.search("[ое]м$", noun)
            is_prepositional = word in ("в", "во", "на") or case_after(word) == "p" or not (word or noun)
            choice = ("p", "m") if is_prepositional else ("i", "m") if is_instrumental else None
            choice = ("d", "p") if noun == "годам" else choice
        else:
            choices = ((case, gender) for gender in "mfnp" for case in "ngdaip")
            choice = next((each for each in choices if _ordinal(value, *each).endswith(ending)), None)
        return _ordinal(value, *choice) if choice else match[0]

    def _compound(self, match: Match) -> str:
        """`25-летний`."""
        whole = {"одного": "одно", "ста": "сто", "девяноста": "девяносто"}
        stems = _words(int(match["number"]), "cardinal", "g").split()
        return "".join(whole.get(stem, stem) for stem in stems) + match["rest"]


READER = Russian()
