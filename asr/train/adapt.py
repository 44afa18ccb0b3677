"""Supervised adaptation of a whole model: to a speaker, a domain, a channel or a gender."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from asr.acoustic.estimation import map_update
from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.mllr import adapt_means
from asr.acoustic.model import AcousticModel
from asr.acoustic.sgmm_estimation import adapt_sgmm
from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.base.interrupts import scratch
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.recognize.model import Model
from asr.search.vocabulary import transcript_vocabulary
from asr.train import tasks
from asr.train.extraction import extract_corpus
from asr.train.loop import unaligned
from asr.train.pipeline import transcribed_examples
from asr.train.recipe import Stage
from asr.train.shards import Example
from asr.train.steps import Trainer

PRIOR_FRAMES = 30.0
_ROUNDS = 2


def adapt_model(
    model: Model,
    corpus: Corpus,
    groups: Mapping[str, str] | None = None,
    prior_frames: float = PRIOR_FRAMES,
    workers: Workers | None = None,
) -> tuple[Model, list[Skipped]]:
    """MAP, with MLLR as its prior, so that Gaussians that the corpus misses move too.

    `groups` maps speakers to labels such as genders. The model then keeps its own mixtures and
    gains a set for each label, and decoding identifies each speaker's group from the audio.
    """
    examples, skipped = transcribed_examples(corpus, model.lexicon())
    adapt = partial(_adapt, model, prior_frames, workers or Workers(), skipped)
    if groups is None:
        return replace(model, acoustics=adapt(examples)), skipped
    labels = [groups.get(example.utterance.speaker) for example in examples]
    if None in labels:
        speaker = examples[labels.index(None)].utterance.speaker
        raise InputError(f"the speaker {speaker} belongs to no group")
    adapted = {
        name: adapt([each for each, label in zip(examples, labels, strict=True) if label == name])
        for name in sorted(set(map(str, labels)))
    }
    return replace(model, acoustics=replace(model.acoustics, groups=adapted)), skipped


def read_groups(path: StrPath, encoding: str = "utf-8") -> dict[str, str]:
    """Lines of `speaker label`, as in Kaldi's `spk2gender`."""
    groups = {}
    for number, line in read_lines(path, encoding):
        *speaker, label = line.rsplit(maxsplit=1)
        if not speaker:
            raise InputError("expected `speaker label`", path, number)
        groups[speaker[0]] = label.casefold()
    return groups


def _adapt(
    model: Model,
    prior_frames: float,
    workers: Workers,
    skipped: list[Skipped],
    examples: Sequence[Example],
) -> Acoustics:
    old = model.acoustics
    words = (word for example in examples for word in example.words)
    vocabulary = transcript_vocabulary(words, model.lexicon(), old.model.phones)
    with scratch() as folder:
        shards, _, unread = extract_corpus(examples, old.front_end.mfcc, folder, workers)
        trainer = Trainer(workers, folder, shards, vocabulary, old.front_end, old.first_pass)
        trainer.stage, trainer.prefix = Stage("adapt", ()), folder / "start"
        trainer.prepare()
        for turn in range(_ROUNDS):
            trainer.prefix = folder / f"plain{turn}"
            trainer.align()
            plain = _map(trainer, old.first_pass, prior_frames)
        skipped += unread + unaligned(trainer)
        if old.unadapted:
            trainer.first_pass, trainer.model = plain, old.model
            for turn in range(_ROUNDS):
                trainer.prefix = folder / f"normalised{turn}"
                trainer.fmllr()
            _map(trainer, old.model, prior_frames)
        if old.sgmm:
            task = partial(tasks.sgmm_moments, old.sgmm, slice(None))
            moments = workers.sum(task, trainer.shards)
            trainer.rescoring = adapt_sgmm(old.sgmm, moments, prior_frames)
    return trainer.acoustics


def _map(trainer: Trainer, original: AcousticModel, prior_frames: float) -> Mixtures:
    task = partial(tasks.gaussian_moments, trainer.model.mixtures)
    moments = trainer.workers.sum(task, trainer.shards)
    mixtures = map_update(adapt_means(original, moments), moments, prior_frames)
    trainer.model = original.with_mixtures(mixtures)
    return mixtures
