"""OmniVoice's codec without its backbone."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from engine.omnivoice import finish
from engine.omnivoice.model import load_codec
from engine.omnivoice.take import Codes
from engine.ops import Ops
from engine.runtime.weights import read_json
from engine.speech import to_pcm
from engine.voice import Clip, Voice


class OmniVoiceCoder:
    @torch.no_grad()
    def __init__(self, folder: Path, device: str) -> None:
        codec, self._device = read_json(folder / "audio_tokenizer/config.json"), torch.device(device)
        self.codebooks: int = read_json(folder / "config.json")["num_audio_codebook"]
        self.codebook_size, self._rate = codec["codebook_size"], codec["sample_rate"]
        self._decoder, self._encoder = load_codec(folder, Ops(self._device, torch.float32), self.codebooks)

    def encode(self, clip: Clip) -> Codes:
        return self._encoder.as_it_is(clip)

    @torch.no_grad()
    def decode(self, pieces: Sequence[Codes], voice: Voice | None) -> NDArray[np.int16]:
        """Trimmed, levelled and faded, as a take is. A clone is as loud as its clip."""
        decoded, places = self._decoder([torch.tensor(piece, device=self._device) for piece in pieces])
        whole = decoded.cpu().numpy()
        samples = finish.trimmed(finish.join([whole[place] for place in places], self._rate), self._rate)
        if not len(samples):
            return to_pcm(whole)
        gain = finish.gain_for(samples, self._encoder(voice.clip).rms if voice and voice.clip else None)
        return to_pcm(finish.frame(samples, self._rate, gain))
