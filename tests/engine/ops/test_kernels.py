"""Every kernel against its plain twin: in bf16 on a card, else in fp32 in Triton's interpreter.

A Hopper card runs each test on its own path and on the portable one; `-k portable` picks the latter.
"""

from dataclasses import fields, is_dataclass, replace

import pytest
import torch

pytest.importorskip("triton")

from engine import DeviceError
from engine.ops import Ops, choose_dtype, fp8, make_ops, portable
from engine.ops.fused import FusedOps
from engine.ops.kernels import common, convolution, lone_token, on_chip, products, sequences
from engine.ops.kernels import rows as rows_kernels
from engine.ops.plain import NOT_FINITE
from engine.ops.types import (
    Conv,
    DepthwiseNorm,
    Draw,
    FixedPacking,
    Heads,
    Lanes,
    Layer,
    Norm,
    PagedRows,
    ResidualUnit,
    Rotation,
    Snake,
    rotary_table,
)
from tests.engine.ops.twins import plain_whole_pass, plain_whole_unit

ON_GPU = torch.cuda.is_available()
DEVICE = torch.device("cuda" if ON_GPU else "cpu")
DTYPE = choose_dtype(DEVICE)
TOLERANCE = 8e-3 if ON_GPU else 1e-5
HEADS = Heads(16, 8, 128) if ON_GPU else Heads(4, 2, 32)
WIDTH = 1024 if ON_GPU else 48
PLAIN = Ops(torch.device("cpu"), torch.float32)

pytestmark = pytest.mark.slow  # Triton's interpreter


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(params=["portable", *["hopper"] * common.is_hopper(DEVICE)])
def fused(request, monkeypatch):
    monkeypatch.setenv(portable.SWITCH, str(int(request.param == "portable")))
    return FusedOps(DEVICE, DTYPE)


@pytest.fixture(params=["own", *["descriptors"] * (not ON_GPU)])
def convolving(request, fused, monkeypatch):
    """The interpreter can follow Hopper's loads too, though not its launches."""
    if request.param == "descriptors":
        for module in (common, convolution, sequences):
            monkeypatch.setattr(module, "is_hopper", lambda _: True)
    return fused


@pytest.fixture(params=["triton", pytest.param("flashinfer", marks=pytest.mark.gpu)])
def attending(request, fused):
    return fused if request.param == "triton" else make_ops("flashinfer", DEVICE)[0]


def random(*shape, scale=1.0, dtype=DTYPE):
    return (torch.randn(shape) * scale).to(DEVICE, dtype)


