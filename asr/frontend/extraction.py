"""Reading an utterance into cepstra."""

from asr.base.errors import InputError
from asr.base.types import Seconds
from asr.corpus.audio import Audio, read_audio
from asr.corpus.utterance import StoredFeatures, Utterance
from asr.frontend.augmentation import augment
from asr.frontend.mfcc import Cepstra, MfccSettings

_USABLE_BAND = 0.9  # of the model's; resamplers blunt the last of a band anyway


def read_cepstra(
    utterance: Utterance, mfcc: MfccSettings, effects: str = ""
) -> tuple[Cepstra, Seconds]:
    """Analyse an utterance's audio, or read its stored features. Also returns its duration."""
    if utterance.features:
        cepstra = _stored(utterance.features, mfcc, effects)
        return cepstra, len(cepstra.values) * mfcc.step
    audio = read_audio(utterance, mfcc.rate)
    check_bandwidth(audio, mfcc)
    return mfcc(augment(audio.samples, audio.rate, effects, utterance.speaker)), audio.duration


def _stored(features: StoredFeatures, mfcc: MfccSettings, effects: str) -> Cepstra:
    if mfcc.kind != "outside" or effects:
        raise InputError("holds features, but the model needs audio", features.entry.path)
    if features.step != mfcc.step:
        hint = "a file `frame_shift` beside feats.scp gives theirs"
        raise InputError(f"the model's frames are {mfcc.step} s apart, not {features.step}; {hint}")
    return mfcc.given(features.entry.matrix())


def covers(rate: float, mfcc: MfccSettings) -> bool:
    """Whether audio sampled at this rate holds the band that the analysis listens to."""
    return rate / 2 >= _USABLE_BAND * mfcc.top


def check_bandwidth(audio: Audio, mfcc: MfccSettings) -> None:
    if not covers(audio.source_rate, mfcc):
        raise InputError(
            f"the audio is sampled at {audio.source_rate} Hz, but the model is for "
            f"{mfcc.rate} Hz; use a model trained on narrowband audio"
        )
