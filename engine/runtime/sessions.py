"""ONNX Runtime on the CPU."""

from __future__ import annotations

from typing import Any

import onnxruntime


def cpu_session(model: bytes, threads: int | None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads or 0
    options.log_severity_level = 3  # Errors only.
    # Spinning threads take the cores from the other workers.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
