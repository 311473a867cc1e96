"""Chapters, parts, notes and front matter, in the ten languages that the models speak."""

import pytest

from pipeline.books import chapters
from pipeline.books.outline import is_label

PROSE = {
    "en": "The wind had turned, and the fishermen had long been waiting on the quay for the light.",
    "de": "Der Wind hatte gedreht, und die Fischer warteten seit langem am Kai auf das erste Licht.",
    "fr": "Le vent tournait, et les pêcheurs attendaient depuis longtemps sur le quai le point du jour.",
    "es": "El viento había cambiado, y los pescadores esperaban en el muelle la primera luz.",
    "it": "Il vento era già cambiato, e i pescatori aspettavano sul molo la prima luce del giorno.",
    "pt": "O vento já tinha mudado, e os pescadores esperavam no cais pela primeira luz do dia.",
    "ru": "Ветер уже переменился, и рыбаки давно стояли на пристани и молча ждали первого света с моря.",
    "zh": "风向早已变了，渔夫们在码头上等了很久，等着海上的第一缕晨光，谁也没有说一句话。",
    "ja": "風はもう変わっていて、漁師たちは桟橋で長いあいだ、何も言わずに夜明けの光を待っていた。",
    "ko": "바람은 이미 바뀌었고, 어부들은 오래전부터 부두에서 아무 말 없이 첫 햇살을 기다리고 있었다.",
}
P = f"<p>{PROSE['en']}</p>"
HEADINGS = {
    "en": "Chapter One|Chapter the Thirteenth|Chapter One Hundred and Two|The Third Chapter|chapter.004 Ebb",
    "de": "Erstes Kapitel|Kapitel zwölf|EINUNDDREISSIGSTES KAPITEL|4. Kapitel: Ebbe|Siebentes Kapitel",
    "fr": "Chapitre un|Chapitre vingt et un|CHAPITRE QUATRE-VINGT-DIX-SEPT|Deuxième chapitre|Épilogue",
    "es": "Capítulo primero|Capítulo veintidós|CAPÍTULO TREINTA Y UNO|Tercer capítulo|Capítulo undécimo",
    "it": "Capitolo primo|Capitolo ventitré|CAPITOLO TRENTOTTESIMO|Secondo capitolo|Capitolo diciassettesimo",
    "pt": "Capítulo um|Capítulo vinte e três|CAPÍTULO DÉCIMO SEGUNDO|Quarto capítulo|Capítulo dezesseis",
    "ru": "Глава первая|ГЛАВА ДВАДЦАТЬ ТРЕТЬЯ|Глава одиннадцатая. Отлив|Пятая глава|Глава сорок два|Эпилог",
    "zh": "第一章 退潮|第兩百零壹回 涨潮，落潮|第 3 话|第四章归港|第５章：他赢了！|番外一 远航|尾声",
    "ja": "第一章　引き潮|第２話「霧」|第三夜|四章|最終章|あとがき",
    "ko": "제1장 썰물|제 이십삼 장|3화. 안개|두 번째 이야기|에필로그",
}
# Two parts, then the titles of the contents and of the notes.
WORDS = {
    "en": "Part One|The Second Part|Contents|Endnotes",
    "de": "Erster Teil|Zweites Buch|Inhalt|Anmerkungen",
    "fr": "Première partie|Livre deuxième|Table|Notes",
    "es": "Primera parte|Libro segundo|Índice|Notas",
    "it": "Parte prima|Seconda parte|Sommario|Note",
    "pt": "Primeira parte|Livro dois|Sumário|Notas de rodapé",
    "ru": "Часть первая|Том второй|Оглавление|Сноски",
    "zh": "第一卷 风起|卷二|目录|注释",
    "ja": "第一部|下巻|目次|脚注",
    "ko": "제1부|제2부 바다|차례|미주",
}


