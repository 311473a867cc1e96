import numpy as np
import pytest

from pipeline.checks.asr.transcriber import Transcriber, split_at_pauses

RATE = 1000


class Echo:
    """Hears a clip's first sample after the silence, and batches as a GPU would."""

    lengths = (2, 5)

    def __init__(self):
        self.batches = []

    def batch_sizes(self, seconds):
        return 4, 2

    def longest_piece(self, text, seconds):
        return 5

    def start(self, clips, *, sample_rate, seconds, language):
        if "broken" in language:
            raise RuntimeError("out of memory")
        assert all(len(clip) < seconds * sample_rate for clip in clips)
        assert not any(clip[: sample_rate // 5].any() for clip in clips)
        self.batches.append((seconds, len(clips)))
        return lambda: [str(clip[clip != 0][0]) for clip in clips]


def clip(value, seconds):
    return np.full(round(seconds * RATE), value, np.int16)


def test_full_batches_start_at_once_and_closing_finishes_the_rest():
    transcriber = Transcriber(echo := Echo(), patience=3600)
    heard = [transcriber.submit(clip(n + 1, 3 if n % 2 else 1), RATE, "en") for n in range(7)]
    assert heard[6].result(60) == "7"
    assert not heard[1].done()
    transcriber.close()
    assert [future.result(0) for future in heard] == list("1234567")
    assert echo.batches == [(2, 4), (5, 2), (5, 1)]


def test_a_lone_take_does_not_wait_for_ever_and_an_error_reaches_only_its_batch():
    transcriber = Transcriber(Echo(), patience=0.01)
    broken, sound = (transcriber.submit(clip(7, s), RATE, code) for s, code in ((1, "broken"), (3, "en")))
    with pytest.raises(RuntimeError, match="out of memory"):
        broken.result(60)
    assert sound.result(60) == "7"
    transcriber.close()


def test_a_long_take_is_cut_in_its_pauses_and_joined_in_order():
    pcm = np.concatenate([clip(900, 4), clip(1, 0.3), clip(900, 3), clip(2, 0.3), clip(900, 1.5)])
    assert np.array_equal(np.concatenate(split_at_pauses(pcm, RATE, 4800)), pcm)
    transcriber = Transcriber(Echo())
    heard = transcriber.submit(pcm, RATE, "en")
    transcriber.close()
    assert heard.result(0) == "900 1 2"
