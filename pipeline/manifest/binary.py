"""Tells a file that is not text from one in an unusual encoding."""

from __future__ import annotations

import re

from pipeline.errors import Refusal

HEAD_BYTES = 4096
_KINDS = {
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": "a spreadsheet, a document or a ZIP archive",
    rb"%PDF-\d|\{\\rtf": "a document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*": "a picture",
    rb"RIFF....(WAVE|AVI )|fLaC[\0\x80]|OggS\0|ID3[\2-\4]|\0...ftyp|FORM....AIF": "a recording",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "an archive",
}
_CONTROL = re.compile("[\x00-\x08\x0e-\x19\x1c-\x1f]")


def refuse_binary(head: bytes, name: str, wanted: str, advice: str) -> None:
    """`head` is the file's start, and `wanted` what it should have been, such as "a manifest"."""
    kind = next((kind for start, kind in _KINDS.items() if re.match(start, head, re.DOTALL)), None)
    if kind or not _may_be_text(head):
        raise Refusal(f"{name} is {kind or 'a binary file'}, not {wanted}. {advice}")


def _may_be_text(head: bytes) -> bool:
    """Text has next to no control codes. Wide text has many zero bytes, but no wrong character either."""
    if len(_CONTROL.findall(head.decode("latin-1"))) <= 2 + len(head) // 50:
        return True
    wide = (head.decode(f"utf-{bits}-{order}", "replace") for bits in (16, 32) for order in ("le", "be"))
    return any(text[:-1].count("\ufffd") + len(_CONTROL.findall(text)) <= len(text) // 200 for text in wide)
