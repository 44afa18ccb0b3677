"""The one way from audio to segments of speech."""

from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from asr.base.types import Bools, Floats, Seconds
from asr.corpus.utterance import Utterance
from asr.frontend.extraction import check_bandwidth, read_cepstra
from asr.frontend.mfcc import Cepstra, MfccSettings
from asr.frontend.online import OnlineMfcc, join_cepstra, slice_cepstra
from asr.lattice.graph import WordGraph
from asr.search.decoder import Pruning
from asr.speech.detection import LONGEST, cut_span, detect_speech, speech_spans
from asr.speech.diarization import SpeakerCount, VoiceSpan, diarize
from asr.speech.quality import clipped_share, speech_level, useful_rate
from asr.speech.sources import AudioSource
from asr.speech.spectra import LEVEL, STEP, SpectrumAnalyser

_TRIMMED: Seconds = 1.0  # a shorter clip was cut to a word, and has little to judge it by
_OTHER_SOUND: Seconds = 3.0  # of loud sound apart from its speech, for which a short clip is cut
_LOUD = 15.0  # decibels under the speech
_LEVELLED: Seconds = 0.8  # less that is faint may be a breath or a click, and stays faint
_UNEVEN = 12.0  # decibels from a voice's usual level, beyond which a segment is brought to it


class SpeechSegment(NamedTuple):
    """What is searched in one go: an utterance, or a stretch of it by one voice between pauses."""

    utterance: Utterance
    start: Seconds  # on the recording's clock
    duration: Seconds
    cepstra: Cepstra
    graph: WordGraph | None = None  # of an earlier decode, to be searched in place of the network
    pruning: Pruning | None = None  # that made `graph`
    voice: int = 0  # from 1, if several were found in the utterance
    rate: int = 0  # the sample rate that its signal is worth, which chooses the model's variant
    clipped: float = 0.0  # the share of its voice's samples

    @property
    def speaker(self) -> str:
        """The utterance's speaker, or a name for this voice that is unique in the recording."""
        each = self.utterance
        if not self.voice:
            return each.speaker
        return f"{'' if each.id == each.recording.id else f'{each.id}-'}speaker{self.voice}"


def find_segments(
    source: AudioSource,
    mfcc: MfccSettings | Callable[[int], MfccSettings],
    whole: Seconds = LONGEST,
    surely_speech: bool = False,
    *,
    speakers: SpeakerCount = 1,
    one_sentence: bool = False,
) -> list[SpeechSegment]:
    """Cut audio at its pauses and its changes of speaker, and drop what is not speech.

    Audio no longer than `whole` is one segment, or none if it holds no speech. It is cut only if
    it has several voices, levels or kinds of sound, and never if it is `one_sentence`. What is
    `surely_speech` is never cut or dropped if it is that short, and otherwise judged leniently.
    `mfcc` may give the settings for a sample rate: each voice then gets those for its bandwidth,
    or, if it is `surely_speech`, all get those for the recording's.
    """
    settings_for = (lambda _: mfcc) if isinstance(mfcc, MfccSettings) else mfcc
    usual, is_short = settings_for(source.rate), source.duration <= whole
    if (utterance := source.utterance).features:
        given, duration = read_cepstra(utterance, usual)
        return [SpeechSegment(utterance, utterance.start, duration, given, rate=source.rate)]
    first, frames = _analyse(source, usual, is_short, surely_speech)
    if is_short and surely_speech:
        speech = np.ones(len(frames), bool)
    else:
        speech = detect_speech(frames, surely_speech or source.duration <= _TRIMMED)
    if not speech.any():
        return []

    @cache
    def cepstra_for(settings: MfccSettings) -> Cepstra:
        return first if settings == usual else _analyse(source, settings, is_short, True)[0]

    def all_of_it(said: Floats, voice: int = 0, rate: int = 0) -> SpeechSegment:
        """The whole utterance, analysed for the voice that has these frames."""
        rate = rate or useful_rate(said, source.rate)
        inputs = utterance, utterance.start, source.duration, cepstra_for(settings_for(rate))
        return SpeechSegment(*inputs, voice=voice, rate=rate, clipped=clipped_share(said))

    is_uncut = is_short and (surely_speech or one_sentence)
    if is_uncut or not (spans := _spans(frames, speech, speakers, is_short)):
        return [all_of_it(frames[speech])]
    common_rate = useful_rate(frames[speech], source.rate) if surely_speech else 0
    voices, segments = defaultdict(list), list[SpeechSegment]()
    for span in spans:
        voices[span.voice].append(span)
    for voice, own in voices.items():
        said = _said(frames, speech, own)
        entire = all_of_it(np.concatenate(said), voice + (len(voices) > 1), common_rate)
        segments += map(
            partial(_part, entire, settings_for(entire.rate)), own, _gains(said).tolist()
        )
    return sorted(segments, key=lambda each: each.start)


