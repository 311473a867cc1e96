import pytest


@pytest.fixture(scope="package", autouse=True)
def no_memory_monitor():
    """On a shared machine, Ray's monitor kills workers for their neighbours' memory."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_memory_monitor_refresh_ms", "0")
        yield
