"""CSV and TSV, and the headerless lists of Seed-TTS and LJSpeech."""

from __future__ import annotations

import csv
import dataclasses
import functools
import itertools
from collections.abc import Collection, Iterator

import pyarrow as pa
import pyarrow.compute as pc

from pipeline.errors import Refusal
from pipeline.manifest import cells
from pipeline.manifest.formats.layout import NO_SEPARATOR, find_layout
from pipeline.manifest.formats.spreadsheet import unguard
from pipeline.manifest.formats.textfile import MAX_LINE_CHARACTERS, TextFile, gather
from pipeline.manifest.metadata import Metadata
from pipeline.manifest.problems import Problem, Report


class DelimitedSource:
    """Rows are numbered as a spreadsheet numbers them: the header counts, a line break in a cell does not."""

    def __init__(self, file: TextFile, known: Collection[str]) -> None:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
        self.location, self.name = file.location, file.name
        self._file = file
        self._layout = find_layout(file, known)
        if self._layout.quoted and self._quotes_are_text():
            self._layout = dataclasses.replace(self._layout, quoted=False)
        names, types = self._layout.names, file.column_types()
        # Spreadsheets leave nameless, empty columns behind, and a list need not have all its columns.
        optional = {
            at for at, name in enumerate(names) if not name or (self._layout.listed and name != "text")
        }
        unused = self._empty_columns(optional)
        self._kept = [at for at in range(len(names)) if at not in unused]
        self.schema = pa.schema((names[at], types.get(names[at], pa.string())) for at in self._kept)

    def metadata(self) -> Metadata:
        return self._file.metadata()

    def count_rows(self) -> int:
        return sum(1 for _ in self._records(lambda problem: None))

    def batches(self, size: int, report: Report) -> Iterator[tuple[pa.RecordBatch, pa.Array]]:
        def complain(name: str, rows: pa.Array, position: int, message: str) -> None:
            report(Problem(self.name, rows[position].as_py(), f"{name} {message}"))

        for records, rows in gather(self._records(report), size):
            columns, arrays = list(zip(*records, strict=True)), []
            for at, field in zip(self._kept, self.schema, strict=True):
                values = unguard(pa.array(columns[at], pa.string()))
                values = cells.null_where(values, pc.equal(values, ""))
                arrays.append(
                    cells.convert(values, field.type, functools.partial(complain, field.name, rows))
                )
            yield pa.record_batch(arrays, schema=self.schema), rows

    def _records(self, report: Report) -> Iterator[tuple[int, list[str], int]]:
        layout = self._layout
        width, header = len(layout.names), list(layout.names)
        for number, record in self._split():
            content = "".join(record)
            if not content.strip() or (record == header and width > 1):
                continue
            if len(record) != width:
                if len(record) == 1 and content.startswith(("# ", "```")):
                    continue
                if "".join(record[width:]).strip():
                    remedy = "Put quotation marks around" if layout.quoted else "Reword"
                    message = f"The row has {len(record)} cells, not {width}. {remedy} text that holds"
                    report(Problem(self.name, number, f"{message} {layout.separator!r}."))
                record = (record + [""] * width)[:width]
            yield number, record, len(content)

    def _split(self) -> Iterator[tuple[int, list[str]]]:
        layout = self._layout
        reader = csv.reader(
            self._data_lines(),
            delimiter=layout.separator,
            quoting=csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE,
            skipinitialspace=layout.padded,
            strict=True,
        )
        number = layout.first_line
        try:
            for number, record in enumerate(reader, layout.first_line + 1):
                yield number, record
        except csv.Error as error:
            raise _BadQuotes(
                f"{self.name}, row {number + 1}: a cell that starts with a quotation mark must end with one, "
                f'and those inside it must be doubled, as in """Yes,"" he said." ({error})'
            ) from error

    def _data_lines(self) -> Iterator[str]:
        return itertools.islice(self._file.lines(), self._layout.first_line, None)

    def _quotes_are_text(self) -> bool:
        """Scripts write tab-separated text with no quoting, and dialogue starts with a quotation mark."""
        separator, separators = self._layout.separator, len(self._layout.names) - 1
        if separator not in ("\t", "|", NO_SEPARATOR):
            return False
        try:
            spans_lines = any("\n" in cell for _, record in self._split() for cell in record)
        except _BadQuotes:
            return True
        # If every line is a whole row, a cell that spans lines came from an unclosed quotation mark.
        lines = (line for line in self._data_lines() if line.strip())
        return spans_lines and separators > 0 and all(line.count(separator) == separators for line in lines)

    def _empty_columns(self, columns: set[int]) -> set[int]:
        for _, record, _ in self._records(lambda problem: None):
            if not (columns := {at for at in columns if not record[at].strip()}):
                break
        return columns


class _BadQuotes(Refusal):
    pass
