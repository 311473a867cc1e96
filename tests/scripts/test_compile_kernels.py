"""Every kernel with a matrix product, compiled for the cards that take the portable path."""

import os
import subprocess
import sys

import pytest

pytest.importorskip("triton")

pytestmark = pytest.mark.slow

# Hopper's tensor descriptors on an Ampere card, in the first convolution of the codec.
WITH_DESCRIPTORS = """
import torch
from triton.tools.tensor_descriptor import TensorDescriptor
from engine.ops.kernels import convolution
from engine.ops.types import Conv, Snake
from scripts import compile_kernels
from scripts.compiled import launches

x, weight = (torch.zeros(shape, dtype=torch.bfloat16) for shape in [(1, 38, 1024), (1536, 7 * 1024)])
layer, snake = Conv(weight, weight[0], 7), Snake(*torch.zeros(2, 1536))
convolution.blocks_of = lambda of, *shape: TensorDescriptor.from_tensor(of, [*shape]) if all(shape) else None
launches.launch_qwen3 = lambda: convolution.convolve(x, layer, snake, 0, None, False)
launches.launch_omnivoice = lambda: None
launches.launch_products = lambda fp8: None
compile_kernels.SHARED_KIB[86] = 8
compile_kernels.main()
"""


def python(*arguments):
    """In a process of its own, as this one's Triton may be the interpreter."""
    # Triton settles the loads and the shared memory before LLVM's optimiser, which is a quarter of the time.
    environment = os.environ | {"TRITON_INTERPRET": "0", "DISABLE_LLVM_OPT": "1"}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def test_products_fit_each_card_and_have_vectorised_pipelined_loads():
    cards = ("80", "86", "89", "120")
    done = python("-m", "scripts.compile_kernels", "--products", "--capability", *cards)
    assert done.returncode == 0, done.stderr
    checked = {tuple(line.split()[:2]) for line in done.stdout.splitlines()}
    kernels = ("_conv", "_packed", "_paged", "_window", "convolve_kernel")
    assert checked >= {(card, kernel) for card in cards for kernel in kernels}


def test_scalar_loads_a_tile_too_large_and_a_kernel_left_out_are_faults():
    done = python("-c", WITH_DESCRIPTORS, "--products", "--capability", "86")
    assert done.returncode == 1
    assert "its main loop fetches 0% of its bytes by 16-byte cp.async" in done.stderr
    assert "the card has only 8 KiB of shared memory" in done.stderr
    assert "_packed: scripts/compiled/launches.py does not launch it" in done.stderr
