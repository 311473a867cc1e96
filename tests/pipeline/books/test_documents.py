"""Reading Word, OpenDocument and HTML files."""

import zipfile

import pytest
from click.testing import CliRunner

from pipeline.books import limits
from pipeline.cli.validate import validate
from pipeline.errors import Refusal

PROSE = "The ferry left the quay before dawn, and nobody said a word until the town had gone under the hill."
WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
STYLES = """
<w:style w:type="paragraph" w:styleId="berschrift1"><w:name w:val="heading 1"/></w:style>
<w:style w:type="paragraph" w:styleId="Top"><w:pPr><w:outlineLvl w:val="0"/></w:pPr></w:style>
<w:style w:type="paragraph" w:styleId="Mine"><w:name w:val="Mine"/><w:basedOn w:val="Top"/></w:style>
<w:style w:type="paragraph" w:styleId="Counted"><w:basedOn w:val="Top"/>
  <w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>
<w:style w:type="paragraph" w:styleId="Title"><w:name w:val="Title"/></w:style>
<w:style w:type="paragraph" w:styleId="TOC1"><w:name w:val="toc 1"/></w:style>
"""
NUMBERING = """
<w:abstractNum w:abstractNumId="0"><w:lvl w:ilvl="0"><w:lvlText w:val="Chapter %1"/></w:lvl></w:abstractNum>
<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>
"""


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(inside, style=None):
    properties = f'<w:pPr><w:pStyle w:val="{style}"/></w:pPr>' if style else ""
    return f"<w:p>{properties}{inside if '<' in inside or not inside else run(inside)}</w:p>"


@pytest.fixture
def packed(tmp_path):
    def write(name, files):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as archive:
            for inside, data in files.items():
                archive.writestr(inside, data)
        return tmp_path / name

    return write


@pytest.fixture
def docx(packed):
    def write(body, **parts):
        parts = {"document": f"<w:body>{body}</w:body>", "styles": STYLES, "numbering": NUMBERING, **parts}
        return packed(
            "book.docx", {f"word/{n}.xml": f"<w:{n} {WORD}>{xml}</w:{n}>" for n, xml in parts.items()}
        )

    return write


@pytest.mark.parametrize(
    ("style", "typed", "titles"),
    [
        ("berschrift1", ["Dawn", "Dusk"], ["Dawn", "Dusk"]),
        ("Mine", ["Dawn", "Dusk"], ["Dawn", "Dusk"]),
        (None, ["Chapter 1", "Chapter 2"], ["Chapter 1", "Chapter 2"]),
        ("Counted", ["", "Dusk"], ["Chapter 1", "Chapter 2. Dusk"]),
    ],
)
def test_words_headings(docx, plan, style, typed, titles):
    front = paragraph("The Ferry", "Title") + paragraph("Dawn 3", "TOC1")
    planned = plan(docx(front + "".join(paragraph(title, style) + paragraph(PROSE) for title in typed)))
    assert planned.chapters == dict(enumerate(["The Ferry", *titles]))
    assert planned.skipped == [("contents", "Dawn 3")]


@pytest.mark.parametrize(
    ("inside", "heard"),
    [
        (f"<w:del><w:r><w:delText>red </w:delText></w:r></w:del><w:ins>{run('blue ')}</w:ins>", "blue "),
        (f"<w:moveFrom>{run('red ')}</w:moveFrom><w:moveTo>{run('blue ')}</w:moveTo>", "blue "),
        ('<w:commentRangeStart w:id="0"/><w:r><w:commentReference w:id="0"/></w:r>', ""),
        ("<w:r><w:rPr><w:vanish/></w:rPr><w:t>secret</w:t></w:r>", ""),
        (f'<w:fldSimple w:instr="REF a">{run("old ")}</w:fldSimple>', "old "),
        (f'<w:hyperlink xmlns:r="r" r:id="rId9">{run("old ")}</w:hyperlink>', "old "),
        (f"{run('old')}<w:r><w:cr/></w:r>", "old "),
        (
            f"<w:r><w:ruby><w:rt>{run('ふね')}</w:rt><w:rubyBase>{run('船')}</w:rubyBase></w:ruby></w:r>",
            "ふね",
        ),
    ],
)
def test_a_word_file_is_heard_as_it_is_seen_with_its_changes_accepted(docx, plan, inside, heard):
    comments = f'<w:comment w:id="0">{paragraph("Cut this.")}</w:comment>'
    planned = plan(
        docx(paragraph(run("The ") + inside + run("boat left.")), comments=comments), language="en"
    )
    assert planned.said == [f"The {heard}boat left."]
    assert not planned.plan.warnings


