"""The device's side of decoding: the lanes' state, and a graph for each shape of chunk."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch

from engine.ops import Ops
from engine.ops.transfer import Download, upload
from engine.ops.types import LONGEST_CHUNK, Lanes
from engine.qwen3.codec import Codec
from engine.qwen3.config import Config
from engine.qwen3.prompt import Codes
from engine.qwen3.sizing import CHUNK, Sizes
from engine.runtime.graphs import Graphs, bucket_for
from engine.runtime.stopwatch import Stopwatch

_LENGTHS = (1, 4, CHUNK, LONGEST_CHUNK)


@dataclass(frozen=True)
class LaneFrames:
    lane: int
    done: int
    codes: Codes


class ChunkRunner:
    """Works on a stream of its own, in the gaps that the frame graph leaves on the card."""

    def __init__(
        self, ops: Ops, codec: Codec, config: Config, sizes: Sizes, stopwatch: Stopwatch, *, graphs: bool
    ) -> None:
        self._device, self._codec, self._config, self._stopwatch = ops.device, codec, config, stopwatch
        self._budget = sizes.codec_frames
        self._batches = [1 << n for n in range(sizes.codec_frames.bit_length())]
        # The lanes, then the states kept after clips, then one row for the padding of a batch.
        self._scratch_lane = sizes.lanes + sizes.kept_voices
        zeros = partial(torch.zeros, device=ops.device)
        self._state = zeros(self._scratch_lane + 1, codec.state_size, dtype=ops.dtype)
        self._control = zeros(sizes.codec_frames * (3 + config.codebooks), dtype=torch.int32)
        self._pcm = zeros(sizes.codec_frames * config.frame_samples, dtype=torch.int16)
        self._graphs = Graphs(
            ops.device, enabled=graphs, scratch_bytes=sizes.codec_frames * codec.activation_bytes
        )
        self._stream: torch.cuda.Stream | None = None
        if ops.device.type == "cuda":
            self._stream = torch.cuda.Stream(ops.device)
            torch.cuda.synchronize(ops.device)

    def shape_for(self, lanes: int, frames: int) -> tuple[int, int]:
        """The batch and length of a call for so many lanes, the fullest of which has `frames` to go."""
        length = min(bucket_for(frames, _LENGTHS), self._budget)
        if length > CHUNK and bucket_for(lanes, self._batches) * length > self._budget:
            length = CHUNK
        return min(bucket_for(lanes, self._batches), self._budget // length), length

    def rehearse(self) -> None:
        for frames in _LENGTHS:
            self._graphs.rehearse(partial(self._decode, *self.shape_for(1, frames)))
        self._graphs.rehearse(partial(self._decode, *self.shape_for(self._budget, CHUNK)))

    def warm(self, lanes: int) -> None:
        lanes = min(lanes, self._budget)
        for batch in self._batches[: self._batches.index(bucket_for(lanes, self._batches)) + 1]:
            # Only a lone take is likely to end with a short call.
            for frames in _LENGTHS if batch == 1 else (CHUNK, LONGEST_CHUNK):
                shape = self.shape_for(batch, frames)
                self._graphs.capture(shape, partial(self._decode, *shape))

    def copy_state(self, source: int, target: int) -> None:
        with torch.cuda.stream(self._stream):
            self._state[target].copy_(self._state[source])

    def launch(self, pieces: Sequence[LaneFrames], batch: int, length: int) -> Download:
        """Queues a call. Gives [pieces, length * samples of a frame], of which each piece's start is real."""
        control = np.zeros(batch * (3 + length * self._config.codebooks), np.int32)
        lanes, codes = control[: 3 * batch].reshape(3, batch), control[3 * batch :].reshape(batch, length, -1)
        lanes[0] = self._scratch_lane
        lanes[:, : len(pieces)] = np.transpose(
            [(piece.lane, piece.done, len(piece.codes)) for piece in pieces]
        )
        for row, piece in enumerate(pieces):
            codes[row, : len(piece.codes)] = piece.codes
        samples = length * self._config.frame_samples
        with torch.cuda.stream(self._stream), self._stopwatch.part("codec"):
            self._control[: len(control)].copy_(upload(control, self._device))
            self._graphs.run((batch, length), partial(self._decode, batch, length))
            return Download(self._pcm[: len(pieces) * samples].view(-1, samples))

    def _decode(self, batch: int, length: int) -> None:
        lanes = Lanes(*self._control[: 3 * batch].view(3, batch))
        codes = self._control[3 * batch :][: batch * length * self._config.codebooks].view(batch, length, -1)
        pcm = self._codec(codes, self._state, lanes).flatten()
        self._pcm[: len(pcm)].copy_(pcm)
