import pytest

from pipeline import cluster
from scripts.checkpoints import MARKER
from tests.pipeline.run.helpers import Job
from tests.pipeline.run.in_process import Cluster, ScoreReader


@pytest.fixture(scope="module")
def ray():
    """One Ray for a module's runs, which saves each its start."""
    with cluster.connect(None, cpus=2, gpus=0):
        yield


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture
def no_ray(monkeypatch):
    return Cluster(monkeypatch)


@pytest.fixture
def scripted(job, no_ray, monkeypatch):
    """A job whose takes are judged, by the scores that a `Script` gives them."""
    for name in ("pipeline.run.worker.loop.Checker", "pipeline.review.recheck.Checker"):
        monkeypatch.setattr(name, ScoreReader)
    for mark in job.models.glob(f"*/{MARKER}"):
        mark.unlink()
    return job
