"""A clip to codes, with transformers' DAC encoder and HuBERT.

transformers' class for the whole codec cannot be imported without torchaudio, so the parts are joined here.
"""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import DacConfig, HubertConfig, HubertModel
from transformers.models.dac.modeling_dac import DacEncoder

from engine.errors import ClipError
from engine.omnivoice.finish import CLIP_RMS
from engine.omnivoice.quantizer import Quantizer
from engine.omnivoice.resample import resample
from engine.omnivoice.script import Reference
from engine.omnivoice.silence import trim_silence
from engine.runtime.weights import Weights
from engine.voice import Clip

LONGEST_CLIP = 60
"""Seconds."""
_REMEMBERED_CLIPS = 4096


def _load(weights: Weights, prefix: str, make: Callable[[], nn.Module]) -> nn.Module:
    with torch.device("meta"):
        module = make()
    state = {name: weights.exact(f"{prefix}.{name}", *t.shape) for name, t in module.state_dict().items()}
    module.load_state_dict(state, assign=True)
    return module.eval().requires_grad_(False)


class _SemanticBlock(nn.Module):
    def __init__(self, width: int, dilations: list[int]) -> None:
        super().__init__()
        self.res_units = nn.ModuleList(
            nn.Sequential(
                OrderedDict(
                    elu1=nn.ELU(),
                    conv1=nn.Conv1d(width, width, 3, padding=dilation, dilation=dilation, bias=False),
                    elu2=nn.ELU(),
                    conv2=nn.Conv1d(width, width, 1, bias=False),
                )
            )
            for dilation in dilations
        )
        self.conv = nn.Conv1d(width, width, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        for unit in self.res_units:
            x = x + unit(x)
        return self.conv(x)


def _semantic_convolutions(config: Mapping[str, Any]) -> nn.Module:
    width = config["semantic_model_config"]["hidden_size"]
    blocks = nn.Sequential(*(_SemanticBlock(width, config["block_dilations"]) for _ in config["strides"]))
    return nn.Sequential(
        OrderedDict(conv=nn.Conv1d(width, width, 3, padding=1, bias=False), conv_blocks=blocks)
    )


class ClipEncoder:
    """Runs in fp32, once for each clip."""

    def __init__(self, weights: Weights, config: Mapping[str, Any], quantizer: Quantizer) -> None:
        acoustic, semantic = config["acoustic_model_config"], config["semantic_model_config"]
        self._device, self._quantizer = weights.device, quantizer
        self._rate, self._semantic_rate = config["sample_rate"], config["semantic_sample_rate"]
        self._hop, self._semantic_hop = (
            math.prod(acoustic["downsampling_ratios"]),
            config["downsample_factor"],
        )
        self._acoustic = _load(weights, "acoustic_encoder", lambda: DacEncoder(DacConfig.from_dict(acoustic)))
        self._hubert = _load(weights, "semantic_model", lambda: HubertModel(HubertConfig.from_dict(semantic)))
        self._semantic = _load(weights, "encoder_semantic", lambda: _semantic_convolutions(config))
        self._mix = _load(weights, "fc", lambda: nn.Linear(quantizer.width, quantizer.width))
        self._known: OrderedDict[str, Reference] = OrderedDict()
        self.bytes_per_second = 5 * self._rate * acoustic["encoder_hidden_size"] * 4
        # On its own stream, waiting for a clip's codes does not drain the steps that are queued.
        self._stream = torch.cuda.Stream(self._device) if self._device.type == "cuda" else None
        if self._stream is not None:
            self._stream.wait_stream(torch.cuda.current_stream(self._device))

    def __call__(self, clip: Clip) -> Reference:
        if clip.digest not in self._known:
            with torch.inference_mode(), torch.cuda.stream(self._stream):
                self._known[clip.digest] = self._prepare(clip)
            if len(self._known) > _REMEMBERED_CLIPS:
                self._known.popitem(last=False)
        self._known.move_to_end(clip.digest)
        return self._known[clip.digest]

    @torch.inference_mode()
    def as_it_is(self, clip: Clip) -> NDArray[np.int16]:
        """The codes of all of it, neither levelled nor trimmed."""
        samples = resample(torch.tensor(clip.samples, device=self._device), clip.sample_rate, self._rate)
        return self._encode(F.pad(samples, (0, -len(samples) % self._hop))).short().cpu().numpy()

    def _prepare(self, clip: Clip) -> Reference:
        if not 0 < clip.duration <= LONGEST_CLIP:
            raise ClipError(f"The clip lasts {clip.duration:.0f} s. Use 3 to 10 s of speech.")
        if not np.isfinite(clip.samples).all():
            raise ClipError("The clip holds samples that are not numbers.")
        given = torch.tensor(clip.samples, dtype=torch.float32, device=self._device)
        samples = resample(given, clip.sample_rate, self._rate).cpu().numpy()
        rms = float(np.sqrt(np.mean(samples**2)))
        if 0 < rms < CLIP_RMS:
            samples = samples * CLIP_RMS / rms
        samples = trim_silence(samples, self._rate, pause_ms=200, lead_ms=100, trail_ms=200)
        if len(samples) < self._hop:
            raise ClipError("The clip is silent, or too short to clone. Use 3 to 10 s of speech.")
        whole_frames = torch.from_numpy(samples[: len(samples) // self._hop * self._hop])
        return Reference(self._encode(whole_frames.to(self._device)).short().cpu().numpy(), rms)

    def _encode(self, samples: Tensor) -> Tensor:
        heard = F.pad(resample(samples, self._rate, self._semantic_rate), (self._semantic_hop // 2,) * 2)
        layers = self._hubert(heard[None], output_hidden_states=True).hidden_states
        every = self._hop * self._semantic_rate // self._rate // self._semantic_hop
        meaning = self._semantic(torch.stack(layers).mean(0)[:, ::every].transpose(1, 2))
        sound = self._acoustic(samples[None, None])
        return self._quantizer.nearest(self._mix(torch.cat((sound, meaning), 1)[0].T))
