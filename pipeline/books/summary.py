"""What `plan` prints: the chapters, and what was skipped."""

from __future__ import annotations

import re
import textwrap
from collections import Counter
from dataclasses import dataclass, field

from rich.cells import set_cell_size

from pipeline.books.characters.parts import find_parts
from pipeline.books.cutting import CHARACTERS_PER_SECOND, UNSPACED, speech_length
from pipeline.books.lexicon import Lexicon
from pipeline.books.plan import BookPlan
from pipeline.books.unusual import unusual_words
from pipeline.casting.voices_draft import VoicesDraft
from pipeline.manifest.characters import CHARACTER, owners

_WORD = re.compile(rf"[{UNSPACED}]|[^\s{UNSPACED}]+")
_TITLE_WIDTH = 48
_WORDS_LISTED = 60
_CHARACTERS_SHOWN = 20


@dataclass
class _Totals:
    title: str
    words: int = 0
    seconds: float = 0
    skipped: Counter[str] = field(default_factory=Counter)


def summarise(plan: BookPlan) -> str:
    chapters: dict[int, _Totals] = {}
    whole, segments = _Totals("Total"), 0
    names = ("chapter", "chapter_title", "text", "spoken", "skip", "pause_after")
    for number, title, text, spoken, skip, pause in zip(
        *(plan.table[n].to_pylist() for n in names), strict=True
    ):
        length = speech_length(text)
        words = len(text.split() if length == len(text) else _WORD.findall(text))
        seconds = 0 if skip else (speech_length(spoken) if spoken else length) / CHARACTERS_PER_SECOND + pause
        segments += not skip
        if number not in chapters:
            chapters[number] = _Totals(title)
        for totals in (chapters[number], whole):
            if skip:
                totals.skipped[skip] += words
            else:
                totals.words += words
                totals.seconds += seconds
    about = plan.metadata
    lines = [
        _printable(f"{about.title}{f', by {about.author}' if about.author else ''} ({about.language})"),
        "",
        f"{'#':>4}  {'Chapter':<{_TITLE_WIDTH}} {'Words':>9} {'Length':>9}  Skipped words",
        *(_line(str(number), totals) for number, totals in chapters.items()),
        _line("", whole),
        "",
        f"{segments:,} segments to speak, {len(plan.table) - segments:,} skipped rows.",
        f"Coverage: all {plan.covered:,} characters of the source are in the plan, each once.",
    ]
    if not plan.is_whole:
        lines.append("The manifest holds only the chapters above.")
    return "\n".join(lines + _unusual(plan))


def _unusual(plan: BookPlan) -> list[str]:
    texts = plan.table["text"].filter(plan.table["skip"].is_null()).to_pylist()
    lexicon = Lexicon(plan.lexicon)
    words = [
        pair for pair in unusual_words(texts, plan.metadata.language) if not any(lexicon.readings(pair[0]))
    ]
    if not words:
        return []
    listed = ", ".join(f"{word}\u00a0{count:,}" for word, count in words[:_WORDS_LISTED])
    listed += f" and {len(words) - _WORDS_LISTED:,} more" * (len(words) > _WORDS_LISTED)
    lines = textwrap.wrap(listed, 100, initial_indent="  ", subsequent_indent="  ")
    return [
        "",
        "Unusual words, by frequency. --lexicon says how to speak them:",
        *(line.replace("\u00a0", " ") for line in lines),
    ]


def list_characters(plan: BookPlan, voices: VoicesDraft | None) -> str:
    tables = voices.characters if voices else {}
    parts = find_parts(plan.table, plan.characters, owners(tables))
    lines = [f"{'Lines':>6}  {'Character':<30} {'Gender':<7} {'Voice' * bool(voices)}".rstrip()]
    for part in parts[:_CHARACTERS_SHOWN]:
        table = tables.get(part.name, {"gender": part.gender})
        cells = f"{set_cell_size(part.name, 30)} {table.get('gender') or '':<7} {table.get('voice', '')}"
        lines.append(_printable(f"{part.lines:>6,}  {cells}").rstrip())
    if len(parts) > _CHARACTERS_SHOWN:
        lines.append(f"{'':>6}  and {len(parts) - _CHARACTERS_SHOWN:,} more")
    speech, named = (len(plan.table) - plan.table[name].null_count for name in ("voice", CHARACTER))
    lines.append(f"{named:,} of {speech:,} rows of speech have a character. The rest get the dialogue voice.")
    return "\n".join(lines)


def _line(number: str, totals: _Totals) -> str:
    minutes, seconds = divmod(round(totals.seconds), 60)
    length = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    skipped = ", ".join(f"{reason} {words:,}" for reason, words in totals.skipped.most_common())
    title = set_cell_size(_printable(totals.title), _TITLE_WIDTH)
    return f"{number:>4}  {title} {totals.words:>9,} {length:>9}  {skipped}".rstrip()


def _printable(text: str) -> str:
    """A title must not be able to send codes to the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
