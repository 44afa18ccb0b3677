"""Recognising audio as it arrives, with the same search and the same speaker as for files."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
from numpy.typing import ArrayLike

from asr.base.errors import InputError
from asr.base.types import Bools, Floats, Seconds
from asr.corpus.audio import as_audio
from asr.corpus.utterance import Recording, Utterance
from asr.frontend.extraction import check_bandwidth
from asr.frontend.mfcc import MfccSettings
from asr.frontend.online import OnlineMfcc, join_cepstra, slice_cepstra
from asr.recognize.online import OnlinePasses
from asr.recognize.recognizer import Recognizer
from asr.recognize.transcript import Segment
from asr.speech.detection import LONGEST, RECENT, LiveDetector, runs
from asr.speech.quality import HEAVILY_CLIPPED, clipped_share, useful_rate, warn_of_clipping
from asr.speech.segments import SpeechSegment
from asr.speech.spectra import STEP

log = logging.getLogger(__name__)

PAUSE: Seconds = 0.5

_TICK: Seconds = 0.1  # all work is done in these steps, so chunk sizes change nothing
_RUN_UP: Seconds = 0.4  # kept from before speech begins
_STALL: Seconds = 1.2  # beyond the pause: no new word for so long ends a segment despite noise
_TOO_FAINT: Seconds = 5.0  # of int32 within 16 bits, after which the stream says so
_UTTERANCE = Utterance("stream", Recording("stream", Path("stream")), "stream")


class Stream:
    """One signal, fed by one thread at a time."""

    def __init__(self, recognizer: Recognizer, rate: int, pause: Seconds = PAUSE) -> None:
        if not 0.1 <= pause <= 10:
            raise InputError("the pause that ends a segment is from 0.1 to 10 s")
        nothing, self._recognizer = as_audio(np.zeros(0), rate), recognizer
        model, self._rate, self._pause = recognizer.model.for_rate(rate), rate, pause
        check_bandwidth(nothing, mfcc := model.acoustics.front_end.mfcc)
        self._kept, self._detector = _KeptCepstra(mfcc, rate), LiveDetector(rate)
        self._passes = OnlinePasses(model, recognizer.settings)
        self._odd_byte, self._samples = b"", nothing.samples
        # The latest ticks are kept until the first segment has shown the bandwidth.
        self._opening: deque[Floats] | None = deque(maxlen=round((LONGEST + RECENT) / _TICK))
        self._words: list[str] | None = None  # of the segment under way, if there is one
        self._changed: Seconds = 0.0  # when they last changed
        self._now: Seconds = 0.0
        self._quiet: Seconds = np.inf  # since the last speech
        self._closed: Seconds = 0.0  # when the last segment ended
        self._reported: Seconds = 0.0  # the end of the last segment that was returned
        self._faint: float | None = 0  # samples of int32 within 16 bits; None once that is settled
        self._has_warned = self._finished = False

    def __repr__(self) -> str:
        return f"<Stream at {self._rate} Hz, {self._now:.1f} s in>"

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
        chunk = np.ravel(samples)
        pending = np.concatenate(
            [self._samples, as_audio(chunk, self._rate, is_whole=False).samples]
        )
        self._check_scale(chunk, _TOO_FAINT)
        size = round(_TICK * self._rate)
        whole = len(pending) // size * size
        self._samples = pending[whole:].copy()
        return [each for tick in pending[:whole].reshape(-1, size) for each in self._tick(tick)]

    def finish(self) -> list[Segment]:
        """The segment that the end of the audio cut short, if there is one."""
        segments = [] if self._finished else self._tick(self._samples, last=True)
        self._check_scale(np.zeros(0), 0)
        self._finished = True
        return segments

    def run(self, chunks: Iterable[ArrayLike | bytes]) -> Iterator[list[Segment]]:
        """Feed each chunk and then finish, yielding what each step returns."""
        yield from map(self.feed, chunks)
        yield self.finish()

    def _check_scale(self, chunk: Floats, patience: Seconds) -> None:
        if self._faint is not None and chunk.dtype == np.int32 and chunk.any():
            is_faint = -(2**15) <= chunk.min() <= chunk.max() <= 2**15
            self._faint = self._faint + len(chunk) if is_faint else None
        if self._faint and self._faint > patience * self._rate:
            self._faint, hint = None, "if they are 16-bit samples, pass them as int16"
            log.warning(
                "the stream's int32 samples stay within 16 bits, too faint to hear; %s", hint
            )

    def _tick(self, samples: Floats, last: bool = False) -> list[Segment]:
        self._now += len(samples) / self._rate
        self._kept.feed(samples, last)
        if self._opening is not None:
            self._opening.append(samples.copy())
        speech = self._detector.feed(samples)
        found = np.flatnonzero(speech[::-1])
        self._quiet = found[0] * STEP if len(found) else self._quiet + _TICK
        if self._words is None and not self._begins(speech):
            return []
        if (words := self._passes.advance(self._kept.cepstra)) != self._words:
            self._words, self._changed = words, self._now
        return self._close(last) if last or self._has_ended() else []

    def _begins(self, speech: Bools) -> bool:
        """Speech is recognised as such a little after it starts, so the search then catches up."""
        since = min(round((self._now - self._closed) / STEP), len(speech))
        new = runs(speech[len(speech) - since :])
        self._kept.keep((since - new[0][0]) * STEP + _RUN_UP if new else RECENT)
        return bool(new and len(self._kept.cepstra.values))

    def _has_ended(self) -> bool:
        """In long speech ever shorter pauses will do."""
        pause = self._pause * min(3 * (1 - self._kept.duration / LONGEST), 1)
        return self._quiet >= pause - 1e-6 or self._now - self._changed >= self._pause + _STALL

    def _close(self, last: bool) -> list[Segment]:
        self._inspect(self._detector.recent_speech, last)
        kept = self._kept
        speech = SpeechSegment(_UTTERANCE, kept.end - kept.duration, kept.duration, kept.cepstra)
        segment = self._passes.finish(speech)
        # What follows the last word may begin the next segment.
        kept.keep(min(kept.end - segment.words[-1].end, _RUN_UP) if segment.words else _RUN_UP)
        self._words, self._closed = None, self._now
        if not (segment.words or segment.rejected):
            return []
        first = min([self._reported, *(word.start for word in segment.words[:1])])
        self._reported = segment.end
        return [replace(segment, start=max(segment.start, first), graph=None, evidence=None)]

    def _inspect(self, said: Floats, last: bool) -> None:
        """Warn of clipping once. Go on with the narrowband variant if the first speech needs it."""
        if not len(said):
            return
        if not self._has_warned and (share := clipped_share(said)) >= HEAVILY_CLIPPED:
            warn_of_clipping(_UTTERANCE.id, share)
            self._has_warned = True
        opening, self._opening, whole = self._opening, None, self._recognizer.model
        model = whole.for_rate(useful_rate(said, self._rate)) if opening else None
        if opening and model and model is not whole.for_rate(self._rate):
            samples, duration = np.concatenate(opening), self._kept.duration
            start = self._now - len(samples) / self._rate
            self._kept = _KeptCepstra(model.acoustics.front_end.mfcc, self._rate, start)
            self._kept.feed(samples, last)
            self._kept.keep(duration)
            self._passes = OnlinePasses(model, self._recognizer.settings)


class _KeptCepstra:
    """The latest cepstra of a stream whose first sample is at `start`."""

    def __init__(self, mfcc: MfccSettings, rate: int, start: Seconds = 0.0) -> None:
        self._resampler = soxr.ResampleStream(rate, mfcc.rate, 1) if rate != mfcc.rate else None
        self._online, self._step = OnlineMfcc(mfcc, live=True), mfcc.step
        self.cepstra, self._frames = mfcc(np.zeros(0, np.float32)), round(start / mfcc.step)

    @property
    def duration(self) -> Seconds:
        return len(self.cepstra.values) * self._step

    @property
    def end(self) -> Seconds:
        return self._frames * self._step

    def feed(self, samples: Floats, last: bool) -> None:
        if self._resampler:
            samples = self._resampler.resample_chunk(samples, last)
        new = self._online.feed(samples, last)
        self.cepstra, self._frames = (
            join_cepstra([self.cepstra, new]),
            self._frames + len(new.values),
        )

    def keep(self, seconds: Seconds) -> None:
        surplus = len(self.cepstra.values) - int(seconds / self._step + 1e-6)
        self.cepstra = slice_cepstra(self.cepstra, max(surplus, 0))
