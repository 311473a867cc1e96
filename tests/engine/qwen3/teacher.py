"""Teacher forcing: an engine is made to choose given codes, and what it would have drawn from is kept."""

import numpy as np
import torch

from engine.ops.noise import noise_keys

CODEBOOKS = 16


class Teacher:
    """Wraps `ops.sample` in operations that a CUDA graph can hold.

    A row's noise key names its seed and frame, so the teacher needs to know nothing of slots. Rows with
    other seeds sample as usual.
    """

    def __init__(self, codes_by_seed, device, *, width=2048, view=lambda logits, draw: logits):
        self._view, self._places, keys, count = view, {}, [], 0
        for seed, codes in codes_by_seed.items():
            keys.append(noise_keys(np.full(len(codes), seed, np.uint64), np.arange(len(codes))))
            self._places[seed] = slice(count, count + len(codes))
            count += len(codes)
        self._keys = torch.tensor(np.concatenate(keys, axis=1), device=device)
        # One more place takes the rows that are not taught.
        codes = np.concatenate([*codes_by_seed.values(), np.zeros((1, CODEBOOKS))])
        self._codes = torch.tensor(codes.T, dtype=torch.int32, device=device)
        self._seen = torch.full((CODEBOOKS, count + 1, width), torch.nan, device=device)

    def attach(self, ops):
        sample = ops.sample

        def taught(logits, draw, stream):
            matches = (draw.key_low[:, None] == self._keys[0]) & (draw.key_high[:, None] == self._keys[1])
            known = matches.any(1)
            places = torch.where(known, matches.int().argmax(1), self._keys.shape[1])
            seen = self._view(logits, draw)[:, : self._seen.shape[2]].float()
            self._seen[stream, :, : seen.shape[1]].index_copy_(0, places, seen)
            return torch.where(known, self._codes[stream][places], sample(logits, draw, stream))

        ops.sample = taught

    def seen(self, seed):
        """[frames, codebooks, width]; NaN where the engine drew nothing."""
        return self._seen[:, self._places[seed]].transpose(0, 1).cpu().numpy()
