import pytest

from pipeline.errors import Refusal
from pipeline.manifest import Row, Voices, VoiceSpec

FILE = """
[voices.Narrator]
preset = "Ryan"
language = "en"
instruct = "Calm."

[voices."Zoë"]
clip = "clips/zoe.wav"
transcript = "A few words."
silence_after = 0

[voices.ghost]
description = "A thin whisper."
"""


def load(tmp_path, text, codec="utf-8", **options):
    (tmp_path / "voices.toml").write_bytes(text.encode(codec))
    return Voices.load(tmp_path / "voices.toml", **options)


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_rows_resolve_to_their_voice_and_its_kind(tmp_path, codec):
    voices = load(tmp_path, FILE.replace("\n", "\r\n"), codec)
    kinds = {
        name: voices.resolve(Row(voice=name)).kind for name in (None, "narrator", "ZOË", "ghost", "eric")
    }
    assert list(kinds.values()) == ["default", "preset", "clone", "design", "preset"]
    assert voices.get("zoë").clip == f"{tmp_path}/clips/zoe.wav"


def test_a_rows_own_settings_win(tmp_path):
    voices = load(tmp_path, FILE, default="narrator")
    assert voices.resolve(Row(language="de")) == VoiceSpec(
        name="Narrator", preset="ryan", language="de", instruct="Calm."
    )
    assert voices.resolve(Row(voice="ghost", ref_audio="/a.wav", ref_text="Hi.")) == VoiceSpec(
        name="ghost", clip="/a.wav", transcript="Hi."
    )


def test_a_clone_loads_as_the_engine_takes_it(tmp_path, clip):
    clip("clips/zoe.wav")
    voice = load(tmp_path, FILE).get("zoë").load()
    assert (voice.clip.duration, voice.transcript, voice.silence_after) == (2, "A few words.", 0)


def test_every_fault_of_the_file_is_listed(tmp_path):
    text = """
    narrator = {preset = "ryan"}
    voices.a = {preset = "ryan", clip = "a.wav"}
    voices.b = {discription = "x"}
    voices.c = {preset = "ryan", transcript = "x"}
    voices.d = {clip = "a.wav", silence_after = 99}
    voices.e = {preset = "ryan"}
    voices.E = {preset = "eric"}
    """
    with pytest.raises(Refusal) as refusal:
        load(tmp_path, text)
    expected = [
        "[voices.narrator]",
        "exactly one",
        "mean 'description'",
        "no clip",
        "not 99",
        "the name of 'e'",
    ]
    for line, words in zip(str(refusal.value).splitlines()[1:], expected, strict=True):
        assert words in line


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "names no voice"), ("\n[voices.a", "Cannot read"), ("version = 2", "version 2")],
)
def test_an_unusable_file_is_refused(tmp_path, text, message):
    with pytest.raises(Refusal, match=message):
        load(tmp_path, text)
