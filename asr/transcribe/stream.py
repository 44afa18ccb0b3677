"""Recognising audio as it arrives, with the same search as for files."""

from collections.abc import Iterable, Iterator

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.types import Floats, Seconds
from asr.corpus.audio import Audio, as_audio
from asr.frontend.extraction import check_bandwidth
from asr.recognize.segmentation import LONGEST, STEP, SpeechDetector
from asr.search.decoder import Search
from asr.transcribe.engine import Engine
from asr.transcribe.hearing import OnlineMfcc, Piece, frames_of, join
from asr.transcribe.transcript import Segment
from asr.transcribe.voice import Voice

PAUSE: Seconds = 0.5

_TICK: Seconds = 0.1  # all work is done in these steps, so chunk sizes change nothing
_RUN_UP: Seconds = 0.4  # kept from before speech is noticed
_STALL: Seconds = 1.2  # beyond the pause: no new word for so long ends a segment despite noise


class Stream:
    """One signal, fed by one thread at a time."""

    def __init__(self, engine: Engine, rate: int, pause: Seconds = PAUSE) -> None:
        if not 0.1 <= pause <= 10:
            raise InputError("the pause that ends a segment is from 0.1 to 10 s")
        self._engine, self._rate, self._pause = engine, rate, pause
        mfcc = self._analysis = engine.mfcc
        check_bandwidth(as_audio(np.zeros(0), rate), mfcc)
        self._resampler = soxr.ResampleStream(rate, mfcc.rate, 1) if rate != mfcc.rate else None
        self._running, self._detector = OnlineMfcc(mfcc), SpeechDetector()
        self._voice = Voice(engine)
        self._odd_byte, self._samples = b"", np.zeros(0, np.float32)
        self._heard, self._frames = mfcc(self._samples), 0  # what is kept, and all so far
        self._search: Search | None = None
        self._words: list[str] = []
        self._searched = self._changed = 0  # frames searched, and the frame of the last new word
        self._quiet: Seconds = np.inf  # since the last speech
        self._finished = False

    @property
    def partial(self) -> str:
        """The best guess at the segment under way. It may change."""
        return " ".join(self._words).replace("_", " ") if self._search else ""

    def feed(self, samples: ArrayLike | bytes) -> list[Segment]:
        """Take an array, or bytes of 16-bit little-endian samples. Returns segments that ended."""
        if self._finished:
            raise InputError("the stream is finished; start a new one")
        if isinstance(samples, bytes | bytearray | memoryview):
            data = self._odd_byte + bytes(samples)
            samples = np.frombuffer(data, "<i2", len(data) // 2)
            self._odd_byte = data[samples.nbytes :]
        if np.ndim(samples) == 2 and 1 not in np.shape(samples):
            raise InputError("a stream takes one channel")
        pending = np.concatenate([self._samples, as_audio(np.ravel(samples), self._rate).samples])
        size = round(_TICK * self._rate)
        whole = len(pending) // size * size
        self._samples = pending[whole:].copy()
        return [each for tick in pending[:whole].reshape(-1, size) for each in self._tick(tick)]

    def finish(self) -> list[Segment]:
        """The segment that the end of the audio cut short, if there is one."""
        segments = [] if self._finished else self._tick(self._samples, last=True)
        self._finished = True
        return segments

    def run(self, chunks: Iterable[ArrayLike | bytes]) -> Iterator[list[Segment]]:
        """Feed each chunk and then finish, yielding what each step returns."""
        yield from map(self.feed, chunks)
        yield self.finish()

    def _tick(self, samples: Floats, last: bool = False) -> list[Segment]:
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        self._detector.feed(Audio(samples, self._analysis.rate, self._rate))
        cepstra, speech = self._running.feed(samples), np.flatnonzero(self._detector.recent()[::-1])
        self._quiet = speech[0] * STEP if len(speech) else self._quiet + _TICK
        self._heard, self._frames = join([self._heard, cepstra]), self._frames + len(cepstra.values)
        if self._search is None:
            if self._quiet > _TICK or not len(self._heard.values):
                self._keep_run_up()
                return []
            self._search, self._searched = self._voice.new_search(), 0
            self._words, self._changed = [], self._frames
        self._advance(self._search, self._voice.front_end.context)
        return self._close(self._search) if last or self._has_ended() else []

    def _advance(self, search: Search, held_back: int) -> None:
        """Frames wait for the neighbours that are spliced to them."""
        context, done = self._voice.front_end.context, self._searched
        first, self._searched = (
            max(done - context, 0),
            max(len(self._heard.values) - held_back, done),
        )
        self._voice.listen(self._heard)
        features = self._voice.features(frames_of(self._heard, first))
        search.feed(features[done - first : self._searched - first])
        if (words := search.best_so_far()) != self._words:
            self._words, self._changed = words, self._frames

    def _has_ended(self) -> bool:
        """In long speech ever shorter pauses will do."""
        length, step = len(self._heard.values) * self._analysis.step, self._analysis.step
        pause = self._pause * min(3 * (1 - length / LONGEST), 1)
        stalled = (self._frames - self._changed) * step >= self._pause + _STALL
        return self._quiet >= pause - 1e-6 or stalled

    def _close(self, search: Search) -> list[Segment]:
        voice, heard, step = self._voice, self._heard, self._analysis.step
        if voice.is_settled:
            self._advance(search, 0)
        features = voice.features(heard)
        if not voice.is_settled:  # the search began before the voice's average was known
            search = voice.new_search()
            search.feed(features)
        hypothesis = self._engine.recognizer.hypothesis(search, features, heard.loudness)
        piece = Piece((self._frames - len(features)) * step, len(features) * step, heard)
        segment = self._engine.segment(piece, hypothesis)
        if segment.words:
            voice.learn(heard, hypothesis)
            self._heard = frames_of(
                heard, int(np.ceil((segment.words[-1].end - piece.start) / step))
            )
        self._search = None
        self._keep_run_up()
        return [segment] if segment.words or segment.rejected else []

    def _keep_run_up(self) -> None:
        self._heard = frames_of(self._heard, -round(_RUN_UP / self._analysis.step))
