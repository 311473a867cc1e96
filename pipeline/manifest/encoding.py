"""Finds out how a text file is encoded."""

from __future__ import annotations

import codecs
import contextlib
import re
from collections.abc import Iterable
from itertools import chain

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_BYTES = 200_000
_LEGACY = (
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1259))),
    *("big5", "euc-jp", "gb18030", "iso8859-2", "koi8-r", "mac-roman"),
)
_WESTERN_ALPHABETS = ("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíñóúü", "áàâãçéêíóôõú", "àèéìòù", "åæøäöé")
_WESTERN_SIGNS = set("\xa0\xad‘’‚“”„«»–—…•€£¥¢©®™§°¿¡·½¼¾×ªº")
# What text in another encoding looks like when it is read as Western.
_GARBLED = re.compile(r"[a-z][À-ÞŒŽŠŸ]|[À-ÿ]{3}|\w[£¥¢©§¿¡½¼¾•ªº]\w")


def decode(data: bytes) -> str:
    """A whole file's text, or `ValueError`."""
    return data.decode(detect([data]))


def detect(chunks: Iterable[bytes]) -> str:
    """The codec of a file, or `ValueError`. The whole file is looked at: its first accent may come late."""
    chunks = iter(chunks)
    head = next(chunks, b"")
    for mark, codec in _MARKS:
        if head.startswith(mark):
            return codec
    even, odd = head[0:4096:2].count(0), head[1:4096:2].count(0)
    if max(even, odd) > 4 * min(even, odd) + 1 and max(even, odd) > len(head[:4096]) // 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    decoder, lines = codecs.getincrementaldecoder("utf-8")(), 1
    accents, sample, fault = 0, b"", None
    for chunk in chain([head], chunks, [b""]):
        if fault is None:
            try:
                accents += len(chunk) - len(decoder.decode(chunk, final=not chunk))
                lines += chunk.count(b"\n")
                continue
            except UnicodeDecodeError as error:
                fault = lines + error.object.count(b"\n", 0, error.start)
        sample += (
            b"\n".join(line for line in chunk.splitlines() if not line.isascii())[:_SAMPLE_BYTES] + b"\n"
        )
        if len(sample) >= _SAMPLE_BYTES:
            break
    if fault is None:
        return "utf-8"
    if accents or _is_partly_utf8(sample):
        raise ValueError(f"it is UTF-8, but line {fault} is not. Correct that line and save it as UTF-8.")
    return _guess(sample)


def _is_partly_utf8(sample: bytes) -> bool:
    text = sample.decode(errors="replace")
    bad = text.count("\ufffd")
    return len(text) - len(text.encode("ascii", "ignore")) - bad >= bad


def _guess(sample: bytes) -> str:
    # Detectors do badly on the commonest case, Western text with a few accents or curly quotes.
    for codec in ("cp1252", "mac-roman"):
        with contextlib.suppress(UnicodeError):
            if _is_western(sample.decode(codec)):
                return codec
    import chardet

    found = chardet.detect(sample, include_encodings=_LEGACY, prefer_superset=True)["encoding"]
    if found is None:
        raise ValueError("it is not text in any usual encoding. Save it as UTF-8.")
    return codecs.lookup(found).name


def _is_western(text: str) -> bool:
    others = [c.lower() for c in text if not c.isascii() and c not in _WESTERN_SIGNS]
    strays = min(sum(c not in alphabet for c in others) for alphabet in _WESTERN_ALPHABETS)
    return strays + len(_GARBLED.findall(text)) <= len(others) // 20
