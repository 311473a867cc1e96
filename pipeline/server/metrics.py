"""What `/metrics` reports."""

from __future__ import annotations

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Info

from engine.stepper import Stepper

_FIRST_AUDIO_BUCKETS = (0.01, 0.02, 0.04, 0.06, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 5, 10, 30)


class Metrics:
    def __init__(self, stepper: Stepper) -> None:
        self.registry = registry = CollectorRegistry()
        self.requests = Counter(
            "quire_requests", "Speech requests that ended.", ["outcome"], registry=registry
        )
        for outcome in ("ok", "refused", "failed", "left"):
            self.requests.labels(outcome)
        self.audio = Counter("quire_audio_seconds", "Audio made for clients.", registry=registry)
        self.first_audio = Histogram(
            "quire_first_audio_seconds",
            "From a request to its first audio.",
            buckets=_FIRST_AUDIO_BUCKETS,
            registry=registry,
        )
        running = Gauge("quire_running_requests", "Requests that the engine holds.", registry=registry)
        running.set_function(lambda: stepper.running)
        waiting = Gauge("quire_waiting_requests", "Requests queued for the engine.", registry=registry)
        waiting.set_function(lambda: stepper.waiting)
        model = Info("quire_model", "The loaded model and its mode.", registry=registry)
        model.info({"name": stepper.info.label, "mode": stepper.acceleration.mode})
