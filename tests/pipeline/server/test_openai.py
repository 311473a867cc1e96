"""OpenAI's own client against `pipeline serve`, with real speech."""

import io

import av
import numpy as np
import openai
import pytest
import soxr

from tests.pipeline.server.conftest import served

TEXT = "The boats came home before dark. She opened the garden window."


@pytest.fixture(scope="module")
def url(piper):
    with served("--model", piper) as url:
        yield url


@pytest.fixture
def client(url):
    with openai.OpenAI(base_url=f"{url}/v1", api_key="unused", max_retries=0) as client:
        yield client


def speak(client, format):
    order = {"model": "tts-1", "voice": "alloy", "input": TEXT, "extra_body": {"seed": 1}}
    with client.audio.speech.with_streaming_response.create(**order, response_format=format) as response:
        assert response.headers["Transfer-Encoding"] == "chunked"
        return b"".join(response.iter_bytes())


@pytest.mark.parametrize("format", ["wav", "mp3", "flac", "opus", "aac"])
def test_each_format_streams_all_of_the_take(client, format):
    seconds = len(speak(client, "pcm")) / 2 / 24_000
    with av.open(io.BytesIO(speak(client, format))) as file:
        decoded = sum(frame.samples / frame.sample_rate for frame in file.decode(audio=0))
    assert seconds > 2 and seconds - 0.001 <= decoded < seconds + 0.15


def test_pcm_is_speech_at_the_rate_that_openai_promises(client, transcribe):
    samples = np.frombuffer(speak(client, "pcm"), "<i2") / 32768
    heard = transcribe(soxr.resample(samples, 24_000, 16_000)).lower()
    assert "came home" in heard and "garden window" in heard


def test_the_client_lists_the_model_and_reads_refusals(client, piper):
    assert [model.id for model in client.models.list()] == [piper]
    with pytest.raises(openai.NotFoundError, match=piper):
        client.audio.speech.create(model="another", voice="default", input=TEXT)
    with pytest.raises(openai.BadRequestError, match="speed"):
        client.audio.speech.create(model=piper, voice="default", input=TEXT, speed=9)
