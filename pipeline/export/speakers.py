"""Which of the user's speakers and which voices are the same person."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

from pipeline.export.items import speaker, voice_of
from pipeline.export.scratch import Scratch
from pipeline.manifest.conversations import SPEAKER, label


class Speakers:
    """Sees every row before any is exported."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self.mislabelled = False
        """Whether one name has several voices, so that the voices have to name the speakers."""
        self._seconds: dict[str, float] = defaultdict(float)
        self._joined: dict[str, str] = {}

    def check_label(self, row: dict[str, Any]) -> None:
        """For a row of a cast or of a conversation."""
        if (
            not self.mislabelled
            and (name := label(row.get(SPEAKER)))
            and (voice := voice_of(row, clips=False))
        ):
            self.mislabelled = self._scratch.first("voice of", name, voice.casefold()) != voice.casefold()

    def add(self, row: dict[str, Any], *, by_voice: bool, is_steady: bool) -> None:
        """Names that share a voice become one group. A voice that is not steady differs by row."""
        name = speaker(row, by_voice=by_voice).casefold()
        self._seconds[name] += row["duration_s"]
        if is_steady and (voice := voice_of(row)):
            other = self._scratch.first("speaker of", voice.casefold(), name)
            first, last = sorted(map(self.group, (name, other)))
            if first != last:
                self._joined[last] = first

    def group(self, name: str) -> str:
        path = [name.casefold()]
        while path[-1] in self._joined:
            path.append(self._joined[path[-1]])
        self._joined.update(dict.fromkeys(path[:-1], path[-1]))
        return path[-1]

    def seconds(self) -> dict[str, float]:
        """Of each group."""
        totals: dict[str, float] = defaultdict(float)
        for name, seconds in self._seconds.items():
            totals[self.group(name)] += seconds
        return totals
