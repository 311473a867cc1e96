"""The signal check and its doubts, on speech that the published models made."""

from dataclasses import replace

import numpy as np
import pytest

from pipeline.checks import Checker, CheckSettings
from pipeline.checks.checker import with_transcript
from pipeline.checks.levels import frame_power


def judge(take, **changes):
    return Checker(CheckSettings()).submit(replace(take, **changes)).result(0)


@pytest.fixture(scope="module")
def good(real_index, real_take):
    return [real_take(file) for file, line in real_index.items() if not line["may_be_cut"]]


def stopped_at(take, pick):
    """Ends with the frame that `pick` chooses from the last second's levels, in dB against the loud ones."""
    power = frame_power(take.pcm, take.sample_rate)
    levels = 10 * np.log10((power + 1e-3) / np.sort(power)[-5])
    return take.pcm[: len(take.pcm) - (len(power) - 1 - pick(levels)) * take.sample_rate // 100]


def test_good_takes_pass_and_few_are_doubted(good):
    verdicts = {take.id: judge(take) for take in good}
    assert [id for id, verdict in verdicts.items() if verdict.rejected] == []
    assert sum(verdict.doubtful for verdict in verdicts.values()) <= 0.03 * len(good)


def test_takes_that_end_on_a_loud_frame_do_not_pass_unnoticed(real_index, real_take):
    verdicts = [judge(real_take(file)) for file, line in real_index.items() if line["may_be_cut"]]
    assert [verdict.rejected or verdict.doubtful for verdict in verdicts] == [True] * 6


@pytest.mark.parametrize("padding", [0, 700, 4800])
def test_a_stop_on_a_loud_frame_is_rejected(good, padding):
    for take in good:
        pcm = stopped_at(take, lambda levels: np.flatnonzero(levels > -6)[-1])
        verdict = judge(take, pcm=np.pad(pcm, (0, padding)), timed=True)
        assert (verdict.rejected, verdict.worst.kind) == (True, "cut_off"), take.id


def test_most_cuts_in_mid_word_are_noticed(good):
    rng = np.random.default_rng(0)
    cuts = [
        stopped_at(take, lambda levels: rng.choice(np.flatnonzero(levels > -30)[-60:-15])) for take in good
    ]
    verdicts = [judge(take, pcm=pcm) for take, pcm in zip(good, cuts, strict=True)]
    assert sum(verdict.rejected or verdict.doubtful for verdict in verdicts) > 0.7 * len(good)


@pytest.mark.parametrize(
    ("ending", "doubtful", "rejected"), [("text", False, False), ("test", True, False), ("mobs", False, True)]
)
def test_the_last_word_settles_a_doubt_about_the_ending(real_take, ending, doubtful, rejected):
    take = real_take("qwen3/en-07.flac")
    doubt = judge(take)
    assert (doubt.doubtful, doubt.rejected) == (True, False)
    verdict = with_transcript(doubt, take, take.text.replace("text.", ending), "en")
    assert (verdict.doubtful, verdict.rejected) == (doubtful, rejected)


@pytest.mark.parametrize(("language", "unverified"), [("bn", True), (None, True), ("hi", False)])
def test_a_mismatch_rejects_only_where_the_recogniser_is_strong(real_take, language, unverified):
    take = real_take("omnivoice/bn-02.mp3")
    right, wrong = (
        with_transcript(judge(take), take, heard, language, lambda code: code != "bn")
        for heard in (take.text, "something else")
    )
    assert (right.columns()["check"], right.rejected) == ("asr", False)
    assert (wrong.unverified, wrong.rejected) == (unverified, not unverified)
