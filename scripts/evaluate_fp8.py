"""Measures the FP8 tier's error on a trained decoder, through our own layers, with FP8 emulated on the CPU.

python -m scripts.evaluate_fp8 HuggingFaceTB/SmolLM2-135M BOOK.txt

Random weights have no outliers, and trained ones do. MODEL is a Llama or Qwen3 with tied embeddings.
"""

from __future__ import annotations

from pathlib import Path

import click
import torch
import torch.nn.functional as F
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer
from torch import Tensor

from engine.divergence import compare
from engine.ops import make_ops
from engine.ops.types import Rotation
from engine.runtime.transformer import Transformer
from engine.runtime.weights import Weights, read_json


def predict(folder: Path, passages: Tensor, precision: str) -> tuple[Tensor, float]:
    """The logits after each token, and the largest key or value that the cache would hold."""
    ops, config = make_ops("torch", torch.device("cpu"), precision)[0], read_json(folder / "config.json")
    config.setdefault("head_dim", config["hidden_size"] // config["num_attention_heads"])
    weights, length = Weights(folder, ops.device, ops.dtype), passages.shape[1]
    body = Transformer(
        ops, weights, "model", config, positions=length, qk_norm=config["model_type"] == "qwen3"
    )
    table = weights.take("model.embed_tokens.weight", config["vocab_size"], body.width)
    attention, largest = ops.packed_attention(body.heads, causal=True), []
    attention.plan([length] * len(passages))

    def attend(_: int, qkv: Tensor, rotation: Rotation) -> Tensor:
        ops.rotate(qkv, rotation, torch.arange(length).repeat(len(passages)))
        for cached in body.heads.split(qkv)[1:]:
            largest.append(cached.abs().max().item())
            cached.copy_(cached.to(body.cache_dtype))
        return attention(qkv)

    return ops.norm_linear(body(table[passages.flatten()], attend), body.norm, table).float(), max(largest)


@click.command(help=__doc__)
@click.argument("model")
@click.argument("book", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--passages", default=8, show_default=True)
@click.option("--tokens", default=256, show_default=True, help="In each passage.")
def main(model: str, book: Path, passages: int, tokens: int) -> None:
    folder = Path(
        snapshot_download(model, allow_patterns=["model.safetensors", "config.json", "tokenizer.json"])
    )
    text = " ".join(book.read_text("utf-8", errors="replace").split())
    ids = torch.tensor(Tokenizer.from_file(str(folder / "tokenizer.json")).encode(text).ids)
    # Evenly through the book, without its front and back matter.
    chosen = torch.stack([part[: tokens + 1] for part in ids.chunk(passages + 2)[1:-1]])
    click.echo("| Precision | Perplexity | Divergence, nats | Same likeliest token | Largest in the cache |")
    click.echo("| --- " * 5 + "|")
    reference = None
    for precision in ("fp32", "bf16", "fp8"):
        logits, largest = predict(folder, chosen[:, :-1], precision)
        reference = logits if reference is None else reference
        nats, same = compare(reference, logits).mean(0).tolist()
        perplexity = F.cross_entropy(logits, chosen[:, 1:].flatten()).exp().item()
        click.echo(f"| {precision} | {perplexity:.2f} | {nats:.4f} | {same:.1%} | {largest:.0f} |")


if __name__ == "__main__":
    main()
