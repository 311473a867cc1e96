"""Russian as a reader says it."""

from __future__ import annotations

import re
from collections.abc import Callable

from pipeline.languages.russian import ordinals
from pipeline.languages.russian.grammar import (
    cardinal_case,
    cardinal_gender,
    case_after,
    in_words,
    noun_after,
    ordinal,
    preposition,
)
from pipeline.languages.russian.ordinals import LIST, NTH, PERIOD
from pipeline.languages.spoken.amounts import Amount
from pipeline.languages.spoken.european import European
from pipeline.languages.spoken.reader import Match, Place, Rule
from pipeline.languages.spoken.symbols import CURRENCIES, UNITS, table

_KINGS = (
    "п[её]тр|никола|александр|паве?л|иван|васили|людовик|карл|генрих|фридрих|наполеон|георг|эдуард|ричард|пи"
)
_QUEENS = "екатерин|елизавет"
_NAME_CASES = {"m": table("|й=n; а|я=g; у|ю=d; ом|ем=i; е=p"), "f": table("а=n; ы=g; е=d; у=a; ой=i")}
_DIVISIONS = table("глава|часть|книга|песнь=f; том|акт=m; действие|явление|письмо=n")
_ENDING = "[оеыиауьт]?(?:го|му|ми|[йямхею])|[тм]и|[уе]х"
_SHORT_PERIOD = re.compile(rf"(?<![\w-])({NTH}(?:-[ех])?{LIST}) ?(гг?\.|вв?\.|гг\b|г\b(?<=[0-9]{{4}} г))")
_PARTS = ("десят", "сот", "тысячн", "десятитысячн", "стотысячн", "миллионн")


def _parts(value: int, stem: str, case: str) -> str:
    """`две целых`, `одна десятая`."""
    ending = {"n": "ая", "g": "ой", "a": "ую"}[case] if in_words(value).endswith("один") else "ых"
    return f"{in_words(value, 'cardinal', case, 'f')} {stem}{ending}"


def _case_of_a_part(place: Place) -> str | None:
    case = cardinal_case(5, place._replace(after=" частей"))
    return case if case in ("n", "g", "a", "na") else None


def _if_alike(cases: str | None, said_in: Callable[[str], str | None]) -> str | None:
    """The reading, if it is the same in each of the cases that it may be in."""
    readings = {said_in(case) for case in cases or ""}
    return readings.pop() if len(readings) == 1 else None


