"""Portuguese as a reader says it. Where Brazil and Portugal differ, CLDR follows Brazil."""

from __future__ import annotations

import re

from pipeline.languages.spoken.reader import Match, Place
from pipeline.languages.spoken.romance import Romance
from pipeline.languages.spoken.symbols import table


class Portuguese(Romance):
    code, country, between, in_a_date = "pt", "br|pt", "entre", " de "
    signs = table("""
        +=mais; −=menos; ×=vezes; ==igual a; .=ponto; @=arroba; /=barra; :=dois pontos; -=hífen;
        _=sublinhado; &=e
    """)
    words = table("to=a; and=e; with=e; per=por; of=de; comma=vírgula; point=ponto")
    money = table("USD=dólar,dólares; GBP=libra,libras; JPY=iene,ienes; BRL=real,reais; EUR=euro,euros")
    cents = table("*=centavo,centavos; GBP=pêni,pence; RUB=copeque,copeques")
    scales = table("mi=milhão,milhões; bi=bilhão,bilhões")
    scale_words = "(?:mil )?(?:m|b|tr)il[hi](?:ão|ões)|mil"
    abbreviations = table("""
        etc.=et cetera; a. C.=antes de Cristo; d. C.=depois de Cristo; p. ex.=por exemplo;
        V. Exa.|V. Ex.ª=Vossa Excelência; aprox.=aproximadamente; cia.=companhia; ltda.=limitada;
        tel.=telefone
    """)
    titles = table("""
        sr.=senhor; sra.|sr.ª=senhora; srs.=senhores; srta.=senhorita; dr.=doutor; dra.|dr.ª=doutora;
        prof.=professor; profa.|prof.ª=professora; eng.=engenheiro; exmo.=excelentíssimo;
        exma.=excelentíssima; sta.=santa; sto.=santo; av.=avenida
    """)
    labels = table("""
        n.º|nº|n°|núm.=número; pág.|p.=página; págs.|pp.=páginas; cap.=capítulo; art.=artigo; vol.=volume;
        fig.=figura; séc.=século; §=parágrafo; ext.=extensão
    """)
    numbered = "número|página|artigo|cena|volume|tomo|figura|título|seção|anexo|séculos?|canto|ano|parágrafo"
    feminine = (
        r"(?!(?:dia|mapa|poeta|planeta|cometa|atleta|idioma|clima|tema|guarda|colega|indígena|pirata|guia|"
        r"\w*grama|\w+(?:ista|[eo]ma|crata|nauta|cida|ita))s?$)\w{2,}as?|(?!cora)\w+[çs](?:ão|ões)|"
        r"\w+(?:dade|tude)s?|\w+age(?:m|ns)|(?:vez|mulher|flor|cor|colher)(?:es)?|"
        r"(?:mão|irmã|maçã|manhã|foto|moto|tribo|noite|parte|classe|espécie|morte|frase|série|lei|visita|árvore|equipe|"
        r"fase)s?"
    )
    masculine = (
        r"(?!(?:modelo|rádio)s?$)\w+[^ã]os?|\w+(?:dor|tor)(?:es)?|\w*il[hi](?:ão|ões)|m[eê]s(?:es)?|"
        r"rea(?:l|is)|"
        r"(?:dia|mapa|planeta|idioma|tema|problema|sistema|poema|\w*grama|habitante|pé|grau|iene|hectare|"
        r"filme|"
        r"\w*(?:byte|watt|volt)|gol|pêni|copeque|pence|newton)s?|(?:dólar|país|lugar)(?:es)?|home(?:m|ns)"
    )
    feminine_articles = "[dn]as?|[aà]s|à|pelas?|estas|outras|suas"
    masculine_articles = "[adn]?os?|pelos?|estes|outros|seus"
    not_nouns = (
        "[aà]s?|aos?|antes|após|até|com|como|d[aeo]s?|depois|e|é|el[ea]s?|em|entre|era|foi|mais|mas|"
        "menos|muit[oa]s|"
        "n[ao]s?|os?|ou|outr[oa]s|para|pel[ao]s?|por|quando|que|se|sem|seus|sobre|suas|uma?|vári[oa]s|"
        "tod[oa]s"
    )
    before_a_year = "em|de|desde|até|ano|entre|e|a"
    kings = (
        "carlos|filipe|felipe|fernando|afonso|lu[ií][sz]|henrique|joão|paulo|pio|leão|bento|gregório|"
        "clemente|pedro|"
        "manuel|josé|sancho|jorge|eduardo|ricardo|guilherme|frederico|nicolau|alexandre|napoleão|"
        "francisco|ramsés"
    )
    queens = "isabel|elizabeth|catarina|maria|joana"
    before_an_hour = "às"
    halves = ("meio", "meia")
    parts = table("2=meio; 3=terço")

    def spell(self, value: int, form: str = "numbering") -> str:
        """CLDR puts `e` after a million, though it belongs only before the last group."""
        return re.sub(r"(lh(?:ão|ões)) e (?=.*(?:\bmil|lhão|lhões) )", r"\1 ", super().spell(value, form))

    def prepare(self, text: str, heading: bool) -> str:
        text = re.sub(r"(?<![^\W\d]\.)\bD\. (?=([A-Z]\w+))", self._dom, text)
        return super().prepare(text, heading)

    def _dom(self, match: Match) -> str:
        """Only the name says whether `D.` is dom or dona."""
        if Place.of(match).follows_a_name:
            return match[0]  # An initial.
        titles = ((self.kings, "dom "), (self.queens, "dona "))
        return next((title for names, title in titles if re.fullmatch(names, match[1].lower())), match[0])

    def decimals(self, written: str) -> str:
        return self.plain(written) if len(written) <= 2 else self.digits(written)

    def part(self, bottom: int, several: bool) -> str:
        return (
            super().part(bottom, several)
            if bottom <= 10 or bottom in (100, 1000)
            else f"{self.spell(bottom)} avos"
        )

    def clock(self, hour: int, minute: int, place: Place) -> str:
        hours = self.spell(hour, "cardinal-feminine")
        if not place.following.startswith("hora"):
            hours += " hora" if hour == 1 else " horas"
        return f"{hours} e {self.spell(minute)}" if minute else hours

    def named(self, value: int, place: Place) -> str:
        return self.regnal(value, False) if place.previous == "século" else self.spell(value)


READER = Portuguese()
