"""Tells which rows of a new draft are which rows of an old one, by their text and their neighbours."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

_MOVED_CHARACTERS = 30
"""A shorter sentence, such as "Yes.", that turns up elsewhere by itself is another sentence."""
_SIMILAR, _SIMILAR_ALONE = 0.5, 0.3
"""The share of letter triples that a correction keeps; less will do where no other row is in question."""
_REACH = 12
"""How many rows from its place a corrected row is looked for."""
_LEAD = 6


class Match(NamedTuple):
    """Positions of rows. There are several on a side only where the same text is cut differently."""

    old: range
    new: range
    same: bool
    """Whether the text is the same, white space apart. Otherwise it was corrected."""


def match_rows(old: Sequence[str], new: Sequence[str]) -> list[Match]:
    """Matches two lists of texts, in the order of `new`. A row in no match was removed, or added.

    Of two equal sentences, the one between the same neighbours is matched. Passages may have moved.
    """
    state = _Matching(old, new)
    state.equal(state.old, state.new, range(len(old)), range(len(new)))
    for gap in state.gaps():
        state.recut(*gap)
    state.moved()
    letters = [
        ["".join(filter(str.isalnum, text.casefold())) or text for text in side] for side in (old, new)
    ]
    for gap in state.gaps():
        state.recut(*gap)
    for gap in state.gaps():
        state.equal(letters[0], letters[1], *gap)
    for gap in state.gaps():
        state.similar(*gap)
    return sorted(set(state.of_new.values()), key=lambda match: match.new.start)


class _Matching:
    def __init__(self, old: Sequence[str], new: Sequence[str]) -> None:
        self.old, self.new = (["".join(text.split()) for text in side] for side in (old, new))
        self.of_old: dict[int, Match] = {}
        self.of_new: dict[int, Match] = {}

    def _add(self, old: range, new: range) -> None:
        same = "".join(self.old[old.start : old.stop]) == "".join(self.new[new.start : new.stop])
        self.of_old |= dict.fromkeys(old, Match(old, new, same))
        self.of_new |= dict.fromkeys(new, Match(old, new, same))

    def _free(self, i: int, j: int) -> bool:
        inside = 0 <= i < len(self.old) and 0 <= j < len(self.new)
        return inside and i not in self.of_old and j not in self.of_new

    def _pair(self, i: int, j: int) -> None:
        if self._free(i, j):
            self._add(range(i, i + 1), range(j, j + 1))

    def gaps(self) -> Iterator[tuple[range, range]]:
        """Each run of unmatched new rows, with the unmatched old rows that share a neighbour with it."""
        olds = _runs(len(self.old), self.of_old)
        starting, ending = {run.start: run for run in olds}, {run.stop: run for run in olds}
        for run in _runs(len(self.new), self.of_new):
            after = self.of_new[run.start - 1].old.stop if run.start else 0
            before = self.of_new[run.stop].old.start if run.stop < len(self.new) else len(self.old)
            for old in dict.fromkeys([starting.get(after), ending.get(before)]):
                if old:
                    yield old, run

    def equal(self, old: list[str], new: list[str], these: range, those: range) -> None:
        """Patience diff: the rarest rows are matched first, then what lies between them."""
        todo = [(these, those)]
        while todo:
            these, those = todo.pop()
            anchors = longest_in_order(_rarest(old, new, these, those, unique=True))
            if not anchors:
                size = len(these)
                for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
                    while these and those and old[these[end]] == new[those[end]]:
                        self._pair(these[end], those[end])
                        these, those = these[rest], those[rest]
                if len(these) < size:
                    todo.append((these, those))
                    continue
                anchors = longest_in_order(_rarest(old, new, these, those, unique=False))
            for i, j in anchors:
                self._pair(i, j)
            posts = [(these.start - 1, those.start - 1), *anchors, (these.stop, those.stop)]
            for (a, b), (c, d) in pairwise(posts if anchors else []):
                if c > a + 1 and d > b + 1:
                    todo.append((range(a + 1, c), range(b + 1, d)))

    def moved(self) -> None:
        old = [i for i in range(len(self.old)) if i not in self.of_old]
        new = [j for j in range(len(self.new)) if j not in self.of_new]
        for i, j in _rarest(self.old, self.new, old, new, unique=True):
            if len(self.old[i]) >= _MOVED_CHARACTERS:
                self._pair(i, j)

    def recut(self, these: range, those: range) -> None:
        """Finds runs of rows that hold the same text."""
        starts: dict[str, list[int]] = {}
        for j in those:
            starts.setdefault("".join(self.new[j : j + _LEAD])[:_LEAD], []).append(j)
        reached = those.start
        for i in these:
            alike = starts.get("".join(self.old[i : i + _LEAD])[:_LEAD], [])
            first = bisect_left(alike, reached)
            for j in (reached, *alike[first : first + _REACH]):
                if found := self._run_from(i, j):
                    self._add(*found)
                    reached = found[1].stop
                    break

    def _run_from(self, i: int, j: int) -> tuple[range, range] | None:
        last_old, last_new = i, j
        if not self._free(i, j):
            return None
        old, new = self.old[i], self.new[j]
        while old != new:
            old_is_behind = new.startswith(old)
            last_old, last_new = last_old + old_is_behind, last_new + (not old_is_behind)
            if not (old_is_behind or old.startswith(new)) or not self._free(last_old, last_new):
                return None
            if old_is_behind:
                old, new = self.old[last_old], new[len(old) :]
            else:
                old, new = old[len(new) :], self.new[last_new]
        return range(i, last_old + 1), range(j, last_new + 1)

    def similar(self, these: range, those: range) -> None:
        least = _SIMILAR_ALONE if len(these) == len(those) == 1 else _SIMILAR
        olds = {i: _triples(self.old[i]) for i in these}
        scored = []
        for j in those:
            new = _triples(self.new[j])
            places = (j - those.start + these.start, j - those.stop + these.stop)
            for i in {i for place in places for i in range(place - _REACH, place + _REACH) if i in olds}:
                if (share := 2 * len(olds[i] & new) / (len(olds[i]) + len(new))) >= least:
                    scored.append((-share, abs(i - places[0]), i, j))
        for *_, i, j in sorted(scored):
            self._pair(i, j)


def _runs(count: int, matched: dict[int, Match]) -> list[range]:
    return [range(a + 1, b) for a, b in pairwise([-1, *sorted(matched), count]) if b > a + 1]


def _rarest(
    old: list[str], new: list[str], these: Sequence[int], those: Sequence[int], *, unique: bool
) -> list[tuple[int, int]]:
    """Pairs the texts that each side has once; or else the first of each text that both have."""
    counts = Counter(old[i] for i in these) + Counter(new[j] for j in those)
    firsts = {old[i]: i for i in reversed(these)}
    return [
        (firsts.pop(new[j]), j) for j in those if new[j] in firsts and (counts[new[j]] == 2 or not unique)
    ]


def longest_in_order(pairs: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """The longest run of the pairs that is in order on both sides."""
    tails: list[int] = []
    lengths = []
    for i, _ in pairs:
        lengths.append(bisect_left(tails, i))
        tails[lengths[-1] : lengths[-1] + 1] = [i]
    found: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(tails) - 1 - len(found):
            found.append(pair)
    return found[::-1]


def _triples(text: str) -> set[str]:
    text = f"  {text.casefold()}  "
    return {text[start : start + 3] for start in range(len(text) - 2)}
