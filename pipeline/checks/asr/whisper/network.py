"""Whisper's encoder and decoder on the weights of transformers' model, in shapes that a graph can hold."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

log = logging.getLogger(__name__)

_ALIGNMENT = 8
"""Tensor cores want sizes that are a multiple of this."""
_THINNING = 5
"""Whisper needs its padding to 30 s, but each frame of it can stand for this many."""


class Encoder:
    def __init__(self, encoder: Any, extractor: Any) -> None:
        self._encoder, self._extractor = encoder, extractor
        device = encoder.conv1.weight.device
        self._filters = torch.tensor(extractor.mel_filters.T, dtype=torch.float32, device=device)
        self._window = torch.hann_window(extractor.n_fft, device=device)
        self._taps = [conv.weight.mT.flatten(1) for conv in (encoder.conv1, encoder.conv2)]
        self._qkv = [_join_qkv(layer.self_attn) for layer in encoder.layers]
        # Products add straight to the residual stream, and leave their biases for each later norm to add.
        biases = [part.bias for layer in encoder.layers for part in (layer.self_attn.out_proj, layer.fc2)]
        self._shifts = torch.stack([torch.zeros_like(biases[0]), *biases]).cumsum(0, dtype=torch.float32)
        self._norm = _choose_norm(self._shifts[0], encoder.layer_norm)
        self._places: dict[tuple[int, int], Tensor] = {}

    def spectrogram(self, audio: Tensor) -> Tensor:
        """Rows by bands by frames, of 30 s however short the audio."""
        extractor = self._extractor
        audio = F.pad(audio, (0, extractor.n_samples - audio.shape[1]))
        bins = torch.stft(
            audio, extractor.n_fft, extractor.hop_length, window=self._window, return_complex=True
        )
        levels = (self._filters @ bins[..., :-1].abs().square()).clamp(min=1e-10).log10()
        return (torch.maximum(levels, levels.amax((1, 2), keepdim=True) - 8) + 4) / 4

    def __call__(self, spectrogram: Tensor, heard: int | None = None) -> Tensor:
        """Frames after the first `heard` are padding, of which only a few are computed."""
        encoder, x = self._encoder, spectrogram.mT
        for conv, taps in zip((encoder.conv1, encoder.conv2), self._taps, strict=True):
            windows = F.pad(x, (0, 0, 1, 1)).unfold(1, 3, conv.stride[0]).mT.flatten(2).contiguous()
            x = _gelu_of_linear(windows, taps, conv.bias)
        x += encoder.embed_positions.weight
        heard = heard or x.shape[1]
        x = torch.cat([x[:, :heard], x[:, heard::_THINNING]], 1)
        stream, shifts, width = x.flatten(0, 1), iter(self._shifts), x.shape[2]
        for layer, (weight, bias) in zip(encoder.layers, self._qkv, strict=True):
            normed, heads = self._norm(x, next(shifts), layer.self_attn_layer_norm), layer.self_attn.num_heads
            queries = F.linear(normed, weight[:width], bias[:width])
            # Repeated, so that the padding draws as much attention as ever.
            pairs = self._filled(F.linear(normed, weight[width:], bias[width:]), heard)
            parts = *_heads(queries, heads, parts=1), *_heads(pairs, heads, parts=2)
            attended = _merged(F.scaled_dot_product_attention(*parts))
            stream.addmm_(attended.flatten(0, 1), layer.self_attn.out_proj.weight.T)
            normed = self._norm(x, next(shifts), layer.final_layer_norm)
            stream.addmm_(
                _gelu_of_linear(normed, layer.fc1.weight, layer.fc1.bias).flatten(0, 1), layer.fc2.weight.T
            )
        return self._filled(self._norm(x, next(shifts), encoder.layer_norm), heard)

    def _filled(self, x: Tensor, heard: int) -> Tensor:
        """With each frame of padding repeated in the places that it stands for."""
        (rows, computed, _), frames = x.shape, self._encoder.config.max_source_positions
        if computed == frames:
            return x
        if (rows, heard) not in self._places:
            places = torch.arange(frames, device=x.device)
            places[heard:] = heard + (places[heard:] - heard) // _THINNING
            starts = torch.arange(rows, device=x.device)[:, None] * computed
            self._places[rows, heard] = (starts + places).flatten()
        return x.flatten(0, 1).index_select(0, self._places[rows, heard]).unflatten(0, (rows, frames))


class Decoder:
    """Attends to the encoder's output itself, with the keys' projection moved to the query's side.

    So a row keeps one copy of that output, in place of keys and values for each layer.
    """

    def __init__(self, decoder: Any) -> None:
        self._decoder, self.frames = decoder, decoder.config.max_source_positions
        self._qkv = [_join_qkv(layer.self_attn) for layer in decoder.layers]
        table = decoder.embed_tokens.weight
        self.head = F.pad(table, (0, 0, 0, -len(table) % _ALIGNMENT))
        table.data = self.head[: len(table)]

    def audio(self, rows: int) -> Tensor:
        """Room for the encoder's output, which fills the first `frames` of each row."""
        return self.head.new_zeros(rows, self.frames + -self.frames % _ALIGNMENT, self.head.shape[1])

    def cache(self, rows: int, tokens: int) -> Tensor:
        """Rows by layers by keys and values by heads by tokens by features."""
        attention = self._decoder.layers[0].self_attn
        return self.head.new_zeros(rows, len(self._qkv), 2, attention.num_heads, tokens, attention.head_dim)

    def __call__(self, tokens: Tensor, positions: Tensor, audio: Tensor, cache: Tensor) -> Tensor:
        """The logits after each of the tokens, which are at the same positions in every row."""
        x = self._embed(tokens, positions)
        for _ in self._layers(x, positions, audio, cache):
            pass
        return F.linear(self._decoder.layer_norm(x), self.head)

    def attention(self, tokens: Tensor, audio: Tensor) -> Iterator[Tensor]:
        """Of one row, layer after layer: heads by tokens by frames."""
        positions = torch.arange(len(tokens), device=tokens.device)
        x, cache = self._embed(tokens[None], positions), self.cache(1, len(tokens))
        for weights in self._layers(x, positions, audio[None], cache):
            yield weights.view(len(tokens), -1, len(audio)).transpose(0, 1)

    def _embed(self, tokens: Tensor, positions: Tensor) -> Tensor:
        return self._decoder.embed_tokens(tokens) + self._decoder.embed_positions.weight[positions]

    def _layers(self, x: Tensor, positions: Tensor, audio: Tensor, cache: Tensor) -> Iterator[Tensor]:
        """Adds each layer to `x` in place, and yields its attention to the audio."""
        unseen = torch.arange(cache.shape[-2], device=x.device) > positions[:, None]
        mask = x.new_zeros(unseen.shape).masked_fill_(unseen, -torch.inf)
        for layer, qkv, past in zip(self._decoder.layers, self._qkv, cache.unbind(1), strict=True):
            heads = _heads(F.linear(layer.self_attn_layer_norm(x), *qkv), layer.self_attn.num_heads)
            past.index_copy_(3, positions, heads[1:].transpose(0, 1))
            attended = F.scaled_dot_product_attention(heads[0], past[:, 0], past[:, 1], mask)
            x += layer.self_attn.out_proj(_merged(attended))
            weights = _listen(layer.encoder_attn, layer.encoder_attn_layer_norm(x), audio, self.frames)
            x += _gather(layer.encoder_attn, weights @ audio, x.shape)
            x += layer.fc2(_gelu_of_linear(layer.final_layer_norm(x), layer.fc1.weight, layer.fc1.bias))
            yield weights


