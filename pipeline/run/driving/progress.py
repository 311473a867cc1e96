"""A progress bar on a terminal, and a line now and then in a log."""

from __future__ import annotations

import logging
import sys
import time
from collections import deque

from pipeline.run.summary import clock

log = logging.getLogger(__name__)

_LINE_SECONDS = 30.0
_BAR_SECONDS = 0.25
_RATE_SECONDS = 60.0


class Progress:
    """It measures in characters: long rows go first, so a count of rows would mislead."""

    def __init__(self, rows: int, characters: int, *, bar: bool = False) -> None:
        self._rows, self._characters = rows, characters
        self._made = self._failed = self._spoken = 0
        self._audio_s = 0.0
        self._marks: deque[tuple[float, int, float]] = deque()
        self._shown_at = time.monotonic()
        self._bar = None
        if bar and sys.stderr.isatty():
            from rich import console, progress

            columns = (
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.description}"),
            )
            self._bar = progress.Progress(
                *columns, console=console.Console(stderr=True), auto_refresh=False, transient=True
            )
            self._task = self._bar.add_task("starting", total=characters)
            self._bar.start()

    def made(self, characters: int, audio_s: float) -> None:
        self._made += 1
        self._spoken += characters
        self._audio_s += audio_s

    def failed(self, characters: int) -> None:
        self._failed += 1
        self._spoken += characters

    def refresh(self) -> None:
        now = time.monotonic()
        if self._spoken and (not self._marks or now - self._marks[-1][0] >= _BAR_SECONDS):
            self._marks.append((now, self._spoken, self._audio_s))
            while len(self._marks) > 2 and now - self._marks[0][0] > _RATE_SECONDS:
                self._marks.popleft()
        if now - self._shown_at < (_BAR_SECONDS if self._bar else _LINE_SECONDS):
            return
        self._shown_at = now
        if self._bar:
            self._bar.update(self._task, completed=self._spoken, description=self.line(), refresh=True)
        else:
            log.info("%s", self.line())

    def line(self) -> str:
        parts = [f"{self._made + self._failed:,} of {self._rows:,} rows"]
        if self._failed:
            parts.append(f"{self._failed:,} failed")
        if self._marks:
            seconds, spoken, audio_s = (b - a for a, b in zip(self._marks[0], self._marks[-1], strict=True))
            if spoken:
                left = (self._characters - self._spoken) * seconds / spoken
                parts += [f"{audio_s / seconds:,.1f} audio-s/s", f"{clock(left)} left"]
        return ", ".join(parts)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
