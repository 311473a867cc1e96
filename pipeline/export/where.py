"""`--where`: a condition in SQL on an item's columns, which SQLite evaluates."""

from __future__ import annotations

import json
import re
import sqlite3
import weakref
from typing import Any

import pyarrow as pa

from pipeline.errors import Refusal
from pipeline.export.items import OWN_TEXTS, Item, plain
from pipeline.settings import suggestion


class Where:
    def __init__(self, condition: str, schema: pa.Schema) -> None:
        self._condition, self._known = condition, schema.names
        # SQL's names ignore case, so of `Topic` and `topic` the one that is spelt out is taken.
        mentioned = (field for field in schema if field.name.lower() in condition.lower())
        fields = {f.name.lower(): f for f in sorted(mentioned, key=lambda field: field.name in condition)}
        self._fields = list(fields.values()) or [schema.field("id")]
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._run(f"CREATE TABLE item ({', '.join(map(_declared, self._fields))})")
        self._run(f"INSERT INTO item VALUES ({', '.join(['NULL'] * len(self._fields))})")
        self._update = f"UPDATE item SET {', '.join(f'{_quoted(f.name)} = ?' for f in self._fields)}"
        self._query = f"SELECT 1 FROM item WHERE ({condition}\n)"
        self._run(self._query)

    def holds(self, item: Item) -> bool:
        self._run(self._update, *(_cell(item[field.name], field.type) for field in self._fields))
        return self._run(self._query) is not None

    def _run(self, statement: str, *values: object) -> Any:
        try:
            return self._database.execute(statement, values).fetchone()
        except (sqlite3.Error, OverflowError) as error:
            advice = "Write SQL, such as: wer < 0.1 AND gender = 'female'"
            if unknown := re.match(r"no such column: \"?([^\"]+)", str(error)):
                advice = f"The columns are {', '.join(self._known)}.{suggestion(unknown[1], self._known)}"
            raise Refusal(f"where cannot use {self._condition!r}: {error}. {advice}") from error


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _declared(field: pa.Field) -> str:
    """A CSV's numbers are text, and NUMERIC compares such text as numbers."""
    return f"{_quoted(field.name)} {'TEXT' if field.name in OWN_TEXTS else 'NUMERIC'}"


def _cell(value: Any, kind: pa.DataType) -> Any:
    if isinstance(value := plain(value), float) and kind == pa.float32():
        return float(f"{value:.7g}")  # In single precision 0.1 is a little more than 0.1.
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
