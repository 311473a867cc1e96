"""OpenAI's own client against `pipeline serve`, with real speech."""

import io
import json

import av
import numpy as np
import openai
import pytest
import soxr

from pipeline.server.audio_formats import Encoder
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


def test_what_openais_agents_send_is_taken(client, piper):
    order = {"model": "gpt-4o-mini-tts", "voice": "ash", "input": "Hello.", "response_format": "pcm"}
    answer = client.audio.speech.with_raw_response.create(
        **order, instructions="Be brief.", stream_format="sse"
    )
    assert "ignored" in answer.headers["Warning"]
    usage = json.loads(answer.text.split("data: ")[-1])["usage"]
    assert usage["total_tokens"] == 6 + usage["output_tokens"] > 8
    assert client.models.retrieve(piper).id == client.models.retrieve("tts-1").id == piper
    with pytest.raises(openai.NotFoundError, match=piper):
        client.models.retrieve("another")


@pytest.mark.parametrize("speed", [0.25, 1.3, 4])
def test_a_stretched_stream_keeps_its_pitch(speed):
    tone, encoder = (
        (9000 * np.sin(np.arange(96_000) * np.pi / 60)).astype(np.int16),
        Encoder("pcm", 24_000, speed=speed),
    )
    data = b"".join(encoder.encode(chunk, last=False) for chunk in np.split(tone, 50))
    samples = np.frombuffer(data + encoder.encode(tone[:0], last=True), "<i2")
    assert len(samples) == pytest.approx(len(tone) / speed, rel=0.03)
    assert np.abs(np.fft.rfft(samples)).argmax() * 24_000 / len(samples) == pytest.approx(200, abs=2)
