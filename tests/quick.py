"""The pytest plugin of `scripts/test --quick`: leaves out each test that needs something slow.

A test is known by the fixtures that it uses, however indirectly. One that is slow by itself is marked `slow`.
"""

import pytest

SLOW_MARKERS = {"gpu", "published", "slow"}
SLOW_FIXTURES = {
    *("ray", "job", "isolated"),  # Ray
    *("browser", "s3", "ffmpeg"),  # other programs
    *("tiny_checkpoint", "piper", "transcribe"),  # models, and the makers' packages that load them
    "shared",  # whole books and recordings
}


@pytest.fixture(scope="session", autouse=True)
def _without_ray():
    """Some tests start Ray with no fixture, here or in a command of its own."""
    with pytest.MonkeyPatch.context() as patch:
        for start in ("pipeline.cluster.connection._start", "scripts.stand_in.process.Command.__init__"):
            patch.setattr(start, lambda *_, **__: pytest.skip("starts Ray, which --quick leaves out"))
        yield


def is_slow(item):
    markers = {marker.name for marker in item.iter_markers()}
    return bool(markers & SLOW_MARKERS or SLOW_FIXTURES.intersection(item.fixturenames))


def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=list(filter(is_slow, items)))
    items[:] = [item for item in items if not is_slow(item)]
