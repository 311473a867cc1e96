"""Where a run's workers are to run, and how many there are to be."""

from __future__ import annotations

import logging
import os
from typing import NamedTuple

from engine.cards import count_cards
from engine.catalog import ModelInfo, family_named
from pipeline import cluster
from pipeline.errors import Refusal
from pipeline.run.planning.respellers import count_cores
from pipeline.run.settings import RunSettings

log = logging.getLogger(__name__)


class Devices(NamedTuple):
    kind: str
    workers: int | None
    """None: as many as fit."""
    threads: int | None
    cpus: int
    gpus: int
    """These two are what a private Ray is given."""
    elastic: bool = False
    """Whether nodes may come when they are asked for, and go when they are idle."""


def choose_devices(settings: RunSettings, model: ModelInfo) -> Devices:
    family, workers, is_local = family_named(model.family), settings.workers, not settings.address
    most, elastic = settings.max_workers, not is_local or cluster.is_connected()
    workers = workers and min(workers, most or workers)
    cards = count_cards() if is_local else 0
    may_have_gpus = not is_local or cards or (cluster.is_connected() and cluster.slots(gpu=True))
    if settings.device and settings.device not in family.devices:
        raise Refusal(f"{model.label} runs on the {' or '.join(family.devices).upper()} only.")
    if settings.device == "cuda" and not may_have_gpus:
        raise Refusal("No NVIDIA card was found on this machine. `pipeline doctor` says more.")
    if settings.device != "cpu" and "cuda" in family.devices and may_have_gpus:
        if workers and 0 < (room := cards * settings.workers_per_gpu) < workers:
            log.warning("This machine has %d GPU(s), so it runs no more workers than %d.", cards, room)
            workers = room
        return Devices("cuda", workers, None, cpus=1, gpus=cards, elastic=elastic)
    cores = count_cores()
    workers = workers or (None if family.small or (most and not is_local) else 1)
    asked = os.environ.get("OMP_NUM_THREADS", "")
    threads = int(asked) if asked.isdecimal() else cores // workers if workers and is_local else 1
    cpus = workers or min(cores, most or cores)
    return Devices("cpu", workers, max(1, threads), cpus=cpus, gpus=0, elastic=elastic)
