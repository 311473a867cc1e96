"""How a book is planned. Light, so that any command can import it."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any, Literal

from pipeline.books.readers import READERS, UNREAD
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.manifest.characters import DIALOGUE
from pipeline.manifest.row import MAX_PAUSE_SECONDS
from pipeline.settings import Settings, setting

DEFAULT_MAX_CHARS = 240
"""About 15 seconds, past which OmniVoice degrades."""

LLM_HELP = "With --characters: an OpenAI-compatible server, which is sent the text around doubtful lines."
LLM_MODEL_HELP = "The model of --llm. [default: its only one]"

_SERVER = re.compile(r"https?://(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d{1,5})?(?:/[\w./~%:@+-]*)?", re.ASCII)
_HEADER = re.compile(rb'(?i)(?:[\w"-]*[,;|\t] ?)*"?text"?(?:[,;|\t] ?[\w"-]*)*')
_RECORD = re.compile(rb"[|\t]|^\{")


class Pause(float, Enum):
    """Seconds of silence after a segment, by what ends there."""

    CLAUSE = 0.15
    SENTENCE = 0.35
    PARAGRAPH = 0.7
    HEADING = 1.2
    SCENE = 1.8
    CHAPTER = 2.5

    @property
    def option(self) -> str:
        return f"pause_{self.name.lower()}"


LAYOUT = (*(pause.option for pause in Pause), "credits", "opening_credits", "closing_credits")
"""The options that change no row's audio."""


def pause_setting(pause: Pause, **marks: Any) -> Any:
    help = f"A book's silence after a {pause.name.lower()}. [default: {pause.value}]"
    return setting(help, metavar="S", least=0, most=MAX_PAUSE_SECONDS, **marks)


@dataclass(frozen=True, kw_only=True)
class PlanOptions(Settings):
    blank_is_unset = True

    chapters: str | None = setting("Write only these chapters, numbered as printed.", metavar="1-2")
    language: str | None = setting("The book's language. [default: as declared, else detected]")
    encoding: str | None = setting("Of the files that are not Unicode. [default: detected]", metavar="NAME")
    title: str | None = setting("Instead of the book's own title.")
    author: str | None = setting("Instead of the book's own author.")
    lexicon: Path | None = setting("How to say particular words.", metavar="FILE", path=True)
    spoken_form: bool = setting("Write out numbers and abbreviations.", True)
    notes: Literal["skip", "read"] = setting(
        "Skip notes, or read each after the paragraph that cites it.", "skip"
    )
    dialogue_voice: str | None = setting("A second voice, for quoted speech.", metavar="NAME")
    characters: bool = setting("Find who speaks, and propose a voice for each character.", False)
    model: str | None = setting(
        "With --characters: whose voices to propose. [default: that of `run`]", metavar="NAME|DIR"
    )
    cast: Path | None = setting(
        "With --characters: clips or voices to propose first.", metavar="FILE|DIR", path=True
    )
    llm: str | None = setting(LLM_HELP, metavar="URL")
    llm_model: str | None = setting(LLM_MODEL_HELP, metavar="NAME")
    max_chars: int = setting("The longest segment.", DEFAULT_MAX_CHARS, least=40, most=5000)
    pause_clause: float | None = pause_setting(Pause.CLAUSE)
    pause_sentence: float | None = pause_setting(Pause.SENTENCE)
    pause_paragraph: float | None = pause_setting(Pause.PARAGRAPH)
    pause_heading: float | None = pause_setting(Pause.HEADING)
    pause_scene: float | None = pause_setting(Pause.SCENE)
    pause_chapter: float | None = pause_setting(Pause.CHAPTER)
    credits: bool | None = setting("Add opening and closing credits. [default: if either is given]")
    opening_credits: str | None = setting("Your own, with {title} and {author}.", metavar="TEXT")
    closing_credits: str | None = setting("Likewise.", metavar="TEXT")

    def check_together(self) -> None:
        if self.chapters is not None:
            parse_chapters(self.chapters)
        for name in ("model", "cast", "llm"):
            if getattr(self, name) and not self.characters:
                raise Refusal(f"--{name.replace('_', '-')} needs --characters.")
        if self.llm_model and not self.llm:
            raise Refusal("--llm-model needs --llm.")
        if self.llm and not _SERVER.fullmatch(self.llm):
            raise Refusal(
                "--llm takes a URL such as http://localhost:8000/v1, with no password or query. "
                "A key goes in the variable QUIRE_LLM_KEY."
            )

    @property
    def speech_voice(self) -> str | None:
        """What the `voice` column says of quoted speech."""
        return DIALOGUE if self.characters else self.dialogue_voice


def is_book(path: str | Path | Location) -> bool:
    """Whether `run` must plan the file first. A `.txt` file may be a list or a table instead."""
    source = locate(path)
    suffix = Path(source.name).suffix.lower()
    if suffix != ".txt" or not source.info().is_file:
        return suffix in READERS or suffix in UNREAD
    with source.open() as file:
        head = file.read(1 << 16).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")
    lines = [line.strip() for line in head.splitlines() if line.strip()]
    # Further down, a lone `Text` is likelier to be a heading in the book.
    candidates = lines[:1] + [line for line in lines[1:10] if line.strip(b'"').lower() != b"text"]
    has_header = any(map(_HEADER.fullmatch, candidates))
    return not has_header and sum(bool(_RECORD.search(line)) for line in lines) <= len(lines) / 2


def parse_chapters(choice: str) -> list[range]:
    """Reads `3`, `1-2`, `1,4-6` or `10-`."""
    ranges = []
    for part in choice.split(","):
        match = re.fullmatch(r"([0-9]{1,9})(?:([-–])([0-9]{1,9})?)?", part.replace(" ", ""))
        last = int(match[3] or (10**9 if match[2] else match[1])) if match else 0
        if not match or last < int(match[1]):
            raise Refusal(f"--chapters takes numbers and ranges such as 1-2 or 1,4-6, not {choice!r}.")
        ranges.append(range(int(match[1]), last + 1))
    return ranges


def choose_chapters(choice: str, present: Collection[int]) -> list[int]:
    """The chapters that the choice names. Each of its parts must name at least one."""
    if not present:
        raise Refusal("--chapters needs a book, or a manifest with a `chapter` column.")
    ranges = parse_chapters(choice)
    for wanted in ranges:
        if not any(number in wanted for number in present):
            raise Refusal(
                f"There is no chapter {wanted.start}: they run from {min(present)} to {max(present)}."
            )
    return sorted(number for number in present if any(number in wanted for wanted in ranges))
