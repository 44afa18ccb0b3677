"""Reading an utterance into cepstra."""

from asr.base.errors import InputError
from asr.corpus.audio import Audio
from asr.frontend.analysis import Analysis

_USABLE_BAND = 0.9  # of the model's; resamplers blunt the last of a band anyway


def check_bandwidth(audio: Audio, analysis: Analysis) -> None:
    if audio.source_rate / 2 < _USABLE_BAND * analysis.top:
        raise InputError(
            f"the audio is sampled at {audio.source_rate} Hz, but the model listens up to "
            f"{analysis.top:.0f} Hz; use a model trained on audio of that rate"
        )
