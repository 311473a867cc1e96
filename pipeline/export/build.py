"""An export from end to end: choose rows, write shards, then the lists, and last of all the card."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, groupby

from pipeline.books.plans.inputs import stale_inputs
from pipeline.errors import Refusal
from pipeline.export.card import Totals, card, record
from pipeline.export.changes import refuse_changed_shards
from pipeline.export.codes import with_code_lists
from pipeline.export.conversations import CHANNELS, TURNS, rttm_lines
from pipeline.export.formats import FORMATS
from pipeline.export.formats.base import SPLIT, Listed, SetLayout
from pipeline.export.parallel import write_shards
from pipeline.export.scratch import Scratch
from pipeline.export.selection import Chosen, Counts, Joined, Selection
from pipeline.export.settings import ExportSettings
from pipeline.export.shard import RECEIPTS, SetShard, read_receipt
from pipeline.files import Location, explain, locate
from pipeline.files.outputs import Output
from pipeline.store import RunFolder
from pipeline.store.lock import sole_writer

log = logging.getLogger(__name__)

_LISTS = f"{RECEIPTS}/lists.json"
_RECEIPT_OR_PARTIAL = rf"\{RECEIPTS}/{SPLIT}-\d+\.json|(.*/)?\.([0-9a-f]{{16}}|.+\.\d+)\.tmp"


@dataclass(frozen=True, kw_only=True)
class Exported:
    counts: Counts
    totals: Totals
    shards: int
    written: int
    """The other shards were there already."""
    stale: Sequence[str] = ()
    """A sentence for each of the runs' inputs that has changed since their takes were made."""


def preflight(settings: ExportSettings) -> None:
    """Refuses a folder that holds anything but an export of this format, or one with edited files."""
    root = locate(settings.out)
    marker = root / f"{RECEIPTS}/format"
    try:
        if root.info().is_file:
            raise Refusal(f"{root} is a file. An export needs a folder.")
        if marker.exists():
            if (held := marker.read_bytes().decode()) != settings.format:
                raise Refusal(
                    f"{root} holds an export as {held}. Choose another folder for {settings.format}."
                )
            refuse_changed_shards(root)
            for output in _earlier_lists(root).values():
                output.check()
        elif any(not info.base_name.startswith(".") for info in root.list()):
            raise Refusal(f"{root} holds other files. Choose a new or an empty folder for the export.")
    except OSError as error:
        raise Refusal(explain(root, error)) from error


def export(
    folders: Sequence[str | os.PathLike[str]],
    settings: ExportSettings,
    *,
    progress: Callable[[int, int], None] = lambda done, most: None,
) -> Exported:
    """Writes what the folder lacks, and removes the items that no longer belong to the set."""
    preflight(settings)
    runs = [RunFolder.open(locate(folder)) for folder in folders]
    try:
        with contextlib.closing(Scratch()) as scratch:
            planned, root = _Export(runs, settings, scratch), locate(settings.out)
            with sole_writer(root / RECEIPTS, f"Another export is writing to {root}."):
                preflight(settings)  # Another may have ended while the rows were surveyed.
                return planned.run(progress)
    except OSError as error:
        raise Refusal(explain(locate(settings.out), error)) from error


