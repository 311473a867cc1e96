from dataclasses import replace

import numpy as np
import pytest

from engine import Request, Speech
from pipeline.checks import Checker, CheckSettings, Take
from pipeline.checks.pace import plausible_seconds
from pipeline.checks.signal import check_signal


def noise(pcm, level):
    return np.random.default_rng(0).normal(0, level, len(pcm))


def fault(take, **changes):
    if "pcm" in changes:
        changes["pcm"] = np.clip(changes["pcm"], -32768, 32767).astype(np.int16)
    found = check_signal(replace(take, **changes))
    return found.kind if found.score >= 1 else None


def test_people_reading_pass_loud_quiet_or_in_a_noisy_room(recordings):
    for take in recordings:
        full = take.pcm * (32767 / np.abs(take.pcm).max())
        for pcm in (take.pcm, full, full / 30, take.pcm + noise(take.pcm, take.pcm.std() / 8)):
            assert fault(take, pcm=pcm) is None
            assert fault(take, pcm=np.pad(pcm, 3000)) is None


@pytest.mark.parametrize(
    ("kind", "damage"),
    [
        ("silence", lambda pcm: pcm[:0]),
        ("silence", lambda pcm: noise(pcm, 10)),
        ("clipping", lambda pcm: pcm * 40.0),
        ("noise", lambda pcm: noise(pcm, 3000)),
        ("noise", lambda pcm: pcm + noise(pcm, pcm.std() * 1.5)),
        ("long_gap", lambda pcm: np.insert(pcm, 80_000, np.zeros(64_000))),
        ("long_gap", lambda pcm: np.pad(pcm, (0, 64_000))),
        ("too_short", lambda pcm: pcm[:48_000] * np.linspace(1, 0, 48_000) ** 2),
        ("too_long", lambda pcm: np.tile(pcm, 4)),
        ("cut_off", lambda pcm: pcm[: 150_000 + np.abs(pcm[150_000:]).argmax()]),
        ("cut_off", lambda pcm: np.pad(pcm[: 150_000 + np.abs(pcm[150_000:]).argmax()], (0, 3000))),
    ],
)
def test_each_fault_is_named(recordings, kind, damage):
    assert fault(recordings[0], pcm=damage(recordings[0].pcm)) == kind


def test_a_cut_is_found_before_a_faint_hiss_too(recordings):
    pcm = recordings[0].pcm
    padded = np.pad(pcm[: 150_000 + np.abs(pcm[150_000:]).argmax()], (0, 6000))
    assert fault(recordings[0], pcm=padded + noise(padded, pcm.std() / 100)) == "cut_off"


@pytest.mark.parametrize(
    ("period", "frames", "kind"), [(1, 45, "loop"), (7, 50, "loop"), (45, 90, "loop"), (1, 20, None)]
)
def test_codes_that_stick_or_loop(recordings, period, frames, kind):
    codes = np.random.default_rng(0).integers(0, 2048, (146, 16), np.int16)
    codes[30 : 30 + frames, 0] = np.resize(codes[:period, 1], frames)
    assert fault(recordings[0], codes=codes) == kind


def test_a_length_that_the_user_chose_is_no_fault(recordings):
    take = recordings[0]
    pcm = take.pcm[: 20_000 + np.abs(take.pcm[20_000:40_000]).argmax()]
    for ending, faulty in (("length", False), ("end", True)):
        speech = Speech(id="a", pcm=pcm, sample_rate=take.sample_rate, ending=ending)
        assert bool(fault(Take.of(Request(id="a", text=take.text), speech, id="a"))) == faulty
    assert fault(take, text="Slowly now, very slowly.") == "too_long"
    assert fault(take, text="Slowly now, very slowly.", timed=True) is None
    assert fault(take, text="Slowly now, very slowly.", speed=0.4) is None


# Syllables as spoken. People read 3 to 9 a second, whatever the language.
@pytest.mark.parametrize(
    ("text", "syllables"),
    [
        ("The weather is lovely today, so we shall walk.", 12),
        ("Das Wetter ist heute schön, also gehen wir spazieren.", 15),
        ("Il fait très beau aujourd’hui, alors nous allons marcher.", 14),
        ("Hoy hace muy buen tiempo, así que vamos a pasear.", 16),
        ("Oggi il tempo è bellissimo, quindi andiamo a piedi.", 17),
        ("Hoje o tempo está ótimo, então vamos passear.", 16),
        ("Сегодня прекрасная погода, пойдём гулять.", 14),
        ("今天天气很好，我们去散步吧。", 12),
        ("今日は天気が良いので、散歩に行きましょう。", 21),
        ("오늘은 날씨가 좋으니 산책하러 갑시다.", 16),
        ("1977, 77.7% and $777.", 26),
        ("1,000,000", 3),
        ("WWW", 9),
        *((word, 1) for word in ("I", "Oh!", "Ja.", "Oui", "Sí", "Да", "好", "え？", "네")),
    ],
)
def test_every_languages_ordinary_pace_is_plausible(text, syllables):
    shortest, longest = plausible_seconds(text)
    assert shortest < syllables / 9
    assert longest > syllables / 3 + 1


def test_what_each_level_records(recordings):
    silent = replace(recordings[1], pcm=np.zeros(8000, np.int16))
    unchecked, checked, advised = (
        Checker(settings).submit(silent).result(0)
        for settings in (CheckSettings(level="none"), CheckSettings(), CheckSettings(advisory=True))
    )
    assert [verdict.rejected for verdict in (unchecked, checked, advised)] == [False, True, False]
    assert unchecked.columns()["check_score"] is None
    assert advised.columns()["check_finding"] == "silence"


def test_a_fraction_draws_that_share_of_rows_and_a_larger_one_keeps_them():
    few, many = (
        {n for n in range(4000) if CheckSettings(level="asr", fraction=share).transcribes(f"row-{n}")}
        for share in (0.1, 0.5)
    )
    assert few < many
    assert (len(few), len(many)) == pytest.approx((400, 2000), rel=0.15)