def test_text_that_cannot_be_read_is_warned_of(docx, plan):
    planned = plan(docx(paragraph(PROSE) + paragraph(f"<w:novelty>{run('Lost')}</w:novelty>")))
    assert planned.plan.warnings[0].startswith("4 characters of book.docx")


@pytest.mark.parametrize("kind", ["footnote", "endnote"])
def test_words_notes(docx, plan, kind):
    cites = paragraph(f'{run("The boat left at dawn.")}<w:r><w:{kind}Reference w:id="2"/></w:r>')
    notes = {f"{kind}s": f'<w:{kind} w:id="2">{paragraph("It was a small boat.")}</w:{kind}>'}
    book = docx(cites + paragraph(PROSE), **notes)
    assert plan(book).said == ["The boat left at dawn.", PROSE]
    assert plan(book, notes="read").said == ["The boat left at dawn.", "It was a small boat.", PROSE]


def test_an_opendocument_text(packed, plan):
    body = f"""
        <t:tracked-changes><t:deletion><t:p>Deleted.</t:p></t:deletion></t:tracked-changes>
        <t:h t:outline-level="1">Dawn</t:h>
        <t:p>The<t:s/>boat<t:note><t:note-citation>1</t:note-citation><t:note-body>
        <t:p>It was a small boat.</t:p></t:note-body></t:note> left
        <t:annotation><t:p>Cut this.</t:p></t:annotation> at dawn.</t:p>
        <t:h t:outline-level="1">Dusk</t:h><t:p>{PROSE}</t:p>"""
    content = f'<t:document xmlns:t="t"><t:body><t:text>{body}</t:text></t:body></t:document>'
    book = packed("book.odt", {"content.xml": content})
    assert plan(book).titles == ["Dawn", "Dusk"]
    assert plan(book).said == ["Dawn", "The boat left at dawn.", "Dusk", PROSE]
    assert plan(book, notes="read").said[2] == "It was a small boat."
    with pytest.raises(Refusal, match="password"):
        plan(packed("book.odt", {"content.xml": "?", "META-INF/manifest.xml": "<encryption-data/>"}))


def test_a_web_page(text, plan):
    page = f"""<html lang=fr><title>Le bac</title><meta name=author content="Anne Frêne"><script>go()</script>
        <nav><a href="/">Accueil</a></nav><h2>Aube</h2><p>Le bac<sup><a href="#n">1</a></sup> part à l’aube.
        <h2>Soir</h2><p>{PROSE}<p id=n>1. Un petit bateau."""
    planned = plan(text(page, "book.htm"))
    about = planned.plan.metadata
    assert (about.title, about.author, about.language) == ("Le bac", "Anne Frêne", "fr")
    assert planned.texts == ["Aube", "Le bac part à l’aube.", "Soir", PROSE]
    assert planned.titles == ["Aube", "Soir"]


def test_what_is_not_a_sound_word_file_is_refused_with_the_cause(docx, packed, plan, tmp_path, monkeypatch):
    whole = docx(paragraph(PROSE)).read_bytes()
    for data, cause in [
        (whole[:200], "cut short"),
        (b"\xd0\xcf\x11\xe0" + whole, "password, or is an old .doc"),
    ]:
        (tmp_path / "book.docx").write_bytes(data)
        with pytest.raises(Refusal, match=cause):
            plan(tmp_path / "book.docx")
    for document, cause in [
        ("<document><body>", "damaged"),
        ("<document/>", "damaged"),
        (b" " * (limits.FILE_BYTES + 1), "unpacks to more"),
        ('<!DOCTYPE d [<!ENTITY a "ha">]><d>&a;</d>', "never expanded"),
    ]:
        with pytest.raises(Refusal, match=cause):
            plan(packed("book.docx", {"word/document.xml": document}))
    with pytest.raises(Refusal, match="not a Word file"):
        plan(packed("book.docx", {"xl/workbook.xml": ""}))
    monkeypatch.setattr(limits, "DOCUMENT_TAGS", 100)
    with pytest.raises(Refusal, match="100 tags"):
        plan(docx(paragraph(PROSE) * 20))


def test_validate_takes_them_for_books(docx, text):
    assert "To speak: 1 " in CliRunner().invoke(validate, [str(docx(paragraph(PROSE)))]).output
    for name, cause in [("old.doc", "Save it as .docx"), ("cut.pdf", "not a PDF, or is damaged")]:
        assert cause in str(CliRunner().invoke(validate, [str(text("%PDF-1.4\n\1\2", name))]).exception)