class _Export:
    def __init__(self, runs: Sequence[RunFolder], settings: ExportSettings, scratch: Scratch) -> None:
        self._runs, self._scratch, self._root = runs, scratch, locate(settings.out)
        self._selection = selection = Selection(runs, settings, scratch)
        units = iter(selection)
        if (first := next(units, None)) is None:
            fates = ", ".join(f"{count:,} {name}" for name, count in selection.counts.lines()[:-1] if count)
            raise Refusal(f"No row is left to export: {fates or 'the runs are empty'}.")
        self._units = chain([first], units)
        if selection.unnamed:
            log.warning(
                "%d take(s) had no clip or preset, so one `speaker` may be many voices.", selection.unnamed
            )
        self._settings = dataclasses.replace(settings, sample_rate=selection.sample_rate)
        self._layout = SetLayout(
            self._root,
            selection.schema,
            selection.sample_rate,
            settings.audio_format,
            settings.path_prefix,
            said="text" if settings.text == "written" else "spoken",
            channels=CHANNELS.get(settings.conversations or ""),
            seed=settings.seed,
            words=selection.describer.words,
            codes=selection.describer.codes,
            codec=selection.describer.codec,
        )
        self._format = FORMATS[settings.format](self._layout)
        self._receipts: list[Location] = []

    def run(self, progress: Callable[[int, int], None]) -> Exported:
        root, settings, totals = self._root, self._settings, Totals()
        (root / f"{RECEIPTS}/format").write_bytes(settings.format.encode())
        (root / "export.json").delete()
        written = uncoded = 0
        for shard, is_new in write_shards(
            self._shards(), settings.parallel or settings.jobs, settings.address
        ):
            written += is_new
            self._receipts.append(shard.receipt)
            receipt = read_receipt(shard.receipt)
            for name in (*receipt["files"], f"{RECEIPTS}/{shard.receipt.name}"):
                self._scratch.note("file", name)
            for item in receipt["items"]:
                totals.add(shard.split, item, turns := item[TURNS] if self._layout.channels else None)
                if codes := self._layout.codes:
                    uncoded += sum(not take[codes] for take in turns or [item])
            progress(totals.items["voice"].total(), self._selection.candidates)
        if uncoded:
            log.warning("%d take(s) have no codes. `pipeline check --keep-codes` adds them.", uncoded)
        self._write_lists()
        own = re.compile(f"{self._format.own_files}|{_RECEIPT_OR_PARTIAL}")
        for name in _files(root):
            if own.fullmatch(name) and self._scratch.recall("file", name) is None:
                (root / name).delete()
        counts = self._selection.counts
        facts = record(self._runs, settings, counts, totals)
        self._write_card(card(facts, counts, totals, self._format).encode())
        (root / "export.json").write_bytes(json.dumps(facts, indent=2).encode(), b"\n")
        stale = list(dict.fromkeys(sentence for run in self._runs for sentence in stale_inputs(run)))
        return Exported(
            counts=counts, totals=totals, shards=len(self._receipts), written=written, stale=stale
        )

    def _write_card(self, text: bytes) -> None:
        """A card that the user has edited stays."""
        file, ours = self._root / "README.md", self._root / f"{RECEIPTS}/card"
        last = ours.read_bytes() if ours.exists() else text
        if not file.exists() or file.read_bytes() in (last, text):
            file.write_bytes(text)
        elif text != last:
            with Output(file := self._root / "README.new.md", looks_ours=True).replacing():
                file.write_bytes(text)
            log.warning("README.md has been edited, so the new card is %s.", file)
        ours.write_bytes(text)

    def _shards(self) -> Iterator[SetShard]:
        filling: dict[str, list[Chosen | Joined]] = defaultdict(list)
        numbers: Counter[str] = Counter()

        def close(split: str) -> SetShard:
            numbers[split] += 1
            return SetShard(
                self._settings.format, self._layout, split, numbers[split] - 1, filling.pop(split)
            )

        for split, chosen in self._units:
            filling[split].append(chosen)
            if len(filling[split]) == self._settings.shard_size:
                yield close(split)
        yield from map(close, sorted(filling))

    def _entries(self) -> Iterator[Listed]:
        for receipt in map(read_receipt, self._receipts):
            for item, path in zip(receipt["items"], receipt["files"], strict=True):
                yield Listed(receipt["split"], with_code_lists(item, self._layout.codes), path)

    def _lines(self) -> Iterator[tuple[str, bytes]]:
        yield from self._format.lists(self._entries)
        for receipt in map(read_receipt, self._receipts if self._layout.channels else ()):
            for item in receipt["items"]:
                yield from ((f"{receipt['split']}.rttm", line) for line in rttm_lines(item))

    def _write_lists(self) -> None:
        earlier, names = _earlier_lists(self._root), []
        for name, lines in groupby(self._scratch.by_file(self._lines()), lambda pair: pair[0]):
            names.append(name)
            output = earlier.pop(name, None) or Output(self._root / name)
            with output.replacing(), output.file.writing() as file:
                for _, line in lines:
                    file.write(line)
        # Such as the list of a split that is no longer asked for.
        for output in earlier.values():
            output.remove()
        (self._root / _LISTS).write_bytes(json.dumps(names).encode())


def _earlier_lists(root: Location) -> dict[str, Output]:
    names = json.loads((root / _LISTS).read_bytes()) if (root / _LISTS).exists() else []
    there = set(names).intersection(info.base_name for info in root.list())
    return {name: Output(root / name, looks_ours=True) for name in sorted(there)}


def _files(root: Location, below: str = "") -> Iterator[str]:
    """A folder at a time, and on a disk a name at a time."""
    if root.is_local:
        with os.scandir((root / below).path) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                yield from _files(root, f"{below}{entry.name}/") if is_folder else [below + entry.name]
        return
    for info in (root / below).list():
        yield from [below + info.base_name] if info.is_file else _files(root, f"{below}{info.base_name}/")
