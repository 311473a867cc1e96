"""Has the workers load the model while a new run's book is still being planned."""

from __future__ import annotations

import contextlib
import os
from typing import Any, NamedTuple

from engine import EngineError
from engine.catalog import default_model, family_named, is_downloaded, model_set, pin
from pipeline import cluster
from pipeline.books.options import is_book
from pipeline.checks.settings import score_names
from pipeline.errors import Refusal
from pipeline.run.driving.devices import Devices, choose_devices
from pipeline.run.messages import EngineLoader
from pipeline.run.settings import RunSettings
from pipeline.run.worker.loop import Worker

_BYTES_PER_ROW = 200
"""Roughly, in any format. It only says for how large a batch to get ready."""


class HeadStart(NamedTuple):
    devices: Devices
    ray: contextlib.ExitStack
    """Closing it ends Ray."""
    workers: list[tuple[cluster.Actor, cluster.Call]]
    """Each with its call of `hello`."""


def head_start(
    settings: RunSettings, load_engine: EngineLoader, cleanup: contextlib.ExitStack
) -> HeadStart | None:
    """On a private Ray, for a large model that needs no download. A worker that guessed wrong loads again."""
    is_private = not (settings.address or os.environ.get("RAY_ADDRESS") or cluster.is_connected())
    if not (is_private and is_book(settings.manifest) and os.path.isfile(settings.manifest)):
        return None
    try:
        model = model_set(settings.model or default_model()[0], settings.revision).members[0]
        if family_named(model.family).small or not is_downloaded(model):
            return None
        model, devices = pin(model), choose_devices(settings, model)
    except (EngineError, Refusal):
        return None  # The run reports it, in its turn.
    ray = cleanup.enter_context(contextlib.ExitStack())
    ray.enter_context(cluster.connect(None, cpus=devices.cpus, gpus=devices.gpus))
    # A recogniser takes its memory first, and which one depends on the book's language.
    shares_the_card = settings.check == "asr" or settings.words or score_names(settings.score)
    options = None if shares_the_card else engine_options(settings, devices)
    rows, workers = os.path.getsize(settings.manifest) // _BYTES_PER_ROW + 1, []
    gpu, share = devices.kind == "cuda", settings.workers_per_gpu
    for _ in range(devices.workers or devices.gpus * share):
        actor = cluster.Actor(Worker, gpu=gpu, share=share)
        workers.append((actor, actor.call("hello")))
        actor.call("prepare", load_engine, model, options, rows)
    return HeadStart(devices, ray, workers)


def engine_options(settings: RunSettings, devices: Devices) -> dict[str, Any]:
    options = {name: getattr(settings, name) for name in ("accel", "gpu_memory", "max_batch")}
    return options | {"device": devices.kind, "threads": devices.threads} | settings.numerics()