@pytest.mark.parametrize("gap", ["\n\n", "\n"])
@pytest.mark.parametrize("language", PROSE)
def test_headings_with_numbers_in_words(text, plan, language, gap):
    headings = HEADINGS[language].split("|")
    book = text(gap.join(heading + gap + PROSE[language] for heading in headings))
    assert plan(book, language=language).chapters == {
        n: " ".join(h.split()) for n, h in enumerate(headings, 1)
    }


@pytest.mark.parametrize(
    ("language", "titles"), [("fr", "La marée basse|Le départ"), ("ko", "두 친구|이튿날")]
)
def test_titles_that_are_only_set_apart(text, plan, language, titles):
    prose = f"{PROSE[language]} {PROSE[language]}\n" * 3
    book = text("Anna\n" + "".join(f"\n\n{title}\n\n{prose}" for title in titles.split("|")))
    assert plan(book).titles[1:] == titles.split("|")


def test_sections_are_chapters_only_where_there_are_no_others(text, plan):
    sections = f"第一节\n{PROSE['zh']}\n第二节\n{PROSE['zh']}\n"
    assert plan(text(sections)).titles == ["第一节", "第二节"]
    assert plan(text(f"第一章\n{sections}第二章\n{sections}")).titles == ["第一章", "第二章"]


@pytest.mark.parametrize(
    "prose",
    [
        "Chapter three was dull.",
        "The first chapter was the worst",
        "Erstes Kapitel und schon müde.",
        "Chapitre deux me plaît.",
        "Parte uno de los dos.",
        "Глава первая была скучной",
        "第三回合他终于赢了！",
        "第三回合 他赢了",
        "第二回来的时候他没说话",
        "第一章里说过这件事",
        "第一节课是数学",
        "第一部手机",
        "第三回の会議は長かった。",
        "第一章を読んだ",
        "제1장에서 말했듯이",
        "3장 남았다.",
    ],
)
def test_prose_that_starts_like_a_heading(prose):
    assert not is_label(prose)


@pytest.mark.parametrize("entries", ["\n", "\n\n"])
@pytest.mark.parametrize("note", ["{}\n\n{}", "{}. {}", "[{}] {}"])
@pytest.mark.parametrize("language", PROSE)
def test_contents_a_dedication_parts_and_notes(text, plan, language, note, entries):
    one, two, contents, notes = WORDS[language].split("|")
    prose, outline = PROSE[language], [one, "I", "II", two, "I", "II"]
    body = [f"{heading}\n\n{prose}" if heading[0] == "I" else heading for heading in outline]
    listed = [note.format(number, "Ibid.") for number in (1, 2, 3)]
    book = text("\n\n".join([contents, entries.join(outline), "Jeanne Roux", *body, notes, *listed]))
    planned = plan(book, language=language)
    assert planned.titles[1:] == [f"{part}: {number}" for part in (one, two) for number in ("I", "II")]
    assert planned.texts == ["Jeanne Roux", *"\n\n".join(body).split("\n\n")]


@pytest.mark.parametrize("language", PROSE)
def test_prose_under_the_name_of_notes_is_spoken(epub, plan, language):
    prose = f"<p>{PROSE[language]}</p>"
    book = epub(f"<h1>I</h1>{prose}<h2>{WORDS[language].split('|')[3]}</h2>{prose * 2}", language=language)
    assert not plan(book).skipped


def test_unlinked_notes_end_where_the_next_chapter_starts(text, plan):
    chapter = "{}\n\nThe boat left at dawn.[1]\n\nFOOTNOTES:\n\n1. It was a small boat.\n\n" + PROSE["en"]
    book = text("\n\n".join(chapter.format(number) for number in (1, 2)))
    assert plan(book).texts == [t for n in "12" for t in (n, "The boat left at dawn.", PROSE["en"])]
    assert "It was a small boat." in plan(book, notes="read").said[2]


def test_notes_that_the_contents_list_one_by_one(epub, plan):
    pages = {"a": f"<h1>I</h1>{P}", "b": f"<h1>II</h1>{P}", "c": "<h1>Примечания</h1>"}
    pages |= {str(n): f"<h2>{n}</h2><p>Старая мера длины.</p>" for n in (1, 2, 3)}
    nav = [("I", "a"), ("II", "b"), ("Примечания", "c"), *((name, name) for name in "123")]
    assert plan(epub(pages, nav=nav)).titles == ["I", "II"]


