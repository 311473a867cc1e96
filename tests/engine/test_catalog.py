import shutil

import numpy as np
import pytest

from engine import Clip, ModelError, Request, RequestError, Voice, load
from engine.catalog import default_model, describe, model_set, pin

CLONE = Voice(clip=Clip(np.zeros(1, np.float32), 24000))
BASE = "Qwen3-TTS-12Hz-1.7B-Base"


def test_an_alias_stands_for_one_checkpoint_for_each_kind_of_voice():
    small = model_set("Qwen3-0.6B")
    assert [small.for_kind(kind).label[15:] for kind in ("default", "preset", "clone", "design")] == [
        "0.6B-CustomVoice",
        "0.6B-CustomVoice",
        "0.6B-Base",
        "1.7B-VoiceDesign",
    ]


def test_the_catalogue_says_what_the_published_configs_say(shared):
    folders = [config.parent for config in shared.glob("checkpoints/*/config.json")]
    assert len(folders) == 6
    for folder in folders:
        read, listed = describe(folder), describe(folder.name)
        for fact in ("family", "variant", "size", "can_clone", "can_design", "can_instruct"):
            assert getattr(read, fact) == getattr(listed, fact)
        assert {*read.presets, *read.languages} == {*listed.presets, *listed.languages}


@pytest.mark.parametrize(
    ("model", "fields", "message"),
    [
        ("qwen3-0.6b-custom", {"voice": CLONE}, "0.6B-Base can"),
        ("qwen3-0.6b-custom", {"instruct": "Whisper."}, "1.7B-CustomVoice does"),
        ("qwen3-1.7b-base", {"voice": Voice(description="Old.")}, "VoiceDesign can"),
        ("qwen3", {"language": "Dutch"}, "Try omnivoice"),
        ("qwen3", {"speed": 2}, "no `speed`"),
        ("piper", {"duration": 2}, "no `duration`"),
        ("piper", {"voice": Voice(preset="Ryan")}, "CustomVoice has it"),
        ("omnivoice", {"voice": CLONE}, "needs a clip's transcript"),
    ],
)
def test_a_refusal_names_the_model_that_can(model, fields, message):
    with pytest.raises(RequestError, match=message):
        describe(model).check_settings(Request(id="", text="Hello.", **fields))


def test_only_a_lone_machine_without_a_card_defaults_to_piper(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    name, line = default_model()
    assert name == "en_US-ljspeech-medium" and name in line
    assert default_model(["German", None])[0].startswith("de_DE-")
    assert default_model(cluster=True) == ("qwen3-1.7b", None)
    for languages in (["ja"], ["en", "de"]):
        with pytest.raises(ModelError, match="Name a model"):
            default_model(languages)


def test_choosing_omnivoice_tells_its_licence_before_any_download(monkeypatch, caplog):
    def offline(*_):
        raise ModelError("offline")

    monkeypatch.setattr("engine.loading.pin", offline)
    with pytest.raises(ModelError, match="offline"):
        load("omnivoice", device="cpu")
    assert "CC-BY-NC: non-commercial use only" in caplog.text


def test_a_folders_identity_follows_its_contents_not_its_place(tiny_checkpoint, tmp_path):
    first = pin(describe(tiny_checkpoint(BASE)))
    copy = shutil.copytree(first.name, tmp_path / "a copy")
    assert pin(describe(copy)).identity == first.identity
    assert "noise" in first.notice
    (copy / "generation_config.json").write_text("{}")
    with pytest.raises(ModelError, match="not those of revision"):
        pin(describe(copy), first.revision)


@pytest.mark.parametrize(
    ("config", "message"),
    [(None, "holds no model"), ("{", "not a model's config"), ('{"model_type": "gpt2"}', "a 'gpt2' model")],
)
def test_a_folder_that_is_no_model_is_refused(config, message, tmp_path):
    if config:
        (tmp_path / "config.json").write_text(config)
    with pytest.raises(ModelError, match=message):
        describe(tmp_path)


@pytest.mark.parametrize(
    ("model", "precision"), [("qwen3", "fp16"), ("piper", "bf16"), ("omnivoice", "int3")]
)
def test_a_precision_that_a_model_lacks_is_refused_before_any_download(model, precision):
    with pytest.raises(ModelError, match=f"cannot run in the precision '{precision}'. Use auto, .*fp32"):
        load(model, precision=precision)
