"""What validation found: counts, and problems grouped by their message."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from engine.catalog import ModelInfo, ModelSet
from engine.voice import VoiceKind
from pipeline.errors import Refusal
from pipeline.manifest.problems import Problem

MAX_MESSAGES = 10_000
_MAX_SPANS = 50
_MESSAGES_IN_A_REFUSAL = 20


@dataclass
class Places:
    """Rows, as runs of consecutive numbers. Past a limit they are only counted."""

    count: int = 0
    spans: list[tuple[str, int, int]] = field(default_factory=list)
    _last: tuple[str, int] | None = None

    def add(self, file: str, row: int) -> bool:
        """False for the row that came last: a cast repeats a row for each take."""
        if self._last == (file, row):
            return False
        self._last = (file, row)
        self.count += 1
        if self.spans and self.spans[-1][0] == file and self.spans[-1][2] == row - 1:
            self.spans[-1] = (file, self.spans[-1][1], row)
        elif len(self.spans) < _MAX_SPANS:
            self.spans.append((file, row, row))
        return True

    def __str__(self) -> str:
        by_file: dict[str, list[str]] = {}
        for file, first, last in sorted(self.spans):
            by_file.setdefault(file, []).append(str(first) if first == last else f"{first}-{last}")
        noun = "row" if self.count == 1 else "rows"
        listed = "; ".join(f"{file}, {noun} {', '.join(spans)}" for file, spans in by_file.items())
        unlisted = self.count - sum(last - first + 1 for _, first, last in self.spans)
        return f"{listed} and {unlisted:,} more" if unlisted else listed


@dataclass(kw_only=True)
class Findings:
    model: str
    """As the user named it, or else the default for this machine and the manifest's languages."""
    lineup: ModelSet
    notice: str | None = None
    """Why the default model was chosen, where the user must be told."""
    advice: str | None = None
    """What may mend the problems, if there are any."""
    other_models: set[ModelInfo] = field(default_factory=set)
    """Those that a voice brings with it, as each Piper voice does."""
    rows: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """By reason."""
    kinds: Counter[VoiceKind] = field(default_factory=Counter)
    """The rows to speak, by the kind of checkpoint that they need."""
    characters: int = 0
    """Of the rows to speak."""
    warnings: list[str] = field(default_factory=list)
    problems: dict[str, Places] = field(default_factory=dict)
    problem_count: int = 0

    def report(self, problem: Problem) -> None:
        self.add(problem.message, problem.file, [problem.row])

    def add(self, message: str, file: str, rows: Iterable[int]) -> None:
        has_room = message in self.problems or len(self.problems) < MAX_MESSAGES
        places = self.problems.setdefault(message, Places()) if has_room else Places()
        for row in rows:
            self.problem_count += places.add(file, int(row))

    def lines(self, limit: int = MAX_MESSAGES) -> list[str]:
        """One line a message, in the order of the rows."""
        shown = sorted(self.problems.items(), key=lambda item: min(item[1].spans))[:limit]
        lines = [f"{places}: {message}" for message, places in shown]
        if hidden := self.problem_count - sum(places.count for _, places in shown):
            hint = " `pipeline validate` lists them." if limit < MAX_MESSAGES else ""
            lines.append(f"… and {hidden:,} more.{hint}")
        return [*lines, self.advice] if lines and self.advice else lines

    @property
    def verdict(self) -> str:
        return f"The manifest has {self.problem_count:,} problem{'s' * (self.problem_count != 1)}"

    def refuse(self) -> None:
        """Raises `Refusal` if there is any problem."""
        if self.problem_count:
            raise Refusal("\n  ".join([f"{self.verdict}:", *self.lines(_MESSAGES_IN_A_REFUSAL)]))
