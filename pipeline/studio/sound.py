"""Takes as the finished book will have them: trimmed, at its loudness, and with its pauses."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

import numpy as np
import soundfile
import soxr

from pipeline.audiobook.ffmpeg import Samples
from pipeline.audiobook.mastering import master
from pipeline.audiobook.presets import Preset
from pipeline.books.spoken import SpokenForm
from pipeline.errors import Refusal
from pipeline.store.takes import decode_take, encode_take, rounded
from pipeline.studio.desk import Desk
from pipeline.studio.index import Index
from pipeline.studio.speaking import task_for
from pipeline.studio.takes import find_take

_CONTEXT_S = 2.5
"""So much of each neighbour is heard around a take."""


class Sound(NamedTuple):
    wav: bytes
    start: float
    end: float
    """Of the take itself, in seconds."""


def of_line(desk: Desk, id: str) -> Sound:
    index = desk.index()
    position = index.position(id)
    samples, rate = _mastered(_current(index, position))
    return _joined(rate, [], samples, [_silence(index.pauses[position], rate)])


def of_take(desk: Desk, id: str, number: int) -> Sound:
    """Between the end of the line before it and the start of the line after it."""
    index = desk.index()
    position, (samples, rate) = index.position(id), _mastered(_read(index, find_take(desk, id, number).path))
    chapter, context = index.chapter_at(position), round(_CONTEXT_S * rate)
    first, end = index.chapter_starts[chapter], index.chapter_ends[chapter]
    before: list[Samples] = []
    after: list[Samples] = []
    for neighbour in first + np.flatnonzero(index.is_ok[first:position])[-1:]:
        with contextlib.suppress(Refusal):  # Its file may be gone.
            tail = _mastered(_current(index, neighbour), rate)[0][-context:]
            before = [tail * _ramp(len(tail), rate), _silence(index.pauses[neighbour], rate)]
    for neighbour in position + 1 + np.flatnonzero(index.is_ok[position + 1 : end])[:1]:
        with contextlib.suppress(Refusal):
            head = _mastered(_current(index, neighbour), rate)[0][:context]
            after = [_silence(index.pauses[position], rate), head * _ramp(len(head), rate)[::-1]]
    return _joined(rate, before, samples, after)


def of_trial(
    desk: Desk,
    id: str,
    spoken: str | None = None,
    voice: str | None = None,
    entry: dict[str, str] | None = None,
) -> Sound:
    """The line as it would be with another text, voice or lexicon entry. Nothing is stored."""
    index = desk.index(fresh=True)
    [line] = index.lines([position := index.position(id)])
    spoken = (spoken or "").strip() or line["spoken"] or line["text"]
    if entry:
        form = SpokenForm(lexicon=entry, rules=False)
        # Where an earlier entry has respelt the word, only the written text still has it.
        spoken = form.say(spoken if form.readings(spoken) else line["text"], "")
    task = task_for(desk, index, position, spoken=spoken, voice=voice or line["voice"])
    desk.report("Trying it")
    samples, rate = _mastered(desk.resident.audition(desk.inputs(), task))
    return _joined(rate, [], samples, [])


def _current(index: Index, position: int) -> bytes:
    [path] = index.latest(np.array([position]), ["audio_path"])["audio_path"].to_pylist()
    if not (index.is_ok[position] and path):
        raise Refusal("That line has no audio yet.")
    return _read(index, path)


def _read(index: Index, path: str) -> bytes:
    if not (data := index.folder.takes.find(path)):
        raise Refusal(f"The take {path} is gone. Ask for other takes, or run the book again.")
    return data


def _mastered(data: bytes, wanted: int | None = None) -> tuple[Samples, int]:
    try:
        pcm, rate = decode_take(data)
    except soundfile.SoundFileError as error:
        raise Refusal("The take's file is not a sound file.") from error
    samples, wanted = np.multiply(pcm, 1 / 32768, dtype=np.float32), wanted or rate
    samples = samples if rate == wanted else soxr.resample(samples, rate, wanted)
    return master(samples, wanted, loudness=Preset.loudness, ceiling_db=Preset.ceiling_db), wanted


def _silence(seconds: float, rate: int) -> Samples:
    return np.zeros(round(seconds * rate), np.float32)


def _ramp(length: int, rate: int) -> Samples:
    """A neighbour is cut in mid-word, so it fades in over 50 ms."""
    return np.minimum(np.arange(length, dtype=np.float32) / (0.05 * rate), 1)


def _joined(rate: int, before: list[Samples], take: Samples, after: list[Samples]) -> Sound:
    wav = b"".join(encode_take(rounded(np.concatenate([*before, take, *after])), rate, "wav"))
    start = sum(map(len, before)) / rate
    return Sound(wav, start, start + len(take) / rate)
