"""The book's unusual words, and their respellings in the lexicon."""

from __future__ import annotations

import functools
import itertools
import posixpath
from typing import Any

import pyarrow.compute as pc

from pipeline.books.book import has_words
from pipeline.books.lexicon import Lexicon
from pipeline.books.lexicon_edits import entries_of, set_entry
from pipeline.books.plans.inputs import planned_inputs
from pipeline.books.unusual import unusual_words
from pipeline.errors import Refusal
from pipeline.files import Location, locate
from pipeline.files.outputs import copy_names
from pipeline.languages.detection import guess, primary
from pipeline.studio.cells import refuse_if_open
from pipeline.studio.changes import Change, expect, perform
from pipeline.studio.desk import Desk
from pipeline.studio.finding import rows_with
from pipeline.studio.index import Index
from pipeline.studio.planning import require_book, update_plan
from pipeline.studio.speaking import catch_up

MOST_ROWS = 100_000
"""The words are counted in so many rows, which is more than any book has."""
_PAGE = 50


def _lexicon(desk: Desk) -> Location | None:
    """The run's, or else the one that its plan was made with."""
    return desk.folder.sources.get("lexicon") or planned_inputs(desk.folder).get("lexicon")


@functools.lru_cache(1)
def _counted(texts: tuple[str, ...], language: str | None) -> list[tuple[str, int]]:
    return unusual_words(texts, primary(language) or guess(" ".join(texts[:50])[:5000]))


def list_names(desk: Desk, query: str = "", offset: int = 0) -> dict[str, Any]:
    """The lexicon's own words are among them, and so is any word that is asked for."""
    index, file = desk.index(), _lexicon(desk)
    entries = entries_of(file, desk.decoder) if file else {}
    groups = (
        table["text"].filter(table["skip"].is_null()).to_pylist() for _, table in index.scan(["text", "skip"])
    )
    texts = tuple(itertools.islice(itertools.chain.from_iterable(groups), MOST_ROWS))
    lexicon, query = Lexicon(entries), " ".join(query.split())
    counts = {
        word: n for word, n in _counted(texts, index.metadata.language) if not any(lexicon.readings(word))
    }
    own = Lexicon({word: word for word in entries})
    counts |= dict.fromkeys(entries, 0)
    for text in texts if entries else ():
        for word in own.entries_in(text):
            counts[word] += 1
    if query and query.casefold() not in map(str.casefold, counts):
        asked = Lexicon({query: query})
        if found := sum(len(list(asked.readings(text))) for text in texts if query.lower() in text.lower()):
            counts[query] = found
    words = sorted(
        (word for word in counts if query.casefold() in word.casefold()), key=lambda word: -counts[word]
    )
    return {
        "words": [
            {"word": w, "count": counts[w], "say": entries.get(w)} for w in words[offset : offset + _PAGE]
        ],
        "total": len(words),
        "lexicon": file and file.name,
        "counted_rows": MOST_ROWS if len(texts) == MOST_ROWS else None,
    }


def lines_with(index: Index, word: str, limit: int = 20) -> list[dict[str, Any]]:
    lexicon, lines = Lexicon({word: word}), []
    stem = max(word.replace("’", "'").split("'"), key=len)
    for positions in rows_with(
        index, lambda table: pc.match_substring(table["text"], stem, ignore_case=True)
    ):
        for start in range(0, len(positions), 200):
            some = index.lines(positions[start : start + 200])
            lines += [line for line in some if not line["skip"] and any(lexicon.readings(line["text"]))]
            if len(lines) >= limit:
                return lines[:limit]
    return lines


def respell(desk: Desk, word: str, say: str) -> dict[str, Any]:
    """An empty `say` removes the entry."""
    word, new = " ".join(word.split()), " ".join(say.split()) or None
    if not has_words(word) or (new and not has_words(new)):
        raise Refusal("A respelling needs a word, and letters to say in its place.")
    catch_up(desk)
    file = _lexicon(desk) or _new_lexicon(desk)
    old = entries_of(file, desk.decoder).get(word)
    if old == new:
        return {"message": "Nothing has changed."}
    label = f"Respelt {word} as {new}" if new else f"Removed the respelling of {word}"
    return perform(desk, swap_entry, Change(kind="lexicon", key=word, old=old, new=new, label=label))


def _own_lexicon(desk: Desk) -> Location:
    """Beside the manifest, if that is one file."""
    manifest = desk.folder.sources["manifest"]
    stem = posixpath.splitext(manifest.name)[0]
    return manifest.parent / f"{stem}.lexicon.txt" if manifest.info().is_file else desk.root / "lexicon.txt"


def _new_lexicon(desk: Desk) -> Location:
    file = _own_lexicon(desk)
    return next(name for name in itertools.chain([file], copy_names(file)) if not name.exists())


def swap_entry(desk: Desk, change: Change) -> None:
    known = _lexicon(desk)
    file = known or _new_lexicon(desk)
    refuse_if_open(file)
    entries = entries_of(file, desk.decoder)
    expect(entries.get(change.key), change, f"The entry {change.key!r} of {file.name}")
    if is_planned := file == planned_inputs(desk.folder).get("lexicon"):
        require_book(desk)
    elif change.new is None and len(entries) == 1:
        # A lexicon cannot be empty, so the run does without it. Only one of our own making is deleted.
        desk.set_setting("lexicon", None)
        if file == _own_lexicon(desk) and file.read_bytes() == f"{change.key} = {change.old}\n".encode():
            file.delete()
        return
    set_entry(file, change.key, change.new, desk.decoder)
    try:
        if is_planned:
            update_plan(desk)
        elif not known:
            desk.set_setting("lexicon", locate(file).url)
    except Refusal:
        set_entry(file, change.key, change.old, desk.decoder) if known else file.delete()
        raise