class Russian(European):
    code, country, between = "ru", "ru", "между"
    has_cases = True
    signs = table("""
        +=плюс; −=минус; ×=на; ==равно; .=точка; @=собака; /=слеш; :=двоеточие; -=дефис;
        _=нижнее подчёркивание; &=амперсанд
    """)
    words = table("to=—; and=и; of=; comma=запятая; point=точка")
    units = UNITS | {
        written: UNITS[symbol]
        for written, symbol in table("""
            °С|° С=°C; нм=nm; мкм=µm; мм=mm; см=cm; дм=dm; м=m; км=km; см²=cm²; м²|м2|кв. м|кв.м=m²;
            км²|км2|кв. км|кв.км=km²; га=ha; см³=cm³; м³|м3|куб. м=m³; мл=ml; л=l; мг=mg; г=g; кг=kg; т=t;
            мс=ms; сек|сек.=s; мин|мин.=min; ч|ч.=h; км/ч=km/h; м/с=m/s; Гц=Hz; кГц=kHz; МГц=MHz; ГГц=GHz;
            Вт=W; кВт=kW; МВт=MW; ккал=kcal; КБ|Кб=kB; МБ|Мб=MB; ГБ|Гб=GB; ТБ|Тб=TB
        """).items()
    }
    currencies = CURRENCIES | table("руб.|руб|р.=RUB; коп.|коп=kopeck; долл.=USD")
    money = table("""
        RUB=рубль,рубля,рублей; USD=доллар,доллара,долларов; GBP=фунт,фунта,фунтов; JPY=иена,иены,иен;
        kopeck=копейка,копейки,копеек
    """)
    cents = table("*=цент,цента,центов; RUB|BYN|UAH=копейка,копейки,копеек; GBP=пенс,пенса,пенсов")
    scales = table("""
        тыс.|тыс=тысяча,тысячи,тысяч; млн|млн.=миллион,миллиона,миллионов;
        млрд|млрд.=миллиард,миллиарда,миллиардов; трлн|трлн.=триллион,триллиона,триллионов
    """)
    scale_words = "(?:тысяч|миллион|миллиард|триллион)(?:[аиу]|ов)?"
    abbreviations = table("""
        т. е.=то есть; Т. е.=То есть; т. д.=так далее; т. п.=тому подобное; т. к.=так как; Т. к.=Так как;
        в т. ч.=в том числе; н. э.=нашей эры; напр.=например; и пр.=и прочее
    """)
    titles = table("")
    labels = table("№=номер; §=параграф")
    numbered = (
        "номер|параграф|глав[аыеу]|страниц[аыеу]|стать[яиею]|пункт[аеу]?|дом[аеу]?|квартир[аыеу]|стр|рис"
    )

    def rules(self) -> list[Rule]:
        return [
            (
                rf"(?P<number>[0-9]{{1,4}})(?={LIST} ?(?P<noun>{PERIOD}|г\b(?<=[0-9]{{4}} г)))",
                ordinals.period,
            ),
            (rf"(?P<number>[0-9]{{1,2}})(?={LIST} {self.month})", ordinals.day_of_month),
            (rf"(?P<number>[0-9]{{1,6}})-?(?P<ending>{_ENDING})\b", ordinals.with_ending),
            (r"(?P<number>[0-9]{1,3})-(?P<rest>[а-яё]{2,}(?:н|ов|ев)[а-я]{2,3})\b", self._compound),
            *super().rules(),
        ]

    def spell(self, value: int, form: str = "numbering") -> str:
        return in_words(value)

    def prepare(self, text: str, heading: bool) -> str:
        text = re.sub(rf"(?<=[0-9] )(?=\w{{3,4}}\.){self.month}", self._month_in_full, text)
        text = _SHORT_PERIOD.sub(lambda match: ordinals.name_period(match, self.stop(match)), text)
        return super().prepare(text, heading)

    def _month_in_full(self, match: Match) -> str:
        return self.month_names[match[0].lower()] + self.stop(match)

    def count(self, amount: Amount, place: Place) -> float:
        if amount.top:
            return 1.5
        if (
            amount.is_whole
            and cardinal_case(amount.value, place._replace(after=f" штук{place.after}")) == "g"
        ):
            return 1.5 if in_words(amount.value).endswith("один") else 5
        return amount.sample

    def per(self, unit: str) -> str | None:
        return {"час": "в час", "минута": "в минуту", "секунда": "в секунду"}.get(unit) or (
            None if unit.endswith(("а", "я")) else f"на {unit}"
        )

    def numeral(self, value: int, place: Place) -> str | None:
        word, noun = preposition(place), noun_after(place)
        if self.is_label(place.previous):
            return in_words(value)
        if 1000 < value < 2100 and word and not re.search("(?:ов|е[йв]|лет|человек|[ая]х)$", noun):
            case = "p" if word in ("в", "во") else "g" if word in ("с", "со") else case_after(word)
            case = "g" if word in self.month_names else case
            if case and not noun:
                return ordinal(value, case)  # A year.
            return None
        case = cardinal_case(value, place)
        if case == "a" and word in ("в", "во") and re.match(r" \w+ (?:от|к|\w+ее)\b| процент", place.after):
            return None  # "В 5 км от" is declined, and "в 5 км" alone is not.

        def said_in(case: str) -> str | None:
            gender = cardinal_gender(value, case, noun)
            return gender and in_words(value, "cardinal", case, gender)

        return _if_alike(case, said_in)

    def decimal(self, amount: Amount, place: Place) -> str | None:
        is_version = amount.mark == "." and not noun_after(place)
        if amount.is_code or len(amount.decimals) > len(_PARTS) or is_version:
            return super().decimal(amount, place)
        parts = ((amount.value, "цел"), (int(amount.decimals), _PARTS[len(amount.decimals) - 1]))
        return _if_alike(_case_of_a_part(place), lambda case: " ".join(_parts(*part, case) for part in parts))

    def fraction(self, amount: Amount, place: Place) -> str | None:
        def said_in(case: str) -> str:
            is_one = in_words(amount.top).endswith("один")
            name = ordinal(amount.bottom, case, "f") if is_one else ordinal(amount.bottom, "g", "p")
            part = f"{in_words(amount.top, 'cardinal', case, 'f')} {name}"
            return f"{_parts(amount.value, 'цел', case)} {part}" if amount.value else part

        return _if_alike(_case_of_a_part(place), said_in)

    def date(self, day: int, month: str, year: str, place: Place) -> str:
        said = f"{ordinal(day, ordinals.case_of_a_day(preposition(place)), 'n')} {month} "
        said += "ноль " * year.startswith("0") + ordinal(int(year), "g")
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
        if re.match(f"{LIST} ?(?:{PERIOD})", place.after):
            return ordinals.nth_period(value, place)
        if name := re.fullmatch(f"(?:({_KINGS})|{_QUEENS})([а-я]{{0,2}})", place.previous):
            gender = "m" if name[1] else "f"
            case = _NAME_CASES[gender].get(name[2])
            return ordinal(value, case, gender) if case and place.name.istitle() else None
        return ordinal(value, "n", _DIVISIONS[place.previous]) if place.previous in _DIVISIONS else None

    def is_doubtful(self, amount: Amount, match: Match) -> bool:
        """After a hyphen comes an ending that no rule knew."""
        return bool(re.match("-[а-яё]", Place.of(match).after)) or super().is_doubtful(amount, match)

    def _compound(self, match: Match) -> str:
        """`25-летний`."""
        whole = {"одного": "одно", "ста": "сто", "девяноста": "девяносто"}
        stems = in_words(int(match["number"]), "cardinal", "g").split()
        return "".join(whole.get(stem, stem) for stem in stems) + match["rest"]


READER = Russian()
