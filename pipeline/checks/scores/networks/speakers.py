"""Speaker models: from a window of speech to a vector that is near those of the same voice."""

from __future__ import annotations

from pathlib import Path

import torch
import transformers
from torch import Tensor, nn
from transformers.audio_utils import mel_filter_bank

from pipeline.checks.asr.convolutions import speed_up
from pipeline.checks.asr.loading import missing_weights
from pipeline.checks.scores.networks.network import SAMPLE_RATE, Network

_FFT, _HOP, _MELS = 400, 160, 40
_LEVEL = 10 ** (-24 / 20)
"""The model reads powers, not their logarithms, so a take's loudness would pass for a trait of its voice."""


class Resemblyzer(Network):
    """The GE2E encoder of Wan et al., 2018. It stays in float32, as its input is not bounded."""

    seconds, gpu_rows, cpu_rows = 1.6, 512, 32
    limit = 0.72
    window: Tensor
    filters: Tensor

    def __init__(self, width: int = 256) -> None:
        super().__init__()
        self.lstm, self.linear = nn.LSTM(_MELS, width, 3, batch_first=True), nn.Linear(width, width)
        filters = mel_filter_bank(_FFT // 2 + 1, _MELS, 0, SAMPLE_RATE / 2, SAMPLE_RATE, "slaney", "slaney")
        self.register_buffer("filters", torch.from_numpy(filters).float(), persistent=False)
        self.register_buffer("window", torch.hann_window(_FFT), persistent=False)

    @classmethod
    def read(cls, file: Path) -> Resemblyzer:
        weights = torch.load(file, map_location="cpu", weights_only=True)["model_state"]
        network = cls(len(weights["linear.bias"]))
        network.load_state_dict({name: weights[name] for name in network.state_dict()})
        return network

    def forward(self, audio: Tensor, lengths: Tensor) -> Tensor:
        audio = audio * (_LEVEL * torch.rsqrt(audio.square().mean(1, keepdim=True) + 1e-12))
        frames = nn.functional.pad(audio, (_FFT // 2, _FFT // 2 - 1)).unfold(1, _FFT, _HOP)
        power = torch.view_as_real(torch.fft.rfft(frames * self.window)).square().sum(-1)
        _, (hidden, _) = self.lstm(power @ self.filters)
        return self.linear(hidden[-1]).relu()


class XVector(Network):
    """Any x-vector model of transformers that reads the waveform, such as WavLM's or UniSpeech-SAT's."""

    seconds, gpu_rows = 4.0, 48
    # Some make tensors on the host as they go.
    can_be_captured = False

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model, report = transformers.AutoModelForAudioXVector.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True
        )
        if missing := missing_weights(report):
            raise ValueError(f"it has no weights for {missing[0]}.")
        extractor = transformers.AutoFeatureExtractor.from_pretrained(folder)
        if self.model.main_input_name != "input_values" or extractor.sampling_rate != SAMPLE_RATE:
            raise ValueError("it does not read a 16 kHz waveform.")
        self._normalises = extractor.do_normalize

    def place(self, device: torch.device, half: torch.dtype) -> None:
        self.to(device, half)
        speed_up(self.model.base_model, slice_samples=30 * SAMPLE_RATE)

    def forward(self, audio: Tensor, lengths: Tensor) -> Tensor:
        if self._normalises:
            audio = nn.functional.layer_norm(audio, audio.shape[1:], eps=1e-7)
        return self.model(audio.to(self.model.dtype)).embeddings
