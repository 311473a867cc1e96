"""What the makers' package does with a request. It runs in a process of its own: see `helpers.py`."""

import functools
import itertools
import pickle
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from engine.ops.noise import STREAM_STRIDE, gumbel, noise_keys
from scripts.oracles.omnivoice import load


def clone_prompt(model, voice):
    return model.create_voice_clone_prompt((voice.clip.samples, voice.clip.sample_rate), voice.transcript)


def speak(model, request):
    """Their public `generate`, drawing the noise that our engine draws for the request's seed."""
    voice, sampling = request.voice, request.sampling
    settings = {
        "num_step": sampling.steps,
        "guidance_scale": sampling.guidance,
        "class_temperature": sampling.temperature,
        "position_temperature": 0 if sampling.greedy else None,
    }
    pieces, iterate = [], model._generate_iterative

    def watch_piece(task, config):
        steps = itertools.count(len(pieces) << 16)
        keys = (torch.tensor(noise_keys(np.uint64([request.seed]), np.array([step]))) for step in steps)
        key = next(keys)

        def add_noise(scores, temperature):
            nonlocal key
            books, frames = scores.shape[1:3]
            cells = torch.arange(books * frames).view(frames, books).T
            if scores.dim() == 4:
                kept = int(scores[0, 0, 0].isfinite().sum())
                ranks = scores.argsort(descending=True).argsort()
                return scores / temperature + gumbel(*key, STREAM_STRIDE + cells[..., None] * kept + ranks)
            noise, key = gumbel(*key, cells), next(keys)
            return scores / temperature + noise

        with mock.patch("omnivoice.models.omnivoice._gumbel_sample", add_noise):
            pieces.extend(iterate(task, config))
        return pieces[-1:]

    with mock.patch.object(model, "_generate_iterative", watch_piece):
        (samples,) = model.generate(
            request.text,
            language=request.language,
            voice_clone_prompt=clone_prompt(model, voice) if voice.clip else None,
            instruct=voice.description or request.instruct,
            duration=request.duration,
            speed=request.speed,
            **{name: value for name, value in settings.items() if value is not None},
        )
    return {"codes": torch.cat(pieces, 1).T.numpy(), "samples": samples, "pieces": len(pieces)}


def encode(model, voice):
    return clone_prompt(model, voice).ref_audio_tokens.T.cpu().numpy()


def follow(model, request, clip_codes, codes):
    """The guided log-probabilities for given, partly masked codes."""
    codes = torch.as_tensor(codes, device=model.device).long().T
    clip = None if clip_codes is None else torch.as_tensor(clip_codes, device=model.device).long().T
    frames, voice = codes.shape[1], request.voice
    given = model._prepare_inference_inputs(
        request.text, frames, voice.transcript, clip, request.language, voice.description
    )
    given["input_ids"][..., -frames:] = codes

    def log_probabilities(ids, is_audio):
        everything = torch.ones(1, 1, ids.shape[-1], ids.shape[-1], dtype=torch.bool, device=ids.device)
        logits = model(input_ids=ids, audio_mask=is_audio, attention_mask=everything).logits
        return logits[0, :, -frames:].float().log_softmax(-1)

    conditional = log_probabilities(given["input_ids"], given["audio_mask"])
    unconditional = log_probabilities(codes[None], given["audio_mask"][:, -frames:])
    return (conditional + 2 * (conditional - unconditional)).log_softmax(-1).transpose(0, 1).cpu().numpy()


def decode(model, codes):
    codes = torch.as_tensor(codes, device=model.device).long().T[None]
    return model.audio_tokenizer.decode(codes).audio_values[0, 0].float().cpu().numpy()


def call(model, name, cases):
    """One of their functions, such as `utils.audio.remove_silence`, on each tuple of arguments."""
    module, _, function = f"omnivoice.{name}".rpartition(".")
    function = getattr(model if module == "omnivoice" else sys.modules[module], function)
    return [function(*arguments) for arguments in cases]


def resample(model, cases):
    from torchaudio.functional import resample

    return [resample(torch.from_numpy(samples), *rates).numpy() for samples, *rates in cases]


def languages(model):
    return model.supported_language_ids()


def main(path):
    # cuDNN would quietly run the fp32 reference's convolutions in TF32, and plan attention for each length.
    torch.backends.cudnn.allow_tf32 = False
    torch.backends.cuda.enable_cudnn_sdp(False)
    folder, device, questions = pickle.loads(path.read_bytes())
    loaded = functools.cache(lambda dtype: load(folder, device, getattr(torch, dtype)))
    with torch.no_grad():
        answers = {
            key: globals()[job](loaded(dtype), *arguments)
            for key, (dtype, job, *arguments) in questions.items()
        }
    path.write_bytes(pickle.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
