"""Bytes to text, for every file that a user wrote."""

from __future__ import annotations

import codecs
import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from pipeline.errors import Refusal

# Offered all that it knows, the detector misreads more short texts.
_USUAL = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("big5", "euc-jp", "gb18030", "iso8859-2", "koi8-r", "mac-roman"),
)
_DECLARED = re.compile(rb"""(?is).{0,1000}?(?:encoding|charset) ?= ?["']?(?!utf)\w""")
_LONG_ASCII = re.compile(rb"(?<![\x01-\x7f])([\x01-\x7f]{1024})[\x01-\x7f]+([\x01-\x7f]{40})")
# A line or two says little, and most such files are Western.
_HEAD_START = {"cp1252": 0.01, "mac-roman": 0.01}
_SAMPLE_BYTES = 200_000
_FILES_NOTED = 3


@dataclass(frozen=True)
class TextDecoder:
    """Reads the files of one command, and tells `note` of those that are not Unicode."""

    encoding: str | None = None
    """Of the files that are not Unicode. None detects it."""
    note: Callable[[str], object] = logging.getLogger(__name__).warning
    candidates: dict[str, list[str]] = field(default_factory=dict)
    """Gathers, for each file that is not Unicode, the encoding that was used and those that came close."""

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
        """Chunks end at line ends. Plain ASCII is passed over, since the first accent may come late."""
        sample = b""
        for chunk in chunks:
            if not chunk.isascii() or b"\0" in chunk or b"\x1b" in chunk:
                if not (sample or self.encoding) and _is_meant_as_utf8(chunk):
                    return "utf-8"
                if len(sample := sample + _LONG_ASCII.sub(rb"\1\2", chunk)) > _SAMPLE_BYTES:
                    break
        found = _detect(sample) if sample else ["utf-8"]
        if self.encoding and not (found and found[0].startswith("utf")):
            found = [codecs.lookup(self.encoding).name]
        if not found:
            raise Refusal(f"{name} is not text in any usual encoding. Save it as UTF-8, or give --encoding.")
        if not found[0].startswith("utf") and name not in self.candidates:
            self.candidates[name] = found
            if len(self.candidates) <= _FILES_NOTED:
                remedy = "" if self.encoding else " If that is wrong, give --encoding."
                self.note(f"{name} is not Unicode, and was read as {found[0]}.{remedy}")
        return found[0]


def decode(data: bytes, name: str = "The text") -> str:
    return TextDecoder().text(data, name)


def misfit(name: str, codec: str, error: UnicodeError, lines_before: int = 0) -> Refusal:
    read = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
    line = lines_before + len((read + b".").splitlines())
    return Refusal(
        f"Cannot read {name}: it is {codec.upper()}, but line {line} is not. "
        "Correct that line and save it as UTF-8, or give --encoding."
    )


def _detect(sample: bytes) -> list[str]:
    """The likely encodings, the best first. Markup may declare any."""
    import chardet

    among = None if _DECLARED.match(sample) else _USUAL
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=among, prefer_superset=True, no_match_encoding=None
    )
    western, scores = sample.decode("cp1252", "replace"), dict[str, float]()
    for each in found[:5]:
        if name := each["encoding"]:
            # "café" is the same in several code pages, so name the commonest.
            name = "cp1252" if sample.decode(name, "replace") == western else codecs.lookup(name).name
            scores.setdefault(name, each["confidence"] + _HEAD_START.get(name, 0))
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _is_meant_as_utf8(data: bytes) -> bool:
    """A few bad bytes among good ones are damage, to be refused. Another encoding would garble the rest."""
    text = data.decode(errors="ignore")
    good, bad = len(text) - len(text.encode("ascii", "ignore")), len(data) - len(text.encode())
    return good >= bad and data.count(0, 0, 4096) <= len(data[:4096]) // 50
