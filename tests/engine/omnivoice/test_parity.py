"""Our engine against the makers' package, on one tiny random checkpoint in fp32."""

import itertools

import numpy as np
import pytest
import torch

from engine import Request, Sampling, Voice
from engine.omnivoice.attributes import spell_attributes
from engine.omnivoice.languages import LANGUAGE_IDS
from engine.omnivoice.length import estimate_frames
from engine.omnivoice.resample import resample
from engine.omnivoice.silence import trim_silence
from engine.omnivoice.text import split_evenly
from tests.engine.omnivoice.helpers import ask_makers, bursts, clone, drain, make_engine, speak

LONG = (
    'The captain looked at the sea, and said: "Dr. Lee will not come back." Then he turned away; '
    "the rain began again! Who knew what the night would bring? Nobody spoke, and the ship went on. "
) * 3
FEW = Sampling(steps=3)
CASES = {
    "automatic": {"text": "Hello there, my friend.", "sampling": Sampling(greedy=True)},
    "seeded": {"text": "It's a cold night, we'll wait.", "seed": 7, "language": "English"},
    "clone": {"text": "The door opened slowly.", "voice": clone(1), "language": "en", "seed": 1},
    "quiet clone at 22 kHz": {"text": "Yes.", "voice": clone(2, rate=22050, level=0.03, transcript="Hi you")},
    "instructed clone": {"text": "Come here.", "voice": clone(1), "instruct": "whisper", "sampling": FEW},
    "design": {"text": "Good morning.", "voice": Voice(description="Female, british accent"), "seed": 2},
    "chinese": {
        "text": "你好 （朋友）, 再见。",
        "instruct": "male, elderly",
        "language": "zh",
        "sampling": FEW,
    },
    "sounds": {"text": "Well [laughter]  no,[sigh] [other].", "language": "kbt", "sampling": FEW},
    "duration": {"text": "One two three.", "duration": 1.3, "speed": 3, "sampling": FEW},
    "one frame": {"text": "A", "duration": 0.04},
    "speed": {"text": "One two three four five.", "speed": 1.4, "voice": clone(1), "sampling": FEW},
    "no guidance": {"text": "Thank you.", "sampling": Sampling(guidance=0, steps=8)},
    "more guidance": {"text": "Thank you.", "sampling": Sampling(guidance=3.3, steps=40)},
    "temperature": {"text": "Thank you.", "sampling": Sampling(temperature=0.8, steps=6), "seed": 3},
    "long": {"text": LONG, "sampling": Sampling(steps=2)},
    "long clone": {"text": LONG, "voice": clone(1), "duration": 31, "sampling": Sampling(steps=2)},
}
REQUESTS = {name: Request(id=name, **fields) for name, fields in CASES.items()}

TEXTS = [
    "No.", "Room 101, please!", "Chào thế giới", "Привет, мир", "Γειά σου κόσμε", "你好，世界！",
    "コーヒーを少々", "안녕하세요", "नमस्ते दुनिया", "வணக்கம்", "สวัสดีครับ", "مَرْحَبًا بِالْعَـالَم",
    "שלום עולם", "ሰላም ልዑል", "မင်္ဂလာပါ", "គំរូ", "გამარჯობა", "བཀྲ་ཤིས", "ދިވެހި", "Fun 🎉\tand\nmore",
]  # fmt: skip
INSTRUCTS = [
    ("男, whisper,", ""),
    ("child，high pitch", "好"),
    ("四川话, female", ""),
    ("女, indian accent", "好"),
]
SPLITS = [
    (text, limit, 3)
    for text in (LONG, "你好，朋友。「今天很好！」我们走吧；好吗？" * 9)
    for limit in (40, 75, 200)
]
RATES = [(bursts(0, rate, [(0.1, 0.3)]), rate, 24000) for rate in (8000, 16000, 22050, 44100, 48000)]


def pauses(seed):
    random = np.random.default_rng(seed)
    plan = zip(random.uniform(0.001, 1.3, 5), random.choice([0, 0.002, 0.00317, 0.01, 0.5], 5), strict=True)
    return bursts(seed, 24000, plan)[None], 24000, *((200, 100, 200) if seed % 2 else (500, 100, 100))


PAUSES = [pauses(seed) for seed in range(60)]


@pytest.fixture(scope="module")
def makers(folder, tmp_path_factory):
    questions = {name: ("speak", request) for name, request in REQUESTS.items()} | {
        "frames": ("call", "_estimate_target_tokens", [(text * 9, None, None) for text in TEXTS]),
        "instructs": ("call", "models.omnivoice._resolve_instruct", INSTRUCTS),
        "splits": ("call", "utils.text.chunk_text_punctuation", SPLITS),
        "pauses": ("call", "utils.audio.remove_silence", PAUSES),
        "rates": ("resample", RATES),
        "languages": ("languages",),
    }
    questions = {key: ("float32", *question) for key, question in questions.items()}
    return ask_makers(folder, tmp_path_factory.mktemp("makers"), questions)


@pytest.fixture(scope="module")
def engine(folder):
    return make_engine(folder)


def assert_same(speech, theirs):
    np.testing.assert_array_equal(speech.codes, theirs["codes"], speech.id)
    np.testing.assert_allclose(speech.samples, theirs["samples"].clip(-1, 1), 0, 1e-4, err_msg=speech.id)
    assert speech.samples.std() > 1e-3


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request_alone(name, engine, makers):
    assert_same(speak(engine, REQUESTS[name]), makers[name])
    assert (makers[name]["pieces"] > 1) == name.startswith("long")


@pytest.mark.parametrize("padded", [False, True], ids=["exact", "in the graphs' buckets"])
def test_a_mixed_batch_whose_rows_join_and_leave(padded, folder, makers):
    engine = make_engine(folder, cache_tokens=1100, max_batch=6)
    if padded:
        engine._model.backbone.use_graphs(700)
    events = []
    for request, steps in zip(REQUESTS.values(), itertools.cycle((0, 1, 3))):
        engine.add(request)
        for _ in range(steps):
            events += engine.step()
    events += drain(engine)
    assert sorted(event.id for event in events) == sorted(REQUESTS)
    for speech in events:
        assert_same(speech, makers[speech.id])
    assert engine.stats().row_steps > 3 * engine.stats().steps


def test_the_length_estimate_in_many_scripts(makers):
    assert [estimate_frames(text * 9) for text in TEXTS] == makers["frames"]


def test_attributes_and_languages(makers):
    assert [spell_attributes(*case) for case in INSTRUCTS] == makers["instructs"]
    assert makers["languages"] == LANGUAGE_IDS


def test_long_texts_are_cut_at_the_same_places(makers):
    assert [split_evenly(text, limit) for text, limit, _ in SPLITS] == makers["splits"]


def test_pauses_are_trimmed_at_the_same_samples(makers):
    for (samples, rate, pause, lead, trail), theirs in zip(PAUSES, makers["pauses"], strict=True):
        ours = trim_silence(samples[0], rate, pause_ms=pause, lead_ms=lead, trail_ms=trail)
        np.testing.assert_array_equal(ours, theirs[0])


def test_resampling(makers):
    for (samples, *rates), theirs in zip(RATES, makers["rates"], strict=True):
        np.testing.assert_allclose(resample(torch.from_numpy(samples), *rates), theirs, atol=3e-5)
