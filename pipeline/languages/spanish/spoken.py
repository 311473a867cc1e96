"""Spanish as a reader says it."""

from __future__ import annotations

import re

from pipeline.languages.spoken.amounts import Amount
from pipeline.languages.spoken.european import HOUR, MINUTE
from pipeline.languages.spoken.reader import Match, Place, Rule
from pipeline.languages.spoken.romance import Romance
from pipeline.languages.spoken.symbols import CURRENCIES, UNITS, table


class Spanish(Romance):
    code, country, between, in_a_date = "es", "es|mx", "entre", " de "
    signs = table("""
        +=más; −=menos; ×=por; ==es igual a; .=punto; @=arroba; /=barra; :=dos puntos; -=guion; _=guion bajo;
        &=y
    """)
    words = table("to=a; and=y; per=por; of=de; comma=coma; point=punto")
    # `ha` is a verb.
    units = {symbol: unit for symbol, unit in UNITS.items() if symbol != "ha"} | table("seg=duration-second")
    currencies = CURRENCIES | table("ptas.|ptas|pts.=ESP; kr=crown; Rs|rs=rupee; fr|Fr.=FRF; S/|S/.=PEN")
    money = table("""
        USD=dólar,dólares; GBP=libra,libras; JPY=yen,yenes; KRW=won,wones; ESP=peseta,pesetas;
        crown=corona,coronas; rupee=rupia,rupias; FRF=franco,francos
    """)
    cents = table("*=centavo,centavos; EUR|ESP=céntimo,céntimos; GBP=penique,peniques; RUB=kopek,kopeks")
    scales = table("mill.=millón,millones")
    scale_words = "(?:mil )?(?:m|b|tr)ill(?:ón|ones)|mil"
    abbreviations = table("""
        etc.=etcétera; a. C.|a. c.|a. de C.=antes de Cristo; d. C.|d. c.|d. de C.=después de Cristo;
        p. ej.=por ejemplo; EE. UU.|EEUU=Estados Unidos; ud.|vd.=usted; uds.|vds.=ustedes;
        aprox.=aproximadamente; cía.=compañía; dpto.|depto.=departamento; tel.=teléfono
    """)
    titles = table("""
        sr.=señor; sra.=señora; sres.=señores; sras.=señoras; srta.=señorita; dr.=doctor; dra.=doctora;
        D.=don; dña.|D.ª|Dª=doña; prof.=profesor; profa.=profesora; lic.=licenciado; ing.=ingeniero;
        gral.=general; sta.=santa; sto.=santo; av.|avda.=avenida; esq.=esquina;
        pza.=plaza
    """)
    labels = table("""
        núm.|n.º|nº|n°|n.°=número; pág.|p.=página; págs.|pp.=páginas; cap.=capítulo; art.=artículo;
        vol.=volumen; fig.=figura; ext.=extensión
    """)
    numbered = "número|página|artículo|escena|volumen|figura|título|sección|anexo|siglos?|canto|año|versículo"
    feminine = (
        r"(?!(?:día|mapa|poeta|planeta|cometa|atleta|idioma|clima|tema|guardia|policía|colega|indígena|"
        r"pirata|"
        r"guía|espía|lempira|córdoba|balboa|\w+(?:ista|[eo]ma|grama|crata|nauta|cida|ita))s?$)\w{2,}as?|"
        r"\w+[cs]i(?:ón|ones)|\w+(?:dad|tud)(?:es)?|ve(?:z|ces)|(?:mujer|flor|ley|red)(?:es)?|"
        r"(?:mano|foto|moto|noche|calle|parte|clase|especie|nave|torre|muerte|frase|serie|visita|cita)s?"
    )
    masculine = (
        r"(?!(?:modelo|radio|testigo)s?$)\w{2,}os?|\w+(?:dor|tor|aje)e?s?|\w*ill(?:ón|ones)|"
        r"(?:día|mapa|planeta|idioma|tema|problema|sistema|programa|poema|lempira|kopek|córdoba|balboa|hombre|"
        r"habitante|pie|"
        r"coche|penique|\w*byte|newton)s?|(?:mes|dólar|país|yen|won|real|sol|quetzal|bolívar|yuan|gol|"
        r"árbol)(?:es)?|"
        r"países|col(?:ón|ones)"
    )
    feminine_articles, masculine_articles = "las?|unas|estas|otras", "el|del|al|los|unos|estos|otros"
    not_nouns = (
        "al?|antes|como|con|cuando|de|del|desde|después|e|el|ell[oa]s|en|entre|era|es|est[aoe]s?|fue|ha|"
        "había|hasta|"
        "l[aeo]s?|más|menos|mientras|much[oa]s|n?os|o|otr[oa]s|para|pero|por|que|se|sin|sobre|son|sus?|tras|"
        "un[oa]?s?|vari[oa]s|y|ya|algun[oa]s|tod[oa]s"
    )
    before_a_year = "en|de|del|desde|hasta|hacia|año|entre|y|a"
    kings = (
        "carlos|felipe|fernando|alfonso|luis|enrique|juan|pablo|pío|león|benedicto|gregorio|clemente|"
        "pedro|jaime|"
        "sancho|jorge|eduardo|ricardo|guillermo|federico|nicolás|alejandro|napoleón|francisco|ramsés|julio"
    )
    queens = "isabel|catalina|maría|juana"
    before_an_hour = "las?"
    halves = ("medio", "media")
    parts = table("2=medio; 3=tercio")

    def rules(self) -> list[Rule]:
        return [
            (rf"{HOUR}(?:[.:]{MINUTE})? ?(?P<half>[ap])(?:\. ?)?m\b\.?", self._time_of_day),
            (r"[6-9][0-9]{2}(?: [0-9]{2}){3}(?![0-9])", self._telephone),
            *super().rules(),
        ]

    def spell(self, value: int, form: str = "numbering") -> str:
        """CLDR misspells 800th, and has no feminine for hundreds of thousands."""
        words = super().spell(value, form).replace("octingés", "octingentés")
        return re.sub("ientos(?!.*ill[oó]n)", "ientas", words) if form == "cardinal-feminine" else words

    def ordinal_before(self, value: int, feminine: bool, place: Place) -> str:
        words = self.ordinal(value, feminine)
        return words[:-1] if words.endswith("ero") and self.has_noun(place) else words

    def fraction(self, amount: Amount, place: Place) -> str | None:
        if amount.bottom > 100 and (amount.bottom % 100 or amount.bottom > 1000):
            return None if amount.value else f"{self.spell(amount.top)} sobre {self.spell(amount.bottom)}"
        return super().fraction(amount, place)

    def part(self, bottom: int, several: bool) -> str:
        if not 10 < bottom < 100:
            return super().part(bottom, several)
        stem = (
            self.spell(bottom, "cardinal-masculine")
            .replace(" y ", "i")
            .translate(str.maketrans("éóú", "eou"))
        )
        return f"{stem.removesuffix('a')}avo{'s' * several}"

    def clock(self, hour: int, minute: int, place: Place) -> str:
        hours = self.spell(hour, "cardinal-feminine")
        if place.following == "horas":
            return f"{hours} {self.spell(minute)}" if minute else hours
        return (
            f"{hours} y {({15: 'cuarto', 30: 'media'}).get(minute) or self.spell(minute)}"
            if minute
            else hours
        )

    def is_doubtful(self, amount: Amount, match: Match) -> bool:
        """Mexico writes `1,500 personas`."""
        is_count = not match["scale"] and bool(match["unit"] or self.has_noun(Place.of(match)))
        return (amount.may_be_thousands and is_count) or super().is_doubtful(amount, match)

    def prepare(self, text: str, heading: bool) -> str:
        text = re.sub(r"(?<=\b[Ss]iglo )[ivx]{1,5}\b(?<!vi)", lambda match: match[0].upper(), text)
        text = re.sub(rf"\b({self.month}) (?=[0-9])", lambda m: self._month_in_full(m[1]) + " ", text)
        return super().prepare(text, heading)

    def _month_in_full(self, written: str) -> str:
        """`mar.` is also the sea."""
        return self.month_names[written.lower()] if written[-1] == "." and written != "mar." else written

    def _time_of_day(self, match: Match) -> str:
        hour, minute = int(match["hour"]) % 12, int(match["minute"] or 0)
        if match["half"] == "a":
            part = "de la mañana" if hour else "de la noche"
        else:
            part = "de la noche" if hour >= 8 else "de la tarde" if hour else "del mediodía"
        return f"{self.clock(hour or 12, minute, Place.of(match))} {part}{self.stop(match)}"


READER = Spanish()
