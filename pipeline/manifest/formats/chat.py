"""Chats: each record holds a list of messages, and each message becomes a row."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from hashlib import blake2b
from typing import Any

import pyarrow as pa

from pipeline.manifest.conversations import CONVERSATION, SPEAKER, TURN, label
from pipeline.manifest.formats.source import Source
from pipeline.manifest.problems import Problem, Report
from pipeline.manifest.schema import header_key

_LISTS = ("messages", "conversations")
_MADE = ("id", "text", CONVERSATION, SPEAKER, "role")
_OF_A_MESSAGE = ("spoken", "voice", "language", "instruct", "skip")
"""A message's own value wins over its chat's."""
_SILENT_ROLES = ("system", "developer", "tool", "function", "function_call", "observation")
_CHATS_AT_ONCE = 256


def as_turns(source: Source, mapping: Mapping[str, str], salt: str) -> Source:
    """A source with no list of messages, or with a text to speak, is given back as it is."""
    names = source.schema.names
    if mapping.get("text") or "text" in map(header_key, names):
        return source
    return next((ChatSource(source, name, salt) for name in _LISTS if name in names), source)


class ChatSource:
    """A chat with no `id` is named by its words and `salt`, which tells the files of a folder apart."""

    def __init__(self, chats: Source, column: str, salt: str) -> None:
        self.location, self.name, self.metadata = chats.location, chats.name, chats.metadata
        self._chats, self._column, self._salt = chats, column, salt
        self._names = [name for name in (CONVERSATION, "id") if name in chats.schema.names]
        self._rows, used = 0, set[str]()
        for _, _, turns, _ in self._turns(lambda problem: None):
            self._rows += len(turns)
            used.update(*turns)
        texts = [*_MADE, *(name for name in _OF_A_MESSAGE if name in used)]
        self._own = pa.schema([*((name, pa.string()) for name in texts), (TURN, pa.int64())])
        self._shared = [name for name in chats.schema.names if name not in (column, *self._own.names)]
        self.schema = pa.schema([*self._own, *map(chats.schema.field, self._shared)])

    def count_rows(self) -> int:
        return self._rows

    def batches(self, size: int, report: Report) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
        for chats, rows, turns, places in self._turns(report):
            for start in range(0, len(turns), size):
                own, some = turns[start : start + size], places[start : start + size]
                columns = pa.RecordBatch.from_pylist(own, self._own).columns
                columns += [chats[name].take(some) for name in self._shared]
                yield pa.record_batch(columns, schema=self.schema), rows.take(some)

    def _turns(self, report: Report) -> Iterator[tuple[pa.RecordBatch, pa.Array, list[dict], list[int]]]:
        """Chats and their row numbers; their turns, and each turn's place among the chats."""
        seen = Counter[str]()
        wanted = [n for n in (self._column, *self._names, *_OF_A_MESSAGE) if n in self._chats.schema.names]
        for chats, rows in self._chats.batches(_CHATS_AT_ONCE, report):
            turns, places = [], []
            for place, chat in enumerate(chats.select(wanted).to_pylist()):
                try:
                    said = [_turn(message, chat) for message in _messages(chat[self._column])]
                except (ValueError, RecursionError) as error:
                    report(
                        Problem(self.name, rows[place].as_py(), f"{self._column} cannot be read: {error}.")
                    )
                    continue
                name = next(filter(None, (label(chat[n]) for n in self._names)), "") or self._id(said, seen)
                for number, turn in enumerate(said, 1):
                    turns.append(turn | {"id": f"{name}-{number}", CONVERSATION: name, TURN: number})
                    places.append(place)
            yield chats, rows, turns, places

    def _id(self, turns: list[dict[str, Any]], seen: Counter[str]) -> str:
        words = json.dumps([self._salt, [(turn[SPEAKER], turn["text"]) for turn in turns]])
        name = f"c{blake2b(words.encode(), digest_size=8).hexdigest()}"
        seen[name] += 1
        return name if seen[name] == 1 else f"{name}.{seen[name]}"


def _messages(cell: Any) -> list[dict[str, Any]]:
    messages = json.loads(cell) if isinstance(cell, str) else cell
    if not (messages and isinstance(messages, list) and all(isinstance(m, dict) for m in messages)):
        raise ValueError('it must be a list such as [{"role": "user", "content": "Hello."}]')
    json.dumps(messages, ensure_ascii=False, default=str).encode()  # Refuses half of a character.
    return messages


def _turn(message: dict[str, Any], chat: dict[str, Any]) -> dict[str, Any]:
    role = label(message.get("role")) or label(message.get("from"))
    if not (speaker := label(message.get(SPEAKER)) or label(message.get("name")) or role):
        raise ValueError("each message needs a role or a speaker")
    content = next((message[key] for key in ("content", "text", "value") if message.get(key)), "")
    if isinstance(content, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in content)
        content = " ".join(part for part in parts if isinstance(part, str))
    if isinstance(content, dict):
        raise ValueError("a message's content must be text, or a list of parts with text")
    own = {name: value for name in _OF_A_MESSAGE if (value := label(message.get(name) or chat.get(name)))}
    silent = {"skip": f"{role.casefold()} message"} if role.casefold() in _SILENT_ROLES else {}
    return own | silent | {SPEAKER: speaker, "role": role or None, "text": str(content)}
