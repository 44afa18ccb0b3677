"""The one way from audio to segments of speech. Each sample is read once."""

from typing import NamedTuple

from asr.base.types import Seconds
from asr.corpus.utterance import Utterance
from asr.frontend.extraction import check_bandwidth, read_cepstra
from asr.frontend.mfcc import Cepstra, MfccSettings
from asr.frontend.online import OnlineMfcc, join_cepstra, slice_cepstra
from asr.lattice.graph import WordGraph
from asr.search.decoder import Pruning
from asr.speech.detection import LONGEST, SpeechDetector, speech_spans
from asr.speech.sources import AudioSource

_TRIMMED: Seconds = 1.0  # a shorter clip may have no pause to tell its speech from


class SpeechSegment(NamedTuple):
    """What is searched in one go: an utterance, or a stretch of it between pauses."""

    utterance: Utterance
    start: Seconds  # on the recording's clock
    duration: Seconds
    cepstra: Cepstra
    graph: WordGraph | None = None  # of an earlier decode, to be searched in place of the network
    pruning: Pruning | None = None  # that made `graph`


def find_segments(
    source: AudioSource, mfcc: MfccSettings, whole: Seconds = LONGEST, surely_speech: bool = False
) -> list[SpeechSegment]:
    """Audio longer than `whole` is cut at its pauses, which are dropped.

    Shorter audio is one segment, or none if it holds no speech and is not `surely_speech`.
    """
    detector, utterance = SpeechDetector(), source.utterance
    if utterance.features:
        cepstra, duration = read_cepstra(utterance, mfcc)
        return [SpeechSegment(utterance, utterance.start, duration, cepstra)]
    if source.duration <= whole:
        audio = source.whole(mfcc.rate)
        check_bandwidth(audio, mfcc)
        if not surely_speech and audio.duration > _TRIMMED:
            detector.feed(audio)
            if not detector.activity().speech.any():
                return []
        return [SpeechSegment(utterance, utterance.start, source.duration, mfcc(audio.samples))]
    online, parts = OnlineMfcc(mfcc), []
    for block in source.blocks(mfcc.rate):
        check_bandwidth(block, mfcc)
        detector.feed(block)
        parts.append(online.feed(block.samples))
    cepstra, segments = join_cepstra([*parts, online.feed(block.samples[:0], last=True)]), []
    for start, end in speech_spans(detector.activity()):
        first = round(start / mfcc.step)
        part = slice_cepstra(cepstra, first, round(end / mfcc.step))
        times = utterance.start + first * mfcc.step, len(part.values) * mfcc.step
        segments.append(SpeechSegment(utterance, *times, part))
    return segments
