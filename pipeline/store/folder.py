"""Opens a run folder."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path

from pipeline.errors import Refusal
from pipeline.files import Location, explain, locate
from pipeline.store.inputs import changed_inputs, sources_in
from pipeline.store.lock import Lock
from pipeline.store.moving import relocated
from pipeline.store.reader import RunReader
from pipeline.store.schema import FORMAT_VERSION
from pipeline.store.shard import WHOLE, Shard
from pipeline.store.writer import RunWriter


class RunFolder(RunReader):
    @classmethod
    def open(cls, folder: str | Path | Location) -> RunFolder:
        root = locate(folder)
        found = cls.find(root)
        if found is None or not (root / "rows.parquet").exists():
            raise Refusal(f"{root.url} is not a run folder. `pipeline run MANIFEST --out DIR` makes one.")
        return found

    @classmethod
    def find(cls, root: Location) -> RunFolder | None:
        file = root / "run.json"
        try:
            if not file.exists():
                return None
            info = json.loads(file.read_bytes())
            if (version := int(info["format_version"])) > FORMAT_VERSION:
                raise Refusal(f"{root.url} has format version {version}. Upgrade quire-tts to read it.")
            return cls(root, relocated(info, root))
        except OSError as error:
            raise Refusal(f"Cannot read {file.url}: {error}") from error
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise Refusal(f"{file.url} is damaged, or was not written by Quire.") from error

    @property
    def sources(self) -> dict[str, Location]:
        """Where the last run's `manifest` (or book) is now, and any `voices`, `cast` and `lexicon`."""
        return sources_in(self.info)

    def changed_inputs(self) -> list[str]:
        """A sentence for each of `sources` that has changed since the last run. One that is gone has none."""
        return changed_inputs(self)

    @contextlib.contextmanager
    def writing(self, shard: Shard = WHOLE, *, publish: bool = True) -> Iterator[RunWriter]:
        """Holds the lock, or refuses. With `publish`, a clean end brings `results.parquet` up to date."""
        lock = Lock(self.root, shard)
        try:
            lock.acquire()
            writer = RunWriter(self, shard, lock)
            yield writer
            if publish:
                writer.publish()
        except OSError as error:
            raise Refusal(explain(self.root, error)) from error
        finally:
            lock.release()
