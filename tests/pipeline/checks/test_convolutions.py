import copy

import pytest

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from pipeline.checks.asr.convolutions import speed_up  # noqa: E402

SMALL = {"hidden_size": 64, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("wav2vec2", {}),
        ("wav2vec2", {"feat_extract_norm": "layer", "conv_bias": True, "do_stable_layer_norm": True}),
        ("wav2vec2", {"conv_bias": True, "feat_extract_activation": "relu", "num_conv_pos_embeddings": 7}),
        ("wav2vec2", {"conv_kernel": (8, 7, 3, 3, 3, 2, 2), "conv_stride": (4, 3, 2, 1, 2, 2, 2)}),
        ("hubert", {"conv_pos_batch_norm": True}),
        ("wavlm", {}),
        ("data2vec-audio", {}),
        ("sew", {"conv_dim": (8,) * 13}),
    ],
)
def test_a_model_gives_what_it_gave_before(family, changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SMALL | {"conv_dim": (8,) * 7} | changes)
    plain = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    for parameter in plain.parameters():
        parameter.add_(torch.randn_like(parameter) / 10)
    fast = copy.deepcopy(plain)
    speed_up(fast, slice_samples=32_000)
    # SEW's positional convolution has a stride, and stays.
    assert sum(isinstance(module, torch.nn.Conv1d) for module in fast.modules()) == (family == "sew")
    for samples in (16_000, 9_999, 48_000):
        audio = torch.randn(3, samples) * torch.tensor([[1], [0.1], [0]]) + 0.05
        torch.testing.assert_close(fast(audio)[0], plain(audio)[0], atol=2e-3, rtol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_in_bf16_it_strays_no_further_than_twice_the_plain_model(device):
    torch.manual_seed(0)
    sizes = SMALL | {"conv_dim": (32,) * 7} if device == "cpu" else {}
    exact = transformers.Wav2Vec2Model(transformers.Wav2Vec2Config(**sizes)).to(device)
    exact.eval().requires_grad_(False)
    plain, fast = (copy.deepcopy(exact).bfloat16() for _ in range(2))
    speed_up(fast, slice_samples=32_000)
    audio = torch.randn(3, 16_000, device=device)
    ours, theirs = ((model(audio.bfloat16())[0] - exact(audio)[0]).norm() for model in (fast, plain))
    assert ours < 2 * theirs < 0.1 * exact(audio)[0].norm()
