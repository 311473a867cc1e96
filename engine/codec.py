"""A model's codec by itself: from codes to a take, and from audio to codes."""

from __future__ import annotations

import os
import pkgutil
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.accel import how_to_install_torch, inspect_host, is_installed
from engine.catalog import ModelInfo, codec_of, describe, download, pin
from engine.errors import ModelError, RequestError
from engine.protocol import Coder
from engine.speech import Audio
from engine.voice import Clip, Voice


class Codec:
    """It computes in fp32, a take at a time, and loads none of the model's other weights."""

    def __init__(
        self,
        model: str | os.PathLike[str] | ModelInfo,
        *,
        device: str | None = None,
        revision: str | None = None,
    ) -> None:
        info = model if isinstance(model, ModelInfo) else describe(model)
        kind = codec_of(info)
        if not is_installed("torch"):
            raise ModelError(f"{info.label} needs torch: {how_to_install_torch()}")
        self.name, self.rate, self.sample_rate = kind.name, kind.rate, info.sample_rate
        construct = pkgutil.resolve_name(kind.coder)
        self._coder: Coder = construct(download(pin(info, revision)), inspect_host(device).device)

    def decode(
        self, codes: ArrayLike, *, pieces: Sequence[int] | None = None, voice: Voice | None = None
    ) -> Audio:
        """`pieces` are the frames in each part that was spoken by itself, and `voice` is a clone's."""
        frames, books, size = np.asarray(codes), self._coder.codebooks, self._coder.codebook_size
        if frames.ndim != 2 or frames.shape[1] != books or not len(frames) or frames.dtype.kind not in "iu":
            raise RequestError(
                f"Codes are frames of {books} whole numbers; these have the shape {frames.shape}."
            )
        if frames.min() < 0 or frames.max() >= size:
            raise RequestError(f"The codes of {self.name} are from 0 to {size - 1}.")
        lengths = [len(frames)] if pieces is None or not len(pieces) else list(pieces)
        if sum(lengths) != len(frames) or min(lengths) < 1:
            raise RequestError(f"The pieces {lengths} do not make up {len(frames)} frames.")
        parts = np.split(frames.astype(np.int16), np.cumsum(lengths[:-1], dtype=int))
        pcm = self._coder.decode(parts, voice if voice and voice.clip else None)
        return Audio(id="", pcm=pcm, sample_rate=self.sample_rate)

    def encode(self, samples: NDArray[np.floating], sample_rate: int) -> NDArray[np.int16]:
        """Frames by codebooks, from mono samples between -1 and 1."""
        if samples.ndim != 1 or not len(samples) or samples.dtype.kind != "f":
            raise RequestError("Samples are floats of one channel, as in `Speech.samples`.")
        return self._coder.encode(Clip(samples=samples.astype(np.float32), sample_rate=sample_rate))