def _listen(attention: Any, x: Tensor, audio: Tensor, frames: int) -> Tensor:
    """Rows by tokens and heads by frames."""
    rows, tokens, width = x.shape
    heads = attention.num_heads
    keys = attention.k_proj.weight.view(heads, -1, width)
    queries = (attention.q_proj(x) * attention.scaling).view(rows * tokens, heads, -1).transpose(0, 1)
    probes = (queries @ keys).transpose(0, 1).reshape(rows, tokens * heads, width)
    scores = probes @ audio.mT
    scores[..., frames:] = -torch.inf
    return scores.softmax(-1)


def _gather(attention: Any, heard: Tensor, shape: torch.Size) -> Tensor:
    (rows, tokens, width), heads = shape, attention.num_heads
    values = attention.v_proj.weight.view(heads, -1, width)
    mixed = heard.view(rows * tokens, heads, width).transpose(0, 1) @ values.mT
    return attention.out_proj(mixed.transpose(0, 1).reshape(shape) + attention.v_proj.bias)


def _join_qkv(attention: Any) -> tuple[Tensor, Tensor]:
    """One product for three. The model's own weights become views of it, so that they take no more memory."""
    parts = attention.q_proj, attention.k_proj, attention.v_proj
    weight = torch.cat([part.weight for part in parts])
    for part, rows in zip(parts, weight.chunk(3), strict=True):
        part.weight.data = rows
    return weight, torch.cat([parts[0].bias, torch.zeros_like(parts[0].bias), parts[2].bias])


def _heads(qkv: Tensor, heads: int, parts: int = 3) -> Tensor:
    return qkv.unflatten(-1, (parts, heads, -1)).permute(2, 0, 3, 1, 4)


def _merged(heads: Tensor) -> Tensor:
    return heads.transpose(1, 2).flatten(2)


def _choose_norm(zeros: Tensor, norm: Any) -> Callable[[Tensor, Tensor, Any], Tensor]:
    if zeros.is_cuda:
        try:
            from pipeline.checks.asr.whisper.kernels import shifted_norm

            shifted_norm(norm.weight, zeros, norm)
            return shifted_norm
        except Exception as error:
            log.warning("Triton cannot run here, so Whisper is a little slower: %s", error)
    return lambda x, shift, norm: norm((x + shift).to(x.dtype))


def _gelu_of_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """On a card this is one kernel, which saves a pass over the widest activations."""
    return torch._addmm_activation(bias, x.flatten(0, 1), weight.T, use_gelu=True).unflatten(0, x.shape[:2])
