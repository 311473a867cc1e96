import numpy as np
import pytest
import soxr

from engine import Model, ModelError, Request, RequestError, Voice
from engine.catalog import describe, pin
from engine.kokoro.engine import MAX_TOKENS, KokoroEngine
from engine.kokoro.phonemes import phonemise, sentences
from engine.kokoro.voices import PUBLISHED, read_blend


@pytest.fixture
def folder(tmp_path):
    """Kokoro's layout, with files that only have the right names."""
    for name in ("onnx/model_q4.onnx", "voices/bm_george.bin", "voices/ff_siwis.bin", "voices/jf_alpha.bin"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    (tmp_path / "config.json").write_text('{"model_type": "style_text_to_speech_2"}')
    return tmp_path


# As the makers' misaki spells them from espeak 1.52, or where its dictionary differs, as that does.
@pytest.mark.parametrize(
    ("voice", "text", "expected"),
    [
        ("en-us", "“A boy—my church, how old?”", "“ɐ bˈY—mI ʧˈɜɹʧ, hˌW ˈOld?”"),
        ("en-us", "The bottle, the button; allow it.", "ðə bˈɑTᵊl, ðə bˈʌtn; əlˈW ɪt."),
        ("en", "There, go near the little cat.", "ðˈɛː, ɡˌQ nˌɪə ðə lˈɪtᵊl kˈat."),
        ("en", "I have a cat.", "ˌI hav ɐ kˈat."),
        ("es", "muchacho, mi aire", "muʧˈaʧo, mi ˈIɾe"),
        ("fr", "les enfants", "lez ɑ̃fˈɑ̃"),
        ("it", "La pizza, zero, rosso.", "la pˈiʦːa, ʣˈɛro, rˈoSo."),
        ("pt-br", "dia, vinte", "ʤˈiæ, vˈiŋʧy"),
    ],
)
def test_phonemes_are_spelt_as_kokoro_learnt_them(voice, text, expected):
    assert phonemise(text, voice) == expected


def test_a_sentence_ends_only_where_the_next_begins():
    text = "“Go!” said Mr. J. Lee. It was I. Is it 3.5... or [[more]]? «Non.»"
    assert sentences(text) == ["“Go!” said Mr. J. Lee.", "It was I.", "Is it 3.5… or more ?", "“Non.”"]


def test_blends_are_read_in_the_ways_that_other_tools_write_them():
    for blend in ("a:3+b", "A(3) + b(1)", "a*0.75,b*.25", "a+a+a+b"):
        assert read_blend(blend) == {"a": 0.75, "b": 0.25}
    with pytest.raises(RequestError, match="Every weight"):
        read_blend("a:0")


def test_a_folder_has_the_voices_in_it_and_gains_one_without_a_new_revision(folder):
    assert len(set(PUBLISHED)) == 54 and describe("kokoro").presets == PUBLISHED
    info = pin(describe(folder))
    assert info.presets == ("bm_george", "ff_siwis", "jf_alpha") and info.blend(None, "fr") == {"ff_siwis": 1}
    for voice, message in [
        ("bm_george+af_heart", "no voice 'af_heart'"),
        ("jf_alpha", "does not speak 'ja'"),
    ]:
        with pytest.raises(RequestError, match=message):
            info.check(Request(id="", text="text", voice=Voice(preset=voice)))
    (folder / "voices/am_new.bin").write_text("new")
    (folder / "voices/ff_siwis.bin").write_text("changed")
    now = pin(describe(folder))
    assert now.revision == info.revision
    is_same = [now.voice_digest(v, "en") == info.voice_digest(v, "en") for v in ("bm_george", "ff_siwis")]
    assert is_same == [True, False]


def test_a_folder_that_lacks_a_part_is_refused(folder):
    with pytest.raises(ModelError, match="Cannot read Kokoro"):
        Model(folder)
    for part, message in [("voices/*", "has no voices"), ("onnx/*", "has no weights")]:
        for file in folder.glob(part):
            file.unlink()
        with pytest.raises(ModelError, match=message):
            describe(folder)


def test_it_speaks_a_blend_clearly_sentence_by_sentence(kokoro, transcribe, monkeypatch):
    engines, start = [], KokoroEngine.__init__
    monkeypatch.setattr(
        KokoroEngine, "__init__", lambda self, *given: engines.append(self) or start(self, *given)
    )
    with Model(kokoro) as model:
        chunks = list(model.stream("Good morning. Come in.", voice="bm_george:3+am_michael"))
        usual, fast = (model.generate("Come in.", voice="af_heart", speed=speed) for speed in (1, 1.6))
        parts = engines[0]._sentences(Request(id="", text="one more word and " * 200))
    heard = transcribe(soxr.resample(np.concatenate([chunk.samples for chunk in chunks]), 24_000, 16_000))
    assert len(chunks) == 2 and heard.lower().replace(",", ".").strip(" .") == "good morning. come in"
    assert fast.duration < 0.85 * usual.duration < 1.2
    assert max(map(len, parts)) <= MAX_TOKENS and "".join(map("".join, parts)).count("wˈɜɹd") == 200
