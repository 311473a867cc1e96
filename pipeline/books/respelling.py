"""Gives any manifest's rows a spoken form."""

from __future__ import annotations

from pathlib import Path

import pyarrow as pa

from pipeline.books.lexicon import read_lexicon
from pipeline.books.spoken import SpokenForm
from pipeline.languages.detection import guess, primary
from pipeline.manifest.encoding import TextDecoder
from pipeline.manifest.schema import column

_ENOUGH_TO_DETECT = 60
_State = tuple[dict[str, str] | None, str | None, str | None, bool]


class Respeller:
    """`language` is that of rows that name none. Else it is detected, or for a short text `usual`."""

    def __init__(
        self,
        *,
        rules: bool,
        lexicon: Path | None = None,
        language: str | None = None,
        usual: str | None = None,
        decoder: TextDecoder | None = None,
    ) -> None:
        entries = read_lexicon(lexicon, decoder) if lexicon else None
        self.__setstate__((entries, primary(language), usual, rules))

    def __getstate__(self) -> _State:
        return self._state

    def __setstate__(self, state: _State) -> None:
        entries, self._language, self._usual, self._rules = self._state = state
        self._lexicon_only = SpokenForm(lexicon=entries, rules=False)
        self._rules_only = SpokenForm()
        self._both = SpokenForm(lexicon=entries)

    def spoken(self, batch: pa.RecordBatch) -> pa.Array:
        """The batch's new `spoken` column: null where the text is said as written."""
        cells = (column(batch, name).to_pylist() for name in ("text", "spoken", "language", "skip"))
        said = [
            spoken if skip or not text else self._say(text, spoken, language)
            for text, spoken, language, skip in zip(*cells, strict=True)
        ]
        return pa.array(said, pa.string())

    def _say(self, text: str, spoken: str | None, language: str | None) -> str | None:
        has_entry = bool(self._lexicon_only.readings(text))
        if not spoken and self._rules:
            said = self._both.say(text, self._code(text, language))
        elif spoken and has_entry and spoken == self._rules_only.say(text, self._code(text, language)):
            # Nobody edited this spoken form, and an entry such as `Dr. No` matches only the written one.
            said = self._both.say(text, self._code(text, language))
        elif self._lexicon_only.readings(spoken) if spoken else has_entry:
            said = self._lexicon_only.say(spoken or text, "")
        else:
            return spoken
        return None if said == text else said

    def _code(self, text: str, language: str | None) -> str:
        return (
            primary(language)
            or self._language
            or (len(text) < _ENOUGH_TO_DETECT and self._usual)
            or guess(text)
        )
