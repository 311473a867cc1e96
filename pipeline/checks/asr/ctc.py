"""CTC models that read the waveform, such as wav2vec 2.0, HuBERT and WavLM: the fast path."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.utils import parametrize
from transformers import AttentionInterface

from pipeline.checks.asr.convolutions import speed_up
from pipeline.checks.asr.heard import Heard, words_in
from pipeline.checks.asr.recogniser import Clip, Languages, Recogniser, Transcripts
from pipeline.languages.word_times import TimedWord

log = logging.getLogger(__name__)

_FRONT_END_SECONDS = 30
# cuDNN's attention would compile a kernel for every shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
# Under a graph's capture transformers 5.17 gives `sdpa` a mask, which rules out the fused kernels.
# For attention of another name it makes none.
_UNMASKED = "unmasked"
AttentionInterface.register(_UNMASKED, AttentionInterface()["sdpa"])


class WaveformCTC(Recogniser):
    """On a GPU a batch is one CUDA graph, which leaves the interpreter to the engine's thread."""

    batch_seconds = 200

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        for module in list(model.modules()):
            if parametrize.is_parametrized(module, "weight"):
                parametrize.remove_parametrizations(module, "weight")
        speed_up(model.base_model, slice_samples=_FRONT_END_SECONDS * self.sample_rate)
        if model.config._attn_implementation == "sdpa":
            model.set_attn_implementation(_UNMASKED)
        tokenizer = processor.tokenizer
        silent = set(tokenizer.all_special_tokens)
        space = getattr(tokenizer, "word_delimiter_token", None)
        tokens = tokenizer.convert_ids_to_tokens(list(range(model.config.vocab_size)))
        letters = [" " if token == space else "" if token in silent else token or "" for token in tokens]
        self._letters = np.array(letters, dtype=object)
        self._graphs: dict[tuple[int, int], tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}

    def batch_sizes(self, seconds: int) -> tuple[int, int]:
        if self.stream is None:
            return 1, 1
        return self.batch_seconds // seconds, max(self.batch_seconds // seconds // 4, 1)

    def warm(self) -> None:
        try:
            self._capture()
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError):
                raise
            self._graphs.clear()
            log.warning("The recogniser runs without CUDA graphs, which is slower: %s", error)
        torch.cuda.empty_cache()
        super().warm()

    def _capture(self) -> None:
        shapes = {
            (rows, length * self.sample_rate) for length in self.lengths for rows in self.batch_sizes(length)
        }
        pool = torch.cuda.graph_pool_handle()
        # In inference mode, the generator state that all graphs share would be read-only for the engine.
        with torch.no_grad(), self.on_stream(), sdpa_kernel(_ATTENTION):
            buffer = torch.zeros(self.batch_seconds * self.sample_rate, device=self.device)
            # The largest first, so that the others fit in the memory that it leaves in the pool.
            for rows, samples in sorted(shapes, key=self._footprint, reverse=True):
                audio = buffer[: rows * samples].view(rows, samples)
                self._best_path(audio)
                graph = torch.cuda.CUDAGraph()
                # Captured on its own stream, so that it shares no cuBLAS workspace with the engine's graphs.
                with torch.cuda.graph(graph, pool=pool, stream=self.stream, capture_error_mode="relaxed"):
                    ids = self._best_path(audio)
                self._graphs[rows, samples] = graph, audio, ids

    def _footprint(self, shape: tuple[int, int]) -> tuple[int, int]:
        """Samples in a slice of the convolutions, and in the batch."""
        rows, samples = shape
        return min(rows, _FRONT_END_SECONDS * self.sample_rate // samples) * samples, rows * samples

    def _best_path(self, audio: Tensor) -> Tensor:
        if self.processor.feature_extractor.do_normalize:
            variance, mean = torch.var_mean(audio, dim=1, correction=0, keepdim=True)
            audio = (audio - mean) * torch.rsqrt(variance + 1e-7)
        return self.model(audio.to(self.model.dtype)).logits.argmax(-1)

    def start(
        self, clips: Sequence[Clip], *, sample_rate: int, seconds: int, language: Languages
    ) -> Transcripts:
        with torch.no_grad(), self.on_stream():
            return self._recognise(self.upload(clips, sample_rate, seconds))

    def _recognise(self, audio: Tensor) -> Transcripts:
        rows, samples = audio.shape
        full, small = self.batch_sizes(samples // self.sample_rate)
        if captured := self._graphs.get((small if rows <= small else full, samples)):
            graph, inputs, outputs = captured
            inputs[:rows].copy_(audio)
            graph.replay()
            ids = outputs[:rows]
        else:
            ids = self._best_path(audio)
        paths = ids.to("cpu", non_blocking=True)
        copied = None if self.stream is None else self.stream.record_event(torch.cuda.Event(blocking=True))

        def transcripts() -> list[str]:
            if copied is not None:
                copied.synchronize()
            return [self._spell(path) for path in paths.numpy()]

        return transcripts

    def _spell(self, path: NDArray[np.int64]) -> str:
        changes = np.concatenate([[True], path[1:] != path[:-1]])
        letters = self._letters[path[changes]].tolist()

        def words() -> list[TimedWord]:
            seconds = self.model.config.inputs_to_logits_ratio / self.sample_rate
            return words_in(letters, (np.flatnonzero(changes) * seconds).tolist())

        return Heard(" ".join("".join(letters).lower().split()), words)
