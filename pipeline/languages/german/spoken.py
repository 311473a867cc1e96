"""German as a reader says it. An ordinal takes its ending from the word before it."""

from __future__ import annotations

import re

from pipeline.languages.german import OPENS_A_SENTENCE
from pipeline.languages.roman import ROMAN, roman_value
from pipeline.languages.spoken.amounts import NUMBER, Amount
from pipeline.languages.spoken.european import HOUR, MINUTE, European
from pipeline.languages.spoken.reader import DAY, MONTH, Match, Place, Rule
from pipeline.languages.spoken.symbols import CURRENCIES, UNITS, table

_DATIVE = "ab|aus|bei|mit|nach|seit|von|zu"
_TAKES_A_CASE = f"{_DATIVE}|an|auf|hinter|in|neben|über|unter|vor|zwischen|während|wegen|trotz|innerhalb"
_OWNER = "(?:k?ein|[msd]ein|ihr|unser|eur)"
_TAKES_EN = f"[ai]m|vom|zu[mr]|beim|de[mns]|bis|(?:früh|spät|ausgehend)en|{_OWNER}e[mnrs]|(?:dies|jed)e[mn]"
_TAKES_E = f"das|die|[ai]ns|aufs|fürs|{_OWNER}e|(?:dies|jed)e"
_FEMININE = (
    r"\w+(?:ung|heit|keit|schaft|ion|tät|rin)|\w*(?:stunde|minute|sekunde|woche|tonne|meile|kalorie|"
    r"tasse|prise|"
    r"seite|klasse|reihe|auflage|etage|szene|armee|runde|liga|nacht|sinfonie|symphonie|milliarde|mark|unze|kopeke)"
)
_NEUTER = (
    r"\w*(?:jahr|jahrhundert|jahrtausend|kapitel|buch|mal|kind|gramm|prozent|pfund|watt|volt|byte|hertz|"
    r"regiment|"
    r"stück|glas|bild|abenteuer)|grad|promille"
)
_MASCULINE = (
    r"\w*(?:tag|monat|platz|stock|teil|akt|aufzug|abschnitt|gesang|meter|liter|krieg|dollar)|euro|cent|"
    r"penny|fuß"
)
_KINGS = (
    "ludwig|karl|heinrich|friedrich|wilhelm|otto|konrad|franz|joseph|leopold|ferdinand|maximilian|"
    "philipp|georg|"
    "eduard|richard|peter|nikolaus|alexander|napoleon|paul|johannes|pius|leo|benedikt|gregor|clemens|"
    "ramses|august"
)
_QUEENS = "eli[sz]abeth|katharina|maria|isabella"


def _in_figures(match: Match) -> str:
    return str(roman_value(match[0])) if re.fullmatch(ROMAN, match[0]) else match[0]


