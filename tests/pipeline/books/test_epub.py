"""Reading an EPUB: order, chapters, what is spoken and what is left out."""

import zipfile

import pytest

from pipeline.books.readers.epub import Epub
from pipeline.books.readers.markup import text_nodes
from pipeline.errors import Refusal

PROSE = "The ferry left the quay before dawn, and nobody said a word until the town had gone under the hill."
P = f"<p>{PROSE}</p>"


def encryption(algorithm, file):
    return (
        f'<encryption><EncryptedData><EncryptionMethod Algorithm="{algorithm}"/>'
        f'<CipherData><CipherReference URI="{file}"/></CipherData></EncryptedData></encryption>'
    )


def test_the_spine_gives_the_order(epub, plan):
    book = epub(
        {"a.xhtml": "<p>It ends here.</p>", "b.xhtml": "<p>It starts here.</p>"}, spine=["b.xhtml", "a.xhtml"]
    )
    assert plan(book).texts == ["It starts here.", "It ends here."]


@pytest.mark.parametrize("contents", ["nav", "ncx", None])
def test_chapters_follow_anchors_or_headings_not_files(epub, plan, contents):
    pages = {
        "a.xhtml": f'<h2 id="x">Dawn</h2>{P}<h2 id="y">Noon</h2><p>Noon starts in one file.</p>',
        "b.xhtml": f'<p>Noon ends in another.</p><a id="z"/><h2>Dusk</h2>{P}',
    }
    entries = [("Dawn", "a.xhtml#x"), ("Noon", "a.xhtml#y"), ("Dusk", "b.xhtml#z")]
    planned = plan(epub(pages, **({contents: entries} if contents else {})))
    assert planned.chapters == {1: "Dawn", 2: "Noon", 3: "Dusk"}
    noon = [row["text"] for row in planned.rows if row["chapter"] == 2]
    assert noon == ["Noon", "Noon starts in one file.", "Noon ends in another."]


def test_parts_open_their_first_chapter_and_sections_stay_in_theirs(epub, plan):
    body = "".join(
        f'<h1 id="p{part}">Part {part}</h1><h2 id="c{part}">Chapter 1</h2>{P}<h3 id="s{part}">Tides</h3>{P}'
        for part in (1, 2)
    )
    nav = [
        (
            f"Part {n}",
            f"text.xhtml#p{n}",
            [("Chapter 1", f"text.xhtml#c{n}", [("Tides", f"text.xhtml#s{n}")])],
        )
        for n in (1, 2)
    ]
    planned = plan(epub(body, nav=nav))
    assert planned.chapters == {1: "Part 1: Chapter 1", 2: "Part 2: Chapter 1"}
    assert planned.said[:2] == ["Part one", "Chapter one"]


def test_a_converted_book_with_useless_contents_and_no_heading_tags(epub, plan):
    pages = {f"index_split_00{n}.html": f"<p><b>Chapter {n}</b></p>{P}" for n in (1, 2)}
    assert plan(epub(pages, ncx=[("Start", "index_split_001.html")])).titles == ["Chapter 1", "Chapter 2"]


def test_front_matter_is_chapter_zero_and_its_legal_page_is_skipped(epub, plan):
    pages = {
        "a": "<p>Copyright © 2020 Ann Ash</p><p>No part of this book may be copied.</p><p>10 9 8 7</p>",
        "b": "<p>For my mother</p>",
        "c": f"<p>1</p><p>The Quay</p>{P}",
        "d": f"<p>2</p><p>The Sea</p>{P}",
    }
    nav = [("Copyright", "a"), ("Dedication", "b"), ("1. The Quay", "c"), ("2. The Sea", "d")]
    planned = plan(epub(pages, nav=nav))
    assert planned.chapters == {0: "The Ferry", 1: "1. The Quay", 2: "2. The Sea"}
    assert planned.said[:2] == ["For my mother", "one. The Quay"]
    assert [reason for reason, _ in planned.skipped] == ["licence"] * 3


@pytest.mark.parametrize("title", ["Index", "Notes", "Contents", "Copyright"])
def test_a_chapter_that_only_shares_a_name_with_apparatus_is_read(epub, plan, title):
    prose = f"<p>{PROSE} It rained for the rest of the day.</p>"
    assert not plan(epub(f"<h1>Dawn</h1>{prose}<h1>{title}</h1>{prose}")).skipped


