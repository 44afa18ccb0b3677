"""TEMPORARY."""

from dataclasses import replace

from asr.corpus.utterance import Utterance
from asr.frontend.mfcc import MfccSettings
from asr.speech.detection import LONGEST, SpeechDetector, speech_spans
from asr.speech.segments import find_segments
from asr.speech.sources import AudioSource

__all__ = ["LONGEST", "SpeechDetector", "segment", "speech_spans"]


def segment(u: Utterance) -> list[Utterance]:
    spans = [
        (s.start, s.start + s.duration)
        for s in find_segments(AudioSource.of(u), MfccSettings(8000))
    ]
    return [
        replace(u, id=f"{u.id}-{round(100 * a):08d}", text=None, start=round(a, 6), end=round(b, 6))
        for a, b in spans
    ]