@pytest.mark.parametrize(
    ("element", "titles"),
    [("div", ["CHAPTER I", "CHAPTER II"]), ("p", ["I", "II"]), ("h3", ["Kapitel eins", "Kapitel zwei"])],
)
def test_contents_that_omit_the_chapters(epub, plan, element, titles):
    body = '<h1 id="a">The Ferry</h1><h2 id="b">By Ann Ash</h2><h2 id="c">Pictures</h2><p>The island.</p>'
    body += "".join(f"<{element}>{title}</{element}>{P * 5}" for title in titles)
    nav = [("The Ferry", "text.xhtml#a"), ("By Ann Ash", "text.xhtml#b"), ("Pictures", "text.xhtml#c")]
    assert plan(epub(body, nav=nav)).chapters == dict(enumerate(["The Ferry", *titles]))


def test_letters_within_a_chapter_are_not_chapters(epub, plan):
    pages = {name: f"<h1>{name}</h1>{P * 3}" for name in ("Dawn", "Noon", "Dusk")}
    pages["Noon"] += f"<p>Letter 1</p>{P}<p>Letter 2</p>{P}"
    assert plan(epub(pages, nav=[(name, name) for name in pages])).titles == list(pages)


def test_an_implausible_chapter_is_warned_of(epub, plan, monkeypatch):
    assert "under 20 seconds" in plan(epub(f"<h1>Dawn</h1>{P}" * 12)).plan.warnings[0]
    book = epub(f"<h1>Dawn</h1>{P * 4}<h1>Dusk</h1>{P * 9}")
    assert not plan(book).plan.warnings
    monkeypatch.setattr(chapters, "LONGEST_CHAPTER", 600)
    assert [warning[:17] for warning in plan(book).plan.warnings] == ["Chapter 2, 'Dusk'"]


@pytest.mark.parametrize("element", ["p", "h2"])
@pytest.mark.parametrize("language", PROSE)
def test_a_heading_ends_at_its_line_break(epub, plan, language, element):
    headings, prose = HEADINGS[language].split("|")[:2], PROSE[language]
    lines = "<br/>".join(f"{heading}<br/>{prose}<br/>{prose}" for heading in headings)
    planned = plan(epub(f"<{element}>{lines}</{element}>", language=language))
    assert [row["kind"] for row in planned.rows] == ["heading", "text", "text"] * 2
    assert len(planned.chapters) == 2


@pytest.mark.parametrize("shape", ["-{}-", "— {} —", "~ {} ~", "({})", "* {} *"])
@pytest.mark.parametrize(("language", "numbers"), [("es", "I II III"), ("en", "1 2 3"), ("zh", "一 二 三")])
def test_numbers_between_ornaments(text, plan, language, numbers, shape):
    book = text("".join(f"{shape.format(n)}\n\n{PROSE[language]}\n\n" for n in numbers.split()))
    assert plan(book, language=language).chapters == dict(enumerate(numbers.split(), 1))


def test_numbers_between_dashes_below_their_pages_count_pages(text, plan):
    book = text("".join(f"{PROSE['en']}\n\n- {n} -\n\n" for n in (1, 2, 3)))
    assert plan(book).texts == [PROSE["en"]] * 3


@pytest.mark.parametrize(
    ("language", "headings"),
    [
        ("de", "Das erste Kapitel|Zweites Capitel."),
        ("de", "Erster Abschnitt|Zweiter Abschnitt"),
        ("fr", "CHAPITRE Ier|Chapitre 2e"),
        ("es", "Cap. 1|Cap. 2"),
        ("zh", "【第一章】退潮|【第二章 涨潮】"),
        ("zh", "1、退潮|2、涨潮"),
        ("ko", "01 썰물|02 밀물"),
        ("ja", "上 朝|下 夜"),
    ],
)
def test_rarer_headings(text, plan, language, headings):
    book = text("".join(f"{heading}\n{PROSE[language] * 2}\n" for heading in headings.split("|")))
    assert plan(book, language=language).titles == headings.split("|")


