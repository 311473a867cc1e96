import pytest

from pipeline.run import cluster
from tests.pipeline.run.helpers import Job


@pytest.fixture(scope="module")
def ray():
    """One Ray for a module's runs, which saves each its start."""
    with cluster.connect(None, cpus=2, gpus=0):
        yield


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)
