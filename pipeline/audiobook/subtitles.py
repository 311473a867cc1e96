"""SRT and WebVTT, with one cue for each segment."""

from __future__ import annotations

import html
import re
import textwrap
from collections.abc import Iterable

from pipeline.audiobook.book import one_line
from pipeline.audiobook.settings import SubtitleFormat
from pipeline.audiobook.timeline import Cue, clock
from pipeline.files import Location

_LINE_WIDTH = 60
# SRT has no escapes. An invisible word joiner keeps `<i>`, `{\an8}`, `\N` and `-->` from being commands.
_SRT_COMMAND = re.compile(r"<(?=\S)|\{(?=\\|\w:)|\\(?=\w)|--(?=>)")


def write_subtitles(target: Location, cues: Iterable[Cue], format: SubtitleFormat) -> None:
    separator = "," if format == "srt" else "."
    with target.writing() as file:
        if format == "vtt":
            file.write(b"WEBVTT\n\n")
        for number, cue in enumerate(cues, 1):
            text = textwrap.fill(one_line(cue.segment.text), _LINE_WIDTH, break_on_hyphens=False)
            text = (
                _SRT_COMMAND.sub("\\g<0>\u2060", text) if format == "srt" else html.escape(text, quote=False)
            )
            times = f"{clock(cue.start, separator)} --> {clock(cue.end, separator)}"
            file.write(f"{number}\n{times}\n{text}\n\n".encode())
