"""`convolution.convolve` as one Triton kernel. Sizes are arguments, so no length compiles anything."""

from __future__ import annotations

import torch
import triton
import triton.language as tl
from torch import Tensor

from engine.omnivoice.convolution import Convolution

_ROWS = 128


@triton.jit
def _sine_squared(angle):
    # The library's sine, inlined for every element of a tile, takes seconds to compile. Good to 4e-7.
    turns = angle * 0.3183098861837907
    x = (turns - tl.floor(turns + 0.5)) * 3.141592653589793
    square = x * x
    series = 1 / 362880 - square * (1 / 39916800)
    series = 1 / 120 - square * (1 / 5040 - square * series)
    sine = x * (1 - square * (1 / 6 - square * series))
    return sine * sine


@triton.jit(do_not_specialize=["length", "taps", "dilation", "per_frame"])
def convolve_kernel(
    signal,
    weight,
    bias,
    alpha,
    live,
    residual,
    sums,
    snakes,
    length,
    inputs,
    outputs,
    taps,
    dilation,
    per_frame,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    DEPTH: tl.constexpr,
):
    # Neighbouring programs share their rows, which are then read from memory once.
    across = tl.cdiv(outputs, COLUMNS)
    rows = tl.program_id(0) // across * ROWS + tl.arange(0, ROWS)
    columns = tl.program_id(0) % across * COLUMNS + tl.arange(0, COLUMNS)
    is_column = columns < outputs
    slices = tl.cdiv(inputs, DEPTH)
    total = tl.zeros((ROWS, COLUMNS), tl.float32)
    for index in range(taps * slices):
        tap = index // slices
        channels = index % slices * DEPTH + tl.arange(0, DEPTH)
        times = rows + (tap - taps // 2) * dilation
        is_input = ((times >= 0) & (times < length))[:, None] & (channels < inputs)[None, :]
        left = tl.load(signal + times[:, None] * inputs + channels[None, :], is_input, 0.0)
        is_weight = (channels < inputs)[:, None] & is_column[None, :]
        right = tl.load(weight + (columns[None, :] * taps + tap) * inputs + channels[:, None], is_weight, 0.0)
        total = tl.dot(left, right, total)

    places = rows[:, None] * outputs + columns[None, :]
    is_output = (rows < length)[:, None] & is_column[None, :]
    total += tl.load(bias + columns, is_column, 0.0)[None, :]
    if residual is not None:
        total += tl.load(residual + places, is_output, 0.0)
    total = tl.where(tl.load(live + rows // per_frame, rows < length, 0)[:, None] != 0, total, 0.0)
    if sums is not None:
        tl.store(sums + places, total, is_output)
    if snakes is not None:
        frequency = tl.load(alpha + columns, is_column, 1.0)
        total += _sine_squared(frequency[None, :] * total) * (1 / (frequency + 1e-9))[None, :]
        tl.store(snakes + places, total.to(snakes.dtype.element_ty), is_output)


def convolve(
    signal: Tensor, layer: Convolution, live: Tensor, residual: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    length, (outputs, taps, inputs) = len(signal), layer.weight.shape
    keeps_sum = layer.keeps_sum or layer.alpha is None
    sums = signal.new_empty(length if keeps_sum else 0, outputs, dtype=torch.float32)
    snakes = signal.new_empty(0 if layer.alpha is None else length, outputs)
    tile = 64 if inputs >= 64 else 32
    convolve_kernel[(triton.cdiv(length, _ROWS) * triton.cdiv(outputs, tile),)](
        *(signal, layer.weight, layer.bias, layer.alpha, live, residual),
        *(result if len(result) else None for result in (sums, snakes)),
        *(length, inputs, outputs, taps, layer.dilation, length // len(live)),
        ROWS=_ROWS,
        COLUMNS=tile,
        DEPTH=tile,
        num_warps=4,
        num_stages=3,
    )
    return sums, snakes
