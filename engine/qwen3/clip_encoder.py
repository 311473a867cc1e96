"""Turns clips into what a clone's prompt needs: a speaker vector and, given a transcript, codes."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soxr
import torch
from numpy.typing import NDArray
from torch import Tensor

from engine.qwen3.mimi_encoder import MimiEncoder
from engine.qwen3.speaker_encoder import SpeakerEncoder
from engine.runtime.weights import Weights, read_json
from engine.voice import Voice

# Clips times the longest of them. Activations then stay under half a GiB, even in float32.
_BATCH_SECONDS = 90
_MOST_CLIPS = 4096  # About 10 KB each.


@dataclass(frozen=True, eq=False)
class EncodedClip:
    speaker: Tensor
    """[hidden], on the device."""
    codes: NDArray[np.int16] | None
    """[frames, codebooks]; None for a voice without a transcript."""


class ClipEncoder:
    def __init__(
        self, folder: Path, device: torch.device | str, dtype: torch.dtype, *, alone: bool = False
    ) -> None:
        """With `alone`, no clip shares a batch, which would change its rounding."""
        self._batch_seconds = 0 if alone else _BATCH_SECONDS
        self._device = device = torch.device(device)
        config = read_json(folder / "config.json")["speaker_encoder_config"]
        weights = Weights(folder, device, dtype, "speaker_encoder.")
        self._speaker = SpeakerEncoder(weights.take, config, device)
        self._mimi = load_mimi(folder, device, dtype)
        self._frame: int = read_json(folder / "speech_tokenizer/config.json")["encode_downsample_rate"]

    @torch.no_grad()
    def encode(self, voices: Sequence[Voice]) -> list[EncodedClip]:
        encoded, rate = {}, self._speaker.sample_rate
        for batch in _batches(voices, self._batch_seconds):
            clips = {
                index: clip_samples(voices[index], rate, self._frame).to(self._device) for index in batch
            }
            speakers = self._speaker(list(clips.values()))
            transcribed = [index for index in batch if voices[index].transcript]
            found = self._mimi([clips[index] for index in transcribed]) if transcribed else []
            codes = {index: rows.short().numpy() for index, rows in zip(transcribed, found, strict=True)}
            for index, speaker in zip(batch, speakers, strict=True):
                # A view would keep its whole batch alive in the caller's cache.
                encoded[index] = EncodedClip(speaker.clone(), codes.get(index))
        return [encoded[index] for index in range(len(voices))]


def load_mimi(folder: Path, device: torch.device, dtype: torch.dtype) -> MimiEncoder:
    codec = read_json(folder / "speech_tokenizer/config.json")
    weights = Weights(folder / "speech_tokenizer", device, dtype, "encoder.")
    return MimiEncoder(weights, codec["encoder_config"], codec["encoder_valid_num_quantizers"])


def clip_samples(voice: Voice, target: int, shortest: int) -> Tensor:
    """At the rate `target`, with the voice's silence after it."""
    assert voice.clip is not None
    rate = voice.clip.sample_rate
    samples = np.pad(np.asarray(voice.clip.samples, np.float32), (0, round(voice.silence_after * rate)))
    length = max(int(np.ceil(len(samples) * (target / rate))), shortest)
    if rate != target:
        samples = soxr.resample(samples, rate, target, quality="HQ")[:length]
    return torch.from_numpy(np.pad(samples, (0, length - len(samples))))


def _batches(voices: Sequence[Voice], most_seconds: float) -> Iterator[list[int]]:
    """Indices, grouped by length so that little is padding."""
    seconds = [voice.clip.duration + voice.silence_after if voice.clip else 0 for voice in voices]
    batch: list[int] = []
    for index in sorted(range(len(voices)), key=seconds.__getitem__):
        if batch and (len(batch) + 1) * seconds[index] > most_seconds:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def _key(voice: Voice) -> Hashable:
    assert voice.clip is not None
    return voice.clip.digest, voice.silence_after, bool(voice.transcript)


class ClipCache:
    """Encodes each clip once."""

    def __init__(self, encoder: ClipEncoder) -> None:
        self._encoder = encoder
        self._clips: OrderedDict[Hashable, EncodedClip] = OrderedDict()

    def __contains__(self, voice: Voice) -> bool:
        return _key(voice) in self._clips

    def encode(self, voices: Sequence[Voice]) -> list[EncodedClip]:
        if missing := {_key(voice): voice for voice in voices if voice not in self}:
            self._clips.update(zip(missing, self._encoder.encode(list(missing.values())), strict=True))
        for voice in voices:
            self._clips.move_to_end(_key(voice))
        clips = [self._clips[_key(voice)] for voice in voices]
        while len(self._clips) > _MOST_CLIPS:
            self._clips.popitem(last=False)
        return clips
