"""Every tensor operation that the models use: in plain torch, and again in Triton or FlashInfer."""

from __future__ import annotations

import logging

import torch

from engine.errors import DeviceError
from engine.ops import portable
from engine.ops.plain import Ops
from engine.protocol import Mode

log = logging.getLogger(__name__)

__all__ = ["Ops", "choose_dtype", "make_ops"]

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def choose_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the card has it, else fp32: fp16 suits only some models."""
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.bfloat16
    return torch.float32


def make_ops(mode: Mode, device: torch.device, precision: str | None = None) -> tuple[Ops, tuple[str, ...]]:
    """The operations of a mode, and the reason if they are not its fastest."""
    dtype = _DTYPES[precision] if precision else choose_dtype(device)
    if precision == "bf16" and device.type == "cuda" and choose_dtype(device) != dtype:
        raise DeviceError("bf16 needs a card of compute capability 8.0 or more. Use another --precision.")
    reasons = (portable.REASON,) if portable.is_forced() else ()
    if mode == "torch":
        return Ops(device, dtype), ()
    if device.type != "cuda":
        raise DeviceError(f"The mode {mode} needs an NVIDIA card; on the CPU use the mode torch.")
    for reason in reasons:
        log.warning(reason)
    if mode != "torch-graph":
        from engine.ops.flashinfer import FlashInferOps

        return FlashInferOps(device, dtype), reasons
    try:
        from engine.ops.fused import FusedOps

        return FusedOps(device, dtype), reasons
    except Exception as error:
        reason = f"Triton cannot run here, so the graphs hold plain torch operations: {error}"
        log.warning(reason)
        return Ops(device, dtype), (reason,)
