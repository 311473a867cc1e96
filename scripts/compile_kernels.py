"""Compiles the Triton kernels for a card, on a machine that has none, and prints what each one uses.

    python -m scripts.compile_kernels [--capability 80 86 89 120] [--products]

The interpreter proves what a kernel computes. This proves that it compiles at full size and fits the card;
and, on the portable path, that every kernel with a matrix product has vectorised, pipelined loads.
For capability 90 it needs cuda-bindings and NVRTC, as torch's CUDA builds bring them.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator

import torch

from engine.ops.fused import compile_cuda_kernels
from engine.ops.kernels import common
from scripts.compiled import compiler, launches, loads

SHARED_KIB = {80: 163, 86: 99, 89: 99, 90: 227, 100: 227, 120: 99}
HOPPER_ONLY = {"_packed_groups"}


def faults(capability: int, products_only: bool) -> Iterator[str]:
    products = compiler.product_kernels()
    with compiler.compiling(capability, products if products_only else None) as compiled:
        hopper = common.is_hopper(torch.device("cpu"))
        launches.launch_qwen3()
        launches.launch_products(fp8=capability >= 89)
        launches.launch_omnivoice()
    if capability == 90 and not products_only:
        print(f" 90 {len(compile_cuda_kernels())} kernels in CUDA C++")
    for name in products - {binary.name for binary in compiled.values()} - (set() if hopper else HOPPER_ONLY):
        yield f"{name}: scripts/compiled/launches.py does not launch it"
    for binary in compiled.values():
        label = compiler.describe(binary)
        print(f"{capability:>3} {label}")
        if binary.metadata.shared > SHARED_KIB[capability] << 10:
            yield f"{label}: the card has only {SHARED_KIB[capability]} KiB of shared memory"
        fault = loads.fault(binary.asm["ptx"], has_loop="scf.for" in binary.asm["ttir"])
        if fault and binary.name in products and not hopper:
            yield f"{label}: {fault}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--capability", type=int, nargs="+", choices=SHARED_KIB, default=[90])
    parser.add_argument("--products", action="store_true", help="only matrix products, and only to PTX")
    given = parser.parse_args()
    found = [f"{each:>3} {fault}" for each in given.capability for fault in faults(each, given.products)]
    sys.exit("\n".join(found) or None)


if __name__ == "__main__":
    main()
