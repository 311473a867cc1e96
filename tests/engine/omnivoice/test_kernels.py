"""Each Triton kernel against its torch twin: on the card if there is one, else in Triton's interpreter."""

import pytest
import torch

from engine.omnivoice import convolution, unmasking

pytest.importorskip("triton")
from engine.omnivoice.kernels import convolution as fused_convolution
from engine.omnivoice.kernels import unmasking as fused_unmasking

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# The interpreter's own arithmetic meets the infinities that the kernels are meant to meet.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def normal(*shape):
    return torch.randn(*shape, device=DEVICE)


@pytest.mark.parametrize("mask", [1024, 50])
def test_score(mask):
    logits, bonus = 6 * normal(3, 8, mask + 1), normal(3, 8)
    codes = torch.where(normal(3, 8) < 0.5, mask, 7).int()
    codes[0] = mask
    logits[0, 0, mask] = 200
    logits[0, 1, [9, 4]] = 50
    logits[0, 2, 3], logits[0, 3, 3], logits[0, 4, mask] = torch.nan, torch.inf, torch.nan
    guesses, scores = fused_unmasking.score(logits, codes, bonus)
    plain_guesses, plain_scores = unmasking.score(logits, codes, bonus)
    assert guesses[0, 1:5].tolist() == [4, mask, mask, mask]
    assert torch.equal(guesses[codes == mask], plain_guesses[codes == mask])
    torch.testing.assert_close(scores, plain_scores, atol=1e-4, rtol=1e-5)


def test_reveal_breaks_ties_alike_and_keeps_to_each_row():
    starts, counts = (torch.tensor(row, device=DEVICE).int() for row in ([0, 8, 328, 400], [8, 41, 1]))
    scores = (3 * normal(50, 8)).round()
    scores[5:9] = -torch.inf
    guesses = torch.arange(400, device=DEVICE).int().view(50, 8)
    ours, plain = torch.full((2, 50, 8), -1, device=DEVICE).int()
    fused_unmasking.reveal(ours, guesses, scores, starts, counts, 320)
    unmasking.reveal(plain, guesses, scores, starts, counts, 320)
    assert torch.equal(ours, plain)
    assert [int((row >= 0).sum()) for row in ours.split([1, 40, 9])] == [8, 41, 1]


@pytest.mark.parametrize(
    ("inputs", "outputs", "taps", "dilation", "snake", "keeps_sum", "adds"),
    [
        (128, 96, 3, 1, True, True, False),
        (32, 32, 7, 9, True, False, False),
        (6, 6, 1, 1, True, True, True),
        (32, 1, 7, 1, False, False, False),
    ],
)
def test_convolve(inputs, outputs, taps, dilation, snake, keeps_sum, adds):
    dtype, tolerance = (torch.bfloat16, 0.06) if DEVICE == "cuda" else (torch.float32, 2e-5)
    layer = convolution.Convolution(
        weight=(normal(outputs, taps, inputs) / (taps * inputs) ** 0.5).to(dtype),
        bias=normal(outputs),
        alpha=2 * normal(outputs) if snake else None,
        dilation=dilation,
        keeps_sum=keeps_sum,
    )
    live = torch.tensor([1, 0, 1, 1, 0, 1], device=DEVICE, dtype=torch.int8)
    arguments = (normal(150, inputs).to(dtype), layer, live, normal(150, outputs) if adds else None)
    for ours, plain in zip(
        *(twin.convolve(*arguments) for twin in (fused_convolution, convolution)), strict=True
    ):
        torch.testing.assert_close(ours.flatten(), plain.flatten(), atol=tolerance, rtol=tolerance)
        assert not ours[25:50].any()
