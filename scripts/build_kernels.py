"""Compiles the FlashInfer kernels that Quire calls, so that no new node has to. It needs nvcc, but no card.

    FLASHINFER_CUDA_ARCH_LIST="8.0 8.9 9.0a" python -m scripts.build_kernels

They go into FlashInfer's own package, which then uses them on every card: list all that the cluster has.
"""

import os
import shutil
import sys

import torch
from flashinfer.jit import gen_batch_prefill_module

HEAD_DIM = 128
"""Of Qwen3-TTS and OmniVoice. Another size, or fp16, is compiled at its first use."""


def main() -> None:
    if not (cards := os.environ.get("FLASHINFER_CUDA_ARCH_LIST", "").split()):
        sys.exit(__doc__)
    # As `engine.ops.flashinfer` chooses.
    for backend in ["fa2", "fa3"] if any(card.startswith("9.") for card in cards) else ["fa2"]:
        module = gen_batch_prefill_module(
            backend,
            dtype_q=torch.bfloat16,
            dtype_kv=torch.bfloat16,
            dtype_o=torch.bfloat16,
            dtype_idx=torch.int32,
            head_dim_qk=HEAD_DIM,
            head_dim_vo=HEAD_DIM,
            pos_encoding_mode=0,
            use_sliding_window=False,
            use_logits_soft_cap=False,
            use_fp16_qk_reduction=False,
        )
        module.build(verbose=False)
        module.aot_path.parent.mkdir(parents=True, exist_ok=True)
        print(shutil.copy(module.jit_library_path, module.aot_path))


if __name__ == "__main__":
    main()
