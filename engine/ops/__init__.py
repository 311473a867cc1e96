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

_DTYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32, "fp8": torch.bfloat16}
_FP8_CAPABILITY = (8, 9)


def choose_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the card has it, else fp32: fp16 suits only some models."""
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.bfloat16
    return torch.float32


def make_ops(
    mode: Mode, device: torch.device, precision: str | None = None, reproducible: bool = False
) -> tuple[Ops, tuple[str, ...]]:
    """The operations of a mode, and the reason if they are not its fastest."""
    dtype = _DTYPES[precision] if precision else choose_dtype(device)
    if precision == "bf16" and device.type == "cuda" and choose_dtype(device) != dtype:
        raise DeviceError("bf16 needs a card of compute capability 8.0 or more. Use another --precision.")
    if precision == "fp8" and device.type != "cuda":
        # Only emulated, to measure its error, and most processors are slow in bf16.
        dtype = torch.float32
    elif precision == "fp8" and torch.cuda.get_device_capability(device) < _FP8_CAPABILITY:
        raise DeviceError("fp8 needs a card of compute capability 8.9 or more. Use another --precision.")
    choices = {"fp8": precision == "fp8", "reproducible": reproducible}
    reasons = (portable.REASON,) if portable.is_forced() else ()
    if mode == "torch":
        return Ops(device, dtype, **choices), ()
    if device.type != "cuda":
        raise DeviceError(f"The mode {mode} needs an NVIDIA card; on the CPU use the mode torch.")
    for reason in reasons:
        log.warning(reason)
    # FlashInfer chooses its tiles by the batch, so its results would not repeat.
    if mode != "torch-graph" and not reproducible:
        from engine.ops.flashinfer import FlashInferOps

        return FlashInferOps(device, dtype, waits=mode == "flashinfer", **choices), reasons
    try:
        from engine.ops.fused import FusedOps

        return FusedOps(device, dtype, **choices), reasons
    except Exception as error:
        if mode != "torch-graph":
            raise
        reason = f"Triton cannot run here, so the graphs hold plain torch operations: {error}"
        log.warning(reason)
        return Ops(device, dtype, **choices), (reason,)
