import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline.books.lexicon import changes
from pipeline.books.matching import match_rows
from pipeline.books.options import PlanOptions
from pipeline.books.plan import plan_book
from pipeline.books.revision import revise

AGAIN = "She shut the door behind her."
ONE = "# One\n\nThe ferry left at 6 in the morning. Nobody waved from the quay at Keighley.\n\n"
LONG = "The road went up through the wood, and over the bare hill, and down again to the 3 mills."
TWO = f"# Two\n\nIt rained for the whole of that week. {AGAIN} {LONG}\n"


@pytest.fixture
def planned(tmp_path):
    def plan(text, **options):
        (tmp_path / "book.md").write_text(text)
        return plan_book(tmp_path / "book.md", PlanOptions(language="en", **options)).table

    return plan


def cells(table, name, text):
    return [row[name] for row in table.to_pylist() if text in row["text"]]


def test_of_two_equal_sentences_the_one_with_the_same_neighbours_keeps_its_id(planned):
    old = planned(ONE + TWO)
    revision = revise(old, planned(f"{ONE}{AGAIN}\n\n{TWO}"))
    assert cells(revision.table, "id", AGAIN) == revision.added + cells(old, "id", AGAIN)
    assert len(set(revision.table["id"].to_pylist())) == len(old) + 1
    again = revise(revision.table, planned(f"{ONE}{AGAIN}\n\n{TWO}"))
    assert again.table == revision.table and not again.added


def test_a_corrected_sentence_keeps_its_id_and_another_sentence_does_not(planned):
    old = planned(ONE + TWO)
    new = (ONE + TWO).replace("at 6", "at 7").replace(AGAIN, "Owls hunted along every ditch.")
    revision = revise(old, planned(new))
    assert revision.corrected == cells(old, "id", "ferry")
    assert "seven" in cells(revision.table, "spoken", "ferry")[0]
    assert revision.removed == cells(old, "id", AGAIN)
    back = revise(revision.table, old, retired=revision.removed)
    assert len(back.added) == 1 and back.added != revision.removed


def test_chapters_may_change_places(planned):
    revision = revise(planned(ONE + TWO), planned(f"{TWO}\n{ONE}".replace("ferry", "ship")))
    assert (revision.added, revision.removed, len(revision.corrected)) == ([], [], 1)


@pytest.mark.parametrize("limits", [(50, 240), (240, 50), (50, 70)])
def test_unchanged_text_keeps_its_rows_under_other_rules(planned, limits):
    old, text = planned(ONE + TWO, max_chars=limits[0]), ONE.replace("Nobody", "Not a soul") + TWO
    draft = planned(text, max_chars=limits[1], spoken_form=False)
    revision = revise(old, draft)
    names = ["id", "text", "spoken", "pause_after"]
    assert revision.table.select(names).to_pylist() == [
        row | {"text": row["text"].replace("Nobody", "Not a soul")} for row in old.select(names).to_pylist()
    ]
    assert revision.held
    places = planned(text, max_chars=limits[0]).select(["source_start", "source_end"])
    assert revision.table.select(places.column_names) == places
    assert revise(old, draft, replan=True).table.drop_columns("id") == draft.drop_columns("id")


def test_a_changed_lexicon_entry_reaches_its_rows_alone(planned, tmp_path):
    (tmp_path / "say.txt").write_text("Keighley = Keethlee")
    draft = planned(ONE + TWO, lexicon=tmp_path / "say.txt", spoken_form=False)
    table = revise(planned(ONE + TWO), draft, replan=changes({}, {"Keighley": "Keethlee"})).table
    assert "Keethlee" in cells(table, "spoken", "Keighley")[0]
    assert "six" in cells(table, "spoken", "ferry")[0]


TEXTS = st.lists(st.sampled_from(["", "a", "b", "ab", "A.", "a b", LONG, LONG[:-9], AGAIN]), max_size=14)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(TEXTS, TEXTS)
def test_no_row_is_matched_twice(old, new):
    matches = match_rows(old, new)
    for places in ([i for m in matches for i in m.old], [j for m in matches for j in m.new]):
        assert len(places) == len(set(places))
    assert [(m.old, m.same) for m in match_rows(old, old)] == [
        (range(i, i + 1), True) for i in range(len(old))
    ]
