import json

import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import load_file
from tokenizers import Tokenizer

from scripts import checkpoints
from scripts.checkpoints import qwen3, qwen3_codec, qwen3_config, tokenizer
from scripts.checkpoints.words import WORDS
from scripts.random_checkpoint import main

QWEN = [name for name in checkpoints.NAMES if name.startswith("Qwen")]
BASE = "Qwen3-TTS-12Hz-1.7B-Base"


@pytest.fixture(scope="module")
def vocabulary():
    return tokenizer.train(qwen3_config.SPECIAL_TOKENS, tiny=False)


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def assert_published(folder, config, layout):
    shapes = {name: tuple(entry["shape"]) for name, entry in read(folder / "model.tensors.json").items()}
    assert {name: spec.shape for name, spec in layout.items()} == shapes
    assert_within(config, read(folder / "config.json"))


def assert_within(ours, published):
    for key, value in ours.items():
        if key.endswith("_config"):
            assert_within(value, published[key])
        elif key != "assistant_token_id":
            assert value == published[key], key


@pytest.mark.parametrize("name", QWEN)
def test_full_size_has_the_published_tensors_and_settings(name, vocabulary, shared):
    folder = shared / "checkpoints" / name
    config = qwen3_config.model_config(name, vocabulary, tiny=False)
    assert_published(folder, config, qwen3.layout(config))
    assert read(folder / "generation_config.json") == qwen3_config.GENERATION
    assert_within(vocabulary.config(), read(folder / "tokenizer_config.json"))


def test_full_size_codec_has_the_published_tensors_and_settings(shared):
    config = qwen3_config.codec_config(tiny=False)
    folder = shared / "checkpoints/Qwen3-TTS-12Hz-1.7B-CustomVoice/speech_tokenizer"
    assert_published(folder, config, qwen3_codec.layout(config))


def test_no_tensor_is_left_at_a_default(tiny_checkpoint):
    folder = tiny_checkpoint(BASE)
    for part, dtype in ((folder, torch.bfloat16), (folder / "speech_tokenizer", torch.float32)):
        for name, tensor in load_file(part / "model.safetensors").items():
            assert tensor.dtype == dtype
            assert len(tensor.flatten()[:64].unique()) > 1 or tensor.numel() == 1, name


def test_common_words_and_the_corpus_take_one_token_each(tmp_path):
    tokenizer.train([], tiny=True, corpus=[" zeppelin"]).write_tokenizer_json(tmp_path)
    encoder = Tokenizer.from_file(str(tmp_path / "tokenizer.json"))
    text = f"The {' '.join(WORDS)} zeppelin<|im_end|>"
    assert len(encoder.encode(text).ids) == len(WORDS) + 3


def test_the_command_repeats_itself_and_marks_the_folder(tiny_checkpoint, tmp_path):
    (tmp_path / checkpoints.MARKER).touch()
    assert CliRunner().invoke(main, [BASE, str(tmp_path), "--tiny"]).exit_code == 0
    for name in ("model.safetensors", "vocab.json", "merges.txt", checkpoints.MARKER):
        assert (tmp_path / name).read_bytes() == (tiny_checkpoint(BASE) / name).read_bytes()


def test_the_command_never_overwrites_other_files(tmp_path):
    (tmp_path / "model.safetensors").write_text("precious")
    result = CliRunner().invoke(main, [BASE, str(tmp_path), "--tiny"])
    assert result.exit_code == 2
    assert "not a random checkpoint" in result.output
    assert (tmp_path / "model.safetensors").read_text() == "precious"
