"""One bucket, through Arrow. Its requests wait out an outage, and an upload appears whole or not at all."""

from __future__ import annotations

import contextlib
import functools
import io
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import IO, Any, BinaryIO, TypeVar, cast

import pyarrow as pa
import pyarrow.fs as pafs

from pipeline.errors import Refusal
from pipeline.files import waiting
from pipeline.files.whole_upload import WholeUploader

T = TypeVar("T")

ONE_REQUEST_BYTES = 8 << 20
"""Under the 10 MiB at which Arrow begins to upload in parts."""
_BYTES_IN_FLIGHT = 40 << 20


class Bucket:
    def __init__(self, scheme: str, name: str, endpoint: str | None) -> None:
        self._scheme, self._endpoint = scheme, endpoint
        self._has_answered = False
        try:
            self.fs, self._fs_for_parts = _connect(scheme, name, endpoint)
        except (OSError, pa.ArrowException) as error:
            raise Refusal(f"Cannot open {scheme}://{name}: {error}") from error

    def ask(self, path: str, request: Callable[[], T]) -> T:
        answer = waiting.usual.repeat(f"{self._scheme}://{path}", request, self._is_worth_waiting)
        self._has_answered = True
        return answer

    def open(self, path: str) -> pa.NativeFile:
        return pa.PythonFile(_Reader(self, path, self.ask(path, lambda: self.fs.open_input_file(path))), "r")

    def put(self, path: str, data: bytes) -> None:
        def send() -> None:
            with self.fs.open_output_stream(path, compression=None) as stream:
                stream.write(data)

        if len(data) <= ONE_REQUEST_BYTES:
            self.ask(path, lambda: _uninterrupted(send))
        else:
            self.upload(path, lambda: io.BytesIO(data))

    def upload(self, path: str, open_source: Callable[[], BinaryIO]) -> None:
        """Straight to its name: a rename would be a copy, which S3 refuses above 5 GiB."""

        def send() -> None:
            with open_source() as source:
                chunk = source.read(_BYTES_IN_FLIGHT)
                fs = self.fs if len(chunk) <= ONE_REQUEST_BYTES else self._fs_for_parts
                with fs.open_output_stream(path, compression=None) as stream:
                    stream.write(chunk)
                    while chunk := source.read(_BYTES_IN_FLIGHT):
                        stream.flush()  # Arrow would queue the whole file in memory.
                        stream.write(chunk)

        self.ask(path, lambda: _uninterrupted(send))

    def upload_whole(self, path: str, file: IO[bytes]) -> None:
        """On S3 in one request, so at most 5 GiB. The file stays open."""

        def rewound() -> BinaryIO:
            file.seek(0)
            return cast(BinaryIO, contextlib.nullcontext(file))

        if self._scheme == "s3":
            self.ask(path, lambda: self._uploader.send(path, file))
        else:
            self.upload(path, rewound)

    @functools.cached_property
    def _uploader(self) -> WholeUploader:
        return WholeUploader(self._endpoint, self.fs.region)

    def _is_worth_waiting(self, error: OSError) -> bool:
        """An address that has never answered is more likely mistyped than down."""
        self._has_answered |= not waiting.is_silence(error)
        return self._has_answered and waiting.may_pass(error)


def bucket_of(scheme: str, path: str) -> Bucket:
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    return _bucket(scheme, path.partition("/")[0], endpoint)


_bucket = functools.cache(Bucket)


def _connect(scheme: str, bucket: str, endpoint: str | None) -> tuple[pafs.FileSystem, pafs.FileSystem]:
    """One that sends a small file in one request, and one for large files.

    The first is not safe for those: if it fails to begin an upload in parts, closing publishes what it has.
    """
    if scheme in ("gs", "gcs"):
        return (fs := pafs.FileSystem.from_uri(f"{scheme}://{bucket}")[0]), fs
    if scheme != "s3":
        raise Refusal(f"Cannot open {scheme}://{bucket}: use a path on disk, or an s3:// or gs:// address.")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    region = region or ("us-east-1" if endpoint else pafs.resolve_s3_region(bucket))
    connect = functools.partial(pafs.S3FileSystem, endpoint_override=endpoint, region=region)
    return connect(allow_delayed_open=True), connect()


def _uninterrupted(work: Callable[[], None]) -> None:
    """Arrow cannot abandon an upload: at Ctrl-C it would publish a part. Only the main thread gets that."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    done: Future[None] = Future()

    def attempt() -> None:
        try:
            work()
            done.set_result(None)
        except Exception as error:
            done.set_exception(error)

    threading.Thread(target=attempt, name="upload", daemon=True).start()
    done.result()


class _Reader(io.RawIOBase):
    """Each read is a request, and waits as any other."""

    def __init__(self, bucket: Bucket, path: str, file: pa.NativeFile) -> None:
        self._bucket, self._path, self._file = bucket, path, file

    def read(self, size: int | None = -1) -> bytes:
        start = self.tell()
        left = self._file.size() - start
        count = left if size is None or size < 0 else min(size, left)
        data: bytes = self._bucket.ask(self._path, lambda: self._file.read_at(count, start))
        self._file.seek(start + len(data))
        return data

    def seek(self, offset: Any, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def tell(self) -> int:
        return int(self._file.tell())

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True