def _analyse(
    source: AudioSource, mfcc: MfccSettings, is_short: bool, stays_whole: bool
) -> tuple[Cepstra, Floats]:
    """The model's cepstra, and the frames that all else is judged from.

    A short clip that `stays_whole` needs only a sample of those.
    """
    analyser = SpectrumAnalyser(mfcc.rate)
    if is_short:
        check_bandwidth(audio := source.whole(mfcc.rate), mfcc)
        return mfcc(audio.samples), (analyser.sample if stays_whole else analyser.feed)(
            audio.samples
        )
    online, parts, frames = OnlineMfcc(mfcc), [], []
    for block in source.blocks(mfcc.rate):
        check_bandwidth(block, mfcc)
        parts.append(online.feed(block.samples))
        frames.append(analyser.feed(block.samples))
    return join_cepstra([*parts, online.feed(block.samples[:0], last=True)]), np.concatenate(frames)


def _spans(
    frames: Floats, speech: Bools, speakers: SpeakerCount, is_short: bool
) -> list[VoiceSpan]:
    """There are none for a short recording that is all of a kind."""
    spans = [
        VoiceSpan(*part, voice)
        for start, end, voice in diarize(frames, speech, speech_spans(speech), speakers)
        for part in cut_span(frames, speech, (start, end))
        if speech[slice(*part)].any()
    ]
    if not is_short or any(span.voice for span in spans):
        return spans
    is_other = frames[:, LEVEL] > speech_level(frames[speech]) - _LOUD
    for start, end, _ in spans:
        is_other[start:end] = False
    gains = _gains(_said(frames, speech, spans))
    return spans if gains.any() or is_other.sum() * STEP >= _OTHER_SOUND else []


def _said(frames: Floats, speech: Bools, spans: list[VoiceSpan]) -> list[Floats]:
    return [frames[start:end][speech[start:end]] for start, end, _ in spans]


def _gains(said: list[Floats]) -> Floats:
    """For each stretch of one voice, the decibels that bring it to the usual level, or else 0."""
    levels = np.array([speech_level(each) for each in said])
    usual = np.sort(levels.repeat(lengths := np.array([len(each) for each in said])))
    gains = usual[len(usual) // 2] - levels
    return np.where((np.abs(gains) > _UNEVEN) & (lengths * STEP >= _LEVELLED), gains, 0)


def _part(entire: SpeechSegment, mfcc: MfccSettings, span: VoiceSpan, gain: float) -> SpeechSegment:
    """This span of a whole utterance, made louder by so many decibels."""
    start, end = (round(each * STEP / mfcc.step) for each in (span.start, span.end))
    values, loudness = slice_cepstra(entire.cepstra, start, end)
    if gain:
        values, loudness = values + gain * _per_decibel(mfcc), loudness + gain
    return entire._replace(
        start=entire.start + start * mfcc.step,
        duration=len(values) * mfcc.step,
        cepstra=Cepstra(values, loudness),
    )


@cache
def _per_decibel(mfcc: MfccSettings) -> Floats:
    """How features move with the level. It is measured, since that depends on all the settings."""
    noise = 0.01 * np.random.default_rng(0).standard_normal(mfcc.rate // 2, np.float32)
    return np.median(mfcc(10 * noise).values - mfcc(noise).values, axis=0) / 20
