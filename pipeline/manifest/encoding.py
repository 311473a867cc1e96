"""Bytes to text, for every file that a user wrote."""

from __future__ import annotations

import codecs
import logging
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from pipeline.errors import Refusal

# Offered all that it knows, the detector misreads more short texts. docs/manifest.md has the figures.
_USUAL = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("big5", "euc-jp", "gb18030", "iso8859-2", "koi8-r", "mac-roman"),
)
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])([\x01-\x7f]{40})[\x01-\x7f]+([\x01-\x7f]{40})")
_DECLARED = re.compile(rb"""(?is).{0,1000}?(?:encoding|charset) ?= ?["']?(?!utf)\w""")
_HEAD_BYTES = 1024
_SAMPLE_BYTES = 200_000
_NOTES_AN_ENCODING = 3


@dataclass(frozen=True)
class TextDecoder:
    """Reads the files of one command, and tells `note` of those that are not Unicode."""

    encoding: str | None = None
    """Of the files that are not plainly Unicode. None detects it."""
    note: Callable[[str], object] = logging.getLogger(__name__).warning
    instead: Mapping[str, str] = field(default_factory=dict)
    """For a trial reading: the encoding to use where another is detected."""
    samples: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """Gathers, for each encoding that is not Unicode, a sample of each file that was read in it."""

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise Refusal(f"There is no encoding {self.encoding!r}. Name one such as cp1252.") from None

    def text(self, data: bytes, name: str) -> str:
        codec = self.codec([data], name)
        try:
            return data.decode(codec).removeprefix("\ufeff")
        except UnicodeError as error:
            raise misfit(name, codec, error) from None

    def codec(self, chunks: Iterable[bytes], name: str) -> str:
        """Chunks end at line ends. Those of plain ASCII are passed over: the first accent may come late."""
        telling = (part for part in chunks if not part.isascii() or b"\0" in part or b"\x1b" in part)
        first = next(telling, b"")
        if not first or _is_utf8(first, strictly=bool(self.encoding)):
            return "utf-8"
        sample = first[:_HEAD_BYTES] + _LONG_ASCII.sub(rb"\1\2", first[_HEAD_BYTES:])
        while len(sample) < _SAMPLE_BYTES and (part := next(telling, None)):
            sample += _LONG_ASCII.sub(rb"\1\2", part)
        is_marked = first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        found = self.encoding if self.encoding and not is_marked else _detect(sample)
        if found is None:
            raise Refusal(f"{name} is not text in any usual encoding. Save it as UTF-8, or give --encoding.")
        codec = codecs.lookup(found).name
        if not codec.startswith("utf") and name not in (files := self.samples.setdefault(codec, {})):
            files[name] = sample[:_SAMPLE_BYTES]
            if len(files) <= _NOTES_AN_ENCODING:
                self.note(
                    f"{name} is not Unicode, and was read as {codec}. If that is wrong, give --encoding."
                )
        return self.instead.get(codec, codec)

    def other_readings(self) -> Iterator[tuple[str, str]]:
        """Each encoding that was detected, with each that came close. Earlier releases tried two first."""
        for codec, files in self.samples.items():
            others = ["cp1252", "mac-roman"]
            for sample in files.values():
                others += _ranking(sample)[:5]
            yield from ((codec, other) for other in dict.fromkeys(others) if other != codec)


def decode(data: bytes, name: str = "The text") -> str:
    return TextDecoder().text(data, name)


def misfit(name: str, codec: str, error: UnicodeError, lines_before: int = 0) -> Refusal:
    read = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    line = lines_before + len((read + b".").splitlines())
    return Refusal(
        f"Cannot read {name}: it is {codec.upper()}, but line {line} is not. "
        "Correct that line and save it as UTF-8, or give --encoding."
    )


def _ranking(sample: bytes) -> list[str]:
    """The likely encodings, the best first. Markup may declare any, and the detector heeds that."""
    import chardet

    among = None if _DECLARED.match(sample) else _USUAL
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=among, prefer_superset=True, no_match_encoding=None
    )
    least = found[0]["confidence"] / 2
    return [codecs.lookup(name).name for f in found if (name := f["encoding"]) and f["confidence"] >= least]


def _detect(sample: bytes) -> str | None:
    codec = next(iter(_ranking(sample)), None)
    # "café" is the same in several code pages, so name the commonest.
    is_western = codec and sample.decode(codec, "replace") == sample.decode("cp1252", "replace")
    return "cp1252" if is_western else codec


def _is_utf8(sample: bytes, *, strictly: bool) -> bool:
    """A few bad bytes among good ones are damage to be refused. Any other encoding would garble the rest."""
    text = sample.decode(errors="surrogateescape")
    bad = len(sample) - len(text.encode(errors="ignore"))
    good = len(text) - len(text.encode("ascii", "ignore")) - bad
    is_wide = sample.count(0, 0, 4096) > len(sample[:4096]) // 50
    return not is_wide and (good > 0 and not bad if strictly else good >= bad)