def test_titles_that_look_like_sentences(text, plan):
    def titles(lines):
        chapters = (f"{n}\n\n{line}\n\n{PROSE['pt'] * 2}" for n, line in enumerate(lines, 1))
        return plan(text("\n\n".join(chapters))).titles

    lines = [f"O barco {name}." for name in ["azul", "novo", "velho", "leve", "lento", "bom", "mau", "meu"]]
    assert titles(lines)[0] == "1. O barco azul."
    assert titles([*lines, PROSE["pt"], PROSE["pt"]])[0] == "1"


def test_a_title_in_capitals_above_a_motto(text, plan):
    book = text("".join(f"ГЛАВА {n}\nОТЛИВ\nМоре спит\n{PROSE['ru']}\n\n" for n in ("I", "II")))
    assert plan(book).titles == ["ГЛАВА I. ОТЛИВ", "ГЛАВА II. ОТЛИВ"]


def test_japanese_prose_with_one_capital_is_no_title(text, plan):
    book = text("".join(f"{n}\n\nＫは何も言いませんでした。\n\n{PROSE['ja']}\n\n" for n in "一二"))
    assert plan(book).titles == ["一", "二"]


@pytest.mark.parametrize(
    ("notes", "are_notes"),
    [
        ("<hr/><p>1. Ibid.</p><p>2. Ibid.</p>", True),
        ("<p>Notes:</p><ol><li>Ibid.</li><li>Ibid.</li></ol>", True),
        ("<p>1. Ibid.</p><p>2. Ibid.</p><p>3. Ibid.</p>", False),
        ("<ol><li>Ibid.</li><li>Ibid.</li></ol>", False),
    ],
)
@pytest.mark.parametrize("language", PROSE)
def test_last_paragraphs_that_answer_the_marks(epub, plan, language, notes, are_notes):
    cited = "".join(f"<p>{PROSE[language]}<sup>{n}</sup></p>" for n in (1, 2))
    planned = plan(epub(f"<h1>I</h1>{cited}{notes}<h1>II</h1>{P}"), language=language)
    assert any("Ibid" in words for words in planned.texts) != are_notes


@pytest.mark.parametrize(
    "section", ["<h1>Notes</h1><p>1984 was a hard year.</p>", "<h1>Index</h1><p>An index helps a reader.</p>"]
)
def test_a_short_section_that_only_shares_a_name(epub, plan, section):
    assert not plan(epub(f"<h1>Dawn</h1>{P}{section}")).skipped


@pytest.mark.parametrize("gap", ["\n\n", "\n"])
@pytest.mark.parametrize(
    ("language", "prefix"), [("en", "The Ferry |"), ("de", "Die Fähre -"), ("zh", "《渡船》目录")]
)
def test_words_that_stand_before_every_heading(text, plan, language, prefix, gap):
    headings = [
        {"en": "Chapter {}", "de": "Kapitel {}", "zh": "第{}章"}[language].format(n) for n in (1, 2, 3)
    ]
    planned = plan(text("".join(f"{prefix} {h}{gap}{PROSE[language]}{gap}" for h in headings)))
    assert planned.titles == headings
    assert planned.skipped == [("running head", prefix)] * 3


def test_the_end_of_a_chapter_is_no_heading(text, plan):
    planned = plan(text("".join(f"{n}\n\n{PROSE['en']}\n\nEnd of Chapter {n}\n\n" for n in "123")))
    assert (planned.titles, planned.skipped) == (["1", "2", "3"], [])


def test_titles_below_their_numbers(text, plan):
    titles = ["Introduction", "The Sea-chest", "“Dead Calm”", "Заключение"]
    book = text("".join(f"{n}\n\n{title}\n\n{PROSE['en']}\n\n" for n, title in enumerate(titles, 1)))
    assert plan(book).titles == [f"{n}. {title}" for n, title in enumerate(titles, 1)]


