"""Spoken forms in the nine languages other than English."""

import random
import re

import pytest

from pipeline.books.spoken import SpokenForm
from pipeline.checks.compare import compare
from pipeline.languages.spoken.values import values_of

# A line without an arrow stays as it is: prose, or digits whose ending cannot be told.
READINGS = {
    "de": """
        Sie kam am 3. Mai 1875. → Sie kam am dritten Mai achtzehnhundertfünfundsiebzig.
        Kiel, 9.11.2004 → Kiel, neunter November zweitausendvier
        Das 7. Kind der 2. Klasse → Das siebte Kind der zweiten Klasse
        im 18. und 19. Jahrhundert → im achtzehnten und neunzehnten Jahrhundert
        Er wurde 40. Dann ging er. → Er wurde vierzig. Dann ging er.
        Es kostet 1.250,05 €. → Es kostet eintausendzweihundertfünfzig Euro fünf Cent.
        mit 1 kg bei -3,5 °C → mit einem Kilogramm bei minus drei Komma fünf Grad Celsius
        um 1:05 Uhr, ca. 2-3 Std. lang → um ein Uhr fünf, circa zwei bis drei Stunden lang
        4 Mio. $ in den 80er Jahren → vier Millionen Dollar in den achtziger Jahren
        unter Heinrich VIII. und in Band IV → unter Heinrich dem Achten und in Band vier
        2 1/2 l, d. h. 3/4 davon → zweieinhalb Liter, das heißt drei Viertel davon
        Es stand 2:1. → Es stand zwei zu eins.
        post@verlag.de → post at verlag Punkt de
        Ende des XIX. Jh. in St. Gallen → Ende des neunzehnten Jahrhunderts in Sankt Gallen
        1914/15 für 1–2 Tage → neunzehnhundertvierzehn, fünfzehn für ein bis zwei Tage
        Er kam als 3. ins Ziel und sah 1 Hund.
        Lies Johannes 3:16, sagte S. Freud zu Malcolm X und R2D2.
    """,
    "fr": """
        Le 1er mai 1981 → Le premier mai mille neuf cent quatre-vingt-un
        M. Roux eut 21 ans. → monsieur Roux eut vingt-et-un ans.
        31 semaines et 1 jour → trente-et-une semaines et un jour
        à 21 h 05 le 14/07/2020 → à vingt-et-une heures cinq le quatorze juillet deux mille vingt
        2,5 millions € ou 12,40 € → deux virgule cinq millions d'euros ou douze euros quarante centimes
        au XVIIe siècle, sous Louis XIII → au dix-septième siècle, sous Louis treize
        la 81e fois, la 1re fois → la quatre-vingt-unième fois, la première fois
        200 000 000 → deux cents millions
        1° partir; 2° rester → premièrement partir; deuxièmement rester
        2° de plus à St-Malo → deux degrés de plus à Saint-Malo
        1 ou 2 semaines pour 250 F → une ou deux semaines pour deux cent cinquante francs
        Il y avait 21 girafes.
        En Inde, Le Vers de J. M. Ferry fit sa Vie. Ce CD, De Gaulle.
    """,
    "es": """
        Había 300 personas y 21 días. → Había trescientas personas y veintiún días.
        En 1936 muchas huyeron. → En mil novecientos treinta y seis muchas huyeron.
        el 3.er piso, el 1.º día, la 2.ª vez → el tercer piso, el primer día, la segunda vez
        a las 21:30 del 1/8/2001 → a las veintiuna y media del primero de agosto de dos mil uno
        La Sra. Gil pagó 200.500 £. → La Señora Gil pagó doscientas mil quinientas libras.
        Isabel II y Alfonso XIII, siglo XIX → Isabel segunda y Alfonso trece, siglo diecinueve
        2 1/2 kg y un 21 % → dos kilogramos y medio y un veintiuno por ciento
        el 1.000.º o el 800.º → el milésimo o el octingentésimo
        300 mil personas → trescientas mil personas
        de 1 a 5 días, 200 o 300 casas → de uno a cinco días, doscientas o trescientas casas
        los siglos XVI y XVII → los siglos dieciséis y diecisiete
        a las 2 pm GMT-3 → a las dos de la tarde GMT menos tres
        Vio 200 artistas y 1,500 casas.
        Lo vi y me da. Ana leyó a John D. Rockefeller.
    """,
    "it": """
        Il 1° giugno 1946 alle 8:15 → Il primo giugno millenovecentoquarantasei alle otto e quindici
        1 studio, 1 casa, 1 anno e l'1% → uno studio, una casa, un anno e l'uno percento
        nel XIV secolo, sotto Pio IX → nel quattordicesimo secolo, sotto Pio nono
        3 mln € per 40 mq a 38° → tre milioni di euro per quaranta metri quadrati a trentotto gradi
        il 45esimo e 20mila → il quarantacinquesimo e ventimila
        Il 2000 ha visto 2/3 → Il duemila ha visto due terzi
        1 ora dopo l'1 marzo → un'ora dopo l'uno marzo
        Nel libro I promessi sposi c'è 1 cane. DI CHI MI FIDO?
    """,
    "pt": """
        Em 25/04/1974 → Em vinte e cinco de abril de mil novecentos e setenta e quatro
        às 2h20 → às duas horas e vinte
        2 irmãs, 2 dias e 202 páginas → duas irmãs, dois dias e duzentas e duas páginas
        R$ 3,5 milhões e R$ 2,10 → três vírgula cinco milhões de reais e dois reais e dez centavos
        Pedro II, século XVI, 22ª vez → Pedro segundo, século dezesseis, vigésima segunda vez
        Ligue (21) 4002-8922 → Ligue dois um, quatro zero zero dois, oito nove dois dois
        2 ou 3 vezes, 2 mil pessoas → duas ou três vezes, duas mil pessoas
        Viu D. João e 1.001.100 → Viu dom João e um milhão mil e cem
        Eram 2 estudantes com 70$000 e $5,000.
    """,
    "ru": """
        6 июня 1799 г. в Москве. → шестого июня тысяча семьсот девяносто девятого года в Москве.
        к 1900 году и в XIX в. → к тысяча девятисотому году и в девятнадцатом веке.
        с 1914 по 1918 год → с тысяча девятьсот четырнадцатого по тысяча девятьсот восемнадцатый год
        Прошло 3 года и 2 недели. → Прошло три года и две недели.
        около 250 км, с 3 друзьями → около двухсот пятидесяти километров, с тремя друзьями
        за 21 минуту до 2,5 млн руб. → за двадцать одну минуту до двух целых пяти десятых миллиона рублей.
        в 90-х годах на 3-й улице 40-летний → в девяностых годах на третьей улице сорокалетний
        при Екатерине II, для Петра I → при Екатерине второй, для Петра первого
        Возьмите 200 г муки и т. д. → Возьмите двести грамм муки и так далее.
        Ему 21 год. Сегодня 5 мая. → Ему двадцать один год. Сегодня пятое мая.
        19 окт. он дал 5 долл. США → девятнадцатого октября он дал пять долларов США
        Это в 5 км от жителей 12 городов, с 2-мя окнами.
    """,
    "zh": """
        1998年5月2日14:05 → 一九九八年五月二日十四点五分
        第2名有2个，共2200元 → 第二名有两个，共两千二百元
        涨了12.5%，重3kg → 涨了百分之十二点五，重三千克
        有5000年历史，100010000人 → 有五千年历史，一亿零一万人
        气温-8°C，３～５天 → 气温负八摄氏度，三到五天
        请拨打120，价格$30万 → 请拨打一二零，价格三十万美元
        在101房间打110 → 在一零一房间打一一零
        他开过米格-29。
    """,
    "ja": """
        2019/5/1の9:05 → 二千十九年五月一日の九時五分
        ３人で１，５００円、¥20,000,000 → 三人で千五百円、二千万円
        4月8日(金)〜10日 → 四月八日金曜日から十日
        時速80km/hで2/3、0.5% → 時速八十キロメートルで三分の二、零点五パーセント
        電話は03-1234-5670 → 電話はゼロ三, 一二三四, 五六七ゼロ
        Tシャツを一枚、A〜Zまで。
    """,
    "ko": """
        1950년 6월 25일 3시 20분 → 천구백오십년 유월 이십오일 세 시 이십분
        20명이 3개월 동안 1번째로 → 스무 명이 삼개월 동안 첫 번째로
        $5를 내고 1/3이 남았다 → 오달러를 내고 삼분의 일이 남았다
        제3장의 3/4은 10,000원 → 제삼장의 사분의 삼은 만원
        2/5이 12.5%다 → 오분의 이가 십이점오퍼센트다
        2~3명이 왔다 → 두 명에서 세 명이 왔다
        6.25 전쟁과 3·1 운동 → 육이오 전쟁과 삼일 운동
        그는 3번 보았다.
    """,
}
CASES = [(code, line.strip()) for code, lines in READINGS.items() for line in lines.strip().splitlines()]
PIECES = (
    "0 1 2 21 00 100 1984 999999999999999 . , : / - – + $ € % ° º h m kg г. века мая -й er IV I ½ √ "
    "年 万 개 〜 ( @ = Uhr Mai de der в от руб. Mio. § ５ ٣ ²"
)
say = SpokenForm().say


