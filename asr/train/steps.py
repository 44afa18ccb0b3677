"""The reduce side of training: each step maps a task over the shards and updates the model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from asr.acoustic.estimation import (
    share_gaussians,
    single_gaussians,
    split_mixtures,
    update_mixtures,
)
from asr.acoustic.files import Acoustics
from asr.acoustic.lda import estimate_lda
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel, loop_probabilities
from asr.acoustic.phones import NOISE_PHONE
from asr.acoustic.questions import cluster_phones, make_questions
from asr.acoustic.sgmm import Sgmm
from asr.acoustic.sgmm_estimation import (
    MAX_UBM_GAUSSIANS,
    initial_sgmm,
    split_substates,
    update_sgmm,
    update_vectors,
)
from asr.acoustic.statistics import Moments
from asr.acoustic.transforms import estimate_mllt, fmllr_prior
from asr.acoustic.tree import grow_by_count, grow_by_likelihood
from asr.base.errors import InputError
from asr.base.types import Floats
from asr.base.workers import Workers
from asr.frontend.projection import FrontEnd
from asr.lexicon.lexicon import Lexicon
from asr.lexicon.phones import read_phone_classes
from asr.lm.estimate import estimate_lm
from asr.search.decoder import Decoder
from asr.search.network import build_network
from asr.search.vocabulary import Vocabulary, speakable
from asr.train import tasks
from asr.train.extraction import extract, plan_shard
from asr.train.mmi import extended_baum_welch, find_rivals, shard_statistics
from asr.train.pronunciations import learn_pronunciations
from asr.train.recipe import Stage
from asr.train.shards import Shard

_MLLT_FRAMES = 200_000
_UNADAPTED_UPDATES = 2
_SUBSTATE_GROWTH = 0, 0, 0, 0, 0, 0, 0.35, 0.35, 0.7, 0.7, 1, 1, 1, 1  # the power of the final size
_SUBSTATE_FRAMES = 100  # for each substate in a pass; more gained nothing
_COPRIME = 37  # moves each pass's sample far from the last one's


@dataclass
class Trainer:
    """The state of training. Each public method is a step that a recipe can name."""

    workers: Workers
    folder: Path
    shards: list[Shard]
    vocabulary: Vocabulary
    front_end: FrontEnd
    model: AcousticModel
    first_pass: Mixtures | None = None
    rescoring: Sgmm | None = None
    log_likelihood: float | None = None  # per frame, at the last update
    stage: Stage = field(init=False)
    prefix: Path = field(init=False)  # of the files that the current step writes
    steps_left: tuple[str, ...] = field(init=False)

    def flat(self) -> None:
        """Start from nothing but the transcripts."""
        moments = self._sum(tasks.flat_moments, self.model.tying, self._share)
        self._restart_mixtures(moments)

    def align(self) -> None:
        self._relabel(tasks.realign, self.model, self._share)

    def update(self) -> None:
        """One iteration of EM on the current alignment."""
        moments = self._sum(tasks.gaussian_moments, self.model.mixtures)
        self.log_likelihood = moments.log_likelihood / moments.count.sum()
        self.model = self.model.with_mixtures(self._updated(self.model.mixtures, moments))

    def grow(self) -> None:
        """Update, then split, so as to reach the stage's size at its last `grow`."""
        self.update()
        stage, mixtures = self.stage, self.model.mixtures
        now, goal = len(mixtures.weight), stage.gaussians(self._hours)
        total = now * (goal / now) ** (1 / (self.steps_left.count("grow") + 1))
        sizes = share_gaussians(
            self.model.occupancy, int(total), stage.gaussian_frames, stage.occupancy_power
        )
        self.model = self.model.with_mixtures(split_mixtures(mixtures, sizes))

    def tie(self) -> None:
        """Grow a new tying tree, with one Gaussian for each leaf."""
        stage, phones = self.stage, self.model.phones
        cross_word = stage.contexts == "cross-word"
        moments = self._sum(tasks.context_moments, phones, cross_word)
        if stage.tying == "count":
            tying = grow_by_count(phones, moments, stage.context_count, cross_word)
        else:
            if stage.phone_classes:
                named = read_phone_classes(stage.phone_classes, phones.names).values()
                classes = [[phones.base[phones.index[name]] for name in each] for each in named]
            else:
                classes = cluster_phones(moments.by_phone(phones))
            questions = make_questions(phones, classes)
            size = stage.states(self._hours), stage.state_frames
            tying = grow_by_likelihood(phones, moments, questions, *size, cross_word)
        self.model, self.first_pass = replace(self.model, tying=tying), None
        self._relabel(tasks.relabel, tying)
        self._restart_mixtures(self._sum(tasks.state_moments, tying.states))

    def lda(self) -> None:
        """Estimate the projection of spliced frames, and start the mixtures again."""
        statistics = self._sum(tasks.lda_moments, self.front_end, self.model, self.stage.splice)
        self._project(estimate_lda(statistics, self.stage.dimensions))
        self._restart_mixtures(self._sum(tasks.state_moments, self.model.tying.states))

    def mllt(self) -> None:
        stride = int(self.model.occupancy.sum() // _MLLT_FRAMES) + 1
        rotation = estimate_mllt(self._sum(tasks.mllt_moments, self.model, stride))
        self._project(self.front_end.matrix @ rotation.T)
        old = self.model.mixtures
        rotated = Mixtures.of(
            old.first, old.weight, old.mean @ rotation.T, old.variance @ rotation.T**2
        )
        self.model = self.model.with_mixtures(rotated)

    def fmllr(self) -> None:
        """Normalise each speaker's features, for speaker-adaptive training."""
        prior = fmllr_prior(self.model.mixtures, self.model.occupancy * self.model.is_speech)
        arguments = self.prefix, self.front_end, self.model, prior
        self.shards = list(self._map(tasks.adapt_speakers, *arguments))

    def unadapted(self) -> None:
        """Derive mixtures for features without fMLLR, which decoding's first pass needs."""
        mixtures = self.model.mixtures
        for _ in range(_UNADAPTED_UPDATES):
            moments = self._sum(tasks.unadapted_moments, self.front_end, mixtures)
            mixtures = self._updated(mixtures, moments)
        self.first_pass = mixtures

    def pronunciations(self) -> None:
        """Learn the probabilities of variants and pauses. They count from the next `align`."""
        learned = self.learned_pronunciations()[0].entries
        self.vocabulary = Vocabulary.of(self.vocabulary.words, learned, self.model.phones)
        self._compile_transcripts()

    def mmi(self) -> None:
        """Discriminative training against the words that a unigram LM lets compete."""
        shards = [shard for shard in self.shards if not shard.augmentation]
        lm = estimate_lm((each.words for shard in shards for each in shard.examples), order=1)
        learned, pause_probability = self.learned_pronunciations()
        vocabulary = speakable(lm, learned, self.model.phones, pause_probability)
        step = self.front_end.mfcc.step
        network = build_network(vocabulary, self.model)
        decoder = Decoder(network, vocabulary, lm.automaton, self.model, step)
        list(self.workers.map(partial(find_rivals, self.prefix, decoder, lm, self.model), shards))
        for _ in range(self.stage.mmi_iterations):
            task = partial(shard_statistics, self.prefix, vocabulary, self.model)
            statistics = self.workers.sum(task, shards)
            mixtures = extended_baum_welch(
                self.model.mixtures, statistics, self.stage.mmi_smoothing
            )
            self.model = self.model.with_mixtures(mixtures)

    def subspace(self) -> None:
        """Train the mixtures that rescore word graphs. Any later step discards them."""
        occupancy, stage = self.model.occupancy, self.stage
        sgmm = initial_sgmm(self.model, min(stage.regions(self._hours), MAX_UBM_GAUSSIANS))
        share = occupancy**stage.occupancy_power
        sizes = np.maximum(share * stage.substates(self._hours) / share.sum(), 1)
        for turn, growth in enumerate(_SUBSTATE_GROWTH):
            sgmm = split_substates(sgmm, np.rint(sizes**growth).astype(int))
            stride = int(occupancy.sum() / _SUBSTATE_FRAMES / len(sgmm.weight)) + 1
            sample = slice(turn * _COPRIME % stride, None, stride)
            moments = self._sum(tasks.sgmm_moments, sgmm, sample)
            if turn:
                sgmm = update_sgmm(sgmm, moments, with_basis=turn % 2 == 0)
            else:
                sgmm = update_vectors(sgmm, moments)
        self.log_likelihood = moments.log_likelihood / moments.count.sum(dtype=float)
        self.rescoring = sgmm

    def augment(self) -> None:
        """Add altered copies of the audio as new speakers. They count from the next `align`."""
        mfcc = self.front_end.mfcc
        originals = [shard for shard in self.shards if not shard.augmentation]
        copies = [
            replace(plan_shard(shard.speakers, mfcc, effects, self.folder), graph=shard.graph)
            for effects in self.stage.augmentations
            for shard in originals
        ]
        list(self.workers.map(partial(extract, mfcc), copies))
        self.shards += self.workers.map(partial(tasks.project, self.prefix, self.front_end), copies)

    @property
    def acoustics(self) -> Acoustics:
        return Acoustics(self.front_end, self.model, self.first_pass, self.rescoring)

    def prepare(self) -> None:
        """Make the files that a checkpoint does not keep."""
        self._compile_transcripts()
        self.shards = list(self._map(tasks.project, self.prefix, self.front_end))

    def learned_pronunciations(self) -> tuple[Lexicon, float]:
        originals = [shard for shard in self.shards if not shard.augmentation]
        spoken = chain.from_iterable(self.workers.map(tasks.spoken_variants, originals))
        return learn_pronunciations(spoken, self.vocabulary, self.model.phones)

    def _compile_transcripts(self) -> None:
        arguments = self.prefix, self.vocabulary, self.model.phones
        self.shards = list(self._map(tasks.compile_transcripts, *arguments))

    @property
    def _hours(self) -> float:
        """Of trusted, original speech: copies add less than new speakers would."""
        copies = len({shard.augmentation for shard in self.shards})
        return float(self.model.occupancy.sum()) * self.front_end.mfcc.step / 3600 / copies**0.5

    @property
    def _share(self) -> float:
        frames = sum(int(shard.first_frame()[-1]) for shard in self.shards)
        hours = frames * self.front_end.mfcc.step / 3600
        return min(1.0, (self.stage.hours or hours) / hours)

    def _map(self, task: Callable[..., Any], *arguments: Any) -> Iterator[Any]:
        return self.workers.map(partial(task, *arguments), self.shards)

    def _sum(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return self.workers.sum(partial(task, *arguments), self.shards)

    def _relabel(self, task: Callable[..., Any], *arguments: Any) -> None:
        shards, total = [], np.zeros((2, self.model.tying.states))
        for shard, counts in self._map(task, self.prefix, *arguments):
            shards.append(shard)
            total += counts
        self.shards, (frames, entries) = shards, total
        if not frames[self.model.tying.state_phone > NOISE_PHONE].any():
            raise InputError(
                "no utterance could be aligned; do the transcripts match the audio, "
                "and is it cut into pieces of under a minute?"
            )
        loop = loop_probabilities(frames, entries)
        self.model = replace(self.model, loop=loop, occupancy=frames.astype(np.float32))

    def _restart_mixtures(self, moments: Moments) -> None:
        occupancy = moments.count.astype(np.float32)
        self.model = replace(self.model, mixtures=single_gaussians(moments), occupancy=occupancy)

    def _updated(self, mixtures: Mixtures, moments: Moments) -> Mixtures:
        pooled = self.stage.variances == "pooled"
        return update_mixtures(mixtures, moments, self.stage.variance_smoothing, pooled)

    def _project(self, matrix: Floats) -> None:
        """Change the features, which voids the speakers' transforms."""
        self.front_end, self.first_pass = self.front_end.with_matrix(matrix), None
        self.shards = [replace(shard, transforms=None) for shard in self.shards]
        self.shards = list(self._map(tasks.project, self.prefix, self.front_end))
