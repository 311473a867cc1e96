"""Matrix products in bf16 or FP8, with scales, bias, gate or residual fused in.

One program sums each output in one order, whatever the tile. So a row's result does not depend on how many
rows there are, as it does with cuBLAS.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.ops.kernels.common import blocks_of, is_hopper, load_block, multiprocessors
from engine.ops.types import Matrix, Scaled


class Tile(NamedTuple):
    rows: int
    columns: int
    warps: int
    stages: int
    resident: int
    """Programs that fit a multiprocessor at once."""
    cost: float
    """Its time for each output, against the best tile's."""


# Measured on an H100.
HOPPER_TILES = (
    Tile(128, 256, 8, 4, 1, 1.0),
    Tile(128, 128, 4, 5, 1, 1.1),
    Tile(64, 128, 4, 6, 1, 1.45),
)
PORTABLE_TILES = (Tile(128, 128, 4, 4, 1, 1.0), Tile(64, 64, 4, 4, 2, 1.6))


def choose_tile(rows: int, outputs: int, device: torch.device, *, widest: int) -> Tile:
    """Large tiles are the faster, unless their last wave leaves much of the card idle."""

    def time(tile: Tile) -> float:
        tiles = triton.cdiv(rows, tile.rows) * triton.cdiv(outputs, tile.columns)
        return triton.cdiv(tiles, multiprocessors(device)) * tile.rows * tile.columns * tile.cost

    tiles = HOPPER_TILES if is_hopper(device) else PORTABLE_TILES
    return min((tile for tile in tiles if tile.columns <= widest), key=time)


@triton.jit
def _store(y, out, row, column, rows, width, ADD: tl.constexpr):
    if isinstance(out, tl.tensor):
        down, across = row + tl.arange(0, y.shape[0])[:, None], column + tl.arange(0, y.shape[1])[None, :]
        places, inside = out + down * width + across, (down < rows) & (across < width)
        if ADD:
            y += tl.load(places, inside).to(tl.float32)
        tl.store(places, y, inside)
    elif ADD:
        # The copy engine adds while the next tile is computed.
        out.atomic_add([row, column], y.to(out.dtype))
    else:
        out.store([row, column], y.to(out.dtype))


@triton.jit(do_not_specialize=["rows"])
def _matmul(
    x, weight, x_scales, weight_scales, bias, out, rows, outputs, inputs,
    BLOCK_M: tl.constexpr, BLOCK_N: tl.constexpr, BLOCK_K: tl.constexpr,
    PROGRAMS: tl.constexpr, GATED: tl.constexpr, ADD: tl.constexpr, FLAT: tl.constexpr,
):  # fmt: skip
    row_tiles, column_tiles = tl.cdiv(rows, BLOCK_M), tl.cdiv(outputs, BLOCK_N)
    for tile in tl.range(tl.program_id(0), row_tiles * column_tiles, PROGRAMS, flatten=FLAT):
        # Tiles go down bands of 16 row tiles, so that both operands stay in the L2 cache.
        band, within = tile // (16 * column_tiles) * 16, tile % (16 * column_tiles)
        height = tl.minimum(row_tiles - band, 16)
        row, column = (band + within % height) * BLOCK_M, within // height * BLOCK_N
        total = tl.zeros((BLOCK_M, BLOCK_N), tl.float32)
        for block in range(tl.cdiv(inputs, BLOCK_K)):
            left = load_block(x, row, block * BLOCK_K, rows - 1, inputs, BLOCK_M, BLOCK_K)
            right = load_block(weight, column, block * BLOCK_K, outputs - 1, inputs, BLOCK_N, BLOCK_K)
            total = tl.dot(left, right.T, total)
        down, across = row + tl.arange(0, BLOCK_M), column + tl.arange(0, BLOCK_N)
        if x_scales is not None:
            total *= tl.load(x_scales + down, down < rows)[:, None]
            total *= tl.load(weight_scales + across, across < outputs)[None, :]
        if bias is not None:
            total += tl.load(bias + across, across < outputs).to(tl.float32)[None, :]
        if GATED:
            gate, up = tl.split(tl.reshape(total, (BLOCK_M, BLOCK_N // 2, 2)))
            _store(gate * tl.sigmoid(gate) * up, out, row, column // 2, rows, outputs // 2, ADD)
        else:
            # By halves, which leaves shared memory for one more stage of loads.
            low, high = tl.split(tl.permute(tl.reshape(total, (BLOCK_M, 2, BLOCK_N // 2)), (0, 2, 1)))
            _store(low, out, row, column, rows, outputs, ADD)
            _store(high, out, row, column + BLOCK_N // 2, rows, outputs, ADD)


def matmul(
    x: Matrix,
    weight: Matrix,
    *,
    dtype: torch.dtype,
    bias: Tensor | None = None,
    gated: bool = False,
    add_to: Tensor | None = None,
) -> Tensor:
    """`x` times the transposed weight; both are scaled, or neither. `gated` gives silu(gate) * up."""
    (left, left_scales), (right, right_scales) = (
        (each.values, each.scales) if isinstance(each, Scaled) else (each.contiguous(), None)
        for each in (x, weight)
    )
    (rows, inputs), outputs, device = left.shape, len(right), left.device
    out = add_to if add_to is not None else left.new_empty(rows, outputs // (1 + gated), dtype=dtype)
    tile = choose_tile(rows, outputs, device, widest=512 // dtype.itemsize)
    depth = (128 if is_hopper(device) else 64) // left.itemsize
    programs = multiprocessors(device) * tile.resident
    _matmul[(programs,)](
        blocks_of(left, tile.rows, depth), blocks_of(right, tile.columns, depth),
        left_scales, right_scales, bias, blocks_of(out, tile.rows, tile.columns // 2),
        rows, outputs, inputs, tile.rows, tile.columns, depth, programs,
        gated, add_to is not None, is_hopper(device), num_warps=tile.warps, num_stages=tile.stages,
    )  # fmt: skip
    return out
