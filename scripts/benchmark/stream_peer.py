"""Prints faster-qwen3-tts's waits for first audio, as JSON. It runs in the peers' environment."""

import json
import sys
import time
from importlib.metadata import version

import torch

from scripts.oracles import qwen3


def main(folder: str, texts: list[str], chunk_sizes: list[int]) -> None:
    qwen3.import_package()
    from faster_qwen3_tts import FasterQwen3TTS

    model = FasterQwen3TTS.from_pretrained(folder, device="cuda", dtype=torch.bfloat16)

    def wait(text: str, chunk_size: int) -> float:
        torch.cuda.synchronize()
        asked = time.perf_counter()
        next(model.generate_custom_voice_streaming(text, "ryan", "english", chunk_size=chunk_size))
        return time.perf_counter() - asked

    waits = {}
    for chunk_size in chunk_sizes:
        # As for our engine, the first pass meets each shape and the second is timed.
        for _ in range(2):
            waits[chunk_size] = [wait(text, chunk_size) for text in texts]
    print(json.dumps({"release": version("faster-qwen3-tts"), "waits": waits}))


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