def integers(values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def exact(value):
    """A copy for the twin: on the CPU, in fp32."""
    if isinstance(value, torch.Tensor):
        return value.to("cpu", torch.float32 if value.is_floating_point() else value.dtype, copy=True)
    if is_dataclass(value):
        return replace(value, **{field.name: exact(getattr(value, field.name)) for field in fields(value)})
    return value


def assert_close(found, expected):
    assert found.shape == expected.shape
    assert (exact(found) - expected).norm() <= TOLERANCE * expected.norm()


def both(ops, name, *arguments, **keywords):
    """Calls an operation and its twin, checks what they did to their arguments, and gives both results."""
    copies = [exact(argument) for argument in arguments]
    expected = getattr(PLAIN, name)(*copies, **{key: exact(value) for key, value in keywords.items()})
    found = getattr(ops, name)(*arguments, **keywords)
    # Attention may leave its projection rotated or not.
    for argument, copy in list(zip(arguments, copies, strict=True))[name.endswith("attention") :]:
        if isinstance(argument, torch.Tensor) and argument.is_floating_point():
            assert_close(argument, copy)
    return found, expected


def norm(size):
    return Norm(1 + random(size, scale=0.2), 1e-6)


def rotation(heads=HEADS, normed=True):
    norms = [norm(heads.dim), norm(heads.dim)] if normed else []
    return Rotation(heads, rotary_table(heads.dim, 1e4, 512, DEVICE), *norms)


def projection(tokens, heads=HEADS):
    return random(tokens, (heads.query + 2 * heads.kv) * heads.dim)


def conv(inputs, outputs, taps, dilation=1, upsample=1):
    weight = random(upsample * outputs, taps * inputs, scale=(taps * inputs) ** -0.5)
    return Conv(weight, random(upsample * outputs, scale=0.1), taps, dilation, upsample)


def snake(channels):
    return Snake(*(random(channels, scale=0.2, dtype=torch.float32).exp() for _ in range(2)))


def test_embed_sums_rows(fused):
    parts = torch.randint(100, (5, 17), dtype=torch.int32, device=DEVICE)
    assert_close(*both(fused, "embed", random(100, 2 * WIDTH), parts))


@pytest.mark.parametrize("rows", [1, 2, 5, *([700] * ON_GPU)])
def test_products(fused, rows):
    x, wide = random(rows, WIDTH), random(6 * WIDTH, WIDTH, scale=WIDTH**-0.5)
    assert_close(*both(fused, "rms_norm", x, norm(WIDTH)))
    assert_close(*both(fused, "norm_linear", x, norm(WIDTH), wide[: 4 * WIDTH]))
    assert_close(*both(fused, "norm_gated", x, norm(WIDTH), wide))
    both(fused, "add_linear", x, random(rows, 3 * WIDTH), random(WIDTH, 3 * WIDTH, scale=WIDTH**-0.5))


@pytest.fixture
def repeating(fused):
    return FusedOps(DEVICE, DTYPE, reproducible=True)


@pytest.mark.parametrize("precision", ["own", "fp8"])
def test_our_own_products_in_every_tile(repeating, precision, monkeypatch):
    """Past a band of row tiles, with no side a whole number of tiles."""
    rows, outputs = (17 * 128 + 3, 8200) if ON_GPU else (131, 72)
    x, weight, bias = random(rows, WIDTH), random(2 * outputs, WIDTH, scale=WIDTH**-0.5), random(2 * outputs)
    matrix = fp8.quantise(weight) if precision == "fp8" else weight
    left = fp8.quantise(x) if precision == "fp8" else x
    expected = widened(left) @ widened(matrix).T
    residual, results = random(*expected.shape), []
    for tile in products.HOPPER_TILES if ON_GPU and common.is_hopper(DEVICE) else products.PORTABLE_TILES:
        monkeypatch.setattr(products, "choose_tile", lambda *_, tile=tile, **__: tile)
        forms = {"bias": bias}, {"gated": True}, {"add_to": residual.clone()}
        results.append([products.matmul(left, matrix, dtype=DTYPE, **form) for form in forms])
    assert_close(results[0][0], expected + exact(bias))
    assert_close(results[0][1], torch.nn.functional.silu(expected[:, 0::2]) * expected[:, 1::2])
    assert_close(results[0][2], expected + exact(residual))
    for others in results[1:]:
        for first, other in zip(results[0], others, strict=True):
            assert torch.equal(first, other) if ON_GPU else torch.allclose(first, other, atol=1e-5)


def test_our_own_products_with_a_bias_and_to_fp32(repeating):
    weight = random(200, WIDTH, scale=WIDTH**-0.5)
    assert_close(*both(repeating, "linear", random(2, 3, WIDTH), weight, random(200)))
    found, expected = both(repeating, "linear_to_fp32", random(17 * 128 + 3, WIDTH), weight)
    assert found.dtype == torch.float32
    assert_close(found, expected)


def widened(matrix):
    return exact(matrix.values) * exact(matrix.scales)[:, None] if is_dataclass(matrix) else exact(matrix)


@pytest.mark.parametrize("normed", [False, True])
def test_quantising_keeps_each_rows_scale(fused, normed):
    x, gains = random(4, 3 * WIDTH), norm(3 * WIDTH) if normed else None
    x[0], x[1, 5] = 0, 3000
    expected = PLAIN.rms_norm(exact(x), exact(gains)) if normed else exact(x)
    found = rows_kernels.quantise(x, gains)
    assert exact(found.values)[1:].abs().amax(1).tolist() == [fp8.LARGEST] * 3
    if ON_GPU:  # The interpreter rounds to FP8 wrongly.
        assert (
            (widened(found) - expected)
            .abs()
            .le(expected.abs() / 15.9 + exact(found.scales)[:, None] / 1000)
            .all()
        )
    assert torch.allclose(exact(found.scales), fp8.quantise(expected).scales, rtol=1e-4)


def test_few_rows_read_fp8_weights(fused):
    x, gains, weight = random(2, WIDTH), norm(WIDTH), fp8.quantise(random(2 * WIDTH, WIDTH))
    assert_close(
        fused.norm_gated(x, gains, weight), PLAIN.norm_gated(exact(x), exact(gains), widened(weight))
    )


@pytest.mark.gpu
@pytest.mark.parametrize("rows", [2, 33, 128])
def test_attention_on_an_fp8_cache(fused, rows):
    pages = torch.arange(rows * 8, dtype=torch.int32, device=DEVICE).view(rows, 8)
    positions = torch.randint(1, 128, (rows,), dtype=torch.int32, device=DEVICE)
    step, turn = PagedRows(pages, positions, pages[:, 0] * 16 + positions), rotation()
    calls = {"paged_attention": (step,), "short_attention": (9,), "rotate": ()}
    for name, rest in calls.items():
        cache = random(rows * 8, 2, HEADS.kv, 16, HEADS.dim, dtype=fp8.FP8)[
            : rows if "short" in name else None
        ]
        qkv, twin = projection(rows), cache.to("cpu", copy=True)
        if name == "rotate":
            PLAIN.rotate(exact(qkv), exact(turn), positions.cpu(), twin, step.locations.cpu())
            fused.rotate(qkv, turn, positions, cache, step.locations)
        else:
            expected = getattr(PLAIN, name)(exact(qkv), exact(turn), twin, *map(exact, rest))
            assert_close(getattr(fused, name)(qkv, turn, cache, *rest), expected)
        assert_close(cache, twin.float())


def test_rotate_writes_the_cache(fused):
    cache = random(4, 2, HEADS.kv, 16, HEADS.dim)
    both(fused, "rotate", projection(3), rotation(), integers([0, 7, 300]), cache, integers([17, 63, 32]))
    both(fused, "rotate", projection(3), rotation(), integers([0, 7, 300]))


@pytest.mark.parametrize("causal", [True, False])
@pytest.mark.parametrize("fixed", [None, FixedPacking(320, 6)])
def test_packed_attention(attending, causal, fixed):
    found, expected = (ops.packed_attention(HEADS, causal=causal, fixed=fixed) for ops in (attending, PLAIN))
    for lengths in ([100, 30, 70], [1, 131, 64, 9])[not fixed :]:
        qkv = projection(fixed.tokens if fixed else sum(lengths))
        found.plan(lengths)
        expected.plan(lengths)
        mixed = found(qkv)
        assert mixed.isfinite().all()
        assert_close(mixed[: sum(lengths)], expected(exact(qkv))[: sum(lengths)])


@pytest.mark.parametrize("normed", [True, False])
def test_packed_attention_with_its_rotation(convolving, normed):
    lengths, turn, qkv = [70, 9, 33], rotation(normed=normed), projection(192)
    positions = integers([*(n for length in lengths for n in range(length)), *[0] * 80])
    found, expected = (
        ops.packed_attention(HEADS, causal=False, fixed=FixedPacking(192, 4)) for ops in (convolving, PLAIN)
    )
    found.plan(lengths)
    expected.plan(lengths)
    twin = PLAIN.rotate_and_attend(expected, exact(qkv), exact(turn), positions.cpu())
    mixed = convolving.rotate_and_attend(found, qkv, turn, positions)
    assert mixed.isfinite().all()
    assert_close(mixed[:112], twin[:112])


def test_packed_attention_reads_nothing_of_the_neighbours(convolving):
    attention, qkv = convolving.packed_attention(HEADS, causal=False), projection(170)
    attention.plan([9, 70, 10, 81])
    expected = attention(qkv)
    qkv[:9] = qkv[89:] = torch.nan
    assert torch.equal(attention(qkv)[9:89], expected[9:89])
    plain = PLAIN.packed_attention(HEADS, causal=False)
    plain.plan([70, 10])
    assert_close(expected[9:89], plain(exact(qkv[9:89])))


@pytest.mark.parametrize("rows", [2, 33, *([128] * ON_GPU)])
def test_paged_attention_ignores_what_lies_past_a_row(fused, rows):
    width = 12 if rows == 2 or ON_GPU else 3
    pages = torch.randperm(rows * width).view(rows, width).to(DEVICE, torch.int32)
    positions = integers([0, width * 16 - 1, *torch.randint(width * 16, (rows - 2,)).tolist()])
    locations = pages.gather(1, positions[:, None].long() // 16)[:, 0] * 16 + positions % 16
    cache = random(rows * width, 2, HEADS.kv, 16, HEADS.dim)
    for row, position in enumerate(positions.tolist()):
        unused = torch.arange(position, width * 16, device=DEVICE)
        cache[pages[row, unused // 16], :, :, unused % 16] = torch.nan
    step, arguments = PagedRows(pages, positions, locations), (projection(rows), rotation(), cache)
    copies = [exact(argument) for argument in arguments]
    assert_close(fused.paged_attention(*arguments, step), PLAIN.paged_attention(*copies, exact(step)))
    assert_close(cache.nan_to_num(), copies[2].nan_to_num())


@pytest.mark.parametrize("position", [0, 1, 7, 8, 15])
@pytest.mark.parametrize("by_rows", [False, True])
def test_short_attention(fused, position, by_rows):
    fused.reproducible = by_rows
    cache = random(3, 2, HEADS.kv, 16, HEADS.dim)
    assert_close(*both(fused, "short_attention", projection(3), rotation(), cache, position))


@pytest.mark.gpu
@pytest.mark.parametrize(("width", "inner"), lone_token.SHAPES)
@pytest.mark.parametrize("position", [0, 15, 16, 333])
def test_a_lone_token_through_whole_layers(width, inner, position):
    def weight(outputs, inputs):
        return random(outputs, inputs, scale=inputs**-0.5)

    def layer():
        attention = norm(width), weight(4096, width), rotation(), weight(width, 2048)
        return Layer(*attention, norm(width), weight(2 * inner, width), weight(width, inner))

    layers = [layer(), layer()]
    if not lone_token.fits(layers):
        pytest.skip("needs a Hopper card")
    x, cache = random(1, width), random(2, 30, 2, HEADS.kv, 16, HEADS.dim)
    pages = integers([torch.randperm(30).tolist()])
    caches, before, place = exact(cache), exact(cache), (pages, integers([position]))
    expected = plain_whole_pass(PLAIN, list(map(exact, layers)))(exact(x), caches, *map(exact, place))
    assert_close(FusedOps(DEVICE, DTYPE).whole_pass(layers)(x, cache, *place), expected)
    assert_close(exact(cache) - before, caches - before)


@pytest.mark.parametrize(("window", "frames"), [(72, 8), (72, 32), *([(6, 8), (6, 1)] * (not ON_GPU))])
def test_window_attention(fused, window, frames):
    heads = Heads(16, 16, 64) if ON_GPU else Heads(2, 2, 16)
    ring = random(5, 3, 2, heads.kv, window, heads.dim)[:, 1]
    valid = [frames, max(1, frames - 3), 1]
    lanes = Lanes(integers([4, 0, 2]), integers([0, 5, 200]), integers(valid))
    qkv, turn = projection(3 * frames, heads), rotation(heads, normed=False)
    ring[4] = ring[0, :, :, 5:] = 0
    found, expected = both(fused, "window_attention", qkv, turn, ring, lanes)
    real = (torch.arange(frames) < torch.tensor(valid)[:, None]).flatten()
    assert found.isfinite().all()
    assert_close(found.cpu()[real], expected[real])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(("size", "dtype"), [(2048, DTYPE), (3072, torch.float32)])
def test_sampling_draws_the_same_codes(fused, size, dtype):
    settings = [(0, 50, 1), (0.9, 50, 1), (1.5, 0, 1), (0.9, 1, 1), (1, 0, 0.5), (2, 20, 0.8), (1, 9999, 0)]
    settings *= 40 if ON_GPU else 2
    temperature, top_k, top_p = torch.tensor(settings, device=DEVICE).T.contiguous()
    keys = torch.randint(-(2**31), 2**31, (2, len(settings)), dtype=torch.int32, device=DEVICE)
    logits = random(len(settings), size, scale=2, dtype=dtype)
    logits[:, 100:900] = -torch.inf
    draw = Draw(temperature, top_k.int(), top_p, *keys)
    assert fused.sample(logits, draw, 3).tolist() == PLAIN.sample(exact(logits), exact(draw), 3).tolist()
    assert all(0 <= code < size for code in fused.sample(logits[:7] * torch.nan, draw, 3).tolist())


@pytest.mark.parametrize(("halo", "rate"), [(6, 4), (54, 32), (1, 160)])
def test_carry(fused, halo, rate):
    lanes = Lanes(integers([4, 0, 2]), integers([0, 5, 9]), integers([2, 1, 0]))
    both(fused, "carry", random(3, halo + 2 * rate, 192), random(5, 2, halo, 192)[:, 1], lanes, rate)


@pytest.mark.parametrize("length", [5, 128])
@pytest.mark.parametrize("tile", [None, convolution.Tile(64, 48, 32, 4, 2)])
def test_upsampling_convolution(convolving, length, tile, monkeypatch):
    if tile:
        monkeypatch.setattr(convolution, "choose_tile", lambda *_: tile)
    inputs = 192 if ON_GPU else 32
    layer = conv(inputs, inputs // 2, 2, upsample=3)
    x = random(3, 1 + length, inputs)
    found, expected = both(convolving, "conv", x, layer, snake(inputs // 2), halo=6, keep_raw=True)
    assert_close(found[0][:, 6:], expected[0][:, 6:])
    assert_close(found[1], expected[1])


@pytest.mark.parametrize("channels", [96, 192, 384, 768] if ON_GPU else [32, 48, 320])
@pytest.mark.parametrize(("length", "dilation"), [(32, 9), (128, 3)])
def test_residual_unit(convolving, channels, length, dilation):
    unit = ResidualUnit(conv(channels, channels, 7, dilation), snake(channels), conv(channels, channels, 1))
    x, residual = random(2, unit.conv.halo + length, channels), random(2, length, channels)
    found, expected = both(
        convolving, "residual_unit", x, residual, unit, snake(channels), halo=2, keep_raw=True
    )
    assert_close(found[0][:, 2:], expected[0][:, 2:])
    assert_close(found[1], expected[1])


@pytest.mark.gpu
@pytest.mark.parametrize("channels", on_chip.TILES)
@pytest.mark.parametrize(
    ("length", "dilation", "activated"), [(640, 9, True), (1920, 1, False), (45, 3, False)]
)
def test_a_whole_unit_on_the_chip(channels, length, dilation, activated):
    if common.capability(DEVICE) != (9, 0):
        pytest.skip("needs a Hopper card")
    unit = ResidualUnit(conv(channels, channels, 7, dilation), snake(channels), conv(channels, channels, 1))
    parts = snake(channels), unit, snake(channels) if activated else None
    x = random(3, unit.conv.halo + length, channels)
    valid = integers([5, 2, 5])
    found = FusedOps(DEVICE, DTYPE).whole_unit(*parts)(x, 18, Lanes(valid, valid, valid), 5)
    expected = plain_whole_unit(PLAIN, *map(exact, parts))(exact(x), 18)
    for lane, frames in enumerate(valid.tolist()):
        real = slice(18, 18 + frames * length // 5)
        assert_close(found[lane, real], expected[lane, real])


def test_without_a_cuda_compiler_the_reason_is_kept_or_repeating_is_refused(fused, monkeypatch):
    def missing():
        raise ImportError("No module named 'cuda'")

    monkeypatch.setattr(on_chip, "fits", lambda _: True)
    monkeypatch.setattr("engine.ops.fused.compile_cuda_kernels", missing)
    assert fused.whole_unit(None, None, None) is None
    assert "No module named 'cuda'" in fused.reasons[0]
    with pytest.raises(DeviceError, match="samples would differ"):
        FusedOps(DEVICE, DTYPE, reproducible=True).whole_unit(None, None, None)


def test_depthwise_norm(fused):
    layer = DepthwiseNorm(random(7, WIDTH, dtype=torch.float32), *random(3, WIDTH, dtype=torch.float32))
    assert_close(*both(fused, "depthwise_norm", random(3, 6 + 5, WIDTH), layer))


def test_to_pcm_clips_and_marks_what_is_not_finite(fused):
    x = random(2, 206, 96)
    x[1, -1, 0] = torch.nan
    layer = conv(96, 1, 7)
    found, expected = fused.to_pcm(x, layer), PLAIN.to_pcm(exact(x), exact(layer))
    assert (found.cpu().int() - expected.int()).abs().max() <= 1
    assert (found == NOT_FINITE).nonzero().tolist() == [[1, 199]]
    assert found.max() == 32767
