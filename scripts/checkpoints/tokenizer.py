"""A small byte-level BPE in the form of Qwen2's."""

import itertools
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

from scripts.checkpoints.tensors import Config
from scripts.checkpoints.words import WORDS

PUBLISHED_SIZE = 151_643
"""Ordinary tokens in Qwen2's vocabulary. The added tokens follow them."""

SPLIT_PATTERN = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+"
)
_SPECIAL = (
    "endoftext im_start im_end object_ref_start object_ref_end box_start box_end quad_start quad_end "
    "vision_start vision_end vision_pad image_pad video_pad"
)
_PLAIN = (
    "<tool_call> </tool_call> <|fim_prefix|> <|fim_middle|> <|fim_suffix|> <|fim_pad|> <|repo_name|> "
    "<|file_sep|> <tool_response> </tool_response> <think> </think>"
)
# Qwen3's added tokens in order, and whether each is special. A speech model appends its own.
_ADDED = {f"<|{name}|>": True for name in _SPECIAL.split()} | dict.fromkeys(_PLAIN.split(), False)
# The chat roles must be single tokens. The rest make a wrong split pattern give different ids.
_FIXED_TEXT = "assistant\nuser\nit's don't we'll I'm they're I've he'd McCoy iPhone\n\nend.\n"
# Byte-level letters for bytes that UTF-8 never uses.
_IMPOSSIBLE_BYTES = [chr(byte) for byte in (0xC0, 0xC1, *range(0xF5, 0x100))]


@dataclass(frozen=True)
class Vocabulary:
    tokens: dict[str, int]
    merges: list[tuple[str, str]]
    added: dict[str, bool]
    """The added tokens in order of id, and whether each is special."""

    def __len__(self) -> int:
        return len(self.tokens) + len(self.added)

    def id(self, token: str) -> int:
        if token in self.added:
            return len(self.tokens) + list(self.added).index(token)
        return self.tokens[token]

    def config(self) -> Config:
        """What every `tokenizer_config.json` of the family holds."""
        flags = {"lstrip": False, "normalized": False, "rstrip": False, "single_word": False}
        return {
            "add_bos_token": False,
            "add_prefix_space": False,
            "added_tokens_decoder": {
                str(self.id(token)): {"content": token, **flags, "special": special}
                for token, special in self.added.items()
            },
            "bos_token": None,
            "clean_up_tokenization_spaces": False,
            "eos_token": "<|im_end|>",
            "errors": "replace",
            "model_max_length": 131072,
            "pad_token": "<|endoftext|>",
            "split_special_tokens": False,
            "tokenizer_class": "Qwen2Tokenizer",
            "unk_token": None,
        }

    def write_vocab_and_merges(self, folder: Path) -> None:
        (folder / "vocab.json").write_text(json.dumps(self.tokens, ensure_ascii=False), encoding="utf-8")
        (folder / "merges.txt").write_text("".join(f"{a} {b}\n" for a, b in self.merges), encoding="utf-8")

    def write_tokenizer_json(self, folder: Path) -> None:
        tokenizer = _pipeline(models.BPE(self.tokens, self.merges))
        for token, special in self.added.items():
            tokenizer.add_tokens([AddedToken(token, special=special, normalized=False)])
        tokenizer.save(str(folder / "tokenizer.json"))


def train(special_tokens: Sequence[str], *, tiny: bool, corpus: Sequence[str] = ()) -> Vocabulary:
    """One token for each common word and each word of the corpus.

    At full size it is filled up with tokens that no text gives, so that it loads as slowly as the published
    one and the added tokens have their published ids.
    """
    forms = [form for word in WORDS for form in (f" {word}", word.capitalize(), f" {word.capitalize()}")]
    tokenizer = _pipeline(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=PUBLISHED_SIZE, initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), show_progress=False
    )
    tokenizer.train_from_iterator([_FIXED_TEXT, *forms, *corpus], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    tokens, merges = model["vocab"], [(a, b) for a, b in model["merges"]]
    if not tiny:
        for a, b in itertools.islice(_unreachable_merges(), PUBLISHED_SIZE - len(tokens)):
            tokens[a + b] = len(tokens)
            merges.append((a, b))
    return Vocabulary(tokens, merges, _ADDED | dict.fromkeys(special_tokens, True))


def _pipeline(model: models.BPE) -> Tokenizer:
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(SPLIT_PATTERN), behavior="isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _unreachable_merges() -> Iterator[tuple[str, str]]:
    for length in itertools.count(2):
        for letters in itertools.product(_IMPOSSIBLE_BYTES, repeat=length):
            yield "".join(letters[:-1]), letters[-1]
