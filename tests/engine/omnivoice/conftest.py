import pytest


@pytest.fixture(scope="session")
def folder(tiny_checkpoint):
    return tiny_checkpoint("OmniVoice")
