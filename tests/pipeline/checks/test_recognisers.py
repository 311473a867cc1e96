from dataclasses import replace

import numpy as np
import pytest
import soxr

from engine import ModelError
from pipeline.checks import Checker, CheckSettings
from pipeline.checks.compare import compare

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from pipeline.checks.asr.generic import ProcessorFed  # noqa: E402
from pipeline.checks.asr.loading import load_recogniser  # noqa: E402
from pipeline.checks.asr.resample import Resampler  # noqa: E402


def judge(takes, **settings):
    checker = Checker(CheckSettings(level="asr", **settings))
    verdicts = [checker.submit(take) for take in takes]
    checker.close()
    return [verdict.result(0) for verdict in verdicts]


def clips(count, seconds=1.5):
    rng = np.random.default_rng(0)
    return [rng.integers(-9000, 9000, round(24_000 * seconds) - 999 * n, np.int16) for n in range(count)]


@pytest.mark.parametrize("rate", [8_000, 16_000, 22_050, 24_000, 44_100])
def test_resampling_agrees_with_soxr(rate):
    time = np.arange(rate) / rate
    audio = sum(np.sin(2 * np.pi * hertz * time) for hertz in (200, 1100, 3000, 10_000) if hertz < rate / 2)
    ours = Resampler(rate, 16_000, torch.device("cpu"))(torch.tensor(audio[None], dtype=torch.float32))
    assert ours.shape == (1, 16_000)
    np.testing.assert_allclose(ours[0, 200:-200], soxr.resample(audio, rate, 16_000)[200:-200], atol=0.01)


@pytest.mark.parametrize("model", [None, "openai/whisper-tiny"])
def test_a_real_recogniser_passes_the_right_take_and_rejects_the_wrong(recordings, model):
    said = replace(recordings[1], text="In 1813.")
    right, wrong = judge([said, replace(said, text="In 1813 it fell.")], asr_model=model)
    assert (right.level, right.error_rate, right.rejected) == ("asr", 0, False)
    assert right.asr_model == (model or "facebook/wav2vec2-base-960h")
    assert (wrong.rejected, wrong.worst.kind) == (True, "missing_words")
    assert "it fell" in wrong.worst.message


def test_the_fast_ctc_path_writes_what_the_models_own_processor_does(tiny_checkpoint):
    fast = load_recogniser(str(tiny_checkpoint("wav2vec2-base-960h")), "cpu")
    plain = ProcessorFed(
        transformers.AutoModelForCTC.from_pretrained(fast.model.name_or_path), fast.processor
    )
    shape = {"sample_rate": 24_000, "seconds": 2, "language": "en"}
    expected = plain.start(clips(3), **shape)()
    for token in ("<s>", "</s>", "<unk>"):
        expected = [text.replace(token, "") for text in expected]
    assert all(expected)
    assert fast.start(clips(3), **shape)() == [" ".join(text.lower().split()) for text in expected]


def test_attention_gets_no_mask_while_a_graph_is_captured(tiny_checkpoint, monkeypatch):
    recogniser = load_recogniser(str(tiny_checkpoint("wav2vec2-base-960h")), "cpu")
    masks, attend = [], torch.nn.functional.scaled_dot_product_attention

    def noting(*tensors, attn_mask=None, **options):
        masks.append(attn_mask)
        return attend(*tensors, attn_mask=attn_mask, **options)

    monkeypatch.setattr(torch.nn.functional, "scaled_dot_product_attention", noting)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: True)
    recogniser.start(clips(2), sample_rate=24_000, seconds=2, language="en")()
    assert masks == [None]


def test_whispers_spectrogram_is_that_of_its_own_processor(tiny_checkpoint):
    whisper = load_recogniser(str(tiny_checkpoint("whisper-large-v3-turbo")), "cpu")
    audio = np.stack([clips(1)[0] / 32768, clips(1)[0] / 3e6]).astype(np.float32)
    expected = whisper.processor.feature_extractor(list(audio), sampling_rate=16_000)["input_features"]
    np.testing.assert_allclose(whisper.spectrogram(torch.tensor(audio)), np.stack(expected), atol=1e-3)


def test_a_language_that_the_recogniser_lacks_or_is_weak_in_is_unverified(tiny_checkpoint, recordings):
    takes = [replace(recordings[1], language=language) for language in ("English", "Bengali", "zulu")]
    verdicts = judge(takes, asr_model=str(tiny_checkpoint("whisper-large-v3-turbo")))
    assert [verdict.columns()["check"] for verdict in verdicts] == ["asr", "unverified", "unverified"]
    assert [verdict.rejected for verdict in verdicts] == [True, False, False]
    assert [verdict.transcript is None for verdict in verdicts] == [False, False, True]


def test_a_folder_that_holds_no_recogniser_is_refused(tmp_path):
    with pytest.raises(ModelError, match="Cannot load the speech recogniser"):
        load_recogniser(str(tmp_path), "cpu")
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="Whisper or CTC"):
        load_recogniser(str(tmp_path), "cpu")


@pytest.mark.gpu
def test_graphs_write_what_plain_calls_do(tiny_checkpoint):
    recogniser = load_recogniser(str(tiny_checkpoint("wav2vec2-base-960h")), "cuda")
    batches = [(clips(recogniser.batch_sizes(s)[1], s - 0.5), s) for s in (3, 10, 3)]

    def transcripts():
        started = [recogniser.start(pcm, sample_rate=24_000, seconds=s, language="en") for pcm, s in batches]
        return [text for batch in started for text in batch()]

    plain = transcripts()
    recogniser.warm()
    assert recogniser._graphs
    for expected, got in zip(plain, transcripts(), strict=True):
        assert compare(expected, got).error_rate < 0.15
    # The engine captures its own graphs afterwards.
    ones, graph = torch.ones(4, device="cuda"), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        ones.add_(1)
    graph.replay()
    assert ones.tolist() == [2] * 4
