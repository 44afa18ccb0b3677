"""Recognising audio as it arrives, with the same search and the same speaker as for files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.types import Floats, Seconds
from asr.corpus.audio import Audio, as_audio
from asr.corpus.utterance import Recording, Utterance
from asr.frontend.extraction import check_bandwidth
from asr.frontend.online import OnlineMfcc, join_cepstra, slice_cepstra
from asr.recognize.online import OnlinePasses
from asr.recognize.recognizer import Recognizer
from asr.recognize.transcript import Segment
from asr.speech.detection import LONGEST, STEP, SpeechDetector
from asr.speech.segments import SpeechSegment

PAUSE: Seconds = 0.5

_TICK: Seconds = 0.1  # all work is done in these steps, so chunk sizes change nothing
_RUN_UP: Seconds = 0.4  # kept from before speech is noticed
_STALL: Seconds = 1.2  # beyond the pause: no new word for so long ends a segment despite noise
_UTTERANCE = Utterance("stream", Recording("stream", Path("stream")), "stream")


class Stream:
    """One signal, fed by one thread at a time."""

    def __init__(self, recognizer: Recognizer, rate: int, pause: Seconds = PAUSE) -> None:
        if not 0.1 <= pause <= 10:
            raise InputError("the pause that ends a segment is from 0.1 to 10 s")
        nothing = as_audio(np.zeros(0), rate)
        model, self._rate, self._pause = recognizer.model.for_rate(rate), rate, pause
        mfcc = self._mfcc = model.acoustics.front_end.mfcc
        check_bandwidth(nothing, mfcc)
        self._resampler = soxr.ResampleStream(rate, mfcc.rate, 1) if rate != mfcc.rate else None
        self._online, self._detector = OnlineMfcc(mfcc, live=True), SpeechDetector()
        self._passes = OnlinePasses(model, recognizer.settings)
        self._odd_byte, self._samples = b"", nothing.samples
        self._cepstra, self._frames = mfcc(self._samples), 0  # those kept, and the count of all
        self._words: list[str] | None = None  # of the segment under way, if there is one
        self._changed = 0  # the frame at which they last changed
        self._quiet: Seconds = np.inf  # since the last speech
        self._reported: Seconds = 0.0  # the end of the last segment
        self._finished = False

    def __repr__(self) -> str:
        return f"<Stream at {self._rate} Hz, {self._frames * self._mfcc.step:.1f} s in>"

    @property
    def partial(self) -> str:
        """The best guess at the segment under way. It may change."""
        return " ".join(self._words or ()).replace("_", " ")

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
        pending = np.concatenate(
            [self._samples, as_audio(np.ravel(samples), self._rate, is_whole=False).samples]
        )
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
        self._detector.feed(Audio(samples, self._mfcc.rate, self._rate))
        new = self._online.feed(samples, last)
        speech = np.flatnonzero(self._detector.recent()[::-1])
        self._quiet = speech[0] * STEP if len(speech) else self._quiet + _TICK
        self._cepstra = join_cepstra([self._cepstra, new])
        self._frames += len(new.values)
        if self._words is None and (self._quiet > _TICK or not len(self._cepstra.values)):
            self._keep_run_up()
            return []
        if (words := self._passes.advance(self._cepstra)) != self._words:
            self._words, self._changed = words, self._frames
        return self._close() if last or self._has_ended() else []

    def _has_ended(self) -> bool:
        """In long speech ever shorter pauses will do."""
        length, step = len(self._cepstra.values) * self._mfcc.step, self._mfcc.step
        pause = self._pause * min(3 * (1 - length / LONGEST), 1)
        stalled = (self._frames - self._changed) * step >= self._pause + _STALL
        return self._quiet >= pause - 1e-6 or stalled

    def _close(self) -> list[Segment]:
        cepstra, step = self._cepstra, self._mfcc.step
        start, duration = (self._frames - len(cepstra.values)) * step, len(cepstra.values) * step
        segment = self._passes.finish(SpeechSegment(_UTTERANCE, start, duration, cepstra))
        if segment.words:  # what follows the last word may begin the next segment
            used = int(np.ceil((segment.words[-1].end - start) / step))
            self._cepstra = slice_cepstra(cepstra, used)
        self._words = None
        self._keep_run_up()
        if not (segment.words or segment.rejected):
            return []
        first = min([self._reported, *(word.start for word in segment.words[:1])])
        self._reported = segment.end
        return [replace(segment, start=max(segment.start, first), graph=None, evidence=None)]

    def _keep_run_up(self) -> None:
        self._cepstra = slice_cepstra(self._cepstra, -round(_RUN_UP / self._mfcc.step))
