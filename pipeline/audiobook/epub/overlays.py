"""Media overlays: for each page, which stretch of which audio file reads which element."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from lxml import etree

from pipeline.audiobook.book import one_line
from pipeline.audiobook.epub.marking import Anchor, Anchors
from pipeline.audiobook.epub.publication import OPS, Publication, append, href, serialise
from pipeline.audiobook.timeline import Placed, clock
from pipeline.audiobook.tracks import Track
from pipeline.books.readers.markup import find_all

_SMIL = "http://www.w3.org/ns/SMIL"
_ACTIVE = "-epub-media-overlay-active"
_STYLE = f".{_ACTIVE} {{ background-color: #ffe680; color: #000; }}\n"


@dataclass(frozen=True)
class _Clip:
    anchor: Anchor
    audio: str
    begin_ms: int
    end_ms: int


def audio_name(number: int) -> str:
    return f"{number:03d}.mp3"


def add_narration(
    publication: Publication, tracks: Sequence[Track], anchors: Anchors, narrator: str
) -> list[Placed]:
    placed = [
        Placed(track=track, number=number, file=f"{publication.folder}/{audio_name(number)}")
        for number, track in enumerate(tracks, 1)
    ]
    for place in placed:
        publication.add(place.file, "audio/mpeg", place.track.path)
    style = f"{publication.folder}/highlight.css"
    publication.add(style, "text/css", _STYLE.encode())

    pages: dict[str, list[_Clip]] = defaultdict(list)
    for clip in _clips(placed, anchors):
        pages[clip.anchor.page].append(clip)
    for number, (page, clips) in enumerate(pages.items(), 1):
        name = f"{publication.folder}/{number:03d}.smil"
        # A note that was read early is heard where it stands, as overlays must follow the page.
        clips.sort(key=lambda clip: clip.anchor.order)
        overlay = publication.add(name, "application/smil+xml", _smil(name, clips))
        publication.items[page].set("media-overlay", overlay.get("id"))
        publication.add_meta("media:duration", _duration(clips), about=overlay)
        head = next(find_all(publication.pages[page], "head"))
        append(head, "link", {"rel": "stylesheet", "type": "text/css", "href": href(page, style)})
    publication.add_meta("media:duration", _duration(list(itertools.chain(*pages.values()))))
    publication.add_meta("media:active-class", _ACTIVE)
    publication.add_meta("media:narrator", one_line(narrator))
    return placed


def _clips(placed: Sequence[Placed], anchors: Anchors) -> Iterator[_Clip]:
    """They cover all of the audio: a pause belongs to the text before it."""
    held = [anchors[min(anchors)][0]]
    for place in placed:
        cues = list(place.cues())
        borders = [place.start, *(cue.start for cue in cues[1:]), place.end]
        for cue, (begin, end) in zip(cues, itertools.pairwise(borders), strict=True):
            # A row that is not in the source, such as an added credit, keeps the last highlight.
            found = sorted(anchors.get(cue.segment.position, held[-1:]), key=lambda anchor: anchor.order)
            held = [anchor for anchor in found if anchor.letters] or found[:1]
            # Only a whole segment's times are known, so its parts share them by their letters.
            letters = list(itertools.accumulate(anchor.letters for anchor in held))
            inner = [cue.start + (cue.end - cue.start) * count / letters[-1] for count in letters[:-1]]
            times = itertools.pairwise(round(time * 1000) for time in (begin, *inner, end))
            for anchor, (begin_ms, end_ms) in zip(held, times, strict=True):
                if begin_ms < end_ms:
                    yield _Clip(anchor, place.file, begin_ms, end_ms)


def _duration(clips: Sequence[_Clip]) -> str:
    return clock(sum(clip.end_ms - clip.begin_ms for clip in clips) / 1000)


def _smil(name: str, clips: Sequence[_Clip]) -> bytes:
    root = etree.Element(f"{{{_SMIL}}}smil", {"version": "3.0"}, {None: _SMIL, "epub": OPS})
    page = href(name, clips[0].anchor.page)
    body = append(root, "body")
    for number, clip in enumerate(clips, 1):
        pair = append(body, "par", {"id": f"p{number}"})
        append(pair, "text", {"src": f"{page}#{clip.anchor.id}"})
        times = {"clipBegin": clock(clip.begin_ms / 1000), "clipEnd": clock(clip.end_ms / 1000)}
        append(pair, "audio", {"src": href(name, clip.audio), **times})
    etree.indent(root)
    return serialise(root)
