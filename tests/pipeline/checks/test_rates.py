import numpy as np
import pytest

from pipeline.checks import Take, Verdict
from pipeline.checks.checker import with_transcript
from pipeline.run.worker.outcomes import Outcome, joined

PCM = np.zeros(8, np.int16)


def judged(text, heard):
    return with_transcript(
        Verdict(level="signal"), Take(id="", text=text, pcm=PCM, sample_rate=8), heard, None
    )


@pytest.mark.parametrize(
    ("text", "heard", "wer", "cer"),
    [
        ("Don’t go, well-wisher! [laughter]", "don't go well wisher", 0, 0),
        ("the cat sat down", "the bat sat", 2 / 4, 6 / 16),
        ("no", "no no no", 2, 3),
        ("今天下雨。", "今天下雪", 1 / 4, 1 / 4),
        ("[sigh]", "ah", None, None),
    ],
)
def test_rates_are_edits_by_length(text, heard, wer, cer):
    found = judged(text, heard).columns()
    assert (found["wer"], found["cer"]) == (wer, cer)


def test_a_long_rows_rate_is_of_all_its_pieces():
    verdicts = judged("one two three", "one two three"), judged("four", "for")
    whole = joined([Outcome(pcm=PCM, sample_rate=8, verdict=verdict) for verdict in verdicts])
    assert whole.verdict.columns()["wer"] == 1 / 4
