"""What a manifest says about the work as a whole."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field
from typing import Any

from pipeline.errors import Refusal
from pipeline.files import Location

VERSION = 1
PARQUET_KEY = b"quire"


@dataclass(frozen=True, kw_only=True)
class Metadata:
    title: str | None = None
    author: str | None = None
    language: str | None = None
    """Of the rows that name none."""
    cover: bytes | None = field(default=None, repr=False)
    cover_type: str | None = None
    """A media type, such as `image/jpeg`."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Anything else that JSON can hold."""

    def to_json(self) -> str:
        cover = base64.b64encode(self.cover).decode() if self.cover else None
        fields = {"version": VERSION, **vars(self), "cover": cover}
        return json.dumps(fields, ensure_ascii=False, indent=2) + "\n"

    @classmethod
    def from_json(cls, text: str | bytes, *, source: str = "the manifest") -> Metadata:
        try:
            fields = json.loads(text)
            if fields.get("version", VERSION) > VERSION:
                raise Refusal(f"{source} was written by a newer Quire. Upgrade to read it.")
            names = {name: fields.get(name) for name in ("title", "author", "language", "cover_type")}
            for name, value in names.items():
                if not isinstance(value, str | None):
                    raise ValueError(f"{name} must be text")
            cover = base64.b64decode(fields["cover"]) if fields.get("cover") else None
            return cls(**names, cover=cover, extra=dict(fields.get("extra") or {}))
        except (ValueError, TypeError, AttributeError, RecursionError) as error:
            raise Refusal(f"Cannot read the metadata in {source}: {error}.") from error


def sidecar(manifest: Location) -> Location:
    """Text formats have no room for metadata: that of `book.csv` is in `book.meta.json`."""
    return manifest.parent / f"{manifest.name.rpartition('.')[0] or manifest.name}.meta.json"
