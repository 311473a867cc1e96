"""Reading a PDF: paragraphs, columns, margins and chapters."""

import textwrap

import pytest

from pipeline.books import limits
from pipeline.errors import Refusal

BOATS = [
    "ferry",
    "barge",
    "yawl",
    "ketch",
    "sloop",
    "punt",
    "skiff",
    "brig",
    "dory",
    "cutter",
    "canoe",
    "raft",
]
SENTENCES = [
    f"The {boat} left the quay before dawn, and nobody aboard the {boat} said a word." for boat in BOATS
]


def column(lines, x=72, y=700, size=10):
    """In Courier, whose letters are 0.6 of the size wide."""
    return [(x, y - 1.2 * size * number, size, line) for number, line in enumerate(lines) if line]


def wrapped(sentences, width=60):
    return textwrap.wrap(" ".join(sentences), width, initial_indent="   ")


@pytest.fixture
def pdf(tmp_path):
    """Writes a PDF. A page is a list of (x, y, size, text); the outline, of (title, page)."""

    def write(pages, outline=(), trailer=""):
        first = 5 + 2 * len(pages)
        objects = [
            "<</Type/Catalog/Pages 2 0 R/Outlines 4 0 R>>",
            f"<</Type/Pages/Count {len(pages)}/Kids[{' '.join(f'{n} 0 R' for n in range(5, first, 2))}]>>",
            "<</Type/Font/Subtype/Type1/BaseFont/Courier/Encoding/WinAnsiEncoding>>",
            f"<</First {first} 0 R>>" if outline else "<<>>",
        ]
        for page in pages:
            drawn = "".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET\n" for x, y, size, text in page)
            objects += [
                "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Resources<</Font<</F 3 0 R>>>>"
                f"/Contents {len(objects) + 2} 0 R>>",
                f"<</Length {len(drawn)}>>stream\n{drawn}endstream",
            ]
        for title, page in outline:
            objects.append(f"<</Title({title})/Dest[{5 + 2 * page} 0 R/Fit]/Next {len(objects) + 2} 0 R>>")
        body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
        (tmp_path / "book.pdf").write_bytes(
            f"%PDF-1.4\n{body}trailer<</Root 1 0 R{trailer}>>".encode("cp1252")
        )
        return tmp_path / "book.pdf"

    return write


@pytest.mark.parametrize("height", [740, 712])
def test_a_paragraph_runs_over_pages_and_their_heads_are_skipped(pdf, plan, height):
    lines = wrapped(SENTENCES[:7]) + wrapped(SENTENCES[7:])
    pages = [
        [
            (250, height, 9, "ANN ASH" if n % 2 else "THE FERRY"),
            *column(lines[3 * n : 3 * n + 3]),
            (300, 50, 9, n + 7),
        ]
        for n in range(6)
    ]
    planned = plan(pdf(pages))
    assert planned.texts == SENTENCES
    assert [row["pause_after"] for row in planned.heard] == [0.35] * 6 + [0.7] + [0.35] * 4 + [2.5]
    assert [text for reason, text in planned.skipped if reason == "page number"] == [
        str(n) for n in range(7, 13)
    ]
    assert [text for reason, text in planned.skipped if reason == "running head"] == [
        "THE FERRY",
        "ANN ASH",
    ] * 3


def test_a_broken_word_is_mended_and_a_compound_is_not(pdf, plan):
    first = ["The ferry left the little har-", "bour at dawn, with the well-", "known pilot and two pas-"]
    planned = plan(pdf([[*column(first), (300, 50, 9, 1)], [*column(["sengers on deck."]), (300, 50, 9, 2)]]))
    assert planned.texts == [
        "The ferry left the little harbour at dawn, with the well-known pilot and two passengers on deck."
    ]


@pytest.mark.parametrize("drawn", ["by column", "by row"])
@pytest.mark.parametrize("count", [2, 3])
def test_columns_are_read_in_order(pdf, plan, drawn, count):
    lines = wrapped(SENTENCES, 78 // count)
    height = len(lines) // count + 1
    page = [
        line
        for n in range(count)
        for line in column(lines[n * height :][:height], x=50 + n * (468 // count + 15))
    ]
    page.sort(key=lambda line: -line[1] if drawn == "by row" else 0)
    title = "A Title that Lies Across All of the Columns"
    assert plan(pdf([[*page, (100, 740, 16, title)]])).texts == [title, *SENTENCES]


@pytest.mark.parametrize(
    ("titles", "size", "outlined"),
    [(["Dawn", "Dusk"], 10, True), (["Dawn", "Dusk"], 16, False), (["Chapter 1", "Chapter 2"], 10, False)],
)
def test_chapters_come_from_the_outline_or_the_headings(pdf, plan, titles, size, outlined):
    pages = [[(72, 730, size, title), *column(wrapped(SENTENCES[n::2]))] for n, title in enumerate(titles)]
    planned = plan(pdf(pages, [(title, n) for n, title in enumerate(titles) if outlined]))
    assert planned.chapters == dict(enumerate(titles, 1))
    assert [row["text"] for row in planned.heard if row["kind"] == "heading"] == titles


def test_a_centred_heading_of_two_lines_is_one(pdf, plan):
    titles = [("Chapter 1. The Old", "Quay"), ("Chapter 2. The New", "Moon")]
    pages = [
        [(166, 750, 16, one), (233, 731, 16, two), *column(wrapped(SENTENCES[n::2]))]
        for n, (one, two) in enumerate(titles)
    ]
    assert plan(pdf(pages)).titles == [" ".join(title) for title in titles]


def test_a_footnote_does_not_interrupt_its_paragraph(pdf, plan):
    first = column(["The ferry left the quay at dawn.", "Nobody aboard said a word until"])
    first += [(72 + 6 * 32, 704, 6, "1"), (72, 80, 8, "1 It was a small boat.")]
    book = pdf([first, column(["the town had gone from sight."])])
    text = [
        "The ferry left the quay at dawn.",
        "Nobody aboard said a word until the town had gone from sight.",
    ]
    assert plan(book).said == text
    assert plan(book, notes="read").said == [*text, "It was a small boat."]


def test_a_quotation_in_a_footnote_belongs_to_it(pdf, plan):
    page = [*column(["The ferry left the quay at dawn.", "Nobody aboard said a word."]), (264, 704, 6, "1")]
    page += [(72, 100, 8, "1 As the song has it:"), (110, 86, 10, "The tide is out.")]
    assert plan(pdf([page])).said == ["The ferry left the quay at dawn.", "Nobody aboard said a word."]


def test_a_drop_capital_opens_its_word(pdf, plan):
    lines = column(["he ferry left the quay", "before dawn, and nobody"], x=92) + column(
        ["said a word."], y=676
    )
    assert plan(pdf([[(72, 688, 30, "T"), *lines]])).texts == [
        "The ferry left the quay before dawn, and nobody said a word."
    ]


def test_a_scan_a_password_and_too_many_pages_are_refused(pdf, plan, monkeypatch):
    with pytest.raises(Refusal, match="Add its text by OCR"):
        plan(pdf([[], []]))
    lock = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"
    with pytest.raises(Refusal, match="password"):
        plan(pdf([column(SENTENCES)], trailer=lock))
    monkeypatch.setattr(limits, "PDF_PAGES", 1)
    with pytest.raises(Refusal, match="more than 1 pages"):
        plan(pdf([column(SENTENCES)] * 2))
