"""The operations of a mode, in the precision that was asked for."""

from __future__ import annotations

import torch

from engine.errors import DeviceError
from engine.ops import Ops
from engine.protocol import EngineOptions

DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def in_precision(ops: Ops, options: EngineOptions) -> Ops:
    if options.precision is None or DTYPES[options.precision] == ops.dtype:
        return ops
    if ops.fused:
        raise DeviceError(f"The fused kernels do not run in {options.precision}.")
    return Ops(ops.device, DTYPES[options.precision])