def test_no_file_is_dropped_by_its_name(epub, plan):
    names = ["index_split_003.html", "notes1.xhtml", "toc.xhtml", "cover.xhtml", "a b@é.xhtml"]
    assert plan(epub(dict.fromkeys(names, P))).texts == [PROSE] * len(names)


@pytest.mark.parametrize(
    ("body", "heard"),
    [
        ("<div>Bare text<div>Inner text</div>Outer text</div>", "Bare text Inner text Outer text"),
        ('<p>Before the image <img src="a.png"/> and after.</p>', "Before the image and after."),
        ("<ul><li><p>The first item</p></li><li>The next</li></ul>", "The first item The next"),
        (
            "<table><tr><th>Boat</th><th>Crew</th></tr><tr><td>Ann</td><td>4</td></tr></table>",
            "Boat, Crew Ann, four",
        ),
        ('<p><span class="big">T</span>he tide is in.</p>', "The tide is in."),
        ('<p><span class="dropcap">T</span>\n  he tide is in.</p>', "The tide is in."),
        ('<p><span class="dropcap">I</span> was late again.</p>', "I was late again."),
        ("<div>O</div><p>nce it was so.</p>", "Once it was so."),
        ('<p><img alt="T" src="t.png"/>HE tide is in.</p>', "The tide is in."),
        ("<p>A line<br/>Another line</p>", "A line Another line"),
        ("<p>A won\u00adder\u00ad\nful\n   wrapped line.</p>", "A wonderful wrapped line."),
        (
            "<p>Take 10<sup>3</sup> or 2<sup>2</sup>⁄<sub>3</sub>.</p>",
            "Take ten cubed or two and two thirds.",
        ),
        ("<p>All is <script>x()</script>well<!-- no --> here.</p>", "All is well here."),
        ('<p>He said <i lang="fr">3 chats</i> and 4 dogs.</p>', "He said 3 chats and four dogs."),
    ],
)
def test_every_word_is_heard_once_and_whole(epub, plan, body, heard):
    assert plan(epub(body)).speech == heard


def test_markup_that_is_not_xml_is_read_as_a_browser_would(epub, plan):
    soup = b"<html><title/><body><h1>One<p>A caf\xe9 & <b>a <i>bar</b> too</i>."
    soup += b"<p>It&nbsp;shuts&mdash;late.</html>"
    assert plan(epub({"a.html": soup})).texts == ["One", "A café & a bar too.", "It shuts—late."]


def test_a_page_with_no_text_is_passed_over(epub, plan):
    pages = {"a": '<img src="a.png"/>', "b": b"", "c": f"<h1>Dawn</h1>{P}", "d": f"<h1>Dusk</h1>{P}"}
    assert plan(epub(pages, nav=[("Plate", "a"), ("Dawn", "c"), ("Dusk", "d")])).titles == ["Dawn", "Dusk"]


@pytest.mark.parametrize(
    ("mark", "note"),
    [
        ('<a epub:type="noteref" href="#n">1</a>', '<aside epub:type="footnote" id="n"><p>{}</p></aside>'),
        ('<sup><a href="#n">1</a></sup>', '<p id="n">1. {}</p>'),
        ('<a href="#n" id="r">[1]</a>', '<p><a href="#r" id="n">[1]</a> {}</p>'),
        ("*", "<p>*{}</p>"),
    ],
)
def test_notes_are_skipped_or_read_after_their_paragraph(epub, plan, mark, note):
    page = '<span epub:type="pagebreak">12</span>'
    book = epub(f"<p>The boat{mark} left {page}at dawn.</p>{P}{note.format('It was a small boat.')}")
    planned = plan(book)
    assert planned.said == ["The boat left at dawn.", PROSE]
    assert {"note", "page number"} <= {reason for reason, _ in planned.skipped}
    first, second, third = plan(book, notes="read").said
    assert (first, third) == ("The boat left at dawn.", PROSE)
    assert second.endswith("It was a small boat.")


