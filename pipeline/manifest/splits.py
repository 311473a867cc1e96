"""The splits that a source names, in its files' names or in a `split` column."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable

SPLIT = "split"
_WORDS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
"""Those by which `datasets` knows a split."""


@functools.lru_cache(1024)
def split_named(name: str) -> str | None:
    """`dev-clean` is validation. In a path, the last part that names a split decides."""
    parts = reversed(name.casefold().split("/"))
    words = (word for part in parts for word in re.findall(r"[^\W\d_]+", part))
    return next((_WORDS[word] for word in words if word in _WORDS), None)


def splits_of(files: Iterable[str]) -> dict[str, str | None]:
    """Each file's split. Empty unless there are several: a lone `test.csv` is only a try."""
    splits = {name: split_named(name) for name in files}
    return splits if len(set(splits.values()) - {None}) > 1 else {}
