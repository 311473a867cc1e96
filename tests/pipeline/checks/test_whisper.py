import numpy as np
import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from pipeline.checks.asr.loading import load_recogniser  # noqa: E402
from pipeline.checks.asr.transcriber import Transcriber  # noqa: E402
from pipeline.checks.asr.whisper import Whisper  # noqa: E402
from pipeline.checks.asr.whisper.timing import first_frames  # noqa: E402
from pipeline.languages.word_times import retimed  # noqa: E402

RATE = 16_000


def shaken(folder, device="cpu", dtype=torch.float32):
    """Every tensor random, since the ones and zeros of a new model would hide a forgotten bias."""
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    for parameter in model.requires_grad_(False).parameters():
        parameter += 0.3 * torch.randn_like(parameter)
    return model.to(device, dtype).eval(), transformers.AutoProcessor.from_pretrained(folder)


def noises(*seconds):
    rng = np.random.default_rng(0)
    return [rng.integers(-9000, 9000, round(RATE * length), np.int16) for length in seconds]


def hear(whisper, clips, language):
    return whisper.start(clips, sample_rate=RATE, seconds=30, language=language)()


@pytest.fixture(scope="module")
def folder(tiny_checkpoint):
    return tiny_checkpoint("whisper-large-v3-turbo")


@pytest.fixture(scope="module")
def tiny():
    return load_recogniser("openai/whisper-tiny", "cpu")


def test_logits_are_those_of_transformers(folder):
    model, processor = shaken(folder)
    spectrogram, tokens = torch.randn(2, 128, 3000), torch.randint(300, (2, 7))
    expected = model(spectrogram, decoder_input_ids=tokens).logits
    whisper = Whisper(model, processor)
    audio = whisper.decoder.audio(2)
    audio[:, :1500] = whisper.encoder(spectrogram)
    logits = whisper.decoder(tokens, torch.arange(7), audio, whisper.decoder.cache(2, 16))
    torch.testing.assert_close(logits[..., : expected.shape[-1]], expected, atol=1e-3, rtol=1e-3)


def test_the_norm_kernel_agrees_with_torch():
    pytest.importorskip("triton")
    from pipeline.checks.asr.whisper.kernels import shifted_norm

    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        norm, x, shift = (
            torch.nn.LayerNorm(1280).requires_grad_(False),
            torch.randn(2, 3, 1280),
            torch.randn(1280),
        )
        norm.weight.normal_()
        norm.bias.normal_()
    torch.testing.assert_close(shifted_norm(x + 5, shift, norm), norm(x + 5 + shift), atol=1e-4, rtol=1e-4)


def test_real_weights_write_what_transformers_does_in_a_mixed_batch(tiny, real_take, monkeypatch):
    monkeypatch.setattr("pipeline.checks.asr.whisper.recogniser._HEARD_SECONDS", (30,))
    takes = [real_take(f"omnivoice/{name}.mp3") for name in ("de-02", "ru-02", "ja-01")]
    languages = ["de", None, "ja"]
    clips = [take.pcm for take in takes]
    heard = tiny.start(clips, sample_rate=24_000, seconds=30, language=languages)()
    for clip, language, ours in zip(clips, languages, heard, strict=True):
        spectrogram = tiny.spectrogram(tiny.upload([clip], 24_000, 30))
        tokens = tiny.model.generate(spectrogram, language=language, task="transcribe")
        assert ours == tiny.processor.batch_decode(tokens, skip_special_tokens=True)[0].strip()


def test_thinned_padding_barely_moves_real_predictions(tiny, real_take):
    takes = [real_take(f"omnivoice/{name}.mp3") for name in ("es-02", "ru-02")]
    spectrogram = tiny.spectrogram(tiny.upload([take.pcm for take in takes], 24_000, 30))
    scripts = [
        tiny._script(t.language, 0)[:4] + tiny.processor.tokenizer(t.text).input_ids[2:] for t in takes
    ]
    tokens = torch.tensor([script[:16] for script in scripts])

    def predictions(heard):
        audio = tiny.decoder.audio(2)
        audio[:, :1500] = tiny.encoder(spectrogram, heard)
        return tiny.decoder(tokens, torch.arange(16), audio, tiny.decoder.cache(2, 16))[:, 3:].log_softmax(-1)

    exact = predictions(1500)
    padding, speech = ((exact.exp() * (exact - predictions(heard))).sum(-1).mean() for heard in (250, 50))
    assert 0 < padding < 0.01 and speech > 0.5


def test_rows_that_end_do_not_disturb_the_others(folder):
    whisper = Whisper(*shaken(folder))
    clips, languages = noises(1, 15, 0.6, 4, 2), ["de", "ko", None, "fr", "ru"]
    together = hear(whisper, clips, languages)
    assert [len(text.split()) for text in together] == [5, 75, 3, 20, 10]
    assert together == [hear(whisper, [clip], code)[0] for clip, code in zip(clips, languages, strict=True)]


