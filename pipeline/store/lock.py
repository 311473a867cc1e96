"""One writer for each shard of a run folder.

A writer leaves a claim of its own in `locks/` and then looks for live claims that overlap it, so of two that
start together at least one backs off. On a disk a claim lives while its `flock` is held. In an object store
it lives while it is renewed.
"""

from __future__ import annotations

import contextlib
import fcntl
import json
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from typing import IO, Any

from pipeline.errors import Refusal
from pipeline.files import Location
from pipeline.files.waiting import without_waiting
from pipeline.store.shard import WHOLE, Shard

log = logging.getLogger(__name__)

RENEW_SECONDS = 6.0
LEASE_SECONDS = 30.0
_CLAIM_BYTES = 512
_READS = 3


class LockLost(Refusal):
    """Another run took the folder while this one could not renew its claim."""


class Lock:
    def __init__(self, root: Location, shard: Shard) -> None:
        self._root, self._shard = root, shard
        self.claim = root / "locks" / f"{shard.prefix}{secrets.token_hex(8)}.json"
        self._held: IO[str] | None = None
        self._released = threading.Event()
        self._renewer = threading.Thread(target=self._renew, name="lock", daemon=True)

    def acquire(self) -> None:
        self._claim()
        try:
            for rival in _claims(self._root):
                if rival.name != self.claim.name and self._shard.overlaps(Shard.of_file(rival.name)):
                    self._displace(rival)
        except BaseException:
            self.release()
            raise

    def verify(self) -> None:
        if self._held is None and not self.claim.exists():
            raise LockLost(f"Another run has taken over {self._root.url}, so this one stops.")

    def release(self) -> None:
        self._released.set()
        if self._renewer.is_alive():
            self._renewer.join(RENEW_SECONDS)
        with contextlib.suppress(OSError), without_waiting():
            self.claim.delete()
        if self._held:
            self._held.close()

    def _claim(self) -> None:
        if not self._root.is_local:
            self.claim.write_bytes(_description().encode())
            self._renewer.start()
            return
        os.makedirs(self.claim.parent.path, exist_ok=True)
        while True:
            self._held = open(self.claim.path, "w")  # noqa: SIM115 (held until release)
            fcntl.flock(self._held, fcntl.LOCK_EX)
            # Between our open and our flock, a rival may have taken the claim for dead and deleted it.
            if os.fstat(self._held.fileno()).st_nlink:
                break
            self._held.close()
        # A full disk must not keep a run from starting: it is the run that clears away stray files.
        with contextlib.suppress(OSError):
            os.write(self._held.fileno(), _description().encode())

    def _renew(self) -> None:
        while not self._released.wait(RENEW_SECONDS):
            # A write that had waited could bring back a claim that a rival has displaced meanwhile.
            with contextlib.suppress(OSError), without_waiting():
                if not self.claim.exists():
                    return
                self.claim.write_bytes(_description().encode())

    def _displace(self, rival: Location) -> None:
        if _lives_on_disk(rival, remove_if_dead=True) if rival.is_local else _outlives_lease(rival):
            owner = _owner(rival)
            who = f" (process {owner['pid']} on {owner['host']})" if owner else ""
            raise Refusal(f"Another run is writing to {self._root.url}{who}. Wait for it, or stop it.")
        rival.delete()


@contextlib.contextmanager
def sole_writer(folder: Location, busy: str) -> Iterator[None]:
    """The same lock for an output, with its claims in `folder`. `busy` is the refusal's first sentence."""
    lock = Lock(folder, WHOLE)
    try:
        lock.acquire()
    except Refusal as error:
        raise Refusal(f"{busy} Wait for it, or stop it.") from error
    try:
        yield
    finally:
        lock.release()


def live_shards(root: Location) -> list[Shard]:
    """The shards that are being written now. It never waits, so in an object store it trusts the clocks."""
    return [
        Shard.of_file(claim.name)
        for claim in _claims(root)
        if (_lives_on_disk(claim) if root.is_local else _seems_alive(_owner(claim)))
    ]


def _claims(root: Location) -> list[Location]:
    return [root / "locks" / i.base_name for i in (root / "locks").list() if i.base_name.endswith(".json")]


def _description() -> str:
    owner = {"host": socket.gethostname(), "machine": _machine(), "pid": os.getpid(), "renewed": time.time()}
    # A read asks for the size, then for that many bytes, so a renewal in between must not change it.
    return json.dumps(owner).ljust(_CLAIM_BYTES)


def _machine() -> str | None:
    """Names this boot and PID namespace. Containers can share a host name but not their process ids."""
    with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id") as boot:
        return f"{boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
    return None


def _contents(claim: Location) -> bytes | None:
    try:
        return claim.read_bytes()
    except FileNotFoundError:
        return None


def _owner(claim: Location) -> dict[str, Any] | None:
    """The claims of earlier releases change in size, so one read of them may be cut short."""
    for _ in range(_READS):
        with contextlib.suppress(ValueError):
            return json.loads(_contents(claim) or "null")
    return None


def _lives_on_disk(claim: Location, *, remove_if_dead: bool = False) -> bool:
    try:
        with open(claim.path) as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            if remove_if_dead:
                claim.delete()
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _known_dead(owner: dict[str, Any]) -> bool:
    return bool(owner["machine"] and owner["machine"] == _machine()) and not os.path.exists(
        f"/proc/{owner['pid']}"
    )


def _seems_alive(owner: dict[str, Any] | None) -> bool:
    return owner is not None and not _known_dead(owner) and time.time() - owner["renewed"] < LEASE_SECONDS


def _outlives_lease(claim: Location) -> bool:
    """Watches for a renewal, so that the two machines' clocks need not agree."""
    first, owner = _contents(claim), _owner(claim)
    if first is None or (owner and _known_dead(owner)):
        return False
    where = f" on {owner['host']}" if owner else ""
    log.info("A run%s claimed this folder; waiting to see whether it is alive.", where)
    # Looks are counted, not seconds: while the store is down, the owner cannot renew.
    pause = RENEW_SECONDS / 6
    for _ in range(round(LEASE_SECONDS / pause)):
        time.sleep(pause)
        if (now := _contents(claim)) != first:
            return now is not None
    return False
