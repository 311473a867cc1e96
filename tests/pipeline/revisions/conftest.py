import pytest

from scripts.checkpoints import MARKER
from scripts.stand_in.engine import write_models
from tests.pipeline.revisions.project import Narrator
from tests.pipeline.run.in_process import Cluster, ScoreReader


@pytest.fixture
def narrator(tmp_path, monkeypatch):
    """Runs need no Ray, and a take's score is its first sample."""
    Cluster(monkeypatch)
    for name in ("pipeline.run.worker.loop.Checker", "pipeline.review.recheck.Checker"):
        monkeypatch.setattr(name, ScoreReader)
    for mark in write_models(tmp_path / "models").glob(f"*/{MARKER}"):
        mark.unlink()
    return Narrator(tmp_path / "models")
