"""What the makers' package does with a request. It runs in a process of its own: see `oracle.py`."""

import functools
import pickle
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch

from scripts.oracles.qwen3 import load

FRAME = 1920
SETTINGS = {
    "temperature": "temperature",
    "top_k": "top_k",
    "top_p": "top_p",
    "repetition_penalty": "repetition_penalty",
    "predictor_temperature": "subtalker_temperature",
    "predictor_top_k": "subtalker_top_k",
    "predictor_top_p": "subtalker_top_p",
}


def clone_prompt(model, voice):
    rate = voice.clip.sample_rate
    samples = np.pad(voice.clip.samples, (0, round(voice.silence_after * rate)))
    return model.create_voice_clone_prompt((samples, rate), voice.transcript, not voice.transcript)[0]


def generate(model, request, clone):
    """Calls the makers' public method for the request's voice, leaving to its default what is not set."""
    voice = request.voice
    options = {theirs: getattr(request.sampling, ours) for ours, theirs in SETTINGS.items()}
    options |= {"language": request.language, "non_streaming_mode": request.non_streaming_mode}
    if request.sampling.greedy:
        options |= {"do_sample": False, "subtalker_dosample": False}
    if request.max_seconds:
        # Their last token starts a frame that is never finished.
        options["max_new_tokens"] = round(request.max_seconds * 12.5) + 1
    options = {name: value for name, value in options.items() if value is not None}
    if voice.kind == "clone":
        return model.generate_voice_clone(request.text, voice_clone_prompt=[clone], **options)
    if voice.kind == "design":
        return model.generate_voice_design(request.text, voice.description, **options)
    return model.generate_custom_voice(request.text, voice.preset, instruct=request.instruct, **options)


def to_numpy(tensor):
    return (tensor.float() if tensor.is_floating_point() else tensor).cpu().numpy()


def encode(model, voice):
    clone = clone_prompt(model, voice)
    codes = None if clone.ref_code is None else to_numpy(clone.ref_code)
    return {"speaker": to_numpy(clone.ref_spk_embedding), "codes": codes}


def speak(model, request):
    """The prompt, the codes, the samples, and the distribution that each code was drawn from."""
    talker, codec, seen = model.model.talker, model.model.speech_tokenizer, {"distributions": []}
    clone = clone_prompt(model, request.voice) if request.voice.clip else None
    skip = len(clone.ref_code) if clone and clone.icl_mode else 0
    talk, decode, multinomial = talker.generate, codec.decode, torch.multinomial

    def watch_prompt(**arguments):
        seen["prompt"] = to_numpy(arguments["inputs_embeds"][0])
        if request.min_seconds:
            arguments["min_new_tokens"] = round(request.min_seconds * 12.5)
        return talk(**arguments)

    def watch_codes(rows):
        seen["codes"] = to_numpy(rows[0]["audio_codes"][skip:])
        return decode(rows)

    def watch_draw(probabilities, num_samples):
        seen["distributions"].append(to_numpy(probabilities[0]))
        return multinomial(probabilities, num_samples)

    torch.manual_seed(request.seed)
    with (
        mock.patch.object(talker, "generate", watch_prompt),
        mock.patch.object(codec, "decode", watch_codes),
        mock.patch.object(torch, "multinomial", watch_draw),
        # In one piece: their chunks of 300 frames see too little of the past.
        mock.patch.object(codec.model.decoder, "chunked_decode", codec.model.decoder),
    ):
        (samples,), _ = generate(model, request, clone)
    # They find the clip's end with floats, and can keep one sample of it.
    return seen | {"samples": samples[-len(seen["codes"]) * FRAME :]}


class _PromptBuilt(Exception):
    pass


def follow(model, request, codes, clip_codes):
    """The logits and samples for given codes, all frames in one pass through the makers' modules."""
    talker, predictor = model.model.talker, model.model.talker.code_predictor
    codes = spoken = torch.as_tensor(codes, device=model.device).long()
    clone = clone_prompt(model, request.voice) if request.voice.clip else None
    if clip_codes is not None:
        clone.ref_code = torch.as_tensor(clip_codes, device=model.device).long()
        spoken = torch.cat([clone.ref_code, codes])
    with mock.patch.object(talker, "generate", side_effect=_PromptBuilt) as talk:
        try:
            generate(model, request, clone)
        except _PromptBuilt:
            given = talk.call_args.kwargs

    tables = [talker.get_input_embeddings(), *predictor.get_input_embeddings()]
    embedded = torch.stack([table(column) for table, column in zip(tables, codes.T, strict=True)], dim=1)
    padding = given["tts_pad_embed"][0].expand(len(codes), -1)
    text = torch.cat([given["trailing_text_hidden"][0], padding])[: len(codes)]
    inputs = torch.cat([given["inputs_embeds"][0], (embedded.sum(1) + text)[:-1]])
    hidden = talker.model(inputs_embeds=inputs[None]).last_hidden_state[0, -len(codes) :]
    inputs = predictor.small_to_mtp_projection(torch.cat([hidden[:, None], embedded[:, :-1]], dim=1))
    predicted = predictor.model(inputs_embeds=inputs).last_hidden_state
    logits = [head(predicted[:, index + 1]) for index, head in enumerate(predictor.lm_head)]
    samples = model.model.speech_tokenizer.model.decoder(spoken.T[None])
    return {
        "talker": to_numpy(talker.codec_head(hidden)[:, : logits[0].shape[-1]]),
        "predictor": to_numpy(torch.stack(logits, dim=1)),
        "samples": to_numpy(samples[0, 0, -len(codes) * FRAME :]),
    }


@functools.lru_cache(maxsize=1)
def _loaded(folder, device, dtype):
    return load(folder, device, getattr(torch, dtype))


def main(path):
    # cuDNN would quietly run the fp32 reference's convolutions in TF32.
    torch.backends.cudnn.allow_tf32 = False
    if torch.cuda.is_available():
        # Its attention builds a plan for each length, which takes longer than all the rest.
        torch.backends.cuda.enable_cudnn_sdp(False)
    jobs = {"encode": encode, "speak": speak, "follow": follow}
    with torch.no_grad():
        answers = {
            key: jobs[job](_loaded(*model), *arguments)
            for key, (job, model, arguments) in pickle.loads(path.read_bytes()).items()
        }
    path.write_bytes(pickle.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
