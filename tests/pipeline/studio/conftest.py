import contextlib

import pytest

from pipeline.files import locate
from pipeline.run.driving.resident import Resident
from pipeline.studio.desk import Desk
from tests.pipeline.run.conftest import job, no_ray, scripted  # noqa: F401


class Seat:
    """Calls the studio's functions on its working thread, as its routes do."""

    def __init__(self, desk):
        self.desk = desk

    def __call__(self, function, *arguments, **options):
        return self.desk.submit("Testing", lambda: function(self.desk, *arguments, **options)).result()

    def line(self, words):
        index = self.desk.index(fresh=True)
        return next(line for line in index.lines(range(len(index))) if words in line["text"])


@pytest.fixture
def sit(job, no_ray):  # noqa: F811
    """Opens the job's folder, with the stand-in engine or another."""
    with contextlib.ExitStack() as stack:

        def open_(engine=None):
            desk = Desk(locate(job.out), Resident({"device": "cpu"}, engine or job.engine()))
            return Seat(stack.enter_context(contextlib.closing(desk)))

        yield open_
