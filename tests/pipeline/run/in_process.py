"""The real driver, fleet and worker without Ray, and an engine and checker that follow a script."""

import contextlib
import dataclasses
import sys
from concurrent.futures import Future

import numpy as np

from engine import Speech
from engine.catalog import describe
from pipeline import cluster
from pipeline.checks import CheckSettings, Verdict
from pipeline.checks.verdict import Finding
from pipeline.files import locate
from pipeline.manifest import VoiceSpec
from pipeline.run.messages import Assignment, Style, Task
from scripts.stand_in.engine import StandIn, StandInEngine

MODEL = describe("qwen3")


class Cluster:
    """Each call to a worker runs at once, in this process."""

    def __init__(self, patch):
        self.slots, self.actors, self.dead_nodes = 1, [], set()
        self.on_start = lambda: None
        patch.setattr(sys, "setswitchinterval", lambda _: None)
        for name, value in {
            "Actor": self._start,
            "connect": lambda *_, **__: contextlib.nullcontext(),
            "finished": lambda calls, timeout: calls,
            "result": lambda call: call.result(),
            "slots": lambda gpu: 0 if gpu else self.slots,
            "this_node": lambda: "here",
            "nodes": lambda: {node: node not in self.dead_nodes for node in ("here", "there")},
            "nodes_answer": lambda nodes: True,
        }.items():
            patch.setattr(cluster, name, value)

    def _start(self, kind, gpu, share):
        self.on_start()
        self.actors.append(Actor(kind()))
        return self.actors[-1]


@dataclasses.dataclass
class Actor:
    worker: object
    killed: bool = False

    def call(self, method, *arguments):
        call = Future()
        try:
            call.set_result(getattr(self.worker, method)(*arguments))
        except KeyboardInterrupt as error:
            call.set_exception(error)
        return call

    def kill(self):
        self.killed = True


class Script:
    """For each text, the scores of its takes in turn, or `runaway`, `crash` or `interrupt`. After them, 0.1.

    A take's samples are all its score in hundredths, and it has `stretch` for each character.
    """

    def __init__(self, scores=(), stretch=1):
        self.stretch = stretch
        self.scores, self.requests = {text: list(each) for text, each in dict(scores).items()}, []

    def __call__(self, model, **options):
        self.options = options
        engine = StandInEngine(StandIn(), model, 8)
        engine._speak = lambda request: self._speak(request, model.sample_rate)
        return engine

    def _speak(self, request, rate):
        self.requests.append(request)
        score = self.scores[request.text].pop(0) if self.scores.get(request.text) else 0.1
        if score in ("crash", "interrupt"):
            raise RuntimeError("an illegal memory access") if score == "crash" else KeyboardInterrupt
        ending, score = ("runaway", 0) if score == "runaway" else ("end", score)
        pcm = np.full(self.stretch * len(request.text), round(100 * score), np.int16)
        codes = np.full((2, 3), round(100 * score), np.int16)
        return Speech(id=request.id, pcm=pcm, sample_rate=rate, seed=request.seed, ending=ending, codes=codes)


class ScoreReader:
    """A checker for the takes of a `Script`. It cannot verify German."""

    reserved_memory, similarity = 0.0, None

    def __init__(self, *_, **__):
        pass

    def submit(self, take):
        verdict, worst = Future(), Finding(int(take.pcm[0]) / 100, "cut_off", "It ends abruptly.")
        verdict.set_result(Verdict(level="signal", worst=worst, unverified=take.language == "german"))
        return verdict

    def close(self):
        pass


def tasks_of(texts):
    """Each text is its row's id too."""
    style = Style(model=MODEL, voice=VoiceSpec(), longest_uncut=MODEL.max_text)
    return [Task(number + 1, text, text, style, "0000", None, 1, 3) for number, text in enumerate(texts)]


def assignment_in(folder, script=None):
    return Assignment(
        model=MODEL,
        load_engine=script or Script(),
        engine_options={"device": "cpu"},
        rows=1,
        checks=CheckSettings(level="none"),
        languages=frozenset(),
        root=locate(folder),
        must_see=(),
        audio_format="wav",
        run_seed=0,
        outage_timeout=0,
    )