def test_long_front_matter_and_parts_that_name_the_work(text, plan):
    prose = PROSE["es"]
    lines = [*[prose] * 30, "PRÓLOGO", prose, "Primera parte del barco", "Capítulo I", prose, "Capítulo II"]
    planned = plan(text("\n\n".join([*lines, prose, "Segunda parte del barco", "Capítulo III", prose])))
    assert planned.chapters == dict(enumerate(["PRÓLOGO", "Capítulo I", "Capítulo II", "Capítulo III"]))
    assert [row["chapter"] for row in planned.heard if " parte " in row["text"]] == [1, 3]


def test_prose_about_notes_may_have_a_numbered_paragraph(epub, plan):
    assert not plan(epub(f"<h1>Dawn</h1>{P}<h1>Footnotes</h1>{P}<p>1. Never read them.</p>")).skipped


@pytest.mark.parametrize(
    ("written", "title", "author"),
    [
        ("The Ferry, by Ann Ash", "The Ferry", "Ann Ash"),
        ("The Ferry, by Ann Ash—A Project Gutenberg eBook", "The Ferry", "Ann Ash"),
        ("Death by Water", "Death by Water", None),
    ],
)
def test_a_pages_title_may_name_its_author(text, plan, written, title, author):
    about = plan(text(f"<html><head><title>{written}</title></head>{P}</html>", "book.html")).plan.metadata
    assert (about.title, about.author) == (title, author)


def test_aozoras_title_and_its_details_in_any_format(text, epub, plan):
    key = f"{'-' * 40}\n【テキスト中に現れる記号について】\n\n《》：ルビ\n{'-' * 40}"
    about = plan(text(f"渡し船\n山田花子\n\n{key}\n\n{PROSE['ja']}")).plan.metadata
    assert (about.title, about.author) == ("渡し船", "山田花子")
    assert plan(epub(f"<p>{PROSE['ja']}</p><p>底本：「全集」</p>", language="ja")).texts == [PROSE["ja"]]


def test_a_hyphen_that_waits_for_a_later_word(text, plan):
    line = "Der Wind hatte gedreht, und alle warteten an der Nord-\nund Ostseite des Hafens.\n\n"
    assert "Nord- und Ostseite" in plan(text(line * 3)).speech


def test_contents_whose_chapters_share_a_title(text, plan):
    numbers = ("I", "II", "III", "IV")
    listed = "".join(f"CHAPTER {n}\n\nAnn's Journal      {page}\n\n" for page, n in enumerate(numbers, 1))
    body = "".join(f"CHAPTER {n}\n\n{PROSE['en']}\n\n" for n in numbers)
    planned = plan(text(f"CONTENTS\n\n{listed}{body}"))
    assert planned.texts == body.strip().split("\n\n")


def test_an_initial_between_numbered_headings(text, plan):
    lines = ["I", PROSE["fr"], "M. Roux ajouta:", PROSE["fr"], "II", PROSE["fr"], "III", PROSE["fr"]]
    assert plan(text("\n\n".join(lines))).titles == ["I", "II", "III"]


def test_one_title_of_many_is_an_exclamation(text, plan):
    titles = ["Утро", "Туман", "Прилив", "Отлив", "Стучат!", "Ветер", "Маяк", "Буря", "Ночь"]
    prose = f"{PROSE['ru']} {PROSE['ru']}\nТишина!\n" * 3
    assert plan(text("Анна\n" + "".join(f"\n{title}\n\n{prose}" for title in titles))).titles[1:] == titles


def test_notes_whose_numbers_touch_their_words(text, plan):
    lines = [
        "Он сел в дощаник1 и взял весло2.",
        PROSE["ru"],
        "Примечания",
        "1* Плоская лодка.",
        "2Гребное весло.",
    ]
    assert plan(text("\n\n".join(lines))).said == ["Он сел в дощаник и взял весло.", PROSE["ru"]]
