"""JSON Lines, and a JSON array of objects."""

from __future__ import annotations

import functools
import json
import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from pipeline.errors import Refusal
from pipeline.manifest.formats.textfile import TextFile, gather
from pipeline.manifest.metadata import Metadata
from pipeline.manifest.problems import Problem, Report
from pipeline.manifest.schema import COLUMNS, header_key

COMMENT_MARKS = ("#", "//", "```")
MAX_KEYS = 1000
MAX_ARRAY_CHARACTERS = 100_000_000
_SURVEY_ROWS = 8192
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_MISFITS = (pa.ArrowException, OverflowError)
_AS_TEXT = pa.string()


class JsonSource:
    """Rows are numbered by line, or by their place in an array."""

    def __init__(self, file: TextFile, *, is_array: bool) -> None:
        self.location, self.name = file.location, file.name
        self._file = file
        self._is_array = is_array
        self._column_name = functools.lru_cache(MAX_KEYS)(
            lambda key: header_key(key) if header_key(key) in COLUMNS else key
        )
        self._rows = 0
        self.schema = self._survey()

    def metadata(self) -> Metadata:
        return self._file.metadata()

    def count_rows(self) -> int:
        return self._rows

    def batches(self, size: int, report: Report) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
        for records, rows in gather(self._records(report), size):
            arrays = []
            for field in self.schema:
                values = [record.get(field.name) for record in records]
                try:
                    arrays.append(
                        pa.array(map(_text, values) if field.type == _AS_TEXT else values, field.type)
                    )
                except _MISFITS as error:
                    raise Refusal(f"{self.name}: the values of {field.name!r} do not mix: {error}") from error
            yield pa.record_batch(arrays, schema=self.schema), rows

    def _survey(self) -> pa.Schema:
        """Any line may bring a new key. Values of mixed types are kept as text."""
        types: dict[str, pa.DataType] = {}
        problems: list[Problem] = []
        for records, _ in gather(self._records(problems.append), _SURVEY_ROWS):
            self._rows += len(records)
            del problems[1:]
            keys = dict.fromkeys(key for record in records for key in record)
            if len(types.keys() | keys.keys()) > MAX_KEYS:
                raise Refusal(f"{self.name} has more than {MAX_KEYS:,} different keys.")
            for key in keys:
                if types.get(key) != _AS_TEXT:
                    types[key] = _widen(types.get(key, pa.null()), [record.get(key) for record in records])
        if problems and not self._rows:
            raise Refusal(str(problems[0]))
        return pa.schema(types)

    def _records(self, report: Report) -> Iterator[tuple[int, dict[str, Any], int]]:
        for number, line in enumerate(self._items() if self._is_array else self._file.lines(), 1):
            line = line.strip()
            if not line or line.startswith(COMMENT_MARKS):
                continue
            try:
                yield number, self._parse(line), len(line)
            except json.JSONDecodeError as error:
                fault = f"{error.msg.removesuffix(' at')} at character {error.colno}"
                report(Problem(self.name, number, f"The line is not one JSON object: {fault}."))
            except UnicodeError:
                report(Problem(self.name, number, "The line has a \\u escape that is half of a character."))
            except (ValueError, RecursionError) as error:
                report(Problem(self.name, number, f"The line cannot be read: {error}."))

    def _parse(self, line: str) -> dict[str, Any]:
        record = json.loads(line.removesuffix(","))
        if not isinstance(record, dict):
            raise ValueError('it must be an object, such as {"text": "Hello."}')
        if _SURROGATE.search(line):
            json.dumps(record, ensure_ascii=False).encode()
        renamed = dict(zip(map(self._column_name, record), record.values(), strict=True))
        record = renamed if len(renamed) == len(record) else record
        if isinstance(record.get("text"), list | dict):
            raise ValueError("its text must be a string")
        return record

    def _items(self) -> Iterator[str]:
        lines, length = [], 0
        for line in self._file.lines():
            lines.append(line)
            if (length := length + len(line)) > MAX_ARRAY_CHARACTERS:
                raise Refusal(f"{self.name} is too large for one JSON array. Write one object a line.")
        try:
            return map(json.dumps, json.loads("".join(lines)))
        except (ValueError, RecursionError) as error:
            raise Refusal(f"{self.name} is not valid JSON: {error}") from error


def _widen(kind: pa.DataType, values: list[Any]) -> pa.DataType:
    try:
        found = pa.array(values).type
        schemas = [pa.schema([("", kind)]), pa.schema([("", found)])]
        kind = pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except _MISFITS:
        return _AS_TEXT
    # Parquet can store neither an empty record nor endless nesting.
    return _AS_TEXT if "struct<>" in str(kind) or str(kind).count("<") > 30 else kind


def _text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    # pandas writes a missing value as NaN.
    return None if value != value else json.dumps(value, ensure_ascii=False)