def test_a_transcript_that_sticks_moves_on(folder):
    model, processor = shaken(folder)
    model.model.decoder.layer_norm.weight.zero_()
    words = hear(Whisper(model, processor), noises(10), "de")[0].split()
    assert words[:13] == [words[0]] * 13
    assert words[13] != words[0]


def test_a_script_with_many_tokens_a_second_is_not_cut_short(tiny, real_take):
    take = real_take("omnivoice/bn-03.mp3")
    tokens = len(tiny.processor.tokenizer.encode(take.text))
    assert tokens > 20 * take.duration
    assert len(tiny._script("bn", take.duration)) > tokens
    # Four times as much would overflow the decoder, though not the encoder's 30 s.
    lengths = []
    tiny.start = lambda clips, **shape: lengths.extend(map(len, clips)) or (lambda: ["a"] * len(clips))
    transcriber = Transcriber(tiny)
    transcriber.submit(np.tile(take.pcm, 4), take.sample_rate, "bn", take.text * 4)
    transcriber.close()
    del tiny.start
    assert max(lengths) / len(take.pcm) * tokens < 440 < 4 * tokens


@pytest.mark.gpu
def test_graphs_write_what_plain_calls_do(folder):
    clips = noises(*np.random.default_rng(1).uniform(0.5, 25, 45))
    expected = hear(Whisper(*shaken(folder, "cuda")), clips, "de")
    whisper = Whisper(*shaken(folder, "cuda"))
    torch.cuda.synchronize()
    whisper.warm()
    for _ in range(2):
        assert sum(a == b for a, b in zip(hear(whisper, clips, "de"), expected, strict=True)) >= 42


@pytest.mark.gpu
def test_bf16_on_the_card_is_as_near_to_fp32_as_transformers_own(folder):
    spectrogram, tokens = torch.randn(4, 128, 3000, device="cuda"), torch.randint(300, (4, 40), device="cuda")
    exact = shaken(folder, "cuda")[0](spectrogram, decoder_input_ids=tokens).logits
    model, processor = shaken(folder, "cuda", torch.bfloat16)
    theirs = model(spectrogram.bfloat16(), decoder_input_ids=tokens).logits
    whisper = Whisper(model, processor)
    audio, cache = whisper.decoder.audio(4), whisper.decoder.cache(4, 64)
    audio[:, :1500] = whisper.encoder(spectrogram.bfloat16())
    steps = [whisper.decoder(tokens[:, at], at, audio, cache) for at in torch.arange(40).cuda()[:, None]]
    ours = torch.cat(steps, 1)[..., : exact.shape[-1]]
    assert (ours - exact).norm() < 2 * (theirs - exact).norm()


def test_attention_is_that_of_transformers(folder):
    model, processor = shaken(folder)
    model.set_attn_implementation("eager")
    encoded, tokens = torch.randn(1, 1500, 32), torch.randint(300, (1, 7))
    expected = model.model.decoder(tokens, encoder_hidden_states=encoded, output_attentions=True)
    decoder = Whisper(model, processor).decoder
    audio = decoder.audio(1)
    audio[:, :1500] = encoded
    found = torch.stack(list(decoder.attention(tokens[0], audio[0])))
    torch.testing.assert_close(found[..., :1500], torch.cat(expected.cross_attentions), atol=1e-4, rtol=1e-3)


def test_the_path_goes_forward_past_a_stray_peak():
    match = np.repeat(np.eye(4, dtype=np.float32), [3, 2, 4, 5], axis=1)
    match[3, 1] = 2
    assert first_frames(match).tolist() == [0, 3, 5, 9]


def test_words_are_timed_in_a_batch_and_through_a_long_take(tiny, real_take, monkeypatch):
    german, japanese = (real_take(f"omnivoice/{name}.mp3") for name in ("de-02", "ja-01"))
    monkeypatch.setattr(tiny, "times_words", True)
    long = np.concatenate([german.pcm, np.zeros(29 * 24_000 - len(german.pcm), np.int16), german.pcm])
    transcriber = Transcriber(tiny, patience=60)
    twice, unspaced = transcriber.submit(long, 24_000, "de"), transcriber.submit(japanese.pcm, 24_000, None)
    transcriber.close()
    starts = np.array([word["start_s"] for word in retimed(f"{german.text} " * 2, twice.result().words())])
    first, second = starts.reshape(2, -1)
    assert first[-1] > german.duration / 2 and np.median(np.abs(second - first - 29)) < 0.1
    letters = retimed(japanese.text, unspaced.result().words())
    starts = [letter["start_s"] for letter in letters]
    assert len(letters) == 26 and starts == sorted(starts) and 0.08 < np.median(np.diff(starts)) < 0.2


def test_a_piece_to_be_timed_fits_the_decoder_letter_by_letter(tiny, monkeypatch):
    text = "Sixteen letters " * 30
    assert tiny.longest_piece(text, 29) == 30
    monkeypatch.setattr(tiny, "times_words", True)
    assert 300 < tiny.longest_piece(text, 29) / 29 * len(text) < 440
    assert tiny._timer.start([0], text, tiny.decoder.audio(1)[0], noises(1)[0], RATE)() == []
