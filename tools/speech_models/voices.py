"""Training the speaker embeddings."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy import linalg
from sklearn.mixture import GaussianMixture

from asr.base.types import Floats
from asr.speech.detection import judge
from asr.speech.embeddings import Band, VoiceModel, is_audible, voice_features
from asr.speech.spectra import BANDS, HIGH_BANDS, SpectrumAnalyser
from tools.speech_models import synthesis
from tools.speech_models.material import WIDE_RATE, Clips

_GAUSSIANS, _DIMENSIONS = 16, 40
_RATES = 14000, 15000, 16000, 16875, 18000  # played at each, a speaker has a new voice
_CLIPS = 9  # for each voice
_MICROPHONE, _MOVEMENT = 3.5, 1.5  # decibels
_WINDOW = 75  # frames
_SHRINKAGE = 0.3

Voice = list[Floats]  # the frames of each of its clips


def voices(named: Sequence[Clips], unnamed: Clips, backgrounds: Sequence[Floats]) -> list[Voice]:
    """Where the corpus names no speakers, each clip counts as one."""
    random, speakers = np.random.default_rng(0), defaultdict(list)
    for corpus, clips in enumerate(named):
        for name, samples in clips.items():
            speakers[corpus, name.split("/")[0]].append(samples)
    chosen = [
        ([clips[n] for n in random.permutation(len(clips))[:_CLIPS]], rate)
        for clips in speakers.values()
        for rate in _RATES
    ]
    chosen += [([clip], WIDE_RATE) for clip in unnamed.values()]
    return [[_heard(random, clip, rate, backgrounds) for clip in clips] for clips, rate in chosen]


def _heard(random: Generator, clip: Floats, rate: int, backgrounds: Sequence[Floats]) -> Floats:
    clip = clip[: 10 * rate]
    if random.random() < 0.2:
        sound = backgrounds[random.integers(len(backgrounds))]
        sound = sound.take(random.integers(len(sound)) + np.arange(len(clip)), mode="wrap")
        clip = clip + sound * clip.std() / (sound.std() + 1e-9) * 10 ** -random.uniform(0.5, 1.5)
    frames = SpectrumAnalyser(rate).feed(clip)
    return frames[(judge(frames) > 0) & is_audible(frames)]


def train_embeddings(voices: Sequence[Voice], band: Band) -> VoiceModel:
    """A UBM, then linear discriminant analysis of the supervectors of short stretches."""
    random = np.random.default_rng(0)
    features = [_through_a_microphone(random, voice, band) for voice in voices]
    frames = np.concatenate(features)
    ubm = GaussianMixture(
        _GAUSSIANS, covariance_type="diag", init_params="k-means++", tol=0.02, random_state=0
    ).fit(frames[:: len(frames) // 30000].astype(float))
    gaussians = (each.astype("f4") for each in (ubm.weights_, ubm.means_, ubm.covariances_**0.5))
    model = VoiceModel(*gaussians, np.zeros(0), np.zeros(0))
    stretches = [
        model.supervectors(each[: count * _WINDOW], _WINDOW * np.arange(count)) / _WINDOW
        for each in features
        if (count := len(each) // _WINDOW) > 1
    ]
    means, counts = np.array([s.mean(axis=0) for s in stretches]), np.array([*map(len, stretches)])
    offsets = np.concatenate([each - mean for each, mean in zip(stretches, means, strict=True)])
    within = offsets.T @ offsets / (len(offsets) - len(means))
    worth = np.minimum(counts, 15) / np.minimum(counts, 15).sum()
    centre = worth @ means
    between = (means - centre).T * worth @ (means - centre)
    between -= within * (worth / counts).sum()  # what chance adds to the means
    within += _SHRINKAGE * np.diag(within.diagonal() + within.diagonal().mean())
    axes = linalg.eigh(between, within)[1][:, -_DIMENSIONS:].astype(np.float16)
    return model._replace(projection=axes, centre=(centre @ axes).astype(np.float32))


def _through_a_microphone(random: Generator, voice: Voice, band: Band) -> Floats:
    """The voice's features. It keeps one microphone, but moves a little from clip to clip."""
    columns = np.r_[BANDS, HIGH_BANDS]
    microphone, clips = synthesis.curve(random, len(columns), 7, _MICROPHONE), []
    for clip in voice:
        clips.append(clip.astype(np.float32))
        clips[-1][:, columns] += microphone + synthesis.curve(random, len(columns), 7, _MOVEMENT)
    return voice_features(np.concatenate(clips), band)