def test_ruby_is_the_reading_or_the_base(epub, plan):
    body = "<p><ruby>山路<rp>(</rp><rt>やまみち</rt><rp>)</rp></ruby>を<ruby>登<rt>dēng</rt></ruby>る。</p>"
    planned = plan(epub(body, language="ja"))
    assert (planned.texts, planned.said) == (["山路を登る。"], ["やまみちを登る。"])


def test_the_publishers_aliases_apply_and_the_users_lexicon_wins(epub, text, plan):
    lexemes = "".join(
        f"<lexeme><grapheme>{written}</grapheme>{spoken}</lexeme>"
        for written, spoken in [("Ga.", "<alias>Georgia</alias>"), ("Macon", "<phoneme>meɪkən</phoneme>")]
    )
    body = '<p>The <ssml:sub alias="railroad">RR</ssml:sub> runs to Macon, Ga. every day.</p>'
    book = epub(body, files={"words.pls": f"<lexicon>{lexemes}</lexicon>"})
    planned = plan(book)
    assert planned.said == ["The railroad runs to Macon, Georgia every day."]
    assert "phonetic" in planned.plan.warnings[0]
    lexicon = text("RR = train\nMacon = Maykun", "words.txt")
    assert plan(book, lexicon=lexicon).said == ["The train runs to Maykun, Georgia every day."]


def test_pauses_follow_what_ends(epub, plan):
    body = f"<h1>Dawn</h1><p>{PROSE} {PROSE}</p>{P}<p>* * *</p>{P}<hr/>{P}"
    planned = plan(epub(body))
    assert planned.texts == ["Dawn", *[PROSE] * 5]
    assert [row["pause_after"] for row in planned.heard] == [1.2, 0.35, 0.7, 1.8, 1.8, 2.5]
    assert planned.skipped == [("no words", "* * *")]


def test_a_stanza_is_read_by_its_sentences(epub, plan):
    lines = ["The tide is out,", "The boats lie still.", "We walk about", "Below the hill."]
    planned = plan(epub(f'<div class="stanza">{"".join(f"<p>{line}</p>" for line in lines)}</div>'))
    assert planned.texts == ["The tide is out, The boats lie still.", "We walk about Below the hill."]
    assert planned.heard[0]["pause_after"] == 0.35


def test_each_row_keeps_its_place(epub, plan):
    book = epub(f"<h1>Dawn</h1><p>It <i>was</i>\n a very cold day. {PROSE}</p>")
    with Epub(book) as archive:
        source = "".join(node.text for node in text_nodes(archive.parse("OPS/text.xhtml")))
    for row in plan(book).rows:
        assert row["source_file"] == "OPS/text.xhtml"
        assert source[row["source_start"] : row["source_end"]].split() == row["text"].split()


def test_title_author_language_and_cover(epub, plan):
    book = epub(
        P, language="en-GB", files={"a.png": b"picture"}, metadata='<meta name="cover" content="a.png"/>'
    )
    about = plan(book).plan.metadata
    assert (about.title, about.author, about.language) == ("The Ferry", "Ann Ash", "en")
    assert (about.cover, about.cover_type) == (b"picture", "image/png")


def test_drm_is_refused_but_not_font_obfuscation(epub, plan):
    fonts = encryption("http://www.idpf.org/2008/embedding", "OPS/font.bin")
    assert plan(epub(P, files={"META-INF/encryption.xml": fonts})).texts == [PROSE]
    locked = encryption("http://www.w3.org/2001/04/xmlenc#aes128-cbc", "OPS/text.xhtml")
    with pytest.raises(Refusal, match="DRM"):
        plan(epub(P, files={"META-INF/encryption.xml": locked}))


def test_what_is_not_an_epub_is_refused_with_the_cause(epub, text, plan, tmp_path):
    with pytest.raises(Refusal, match="not a zip"):
        plan(text(PROSE, "book.epub"))
    with zipfile.ZipFile(tmp_path / "other.epub", "w") as archive:
        archive.writestr("a.txt", PROSE)
    with pytest.raises(Refusal, match="no package"):
        plan(tmp_path / "other.epub")
    with pytest.raises(Refusal, match="no text to speak"):
        plan(epub('<img src="scan.png"/>'))
    with pytest.raises(Refusal, match="Convert it"):
        plan(text("BOOKMOBI", "book.mobi"))
