"""OmniVoice's record. Needs no torch."""

from dataclasses import replace

from engine.errors import RequestError
from engine.family import CodecKind, Family
from engine.info import ModelInfo
from engine.omnivoice.attributes import spell_attributes
from engine.omnivoice.languages import LANGUAGE_IDS, STANDARD_VARIETY
from engine.request import Request

_TAGS = """
[laughter] [sigh] [confirmation-en] [dissatisfaction-hnn] [question-en] [question-ah] [question-oh]
[question-ei] [question-yi] [surprise-ah] [surprise-oh] [surprise-wa] [surprise-yo]
"""


class OmniVoiceInfo(ModelInfo):
    def check(self, request: Request) -> None:
        super().check(request)
        voice = request.voice
        if voice.kind == "clone" and not (voice.transcript or "").strip():
            hint = self.hint(lambda info: info.can_clone and info.family != self.family, "; {name} does not")
            raise RequestError(f"{self.label} needs a clip's transcript{hint}.")
        spell_attributes(", ".join(filter(None, (voice.description, request.instruct))))

    def speaks_language(self, code: str) -> bool:
        return STANDARD_VARIETY.get(code, code) in LANGUAGE_IDS


_PUBLISHED = OmniVoiceInfo(
    name="k2-fsa/OmniVoice",
    family="omnivoice",
    sample_rate=24_000,
    licence="CC-BY-NC",
    restriction=" Its codec is under the Boson Higgs Audio community licence.",
    can_clone=True,
    can_design=True,
    can_instruct=True,
    columns=("speed", "duration"),
    precisions=("bf16", "fp16", "fp32", "fp8"),
)

FAMILY = Family(
    name="omnivoice",
    engine="engine.omnivoice.engine:OmniVoiceEngine",
    describe=lambda name, config: replace(_PUBLISHED, name=name),
    published=(_PUBLISHED,),
    files=("*.safetensors", "audio_tokenizer/*.safetensors", "audio_tokenizer/config.json", "tokenizer.json"),
    packages=("torch", "transformers"),
    devices=("cuda", "cpu"),
    codec=CodecKind("higgs-audio-v2-tokenizer", 25.0, "engine.omnivoice.coder:OmniVoiceCoder"),
    tags=tuple(_TAGS.split()),
    invents_voices=lambda name: True,
)