class German(European):
    code, country, between = "de", "de|at|ch", "zwischen"
    opens_a_sentence = rf"(?:{OPENS_A_SENTENCE})(?:e[mnrs]?)?\b"
    signs = table("""
        +=plus; −=minus; ×=mal; ==gleich; .=Punkt; @=at; /=Slash; :=Doppelpunkt; -=Bindestrich;
        _=Unterstrich; &=und
    """)
    words = table("to=bis; and=und; per=pro; of=; comma=Komma; point=Punkt")
    units = UNITS | table("""
        qm=area-square-meter; qkm=area-square-kilometer; Std.=duration-hour; Min.=duration-minute;
        Sek.=duration-second
    """)
    currencies = CURRENCIES | table("DM=DEM")
    money = table("USD=Dollar; GBP=Pfund; JPY=Yen; DEM=Mark; RUB=Rubel")
    cents = table("*=Cent; GBP=Penny,Pence; DEM=Pfennig; CHF=Rappen; RUB=Kopeke,Kopeken")
    scales = table("Mio.|Mio|Mill.=Million,Millionen; Mrd.|Mrd=Milliarde,Milliarden; Tsd.=tausend")
    scale_words = "[mb]illion(?:en)?|milliarden?"
    abbreviations = table("""
        z. B.=zum Beispiel; d. h.=das heißt; Z. B.=Zum Beispiel; u. a.=unter anderem;
        usw.|u. s. w.=und so weiter; etc.=et cetera; bzw.=beziehungsweise; ca.=circa; vgl.=vergleiche;
        evtl.=eventuell; ggf.=gegebenenfalls; inkl.=inklusive; zzgl.=zuzüglich; z. T.=zum Teil;
        u. U.=unter Umständen; v. a.=vor allem; i. d. R.=in der Regel; v. Chr.=vor Christus;
        n. Chr.=nach Christus; Tel.=Telefon; Dr.=Doktor; Prof.=Professor; Hr.=Herr; Hrn.=Herrn;
        Frl.=Fräulein; Mr.=Mister; Mrs.=Misses; Ms.=Miss
    """)
    titles = table("")
    labels = table("""
        Nr.=Nummer; S.=Seite; Abs.=Absatz; Art.=Artikel; Bd.=Band; Kap.=Kapitel; Abb.=Abbildung; §=Paragraf
    """)
    numbered = (
        "nummer|seite|absatz|artikel|abbildung|paragra(?:f|ph)|szene|abschnitt|tabelle|platz|gleis|"
        "zimmer|vers"
    )

    def rules(self) -> list[Rule]:
        return [
            (rf"{HOUR}(?:[.:]{MINUTE}(?::(?P<second>[0-5][0-9]))?)? Uhr\b", self.time),
            (rf"{DAY}\. ?{MONTH}\.(?: ?(?P<year>[12][0-9]{{3}}))?(?![0-9])", self._dotted_date),
            (rf"{DAY}\. ?(?P<name>{self.month})", self._named_date),
            (r"(?P<number>[1-9][0-9]{0,2}|1000)\.(?![0-9.])", self._ordinal),
            (r"(?P<number>[1-9][0-9]{0,3})-?s?te(?P<ending>[mnrs]?)\b", self._with_ending),
            (
                r"(?P<number>[1-9][0-9]{0,5})-?(?P<rest>(?:ern?|mal|fach|[a-zäöü]+ig)(?:e[mnrs]?)?)\b",
                self._compound,
            ),
            (r"1(?:[-–]| bis )(?=[2-9] [A-ZÄÖÜ][a-zäöü]{2})(?!. Uhr)", self._one_to),
            (r"(?P<one>[0-9]{1,3}):(?P<other>[0-9])(?![0-9:])", self._score),
            (rf"({NUMBER}),[-–—]{{1,2}}(?= ?(?:€|Euro|EUR|DM))", lambda match: self.say(match[1])),
            *super().rules(),
        ]

    def numeral(self, value: int, place: Place) -> str | None:
        if value == 1 and place.after[:1] == "-":
            is_count = re.match("-[A-ZÄÖÜ][a-zäöü]", place.after) and not place.before[-1:].isalpha()
            return "ein" if is_count else "eins"
        if value == 1 and re.match(" [A-ZÄÖÜ]", place.after) and not self.is_label(place.previous):
            return self._one(place)
        if value == 1 and place.following and not self.is_label(place.previous):
            if re.fullmatch(_FEMININE, place.following):
                return self._one(place)
            return None if re.search("e[mnrs]?$", place.following) and place.following != "oder" else "eins"
        is_year = 1100 <= value < 2000 and not re.fullmatch(f"{_MASCULINE}|{_NEUTER}", place.following)
        return self.spell(value, "numbering-year" if is_year else "numbering")

    def fraction(self, amount: Amount, place: Place) -> str | None:
        top = self.spell(amount.top, "cardinal-masculine")
        if amount.bottom == 2 and not amount.value and re.match(" [A-ZÄÖÜ]", place.after):
            return None
        name = (
            "halb"
            if amount.bottom == 2
            else re.sub("^ein(?=[ht])", "", self.spell(amount.bottom, "ordinal")) + "l"
        )
        if amount.value:
            return f"{self.spell(amount.value, 'cardinal-masculine')}{top}{name}"
        return f"{top} {name if amount.bottom == 2 else name.title()}"

    def date(self, day: int, month: str, year: str, place: Place) -> str | None:
        ending = self._ending(place.counting("Tag"))
        if ending is None:
            return None
        spoken_year = self.spell(int(year), "numbering-year") if len(year) == 4 else year and self.plain(year)
        return f"{self.spell(day, 'ordinal')}{ending} {month} {spoken_year}".strip()

    def time(self, match: Match) -> str:
        if second := int(match.groupdict().get("second") or 0):
            minutes = self.counted(int(match["minute"]), "duration-minute", Place("", ""))
            seconds = self.counted(second, "duration-second", Place("", ""))
            return f"{self.clock(int(match['hour']), 0, Place.of(match))} {minutes} {seconds}"
        is_time = match[0].endswith(("Uhr", "h")) or match[0][0] == "0"
        if is_time or re.fullmatch("um|gegen|ab|bis|von|seit|vor|nach", Place.of(match).previous):
            return self.clock(int(match["hour"]), int(match["minute"] or 0), Place.of(match))
        return match[0]  # Or a score, or a verse.

    def clock(self, hour: int, minute: int, place: Place) -> str:
        return f"{self.spell(hour, 'cardinal-masculine')} Uhr {self.spell(minute) if minute else ''}".strip()

    def prepare(self, text: str, heading: bool) -> str:
        text = re.sub(r"(?<=[a-zß])str\.(?= [0-9])", "straße", text)
        text = (
            re.sub(rf"\b((?i:{_KINGS}|{_QUEENS})s?) ([IVX]{{1,5}})\.", self._monarch, text)
            if "." in text
            else text
        )
        text = re.sub(r"\b([IVX]{1,5})(?=\. (?:Jahrh|Jh\.|Kapitel|Teil|Akt|Band))", _in_figures, text)
        text = re.sub(r"(?<=[0-9]\. )(?:Jh|Jahrh)\.", self._century, text)
        text = re.sub(r"(?<![0-9] )\bSt\. (?=[A-ZÄÖÜ])", "Sankt ", text)  # After a number it is Stück.
        return super().prepare(text, heading)

    def _century(self, match: Match) -> str:
        is_genitive = re.search(r"\bdes (?:\w+ )?[0-9]+\. $", Place.of(match).before)
        return "Jahrhundert" + "s" * bool(is_genitive) + self.stop(match)

    def roman(self, value: int, match: Match) -> str | None:
        place = Place.of(match)
        if match["ending"] or value >= 100:
            return None
        return self.spell(value) if self.is_label(place.previous) else None

    def _monarch(self, match: Match) -> str:
        place, name = Place.of(match), match[1].lower()
        while re.fullmatch(f"{_KINGS}|könig(?:in)?|kaiser(?:in)?|papst|zar(?:in)?|herzog", place.previous):
            place = place.earlier
        is_queen = bool(re.match(_QUEENS, name))
        if not re.fullmatch(f"{_KINGS}|{_QUEENS}", name):
            article, ending = "der" if is_queen else "des", "n"
        elif re.fullmatch(f"{_DATIVE}|unter", place.previous):
            article, ending = "der" if is_queen else "dem", "n"
        elif not place.previous and not name.endswith("s"):
            article, ending = "die" if is_queen else "der", ""
        else:
            return match[0]
        if not re.fullmatch(ROMAN, match[2]):
            return match[0]
        nth = self.spell(roman_value(match[2]), "ordinal").title()
        return f"{match[1]} {article} {nth}{ending}{self.stop(match)}"

    def _one(self, place: Place) -> str | None:
        """Before its noun, 1 is the article."""
        is_dative, is_governed = (re.fullmatch(words, place.previous) for words in (_DATIVE, _TAKES_A_CASE))
        if re.fullmatch(_FEMININE, place.following):
            return "einer" if is_dative else None if is_governed else "eine"
        if re.fullmatch(_NEUTER, place.following):
            return "einem" if is_dative else None if is_governed else "ein"
        if re.fullmatch(_MASCULINE, place.following):
            return "einem" if is_dative else None if place.previous else "ein"
        return None

    def _ending(self, place: Place) -> str | None:
        """What follows the `e` of `dritte`."""
        while (listed := re.search(r"[0-9]\.(?:,| und| oder|/| ?[-–]) ?$", place.before)) is not None:
            place = place._replace(before=place.before[: listed.start()].rstrip("0123456789"))
        before, noun = place.previous, place.following
        if re.fullmatch(_TAKES_EN, before):
            return "n"
        if re.fullmatch(_TAKES_E, before):
            is_plural = before.endswith("e") and noun.endswith(("en", "spiele"))
            return None if is_plural else ""
        endings = {_MASCULINE: "r", _NEUTER: "s", _FEMININE: ""}
        strong = next((ending for nouns, ending in endings.items() if re.fullmatch(nouns, noun)), None)
        if before == "der":
            return (
                "n"
                if strong == "" or re.fullmatch(_TAKES_A_CASE, place.earlier.previous)
                else ""
                if strong
                else None
            )
        if re.fullmatch(_DATIVE, before) and strong is not None:
            return "m" if strong else "r"
        if re.fullmatch(_OWNER, before):
            return "s" if strong == "s" else None
        return strong if not before or before.endswith(("tag", "mittwoch")) else None

    def _dotted_date(self, match: Match) -> str | None:
        place = Place.of(match)
        if not match["year"] and not re.fullmatch(f"{_TAKES_EN}|ab", place.previous):
            return None
        said = self.date(int(match["day"]), self.months[int(match["month"]) - 1], match["year"] or "", place)
        return said + self.stop(match) if said else match[0]

    def _named_date(self, match: Match) -> str:
        said = self.date(int(match["day"]), self.month_names[match["name"].lower()], "", Place.of(match))
        return said + self.stop(match) if said else match[0]

    def _ordinal(self, match: Match) -> str | None:
        place, stop = Place.of(match), self.stop(match)
        is_numbered = self.is_label(place.previous) or place.before[-1:].isalpha()
        if is_numbered or (stop and not re.fullmatch("[ai]m|vom|zu[mr]|beim|de[mn]", place.previous)):
            return None  # The stop ends a sentence.
        ending = self._ending(place)
        return match[0] if ending is None else self.spell(int(match["number"]), "ordinal") + ending + stop

    def _with_ending(self, match: Match) -> str:
        return self.spell(int(match["number"]), "ordinal") + match["ending"]

    def _compound(self, match: Match) -> str:
        value = int(match["number"])
        form = "numbering-year" if match["rest"] in ("er", "ern") else "cardinal-masculine"
        return self.spell(value, form) + match["rest"]

    def _one_to(self, match: Match) -> str | None:
        return None if self.is_label(Place.of(match).previous) else "ein bis "

    def _score(self, match: Match) -> str:
        return f"{self.spell(int(match['one']))} zu {self.spell(int(match['other']))}"


READER = German()
