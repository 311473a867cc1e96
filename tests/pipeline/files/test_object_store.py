"""Requests, outages and refusals, on a server that speaks S3."""

import itertools
import os
import random
import signal
import threading
import time

import pyarrow.fs as pafs
import pytest

from pipeline.errors import Refusal
from pipeline.files import Location, locate, object_store, waiting
from pipeline.files.outages import Storage, StorageError
from pipeline.store import lock
from pipeline.store.shard import WHOLE
from scripts.stitched_run import stitch_run
from tests.pipeline.run.helpers import MANIFESTS, quire

BUSY = (503, "SlowDown")
LARGE = random.Random(0).randbytes(21 << 20)


@pytest.fixture
def bucket(s3, monkeypatch):
    """Arrow's own retries are off, so that a test need not outlast them, and Quire's pauses are short."""
    connect, once = pafs.S3FileSystem, pafs.AwsStandardS3RetryStrategy(max_attempts=1)
    monkeypatch.setattr(pafs, "S3FileSystem", lambda **options: connect(retry_strategy=once, **options))
    monkeypatch.setattr(waiting.usual._given_up, "wait", lambda _: None)
    monkeypatch.setattr(object_store, "_BYTES_IN_FLIGHT", 10 << 20)
    s3.requests.clear()
    return locate(s3.url)


def test_a_small_file_costs_one_request(s3, bucket):
    (bucket / "a.wav").write_bytes(b"header", memoryview(b"samples"))
    with (bucket / "b.txt").writing() as file:
        file.write(b"text")
    assert [method for method, _ in s3.requests] == ["PUT", "PUT"]
    assert [(bucket / name).read_bytes() for name in ("a.wav", "b.txt")] == [b"headersamples", b"text"]


def test_a_large_file_goes_straight_to_its_name(s3, bucket):
    with (bucket / "book.m4b").staged() as path:
        path.write_bytes(LARGE)
    assert {path for _, path in s3.requests} == {f"/{bucket.path}/book.m4b"}
    assert (bucket / "book.m4b").read_bytes() == LARGE


@pytest.mark.parametrize("step", ["uploads", "partNumber=2", "partNumber=3"])
def test_an_upload_that_fails_leaves_the_old_file(s3, bucket, step):
    (file := bucket / "file").write_bytes(b"old")
    faults = iter([BUSY])
    s3.fault = lambda _, url: step in url and next(faults, None)
    with waiting.waiting_at_most(0), pytest.raises(OSError, match="SLOW_DOWN"):
        file.write_bytes(LARGE)
    assert file.read_bytes() == b"old"


def test_neither_an_error_nor_ctrl_c_publishes_part_of_a_file(s3, bucket):
    with pytest.raises(ZeroDivisionError), (bucket / "file").writing() as stream:
        stream.write(b"half")
        raise ZeroDivisionError
    assert not bucket.list()
    s3.fault = lambda _, url: "partNumber=1" in url and os.kill(os.getpid(), signal.SIGINT)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        (bucket / "file").write_bytes(LARGE)
    signal.signal(signal.SIGINT, before)
    for thread in threading.enumerate():
        if thread.name == "upload":
            thread.join()
    assert [info.size for info in bucket.list()] == [len(LARGE)]


@pytest.mark.parametrize("format", ["hf", "lhotse"])
def test_an_export_waits_out_a_busy_store_at_every_request(s3, bucket, tmp_path, format):
    stitch_run(tmp_path / "run", [{"id": "a", "text": "One.", "take": MANIFESTS / "martha.ogg"}])
    for file in filter(os.path.isfile, (tmp_path / "run").rglob("*")):
        (bucket / str(file.relative_to(tmp_path))).write_bytes(file.read_bytes())
    chance = random.Random(0)
    s3.fault = lambda *_: chance.random() < 0.4 and BUSY
    for out in (tmp_path / "set", bucket / "set"):
        assert "Wrote 1 of 1" in quire("export", bucket / "run", "-o", out, "--format", format)
    for file in (tmp_path / "set").glob("[!.]*/**/*.*"):
        assert (bucket / str(file.relative_to(tmp_path))).read_bytes() == file.read_bytes()


def test_ctrl_c_ends_an_export_that_is_waiting(s3, bucket, tmp_path):
    stitch_run(tmp_path / "run", [{"id": "a", "text": "One.", "take": MANIFESTS / "martha.ogg"}])
    tries = itertools.count(1)

    def fault(method, url):
        if method == "PUT" and url.endswith(".parquet") and (number := next(tries)) < 200:
            if number == 2:
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            return BUSY

    s3.fault, before = fault, signal.signal(signal.SIGINT, signal.default_int_handler)
    quire("export", tmp_path / "run", "-o", bucket / "set", code=130)
    signal.signal(signal.SIGINT, before)
    assert next(tries) < 200


def test_a_manifest_is_read_through_a_busy_store(s3, bucket):
    (bucket / "rows.csv").write_bytes(b"id,text\na,One.\n")
    chance = random.Random(0)
    s3.fault = lambda *_: chance.random() < 0.5 and BUSY
    assert "No problems" in quire("validate", bucket / "rows.csv")


@pytest.mark.parametrize("code", ["AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "Unheard"])
@pytest.mark.parametrize("action", [Location.exists, Location.list, lambda file: file.write_bytes(b"x")])
def test_a_denial_is_not_waited_for(s3, bucket, code, action):
    s3.fault = lambda *_: (403, code)
    with pytest.raises(StorageError, match="was denied"):
        Storage(5).persist(bucket / "file", action)
    assert len(s3.requests) == 1


def test_neither_is_a_missing_bucket_or_an_address_that_never_answered(s3, bucket, caplog):
    with waiting.waiting_at_most(1):
        with pytest.raises(OSError, match="NO_SUCH_BUCKET"):
            locate("s3://absent/file").write_bytes(b"x")
        s3.stop()
        with pytest.raises(OSError, match="NETWORK_CONNECTION"):
            bucket.exists()
    assert "waiting" not in caplog.text


@pytest.fixture
def short_lease(monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.06)
    monkeypatch.setattr(lock, "LEASE_SECONDS", 0.5)


def test_a_claim_that_grows_while_it_is_read_is_alive(s3, bucket, short_lease):
    claim, lengths = bucket / "locks/earlier-release.json", iter(range(1, 1000))

    def renew():
        host = "h" * next(lengths)
        claim.write_bytes(
            f'{{"host": "{host}", "machine": null, "pid": 1, "renewed": {time.time():f}}}'.encode()
        )

    renew()
    s3.fault = lambda method, url: method == "GET" and claim.name in url and renew()
    with pytest.raises(Refusal, match="Another run is writing"):
        lock.Lock(bucket, WHOLE).acquire()
    assert claim.exists()


def test_a_claim_keeps_its_size_and_one_that_is_not_renewed_lapses(bucket, short_lease, monkeypatch):
    (dead := bucket / "locks/dead.json").write_bytes(b'{"host": "far", "machine": null, "pid": 1, "renew')
    (held := lock.Lock(bucket, WHOLE)).acquire()
    held.release()
    assert not dead.exists()
    sizes = set()
    for now in (1.5, 1234567890.1234567):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        sizes.add(len(lock._description()))
    assert len(sizes) == 1
