"""All of the source is in the plan, and the check notices when it is not."""

import html

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline.books.book import Document
from pipeline.books.coverage import verify
from pipeline.books.segments import Segment
from pipeline.errors import Refusal

WORDS = [
    "Dawn came.",
    "the tide",
    "Chapter 2",
    "IV",
    "12",
    "* * *",
    "*",
    "[1]",
    "“Go,”",
    "山の。",
    "Contents",
    "T",
]
WORDS += [
    "Notes",
    "well-",
    "[Footnote 1: x]",
    "$3.50",
    "won\u00adder",
    "—",
    " ",
    "\n",
    "\n\n",
    "\t",
    "Page 3",
]
TAGS = ["p", "div", "h2", "li", "td", "i", "sup", "pre", "ruby", 'a href="#n"', 'p id="n"', 'span lang="fr"']
TAGS += ['aside epub:type="footnote"', 'span class="pagenum"', 'div class="stanza"', 'span hidden=""']
MARKUP = st.recursive(
    st.sampled_from([*map(html.escape, WORDS), "<br/>", "<hr/>"]),
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag.split()[0]}>",
        st.sampled_from(TAGS),
        st.lists(inner, max_size=5),
    ),
    max_leaves=12,
)
OPENING = "It was a long night on the ferry."
quickly = settings(max_examples=120, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))


def letters(text):
    return sorted("".join(text.replace("\u00ad", "").split()))


@quickly
@given(st.lists(st.sampled_from(WORDS), max_size=40), st.sampled_from(["skip", "read"]))
def test_any_text_is_covered(text, plan, words, notes):
    source = f"{OPENING}\n\n{''.join(words)}"
    planned = plan(text(source), language="en", notes=notes, dialogue_voice="ryan", max_chars=40)
    assert letters("".join(row["text"] for row in planned.rows)) == letters(source)


@quickly
@given(st.lists(MARKUP, max_size=6), st.sampled_from(["skip", "read"]))
def test_any_markup_is_covered(epub, plan, parts, notes):
    from lxml import etree

    body = f"<p>{OPENING}</p>{''.join(parts)}"
    source = "".join(etree.fromstring(f'<a xmlns:epub="e">{body}</a>').itertext())
    planned = plan(epub(body), language="en", notes=notes)
    assert letters("".join(row["text"] for row in planned.rows)) == letters(source)


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([(0, 3, "one"), (8, 11, "six")], "character 4 .* is in no row"),
        ([(0, 7, "one two"), (4, 11, "two six")], "repeated"),
        ([(4, 11, "two six"), (0, 3, "one")], "out of order"),
        ([(0, 11, "one ten six")], "differs"),
    ],
)
def test_the_check_finds_lost_repeated_moved_and_changed_text(rows, problem):
    document = Document("a", "one two six")
    with pytest.raises(Refusal, match=problem):
        verify([document], [Segment(document, *row, "text") for row in rows])