@pytest.mark.parametrize(("language", "line"), CASES)
def test_readings(language, line):
    written, _, spoken = line.partition(" → ")
    assert say(written, language) == (spoken or written)


@pytest.mark.parametrize(("language", "line"), CASES)
def test_a_transcript_in_figures_agrees_with_the_spoken_form(language, line):
    written = line.partition(" → ")[0]
    assert compare(say(written, language), written, language=language).worst.score < 1


@pytest.mark.parametrize(
    ("language", "heading", "spoken"),
    [
        ("de", "Kapitel 2\nDie Reise", "Kapitel zwei. Die Reise"),
        ("fr", "XIV", "quatorze"),
        ("it", "Parte II", "Parte seconda"),
        ("ru", "Глава IV", "Глава четвёртая"),
        ("ko", "3장 바다", "제삼장 바다"),
    ],
)
def test_headings(language, heading, spoken):
    assert say(heading, language, heading=True) == spoken


@pytest.mark.parametrize("language", READINGS)
def test_a_number_keeps_its_value_and_another_is_heard_as_wrong(language):
    draw = random.Random(language)
    for value in [80_000, 200_000_000, *(draw.randrange(1, 10 ** draw.randint(1, 11)) for _ in range(60))]:
        spoken = say(str(value), language)
        assert value in values_of(spoken), spoken
        assert compare(spoken, str(value), language=language).worst.score < 1
        assert compare(spoken, str(value + 3), language=language).worst.score >= 1


@pytest.mark.parametrize("language", READINGS)
def test_any_jumble_of_signs_is_read_and_keeps_the_words_around_it(language):
    draw = random.Random(language)
    for _ in range(400):
        jumble = "".join(draw.choices([*PIECES.split(), *" " * 15], k=draw.randint(1, 7)))
        assert re.fullmatch("(?s)Quux, .*; quux", say(f"Quux, {jumble}; quux", language)), jumble


@pytest.mark.parametrize("language", READINGS)
def test_an_endless_number_is_said_digit_by_digit(language):
    assert say("7" * 5000, language).count(say("7", language)) == 5000


def test_the_lexicon_comes_before_the_rules():
    form = SpokenForm(lexicon={"4711": "siebenundvierzig elf"})
    assert form.say("2 Flaschen 4711", "de") == "zwei Flaschen siebenundvierzig elf"
