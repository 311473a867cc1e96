"""One file a dataset format."""

from pipeline.export.formats.base import Format
from pipeline.export.formats.hf import HuggingFace
from pipeline.export.formats.lhotse import Lhotse
from pipeline.export.formats.ljspeech import LJSpeech
from pipeline.export.formats.nemo import NeMo
from pipeline.export.formats.qwen import Qwen
from pipeline.export.formats.webdataset import WebDataset

FORMATS: dict[str, type[Format]] = {
    "hf": HuggingFace,
    "lhotse": Lhotse,
    "ljspeech": LJSpeech,
    "nemo": NeMo,
    "qwen": Qwen,
    "webdataset": WebDataset,
}
