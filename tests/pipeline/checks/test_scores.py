"""The scorers, with their published weights where the test files are at hand."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from engine import ModelError
from engine.clips import read_clip
from pipeline.checks import Checker, CheckSettings, Take
from pipeline.checks.scores.batcher import Batcher
from pipeline.checks.scores.networks.loading import load_warm
from pipeline.checks.settings import ScoreSettings, scores_in
from pipeline.checks.voiceprint import Embedding, Voiceprint, unit
from pipeline.errors import Refusal
from scripts.evaluate_scores import with_noise

pytestmark = pytest.mark.slow
RANDOM = {"similarity": "resemblyzer", "quality": "audiobox-aesthetics"}


def judge(take, *score):
    with closing(Checker(CheckSettings(level="none", scores=(ScoreSettings(*score),)))) as checker:
        return checker.submit(take).result()


def noise(seconds, seed=0):
    return np.random.default_rng(seed).integers(-8000, 8000, round(24_000 * seconds), np.int16)


def test_a_clone_is_like_its_clip_and_another_speaker_is_rejected(shared, real_take):
    def against(clip, file, **changes):
        voice = read_clip((shared / "inputs" / clip).read_bytes(), name=clip)
        return judge(replace(real_take(file), voice=voice, **changes), "similarity")

    own, other = (against("takes/qwen3/en-22.flac", f"qwen3/en-{number}.flac") for number in (38, 30))
    assert own.scores["similarity"] > 0.8 and not own.doubtful and not own.rejected
    assert (other.rejected, other.worst.kind) == (True, "other_voice")
    assert against("takes/qwen3/en-22.flac", "qwen3/en-30.flac", instructed=True).doubtful
    # Its clip was by this reader.
    assert not against("voices/LJ002-0035.wav", "qwen3/en-07.flac").rejected


def test_noise_at_15_decibels_is_rejected(real_take):
    clean = real_take("omnivoice/es-02.mp3")
    with closing(Checker(CheckSettings(scores=(ScoreSettings("quality"),)))) as checker:
        takes = clean, with_noise(clean, 15, 0, np.random.default_rng(0))
        good, noisy = (checker.submit(take).result() for take in takes)
    assert not good.rejected and not good.doubtful
    assert (noisy.rejected, noisy.worst.kind) == (True, "low_quality")
    assert good.scores["quality"] == pytest.approx(7.617, abs=0.05)  # By the makers' package.


@pytest.mark.parametrize(("limit", "rejected"), [(0, False), (9.9, True)])
def test_the_users_limit_decides(tiny_checkpoint, limit, rejected):
    take = Take(id="a", text="One.", pcm=noise(0.3), sample_rate=24_000)
    verdict = judge(take, "quality", str(tiny_checkpoint(RANDOM["quality"])), limit)
    assert verdict.rejected == rejected and verdict.scores["quality"] > 0


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("score", RANDOM)
def test_a_window_scores_in_a_batch_as_it_does_alone(tiny_checkpoint, score, device):
    folder = tiny_checkpoint(RANDOM[score])
    plain, fast = (load_warm(score, "", folder, each, None)[0] for each in ("cpu", device))
    windows = [noise(plain.seconds), noise(0.5, 1) // 9]
    alone = np.concatenate([plain([window], 24_000) for window in windows])
    tolerance = 1e-4 if device == "cpu" else 0.02
    torch.testing.assert_close(fast(windows, 24_000), alone, atol=tolerance, rtol=0)
    assert np.abs(alone[0] - alone[1]).max() > 1e-4


def test_a_wrong_model_is_named(tiny_checkpoint, tmp_path):
    take = Take(id="a", text="One.", pcm=noise(0.3), sample_rate=24_000)
    with pytest.raises(ModelError, match=r"Cannot load the quality model .*--quality-model takes"):
        judge(take, "quality", str(tiny_checkpoint("resemblyzer")))
    with pytest.raises(ModelError, match="There is no folder"):
        judge(take, "similarity", str(tmp_path / "gone"))


def test_a_misspelt_score_and_a_limit_without_its_score_are_refused():
    with pytest.raises(Refusal, match=r"not 'qualty'.*quality"):
        scores_in({"score": "similarity, qualty"})
    with pytest.raises(Refusal, match="--min-quality needs --score quality"):
        scores_in({"score": "similarity", "min_quality": 7}, {"min_quality": 7})
    assert scores_in({"score": "none", "min_quality": 7}) == ()


def test_a_voiceprint_leaves_out_strangers_and_the_take_that_is_judged():
    vectors = unit(np.array([[1, 0.1, 0], [0, 1, 0], [1, 0, 0.1], [1, 0, 0], [0, 0, 1], [1, 0.1, 0.1]]))
    voiceprint = Voiceprint.of_takes((str(n), Embedding(vector, 1)) for n, vector in enumerate(vectors))
    assert [id for id, _ in voiceprint.members] == ["0", "2", "3", "5"]
    assert (voiceprint.without("0").seconds, voiceprint.without("1").seconds) == (3, 4)
    assert Voiceprint.of_takes([("a", Embedding(vectors[0], 1)), ("b", None)]) is None


def test_batches_span_takes_and_a_fault_fails_only_those_in_its_batch():
    class Model:
        rows, patience, sizes = 3, 60, []

        def __call__(self, windows, rate):
            self.sizes.append(len(windows))
            return np.array([[6 // int(window[0])] for window in windows])

    batcher = Batcher(Model())
    takes = [batcher.submit([[value] for value in take], 1) for take in ([1, 2], [3, 0, 1], [2], [6])]
    batcher.close()
    assert Model.sizes == [3, 3, 1]
    assert [take.exception() is None and take.result().ravel().tolist() for take in takes] == [
        [6, 3], False, False, [1],
    ]  # fmt: skip
