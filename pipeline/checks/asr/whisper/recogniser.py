"""Encodes takes a few at a time, and then decodes them all together, whatever their languages."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import groupby, product
from typing import Any

import torch
from torch import Tensor

from engine.runtime.graphs import Graphs
from pipeline.checks.asr.heard import Heard
from pipeline.checks.asr.recogniser import Clip, Languages, Recogniser, Transcripts
from pipeline.checks.asr.whisper.network import Decoder, Encoder
from pipeline.checks.asr.whisper.search import FREE, Search
from pipeline.checks.asr.whisper.strength import strong_languages
from pipeline.checks.asr.whisper.timing import WordTimer

_MOST_TOKENS_PER_SECOND = 40
"""Stops a transcript that runs away. Qwen3-TTS's languages need about 5, Hindi 16 and Bengali 26."""
_SPARE_TOKENS = 16
_TEXT_SHARE_OF_TOKENS = 0.7
"""A transcript needs room beyond its text's tokens, and a long take's words are not spread evenly."""
_ENCODED_TOGETHER = 16
"""One in so many of a batch's rows: the encoder's activations are far larger than a row's state."""
_HEARD_SECONDS = (5, 10, 15, 20, 30)
"""How much of its 30 s the encoder computes in full. A take's neighbours have no say in it."""
_MARGIN_SECONDS = 0.5


class Whisper(Recogniser):
    """The decoder reads 30 s however short the take, so all takes share one queue."""

    lengths = (30,)
    batch_seconds = 128 * 30
    small_batch_seconds = 16 * 30

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        self._config = model.generation_config
        self.encoder = Encoder(model.model.encoder, processor.feature_extractor)
        self.decoder = Decoder(model.model.decoder)
        self.spectrogram = self.encoder.spectrogram
        self._multilingual = getattr(self._config, "is_multilingual", False)
        tokens = self._config.lang_to_id if self._multilingual else {"<|en|>": FREE}
        self._languages = {token.strip("<|>"): id for token, id in tokens.items()}
        self._strong = strong_languages(model.config.d_model)
        self._timer = WordTimer(self.decoder, processor.tokenizer.backend_tokenizer, model.config)
        self._search: Search | None = None

    def batch_sizes(self, seconds: int) -> tuple[int, int]:
        rows = 8 if self.stream is None else self.batch_seconds // self.lengths[-1]
        return rows, rows

    def knows(self, language: str | None) -> bool:
        return language is None or language in self._languages

    def is_strong_in(self, language: str) -> bool:
        return language in self._strong and language in self._languages

    def longest_piece(self, text: str, seconds: float) -> float:
        room = self.model.config.max_target_positions * _TEXT_SHARE_OF_TOKENS
        # No text has more tokens than bytes, which are quicker to count.
        tokens = len(self.processor.tokenizer.encode(text)) if len(text.encode()) > room else 0
        if self.times_words:
            tokens = max(tokens, len(self._timer.spell(text).tokens))
        return max(seconds * room / tokens, 5) if tokens > room else self.lengths[-1]

    def warm(self) -> None:
        with torch.no_grad(), self.on_stream():
            search = self._allocate(graphs=True)
            for shape in product((len(self._spectrograms), 1), reversed(_HEARD_SECONDS)):
                self._encode(*shape)
                self._graphs.capture(shape, partial(self._encode, *shape))
            search.warm()
        torch.cuda.synchronize(self.device)
        torch.cuda.empty_cache()
        super().warm()
        if self.times_words:
            with torch.no_grad(), self.on_stream():
                self._timer.warm(search.audio.clone()[0])

    def start(
        self, clips: Sequence[Clip], *, sample_rate: int, seconds: int, language: Languages
    ) -> Transcripts:
        languages = [language] * len(clips) if language is None or isinstance(language, str) else language
        lengths = [len(clip) / sample_rate for clip in clips]
        order = sorted(range(len(clips)), key=lengths.__getitem__)
        with torch.no_grad(), self.on_stream():
            search, done = self._search or self._allocate(graphs=False), 0
            for heard, alike in groupby(order, lambda row: _heard_seconds(lengths[row])):
                left = [clips[row] for row in alike]
                while left:
                    rows = len(self._spectrograms) if len(left) >= len(self._spectrograms) else 1
                    self._spectrograms[:rows] = self.spectrogram(
                        self.upload(left[:rows], sample_rate, seconds)
                    )
                    self._graphs.run((rows, heard), partial(self._encode, rows, heard))
                    search.audio[done : done + rows, : self.decoder.frames] = self._encoded[:rows]
                    left, done = left[rows:], done + rows
            # The search overwrites the rows that have ended.
            audio = search.audio[:done].clone() if self.times_words else None
            written = search.run([self._script(languages[row], lengths[row]) for row in order])
            tokens = [row for _, row in sorted(zip(order, written, strict=True))]
            if audio is None:
                return partial(self._texts, tokens)
            timed: list[str] = []
            for row, text in enumerate(self._texts(tokens)):
                prompt = tokens[row][: tokens[row].index(self._config.no_timestamps_token_id) + 1]
                words = self._timer.start(prompt, text, audio[order.index(row)], clips[row], sample_rate)
                timed.append(Heard(text, words))
            return lambda: timed

    def _texts(self, tokens: list[list[int]]) -> list[str]:
        decode, end = self.processor.tokenizer.backend_tokenizer.decode_batch, self._config.eos_token_id
        return [text.strip() for text in decode([[id for id in row if id < end] for row in tokens])]

    def _allocate(self, *, graphs: bool) -> Search:
        rows, config = self.batch_sizes(self.lengths[-1])[0], self.model.config
        together = max(rows // _ENCODED_TOGETHER, 1)
        empty = partial(torch.zeros, device=self.device, dtype=self.model.dtype)
        self._spectrograms: Tensor = empty(together, config.num_mel_bins, 2 * self.decoder.frames)
        self._encoded: Tensor = empty(together, self.decoder.frames, config.d_model)
        self._graphs = Graphs(self.device, enabled=graphs, stream=self.stream)
        self._search = Search(self.decoder, self._config, rows, config.max_target_positions, self._graphs)
        return self._search

    def _encode(self, rows: int, seconds: int) -> None:
        heard = self.decoder.frames * seconds // _HEARD_SECONDS[-1]
        self._encoded[:rows] = self.encoder(self._spectrograms[:rows], heard)

    def _script(self, language: str | None, seconds: float) -> list[int]:
        """The prompt, and a free place for each token that the transcript may have."""
        config = self._config
        task = []
        if self._multilingual:
            task = [self._languages.get(language, FREE), config.task_to_id["transcribe"]]
        free = _SPARE_TOKENS + seconds * _MOST_TOKENS_PER_SECOND
        # Random weights never end a transcript, so their checkpoint says how long a real one would be.
        if pace := getattr(config, "forced_tokens_per_second", None):
            free = seconds * pace
        return [config.decoder_start_token_id, *task, config.no_timestamps_token_id, *[FREE] * round(free)]


def _heard_seconds(seconds: float) -> int:
    return next((heard for heard in _HEARD_SECONDS if heard >= seconds + _MARGIN_SECONDS), _HEARD_SECONDS[-1])
