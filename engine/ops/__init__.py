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


def choose_dtype(device: torch.device) -> torch.dtype:
    """bf16 where the card has it, else fp32: these models overflow in fp16."""
    if device.type == "cuda" and torch.cuda.get_device_capability(device) >= (8, 0):
        return torch.bfloat16
    return torch.float32


def make_ops(mode: Mode, device: torch.device) -> tuple[Ops, tuple[str, ...]]:
    """The operations of a mode, and the reason if they are not its fastest."""
    reasons = (portable.REASON,) if portable.is_forced() else ()
    if mode == "torch":
        return Ops(device, choose_dtype(device)), ()
    if device.type != "cuda":
        raise DeviceError(f"The mode {mode} needs an NVIDIA card; on the CPU use the mode torch.")
    for reason in reasons:
        log.warning(reason)
    if mode != "torch-graph":
        from engine.ops.flashinfer import FlashInferOps

        return FlashInferOps(device, choose_dtype(device)), reasons
    try:
        from engine.ops.fused import FusedOps

        return FusedOps(device, choose_dtype(device)), reasons
    except Exception as error:
        reason = f"Triton cannot run here, so the graphs hold plain torch operations: {error}"
        log.warning(reason)
        return Ops(device, choose_dtype(device)), (reason,)
