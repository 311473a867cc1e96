"""Italian as a reader says it."""

from __future__ import annotations

import re

from pipeline.languages.spoken.reader import Match, Place, Rule
from pipeline.languages.spoken.romance import Romance
from pipeline.languages.spoken.symbols import UNITS, table


class Italian(Romance):
    code, country, between = "it", "it", "tra"
    signs = table("""
        +=più; −=meno; ×=per; ==uguale; .=punto; @=chiocciola; /=slash; :=due punti; -=trattino;
        _=trattino basso; &=e commerciale
    """)
    words = table("to=a; and=e; with=e; per=per; of=di; comma=virgola; point=punto")
    # `ha` is a verb.
    units = {symbol: unit for symbol, unit in UNITS.items() if symbol != "ha"} | table(
        "mq=area-square-meter; kmq=area-square-kilometer"
    )
    money = table("USD=dollaro,dollari; GBP=sterlina,sterline; JPY=yen; RUB=rublo,rubli")
    cents = table("*=centesimo,centesimi; GBP=penny,pence; RUB=copeco,copechi")
    scales = table("mln=milione,milioni; mld=miliardo,miliardi")
    scale_words = "milion[ei]|miliard[oi]|mila"
    abbreviations = table("""
        ecc.|etc.=eccetera; a. C.=avanti Cristo; d. C.=dopo Cristo; ad es.=ad esempio; p. es.=per esempio;
        cfr.=confronta; dip.=dipartimento; tel.=telefono; sig.ra=signora; sig.na=signorina;
        dott.ssa|dr.ssa=dottoressa; prof.ssa=professoressa; p.za|p.zza=piazza; v.le=viale; c.so=corso
    """)
    titles = table("""
        sig.=signor; sigg.=signori; dott.|dr.=dottor; avv.=avvocato; ing.=ingegner;
        prof.=professor; mons.=monsignor
    """)
    labels = table("""
        n.|n°|nº|nr.=numero; pag.|p.=pagina; pagg.|pp.=pagine; cap.=capitolo; art.=articolo; fig.=figura
    """)
    numbered = "numero|pagina|articolo|scena|volume|tomo|figura|titolo|sezione|secol[oi]|canto"
    feminine = r"(?!(?:poeta|pianeta|\w+(?:ista|ma))$)\w{2,}a|\w+[sz]ione|notte|libbra"
    masculine = (
        r"(?!(?:mano|foto|moto|auto|radio)$)\w{2,}o|mese|milione|bicchiere|yen|penny|\w*(?:watt|byte|volt)"
    )
    feminine_articles = "la|(?:del|al|nel|dal|sul)la"
    masculine_articles = "il|del|al|nel|dal|sul|un|suo"
    not_nouns = (
        "a|ad|al|alla|che|con|da|dal|del|della|di|e|ed|è|era|fu|ha|il|in|la|le|lo|ma|nel|non|o|per|"
        "percento|si|su|una?"
    )
    before_a_year = "(?!)"
    kings = (
        "carlo|filippo|ferdinando|alfonso|luigi|enrico|giovanni|paolo|pio|leone|benedetto|gregorio|"
        "clemente|pietro|"
        "emanuele|umberto|giorgio|edoardo|riccardo|guglielmo|federico|nicola|alessandro|napoleone|"
        "francesco|giulio|"
        "bonifacio|innocenzo|sisto|urbano|cosimo|ottone|giacomo|amedeo|ramses"
    )
    queens = "elisabetta|caterina|maria|giovanna|isabella"
    before_an_hour = "(?:d?al)le|ore"
    halves = ("mezzo", "mezza")
    parts = table("2=mezzo")

    def rules(self) -> list[Rule]:
        return [
            (r"([2-9]|[1-9][0-9]{1,2}) ?mila\b", lambda match: self.spell(1000 * int(match[1]))),
            (r"([1-9][0-9]{1,2})-?esim([oaie])\b", lambda match: self.ordinal(int(match[1]))[:-1] + match[2]),
            (r"1 (?=[aeiou])", self._elided),
            *super().rules(),
        ]

    def prepare(self, text: str, heading: bool) -> str:
        """`il '900` and `nel '68`."""
        text = re.sub(r"(?<= )['’](?=[0-9]{2}0?\b(?!['’]))", "", text)
        return super().prepare(text, heading)

    def numeral(self, value: int, place: Place) -> str | None:
        if value and value % 10**6 == 0 and self.has_noun(place):
            return f"{self.spell(value)} di"
        if value == 1 and re.search(r"\b(?:d?all|l)['’]$", place.before) and place.following != "percento":
            return None  # The hour is "l'una", and the day "l'uno".
        if value == 1 and re.match(" [oa] [2-9] ", place.after):
            return None  # Its noun is in the plural, which does not show the gender.
        if value != 1 or not self.has_noun(place) or self.is_label(place.previous):
            return self.spell(value)
        if (feminine := self.is_feminine(place)) is None:
            return None
        if feminine:
            return "un'" if place.following[0] in "aeiou" else "una"
        return "uno" if re.match("s[^aeiou]|[zxy]|gn|ps", place.following) else "un"

    def _elided(self, match: Match) -> str | None:
        """`un'ora` has no space."""
        said = self.numeral(1, Place.of(match)._replace(after=" " + Place.of(match).after))
        return said if said == "un'" else None

    def date(self, day: int, month: str, year: str, place: Place) -> str:
        said = super().date(day, month, year, place)
        return said.replace("primo", "uno") if place.before.endswith(("'", "’")) else said

    def part(self, bottom: int, several: bool) -> str:
        return super().part(bottom, False)[:-1] + "oi"[several]

    def clock(self, hour: int, minute: int, place: Place) -> str:
        hours = "una" if hour == 1 else self.spell(hour)
        return f"{hours} e {self.spell(minute)}" if minute else hours

    def roman(self, value: int, match: Match) -> str | None:
        place = Place.of(match)
        if not match["ending"] and value < 40 and place.following in ("secolo", "millennio"):
            return self.ordinal(value)
        if match[0] == "I" and self.has_noun(place):
            return None  # The article.
        return super().roman(value, match)

    def named(self, value: int, place: Place) -> str:
        return self.ordinal(value, place.previous.endswith(("a", "parte", "sezione")))

    def regnal(self, value: int, feminine: bool) -> str:
        return self.ordinal(value, feminine)


READER = Italian()
