"""Decides which rows hold slots and cache pages. It has no tensors."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

PAGE = 16
"""Tokens to a page."""
SCRATCH_PAGE = 0
"""Belongs to no row; the rows that pad a batch write there."""

Slots = NDArray[np.intp]


def pages_for(tokens: int) -> int:
    return -(-tokens // PAGE)


class Scheduler:
    """Rows take pages as they grow, since nobody knows a row's length.

    A guess at each length keeps admission from starting more rows than the cache can finish. Where the
    guesses prove too low, the youngest rows give their pages back, so the oldest always gets to its end.
    """

    def __init__(self, slots: int, pages: int, max_tokens: int) -> None:
        self.max_tokens = min(max_tokens, (pages - 1) * PAGE)
        self.lengths = np.zeros(slots, np.int64)
        """The tokens in each slot's cache, which is also the position of its next one."""
        self.tickets = np.zeros(slots, np.int64)
        """Counts up with every admission; 0 marks a free slot."""
        self._guesses = np.zeros(slots, np.int64)
        self._held = np.zeros(slots, np.int64)
        self._table = np.zeros((slots, pages_for(self.max_tokens)), np.int32)
        self._pages = pages - 1
        self._free_pages = list(range(pages - 1, SCRATCH_PAGE, -1))
        self._free_slots = list(range(slots - 1, -1, -1))
        self._issued = 0
        self._forecast: NDArray[np.int64] | None = None
        self._peak = 0

    @property
    def running(self) -> Slots:
        return np.flatnonzero(self.tickets)

    @property
    def free_slots(self) -> int:
        return len(self._free_slots)

    @property
    def free_pages(self) -> int:
        return len(self._free_pages)

    def admit(self, tokens: int, guess: int) -> int | None:
        """A slot with pages for `tokens` and the next one, if a row that ends at `guess` is likely to fit."""
        needed = pages_for(tokens + 1)
        if not self._free_slots or needed > self.free_pages:
            return None
        if self._forecast is None:
            running = self.running
            self._forecast = self._demand(self.lengths[running], self._guesses[running])
            self._peak = int(self._forecast.max())
        # `_demand` of this row alone, without its passes over the whole horizon.
        held = tokens // PAGE + 1
        forecast = self._forecast[: max(guess // PAGE - tokens // PAGE, 1) + 1]
        added = np.arange(held, held + len(forecast))
        peak = max(self._peak, int((forecast + added).max()))
        if peak > self._pages and self.free_slots < len(self.tickets):
            return None
        forecast += added
        self._peak = peak
        slot = self._free_slots.pop()
        self._issued += 1
        self.tickets[slot], self.lengths[slot], self._guesses[slot] = self._issued, tokens, guess
        self._table[slot, :needed] = self._take_pages(needed)
        self._held[slot] = needed
        return slot

    def release(self, slot: int) -> None:
        self._free_pages += self._table[slot, : self._held[slot]].tolist()
        self._free_slots.append(slot)
        self.tickets[slot] = self._held[slot] = 0
        self._forecast = None

    def make_room(self) -> list[int]:
        """Gives every row a page for its next token. Returns the slots released for that, youngest first."""
        evicted = []
        while True:
            short = np.flatnonzero((self.tickets > 0) & (self.lengths == self._held * PAGE))
            if len(short) <= self.free_pages:
                break
            evicted.append(int(self.tickets.argmax()))
            self.release(evicted[-1])
        self._table[short, self._held[short]] = self._take_pages(len(short))
        self._held[short] += 1
        return evicted

    def advance(self, slots: Slots) -> None:
        self.lengths[slots] += 1
        self._forecast = None

    def locations(self, slots: Slots, positions: NDArray[np.integer]) -> NDArray[np.int64]:
        return self._table[slots, positions // PAGE].astype(np.int64) * PAGE + positions % PAGE

    def _take_pages(self, count: int) -> list[int]:
        taken = self._free_pages[len(self._free_pages) - count :]
        del self._free_pages[len(self._free_pages) - count :]
        return taken

    def _demand(self, lengths: NDArray[np.int64], guesses: NDArray[np.int64]) -> NDArray[np.int64]:
        """The pages that these rows will hold now, one page's steps from now, two, and so on."""
        horizon = self._table.shape[1] + 1
        # A row that has outlived its guess is given one more page.
        last = np.clip(guesses // PAGE - lengths // PAGE, 1, horizon - 1)
        alive = np.bincount(last, minlength=horizon)[::-1].cumsum()[::-1]
        held = np.bincount(last, lengths // PAGE + 1, horizon)[::-1].cumsum()[::-1]
        return held.astype(np.int64) + alive * np.arange(horizon)
