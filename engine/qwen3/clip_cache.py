"""Encodes each clip once."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Sequence

from engine.qwen3.clip_encoder import ClipEncoder, EncodedClip
from engine.voice import Voice

# About 10 KB each.
_MOST_CLIPS = 4096


def _key(voice: Voice) -> Hashable:
    assert voice.clip is not None
    return voice.clip.digest, voice.silence_after, bool(voice.transcript)


class ClipCache:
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
