"""The requests on which the engine is compared with the makers' package."""

from dataclasses import replace

import soundfile

from engine import Clip, Request, Sampling, Voice
from scripts.benchmark import workload

PRESETS, SMALL_PRESETS = "Qwen3-TTS-12Hz-1.7B-CustomVoice", "Qwen3-TTS-12Hz-0.6B-CustomVoice"
CLONES, SMALL_CLONES = "Qwen3-TTS-12Hz-1.7B-Base", "Qwen3-TTS-12Hz-0.6B-Base"
DESIGNS = "Qwen3-TTS-12Hz-1.7B-VoiceDesign"

SHORT = "Yes"
PLAIN = "It's McCoy's ship, and they're 42 days late."
LONG = "The captain looked out over the dark water and said nothing for a long time, " * 2 + "then he left."
FRAME = 0.08


def greedy(id, voice, text=PLAIN, *, penalty=None, **options):
    sampling = Sampling(greedy=True, repetition_penalty=penalty)
    return Request(id=id, text=text, voice=voice, sampling=sampling, **options)


def preset(name):
    return Voice(preset=name)


def clone(seed, seconds, *, rate=24000, in_context=True, **options):
    clip, transcript = workload.clip(seed, seconds, rate)
    return Voice(clip=clip, transcript=transcript if in_context else None, **options)


def recorded_voices(folder):
    rows = [line.split("\t") for line in (folder / "transcripts.tsv").read_text().splitlines()[1:]]
    return {
        name: Voice(clip=Clip(*soundfile.read(folder / name, dtype="float32")), transcript=text)
        for name, text in rows
    }


_BRIEF = {"max_seconds": 3 * FRAME}
_OLD_MAN = Voice(description="An old man, slow and warm.")

GREEDY = {
    PRESETS: [
        greedy("preset", preset("ryan"), language="english"),
        greedy("preset-auto", preset("Serena"), LONG),
        greedy("preset-fed", preset("aiden"), language="english", non_streaming_mode=False),
        greedy("preset-fed-one-token", preset("aiden"), SHORT, non_streaming_mode=False),
        greedy("instruct", preset("vivian"), instruct="Whisper, please.", language="english"),
        greedy("instruct-fed", preset("sohee"), "Thank you.", instruct="Quick!", non_streaming_mode=False),
        greedy("dialect-auto", preset("eric"), "今天天气很好。", **_BRIEF),
        greedy("dialect-chinese", preset("dylan"), "你好，世界。", language="chinese", **_BRIEF),
        greedy("dialect-english", preset("dylan"), language="english", **_BRIEF),
        greedy("chinese", preset("uncle_fu"), "你好。", language="chinese", **_BRIEF),
        greedy("japanese", preset("ono_anna"), "こんにちは。", language="japanese", **_BRIEF),
        greedy("korean", preset("sohee"), "안녕하세요.", language="korean", **_BRIEF),
        greedy("german", preset("ryan"), "Schöne Grüße!", language="german", **_BRIEF),
        greedy("french", preset("ryan"), "C'est l'e\u0301te\u0301.", language="french", **_BRIEF),
        greedy("italian", preset("ryan"), "Perché no?", language="italian", **_BRIEF),
        greedy("spanish", preset("ryan"), "¿Qué tal?", language="spanish", **_BRIEF),
        greedy("portuguese", preset("ryan"), "Não sei.\n\nTalvez.", language="portuguese", **_BRIEF),
        greedy("russian", preset("ryan"), "Добрый день.", language="russian", **_BRIEF),
        greedy("one-frame", preset("ryan"), max_seconds=FRAME),
        greedy("at-least", preset("ryan"), "Good night.", min_seconds=36 * FRAME, penalty=3.0),
    ],
    SMALL_PRESETS: [
        greedy("small-preset", preset("ryan"), language="english"),
        greedy("small-preset-fed", preset("eric"), LONG, non_streaming_mode=False),
        greedy("small-at-least", preset("sohee"), SHORT, min_seconds=20 * FRAME),
    ],
    DESIGNS: [
        greedy("design", _OLD_MAN, language="english"),
        greedy("design-fed", _OLD_MAN, "Come in.", non_streaming_mode=False),
        greedy("design-long", Voice(description="A young woman."), LONG, min_seconds=20 * FRAME),
    ],
    CLONES: [
        greedy("vector", clone(1, 1.3, in_context=False), language="english"),
        greedy("vector-at-once", clone(1, 1.3, in_context=False), LONG, non_streaming_mode=True),
        greedy("context-longer-than-text", clone(1, 1.3), SHORT),
        greedy("context-shorter-than-text", clone(1, 1.3), LONG, language="english"),
        greedy("context-at-once", clone(2, 2.01, rate=44100), language="german", non_streaming_mode=True),
        greedy("context-no-silence", clone(1, 1.3, silence_after=0), max_seconds=5 * FRAME),
    ],
    SMALL_CLONES: [
        greedy("small-vector", clone(3, 1.1, rate=8000, in_context=False), min_seconds=20 * FRAME),
        greedy("small-context", clone(4, 1.5)),
        greedy("small-context-fed", clone(4, 1.5), LONG),
    ],
}

_SAMPLINGS = {
    "defaults": Sampling(),
    "hot": Sampling(temperature=1.7, top_k=0, predictor_temperature=0.5, predictor_top_k=7),
    "nucleus": Sampling(top_k=0, top_p=0.6, predictor_top_k=20, predictor_top_p=0.8),
    "penalised": Sampling(top_k=0, repetition_penalty=2.5),
    # Below 1 it favours repeats, so a penalty applied once for each repeat would show.
    "repeating": Sampling(top_k=5, top_p=0.95, repetition_penalty=0.3),
}
SAMPLED = [
    replace(GREEDY[PRESETS][0], id=name, sampling=sampling, seed=seed, max_seconds=12 * FRAME)
    for seed, (name, sampling) in enumerate(_SAMPLINGS.items(), start=1)
]
