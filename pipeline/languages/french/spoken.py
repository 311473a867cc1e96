"""French as a reader says it."""

from __future__ import annotations

import re

from pipeline.languages.spoken.amounts import NUMBER, Amount
from pipeline.languages.spoken.reader import Match, Place, Rule
from pipeline.languages.spoken.romance import Romance
from pipeline.languages.spoken.symbols import CURRENCIES, UNITS, table

_ENDING = "(?:ers?|è?res?|ᵉʳ|ʳᵉ|(?:i?[èe]m)?es?|ᵉˢ?|nde?s?)"

_BEFORE_MILLIONS = re.compile(
    "(quatre-vingt|(?:deux|trois|quatre|cinq|six|sept|huit|neuf) cent)(?= [mb]illi)"
)


class French(Romance):
    code, country, between = "fr", "fr", "entre"
    signs = table("""
        +=plus; −=moins; ×=fois; ==égale; .=point; @=arobase; /=slash; :=deux-points; -=tiret; _=tiret bas;
        &=et
    """)
    words = table("to=à; and=et; per=par; of=de; comma=virgule; point=point")
    units = UNITS | table("""
        mn=duration-minute; Ko=digital-kilobyte; Mo=digital-megabyte; Go=digital-gigabyte;
        To=digital-terabyte
    """)
    currencies = CURRENCIES | table("fr.|Fr.|F=FRF")
    money = table("USD=dollar,dollars; GBP=livre,livres; JPY=yen,yens; FRF=franc,francs; RUB=rouble,roubles")
    cents = table("*=centime,centimes; USD=cent,cents; GBP=penny,pence; RUB=kopeck,kopecks")
    scales = table("Md|Mds|Mrd=milliard,milliards")
    scale_words = "(?:milli(?:on|ard)|billion)s?"
    abbreviations = table("""
        etc.=et cetera; c.-à-d.|c-à-d=c'est-à-dire; av. J.-C.=avant Jésus-Christ;
        apr. J.-C.|ap. J.-C.=après Jésus-Christ; p. ex.=par exemple; s.v.p.|SVP=s'il vous plaît;
        Cie|Cⁱᵉ=compagnie; Mme|Mᵐᵉ=madame; Mmes|Mᵐᵉˢ=mesdames; Mlle|Mˡˡᵉ=mademoiselle;
        Mlles|Mˡˡᵉˢ=mesdemoiselles; Mgr|Mᵍʳ=monseigneur; Dʳ=docteur; Dʳˢ=docteurs; Dʳᵉ=docteure;
        Dʳᵉˢ=docteures
    """)
    titles = table("""
        M.=monsieur; MM.=messieurs; Dr|Dr.=docteur; Pr|Pr.=professeur; bd|bd.=boulevard; St=saint; Ste=sainte
    """)
    labels = table("""
        n°|nº|nᵒ=numéro; nᵒˢ=numéros; p.=page; pp.=pages; chap.=chapitre; fig.=figure; §=paragraphe;
        env.=environ
    """)
    numbered = "numéro|page|article|scène|volume|figure|paragraphe|titre|section|annexe|an|verset"
    feminine = (
        r"(?:heure|minute|\w*seconde|semaine|année|journée|nuit|personne|femme|fille|page|ligne|tonne|"
        r"livre(?=s)|"
        r"lieue|place|pièce|ville|maison|tasse|cuill[eè]re|cuillerée|pincée|gousse|\w*calorie|once|roupie|"
        r"couronne|victime|étoile|\w+[st]ion|\w+[ae]nce|\w+ette|\w{3,}ité)s?|fois|voix"
    )
    masculine = (
        r"(?:an|jour|siècle|homme|enfant|habitant|point|euro|dollar|franc|centime|cent|yen|degré|pied|mile|"
        r"\w*(?:mètre|gramme|litre|octet|watt|volt|hertz|ment|illion|illiard)|hectare|œuf|mort|pour|mille|"
        r"penny|pence|rouble|newton|soldat|membre)s?|mois|pays"
    )
    feminine_articles, masculine_articles = "la|une|cette|sa", "le|du|au|un|ce"
    not_nouns = (
        "[aà]|aux?|avec|ces?|dans|de?|des|du|elles?|en|est|et|ils?|jusqu|l|la|les?|leurs?|mais|nous|on|"
        "ont|ou|où|"
        "par|plus(?:ieurs)?|puis|qu[ei]?|sans|se?|ses|sont|sous|sur|une?|vers|vous|après|alors|bis|"
        "depuis|lors"
    )
    before_a_year = "en|de|depuis|vers|dès|année|an|avant|après|entre|et|à"
    kings = (
        "louis|charles|henri|françois|philippe|napoléon|jean|paul|pie|léon|benoît|grégoire|clément|georges?|"
        "édouard|richard|guillaume|frédéric|nicolas|alexandre|pierre|jacques|albert|léopold|ramsès|mohammed"
    )
    queens = "[eé]li[sz]abeth|catherine|marie|isabelle|jeanne"
    before_an_hour = "(?!)"
    halves = ("demi", "demie")
    parts = table("2=demi; 3=tiers; 4=quart")

    def rules(self) -> list[Rule]:
        return [
            (r"0[1-9](?:[ .][0-9]{2}){4}(?![0-9])", self._telephone_in_pairs),
            (r"(?:(?<=les )|(?<=années ))([1-9]0|19[0-9]0)['’]?s\b", lambda match: self.spell(int(match[1]))),
            (r"([12]) ?m ?([0-9]{2})(?!\w)", self._height),
            (rf"(?P<number>{NUMBER})(?P<ending>{_ENDING})(?!\w)", self._with_ending),
            (rf"[0-9]{{1,2}}(?:[/-][0-9]{{1,2}}){{2,6}}(?= {self.month})", self._days),
            *super().rules(),
        ]

    def spell(self, value: int, form: str = "numbering") -> str:
        """CLDR has `quatre-vingt-et-unième`, and no plural before `millions`."""
        words = re.sub("(quatre-vingt|cent|mille)-et-", r"\1-", super().spell(value, form))
        return words if "ordinal" in form else _BEFORE_MILLIONS.sub(r"\1s", words)

    def of(self, noun: str) -> str:
        return f"d'{noun}" if re.match("[aeéiou]|h[eao]", noun) else f"de {noun}"

    def fraction(self, amount: Amount, place: Place) -> str | None:
        if amount.is_half and not amount.value and self.has_noun(place):
            article = self.numeral(1, place)
            return article and f"{article} demi"
        return super().fraction(amount, place)

    def clock(self, hour: int, minute: int, place: Place) -> str:
        hours = f"{self.spell(hour, 'cardinal-feminine')} heure{'s' * (hour > 1)}"
        return f"{hours} {self.spell(minute, 'cardinal-feminine')}" if minute else hours

    def roman(self, value: int, match: Match) -> str | None:
        place, written, ending = Place.of(match), match["numeral"], match["ending"] or ""
        if value < 40 and re.fullmatch("er|è?re|ᵉʳ|ʳᵉ" if value == 1 else "(?:i?[èe]m)?e|ᵉ", ending):
            return self._ordinal_with(value, ending)
        if not ending and value < 40 and place.following == "siècle":
            return self.ordinal(value)
        is_after_a_name = place.name.istitle() and len(place.name) > 2 and len(written) > 1 and value < 40
        return super().roman(value, match) or (self.spell(value) if is_after_a_name and not ending else None)

    def regnal(self, value: int, feminine: bool) -> str:
        return self.ordinal(1, feminine) if value == 1 else self.spell(value)

    def in_a_list(self, value: int) -> str:
        return self.ordinal(value, feminine=True) + "ment"

    def prepare(self, text: str, heading: bool) -> str:
        text = re.sub(r"\bSt(e?)-(?=[A-ZÀ-Ý])", r"Saint\1-", text)
        text = re.sub(r"(?<=[a-zà-ÿ,] )Me(?= [A-ZÀ-Ý][a-zà-ÿ])", "maître", text)
        return super().prepare(text, heading)

    def _telephone_in_pairs(self, match: Match) -> str:
        return ", ".join(map(self.plain, re.split("[ .]", match[0])))

    def _height(self, match: Match) -> str:
        return f"{self.counted(int(match[1]), 'length-meter', Place.of(match))} {self.plain(match[2])}"

    def _days(self, match: Match) -> str:
        return ", ".join(self.spell(int(day)) for day in re.split("[/-]", match[0]))

    def _with_ending(self, match: Match) -> str | None:
        amount = Amount.parse(match["number"])
        return self._ordinal_with(amount.value, match["ending"]) if amount.is_whole and amount.value else None

    def _ordinal_with(self, value: int, ending: str) -> str:
        if ending.startswith("nd") and value == 2:
            return f"seco{ending}"
        is_feminine = ending.rstrip("s") in ("re", "ère", "ʳᵉ")
        return self.ordinal(value, is_feminine) + "s" * ending.endswith(("s", "ˢ"))


READER = French()
