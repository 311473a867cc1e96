"""A long row is cut into pieces, and their takes are joined."""

import numpy as np
import pytest

from pipeline.run.worker.outcomes import GAP_SECONDS
from tests.pipeline.run.in_process import Script

PARTS = [f"Part {name} {'goes on and ' * 38}ends." for name in "ABCDEFGH"]
LONG = " ".join(PARTS)


def spoken(job, *flags, script=None, code=0):
    job.follow(script := script or Script(), *flags, code=code)
    return [request.text for request in script.requests]


def test_the_pieces_are_joined_in_order_with_a_gap(scripted):
    scripted.write([LONG])
    # The second is rejected once, so it ends last.
    script = Script({part: [2] * (number == 1) + [0.1 * (number + 1)] for number, part in enumerate(PARTS)})
    assert 3500 < len(LONG) < 4096 and sorted(set(spoken(scripted, script=script))) == PARTS
    [row], gap = scripted.results(), np.zeros(round(GAP_SECONDS * 24_000))
    parts = [part for number, text in enumerate(PARTS, 1) for part in (gap, np.full(len(text), 10 * number))]
    assert np.array_equal(scripted.samples(row["audio_path"]), np.concatenate(parts[1:]))
    assert (row["attempts"], row["check_score"]) == (1, pytest.approx(0.8))
    assert len({request.seed for request in script.requests}) == len(script.requests) == 9


def test_a_piece_that_never_passes_is_named(scripted):
    scripted.write([LONG])
    spoken(scripted, "--max-attempts", 1, script=Script({PARTS[2]: [2] * 3}), code=1)
    assert scripted.results()[0]["error"] == "Piece 3 of 8: It ends abruptly."


@pytest.mark.parametrize(
    ("text", "pieces"), [("word " * 119 + "end.", 1), ("word " * 125 + "end.", 2), ("漢字です。" * 70, 2)]
)
def test_cutting_begins_a_little_above_the_length_of_a_piece(scripted, text, pieces):
    scripted.write([text])
    texts = spoken(scripted)
    assert len(texts) == pieces and "".join(texts).replace(" ", "") == text.replace(" ", "")


def test_a_row_with_a_limit_on_its_length_is_one_take(scripted):
    scripted.write([LONG], max_seconds=[10.0])
    assert spoken(scripted) == [LONG]


def test_a_books_segments_are_as_long_as_was_asked(scripted):
    scripted.manifest = scripted.manifest.with_name("tale.txt")
    scripted.manifest.write_text(LONG.replace(". Part", ", part"))
    assert 900 < max(map(len, spoken(scripted, "--max-chars", 1000))) <= 1000


def test_a_row_that_was_finished_uncut_is_not_made_again(scripted, monkeypatch):
    scripted.write([LONG])
    with monkeypatch.context() as patch:
        patch.setattr("pipeline.run.planning.styles.PIECE_LENGTH", 4096)
        assert spoken(scripted) == [LONG]
    assert spoken(scripted) == []
