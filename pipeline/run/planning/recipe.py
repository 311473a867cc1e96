"""What the user asked of a folder's rows. A row changes when that does, and not when Quire's rules do."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pipeline.books.options import DEFAULT_MAX_CHARS, LAYOUT
from pipeline.manifest.encoding import TextDecoder
from pipeline.run.settings import RunSettings
from pipeline.store import RunFolder
from pipeline.store.inputs import book_digest, is_newer
from pipeline.store.rows import RECIPE_KEY

FOR_BOOKS = ("dialogue_voice", "characters", "llm", "llm_model", "notes", "max_chars")
_OPTIONS = ("language", "spoken_form", "encoding", *FOR_BOOKS)
_WORD = re.compile(r"[^\W\d_]+")

Touched = Callable[[str, str | None, str | None], bool]
"""Whether an edit of the lexicon bears on a row of this text, spoken form and language."""


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """It is kept in `rows.parquet`, so that no kill can part it from its rows."""

    is_book: bool
    options: dict[str, Any]
    lexicon: dict[str, str] | None = field(default_factory=dict)
    """None where the first release used one: it did not record the entries."""
    lexicon_digest: str | None = None
    layout: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, settings: RunSettings, is_book: bool, lexicon: Path | None, decoder: TextDecoder) -> Recipe:
        recipe = cls(is_book=is_book, options=_options(settings.given()), layout=settings.those_given(LAYOUT))
        if lexicon is None:
            return recipe
        from pipeline.books.lexicon import read_lexicon

        entries = read_lexicon(lexicon, decoder)
        digest = hashlib.sha256(lexicon.read_bytes()).hexdigest()
        return replace(recipe, lexicon=entries, lexicon_digest=digest)

    def to_json(self) -> str:
        return json.dumps(vars(self))

    def before(self, folder: RunFolder, settings: RunSettings) -> Recipe:
        """That of the rows in the folder, which this one is to follow."""
        with folder.rows() as rows:
            if stored := (rows.schema_arrow.metadata or {}).get(RECIPE_KEY):
                return Recipe(**{k: v for k, v in json.loads(stored).items() if k in vars(self)})
        options, lexicon = _options(folder.info.get("settings", {})), folder.sources.get("lexicon")
        recipe = Recipe(is_book=book_digest(folder) is not None, options=options)
        if lexicon and lexicon.url == settings.lexicon and not is_newer(lexicon, folder):
            return replace(recipe, lexicon=self.lexicon, lexicon_digest=self.lexicon_digest)
        return replace(recipe, lexicon=None) if lexicon else recipe

    def asks_for_other_rows(self, before: Recipe) -> bool:
        usual = {"notes": "skip", "max_chars": DEFAULT_MAX_CHARS, "spoken_form": self.is_book or None}
        usual["characters"] = False
        return usual | self.options != usual | before.options

    def touched_since(self, before: Recipe) -> Touched | None:
        """None if the lexicon is as it was."""
        if before.lexicon is None:
            return self._disagrees()
        if before.lexicon_digest == self.lexicon_digest or before.lexicon == self.lexicon:
            return None
        from pipeline.books.lexicon import changes

        holds_a_change = changes(before.lexicon, self.lexicon or {})
        return lambda text, _, __: holds_a_change(text)

    def _disagrees(self) -> Touched:
        """A spoken form that lacks an entry's respelling, or lacks a word that nothing would respell now."""
        from pipeline.books.lexicon import Lexicon
        from pipeline.books.spoken import SpokenForm
        from pipeline.languages.detection import primary

        form = SpokenForm(lexicon=self.lexicon, rules=self.options.get("spoken_form", self.is_book))
        lexicon = Lexicon(self.lexicon or {}, plurals=False)  # The first release respelt none.

        def disagrees(text: str, spoken: str | None, language: str | None) -> bool:
            wanted = {word for reading in lexicon.readings(text) for word in _words(reading.say or "")}
            if spoken:
                wanted |= _words(text) & _words(form.say(text, primary(language) or "en"))
            return not wanted <= _words(spoken or text)

        return disagrees


def _options(given: dict[str, Any]) -> dict[str, Any]:
    if given.get("characters"):  # Its rows do not name the dialogue's voice, but only its role.
        given = {name: value for name, value in given.items() if name != "dialogue_voice"}
    if given.get("llm"):  # A server may move.
        given = given | {"llm": True}
    # Where the narrator's voice is the dialogue's, the stored rows do not show which is which.
    is_one_voice = given.get("voice", "default").casefold() == given.get("dialogue_voice", "").casefold()
    return {name: given[name] for name in (*_OPTIONS, *["voice"] * is_one_voice) if name in given}


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))
