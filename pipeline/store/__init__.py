"""The run folder, on disk or in an object store. See docs/run-folder.md."""

from pipeline.store.entry import Entry
from pipeline.store.folder import RunFolder
from pipeline.store.rows import Draft, StagedRows
from pipeline.store.schema import FORMAT_VERSION, LEDGER, RESULT_FIELDS, STATUSES, THROUGHPUT
from pipeline.store.shard import Shard
from pipeline.store.take_files import TakeFiles
from pipeline.store.takes import AudioFormat, decode_take, encode_take, recording_of, take_path
from pipeline.store.writer import RunWriter

__all__ = [
    "FORMAT_VERSION",
    "LEDGER",
    "RESULT_FIELDS",
    "STATUSES",
    "THROUGHPUT",
    "AudioFormat",
    "Draft",
    "Entry",
    "RunFolder",
    "RunWriter",
    "Shard",
    "StagedRows",
    "TakeFiles",
    "decode_take",
    "encode_take",
    "recording_of",
    "take_path",
]
