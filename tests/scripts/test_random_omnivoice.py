import json

from scripts.checkpoints import omnivoice, omnivoice_codec, tokenizer


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def assert_within(ours, published):
    for key, value in ours.items():
        if key.endswith("_config"):
            assert_within(value, published[key])
        else:
            assert value == published[key], key


def assert_published(folder, config, layout):
    tensors = read(folder / "model.tensors.json")
    shapes = {name: tuple(entry["shape"]) for name, entry in tensors.items() if entry["dtype"] == "F32"}
    assert {name: spec.shape for name, spec in layout.items()} == shapes
    assert_within(config, read(folder / "config.json"))


def test_full_size_has_the_published_tensors_and_settings(shared):
    folder = shared / "checkpoints/OmniVoice"
    vocabulary = tokenizer.train(read(folder / "tokenizer_config.json")["extra_special_tokens"], tiny=False)
    config = omnivoice.model_config(vocabulary, 1024, tiny=False)
    assert_published(folder, config, omnivoice.layout(config))
    codec = omnivoice_codec.config(tiny=False)
    assert_published(folder / "audio_tokenizer", codec, omnivoice_codec.layout(codec))
    assert read(folder / "audio_tokenizer/preprocessor_config.json") == omnivoice_codec.PREPROCESSOR
