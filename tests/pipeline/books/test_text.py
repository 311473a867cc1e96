"""Reading plain text and Markdown."""

import textwrap

import pytest

from pipeline.books.options import is_book

SENTENCE = (
    "The ferry left the café before dawn, and nobody said a word until the town had gone under the hill."
)
WRAPPED = textwrap.fill(f"{SENTENCE} {SENTENCE}", 68)


def chapters(headings, gap="\n\n"):
    return gap.join(f"{heading}\n\n{WRAPPED}\n\n{WRAPPED}" for heading in headings)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_usual_encoding_and_hard_wrapping(text, plan, encoding, newline):
    assert plan(text(WRAPPED.replace("\n", newline), encoding=encoding)).texts == [SENTENCE] * 2


def test_gutenbergs_header_and_licence_are_skipped_rows(text, plan):
    planned = plan(
        text(
            "The Project Gutenberg EBook of Ferry\n\nTitle: Ferry\n\nAuthor: Ann Ash\n\n"
            f"*** START OF THIS PROJECT GUTENBERG EBOOK FERRY ***\n\nProduced by Bo\n\n{WRAPPED}\n\n"
            "*** END OF THIS PROJECT GUTENBERG EBOOK FERRY ***\n\nYou may copy it."
        )
    )
    assert planned.texts == [SENTENCE] * 2
    assert planned.skipped[-1] == ("licence", "You may copy it.")
    assert (planned.plan.metadata.title, planned.plan.metadata.author) == ("Ferry", "Ann Ash")


@pytest.mark.parametrize(
    "headings",
    [
        ["CHAPTER I", "CHAPTER II", "EPILOGUE"],
        ["Chapter 1: The Quay", "Chapter 2 - The Sea"],
        ["I", "II", "III"],
        ["1", "2"],
        ["One", "Two"],
        ["1. The Quay", "2. A night at sea"],
        ["THE QUAY", "THE SEA"],
        ["Kapitel 1", "Kapitel 2"],
        ["第一章 开始", "第二章 结束"],
    ],
)
def test_headings_as_people_type_them(text, plan, headings):
    assert plan(text(chapters(headings))).chapters == dict(enumerate(headings, 1))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_titles_count_only_where_they_are_set_apart(text, plan, newline):
    headings = ["The Quay", "A Night Ashore"]
    book = "Ferry\n\n\n" + chapters(headings, "\n\n\n")
    assert plan(text(book.replace("\n", newline))).titles[1:] == headings
    assert len(plan(text(chapters(headings))).titles) == 1


def test_a_year_and_a_list_are_not_chapters(text, plan):
    shopping = "1. Milk\n\n2. Eggs\n\n3. Buy some bread."
    book = f"MCMIX\n\n{chapters(['PREFACE', 'I'])}\n\n{shopping}\n\n{chapters(['II'])}"
    assert plan(text(book)).chapters == {0: "PREFACE", 1: "I", 2: "II"}


@pytest.mark.parametrize("heading", ["CONTENTS\n\n", ""])
def test_a_printed_contents_list_is_skipped(text, plan, heading):
    headings = ["Chapter 1. Dawn", "Chapter 2. Dusk"]
    planned = plan(text(heading + "\n".join(headings) + "\n\n" + chapters(headings)))
    assert planned.titles == headings
    assert planned.texts.count(headings[0]) == 1


def test_a_paragraph_a_line(text, plan):
    planned = plan(
        text(f"Ferry\nby Ann Ash\nChapter 1\n{SENTENCE} {SENTENCE}\n***\n{SENTENCE}\nChapter 2\n{SENTENCE}")
    )
    assert planned.chapters == {0: "Ferry", 1: "Chapter 1", 2: "Chapter 2"}
    assert planned.plan.metadata.author == "Ann Ash"
    assert [row["pause_after"] for row in planned.heard if row["chapter"] == 1] == [1.2, 0.35, 1.8, 2.5]


def test_page_numbers_do_not_interrupt_a_sentence(text, plan):
    broken = WRAPPED.replace(" nobody ", " nobody\n\n12\n\n", 1)
    planned = plan(text(f"{broken}\n\n- 13 -\n\n{WRAPPED}"))
    assert planned.said == [SENTENCE] * 4
    assert planned.skipped == [("page number", "12"), ("page number", "- 13 -")]


def test_words_broken_at_a_lines_end(text, plan):
    lines = ["It was a wonder-", "ful and a well-", "known and an extra-", "ordinary, extraordinary boat."]
    assert plan(text("\n".join(lines))).speech == (
        "It was a wonderful and a well-known and an extraordinary, extraordinary boat."
    )


def test_typed_emphasis_notes_and_illustrations(text, plan):
    planned = plan(text("It was _very_ cold[1]--or so.\n\n[Illustration: A boat]\n\n[Footnote 1: In May.]"))
    assert planned.said == ["It was very cold—or so."]
    assert [reason for reason, _ in planned.skipped] == ["note mark", "illustration", "note"]


@pytest.mark.parametrize("name", ["book.md", "book.txt"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_markdown(text, plan, name, newline):
    source = """\
        ---
        title: "Ferry: a life"
        author:
          - Ann Ash
          - Bo Beech
        ---
        # Dawn {#dawn}

        It was *very* **cold** on [the quay](http://example.com).[^a] ![A boat](a.png)

        ```
        print(1)
        ```

        - some fresh milk
        - some brown eggs

        # Dusk

            An indented line is still prose.

        [^a]: It was May.
        """
    planned = plan(text(textwrap.dedent(source).replace("\n", newline), name))
    assert planned.titles == ["Dawn", "Dusk"]
    assert planned.said[1:4] == ["It was very cold on the quay.", "some fresh milk", "some brown eggs"]
    assert planned.said[-1] == "An indented line is still prose."
    assert {("code", "print(1)"), ("note", "It was May.")} <= set(planned.skipped)
    about = planned.plan.metadata
    assert (about.title, about.author) == ("Ferry: a life", "Ann Ash, Bo Beech")


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (WRAPPED, True),
        ("A Tale\n\nText\n\nShe wrote.", True),
        ("text\nHello.", False),
        ("a|Hello.\nb|Bye.", False),
        ("id,text\n1,Hello.", False),
        ('{"text": "Hi"}', False),
    ],
)
def test_a_txt_file_is_a_book_unless_it_is_a_list(text, contents, expected):
    assert is_book(text(contents)) is expected
