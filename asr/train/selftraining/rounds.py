"""Self-training: recognise the pool, keep what can be trusted, train again, while dev improves.

The method is that of section 6.1 of Wessel's thesis on word posterior probabilities.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.types import Seconds, StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.recognize.model import Model, load_model
from asr.recognize.settings import Adaptation, Settings
from asr.recognize.transcripts import spoken_words
from asr.search.decoder import Pruning
from asr.train.arguments import check_arguments, check_dev
from asr.train.corpora import (
    Corpora,
    merge_corpora,
)
from asr.train.extraction import extract_corpus
from asr.train.loop import holding_work_folder
from asr.train.recipe import Recipe
from asr.train.selftraining.holdout import hold_out
from asr.train.selftraining.labels import LabelledShard, PoolLabel, all_labels, label_pool
from asr.train.selftraining.models import RoundModel, RoundTrainer
from asr.train.selftraining.pool import Pool, prepare_pool
from asr.train.selftraining.selection import Selection, Selector, select, weigh
from asr.train.setup import Setup, set_up
from asr.train.shards import Shard
from asr.train.steps.network import check_network_needs, trainable

log = logging.getLogger(__name__)

_CALIBRATION_WORDS = 1500  # a few hundred, from a few utterances, can be off by 15 points
_POOL_DECODING = Settings(Pruning(beam=11.0), Adaptation(searches=1))


@dataclass(frozen=True, repr=False)
class Plan:
    """The choices of a self-training run."""

    rounds: int = 6  # at most
    selection: Selection | Selector = field(default_factory=Selection)
    recipe: Recipe | None = None  # by default that of the model to start from, or the default one
    pool_decoding: Settings = _POOL_DECODING
    dev_decoding: Settings = field(default_factory=Settings)
    captions: Mapping[str, str] = field(default_factory=dict)  # by the pool's own ids
    patience: int = 1  # how many rounds in a row may fail to lower the dev WER

    def __post_init__(self) -> None:
        check_arguments(recipe=self.recipe)
        if not all(isinstance(each, int) and each >= 1 for each in (self.rounds, self.patience)):
            raise InputError("`rounds` and `patience` must be whole numbers from 1")
        if not (isinstance(self.selection, Selection) or callable(self.selection)):
            raise InputError("`selection` must be a Selection, or a function that weighs labels")
        if not all(isinstance(each, Settings) for each in (self.pool_decoding, self.dev_decoding)):
            raise InputError("`pool_decoding` and `dev_decoding` must be Settings")

    def __repr__(self) -> str:
        return f"<Plan: up to {self.rounds} rounds, {self.selection!r:.60}>"


class RoundResult(NamedTuple):
    """Round 0 is the seed model. The pool's figures are of the words that the round trained on."""

    model: RoundModel
    hours_kept: float | None = None
    mean_confidence: float | None = None
    labelled: Sequence[LabelledShard] = ()

    def labels(self) -> Iterator[PoolLabel]:
        """The pool's automatic transcripts, by the model of the round before."""
        return all_labels(self.labelled)

    @property
    def cpu_seconds(self) -> Seconds:
        """Of recognising the pool, training and tuning."""
        return round(self.model.cpu_seconds + sum(each.cpu_seconds for each in self.labelled), 1)

    def __repr__(self) -> str:
        kept, rate = self.hours_kept or 0, self.model.dev_wer
        return f"<RoundResult: {kept:.2f} hours kept, dev WER {rate:.2f}>"


class SelfTraining(NamedTuple):
    """What `self_train` gives."""

    model: Model
    rounds: list[RoundResult]
    best: int  # the round that `model` is from
    labels: Sequence[LabelledShard]  # by the best model that has recognised the pool
    skipped: list[Skipped]

    def __repr__(self) -> str:
        return f"<SelfTraining: round {self.best} of {len(self.rounds) - 1}, {self.model!r}>"


def self_train(
    seed: Corpora,
    pool: Corpus,
    lexicon: Lexicon | None,
    work: StrPath,
    *,
    lm: LanguageModel | None = None,
    dev: Corpus | None = None,
    start: Model | None = None,
    plan: Plan | None = None,
    language: str | None = None,
    workers: Workers | None = None,
) -> SelfTraining:
    """Train on the transcribed `seed`, then in rounds on it and on the untranscribed `pool`.

    `start` takes the place of a model trained on the seed, and supplies the lexicon, LM, recipe
    and language that are not given. `work` caches every step.
    """
    check_arguments("pool", pool=pool, dev=dev, workers=workers)
    plan, merged = _checked(plan, pool), merge_corpora(seed, "seed")
    workers, folder = workers or Workers(), Path(work).resolve()
    # Under an LM made from its transcripts, the seed would be too easy to calibrate on.
    words = _CALIBRATION_WORDS if not dev and (lm or start) else 0
    speech, dev = (merged, dev) if dev else _hold_out(merged, start)
    check_dev(dev)
    check_network_needs(plan.recipe.stages if plan.recipe else ())
    with holding_work_folder(folder):
        setup = set_up(speech, lexicon, lm, language, plan.recipe, start, folder, workers)
        setup = setup._replace(recipe=replace(setup.recipe, stages=trainable(setup.recipe.stages)))
        mfcc, taken = setup.recipe.mfcc, [*speech.utterances, *dev.utterances]
        shards, front_end, unreadable = extract_corpus(setup.examples, mfcc, folder, workers)
        pieces = prepare_pool(pool, taken, mfcc, folder, workers)
        names = merged.sources, [pool.name] if pool.name else []
        testing = dev.utterances, plan.dev_decoding, words
        trainer = RoundTrainer(setup, *testing, *names, folder, workers)
        first = trainer.first(shards, front_end)
        rounds, labels = _run_rounds(first, shards, pieces, plan, trainer)
        kept = rounds[best := _best(rounds)].model
        model = setup.with_other_band(load_model(kept.folder))
    ids = {example.utterance.id for example in setup.examples}
    skipped = [*setup.skipped, *unreadable, *(each for each in kept.unaligned if each.id in ids)]
    skipped += [*pieces.skipped, *dev.skipped, *kept.unread]
    return SelfTraining(model, rounds, best, labels, skipped)


def _checked(plan: Plan | None, pool: Corpus) -> Plan:
    if not isinstance(plan := plan or Plan(), Plan):
        raise InputError("`plan` must be a Plan")
    by_captions = isinstance(plan.selection, Selection) and plan.selection.method == "captions"
    if by_captions and not any(each.id in plan.captions for each in pool.utterances):
        raise InputError("the pool has no captions: put a .txt, .srt or .vtt file beside the audio")
    return plan


def _hold_out(seed: Corpus, start: Model | None) -> tuple[Corpus, Corpus]:
    rest, dev = hold_out(seed)
    log.info("no dev corpus: %d utterances of the seed are held out", len(dev.utterances))
    if start:
        log.warning("if the given model was trained on them, no round is likely to beat it")
    return rest, dev


def _run_rounds(
    first: RoundModel, seed: list[Shard], pool: Pool, plan: Plan, trainer: RoundTrainer
) -> tuple[list[RoundResult], Sequence[LabelledShard]]:
    """The rounds, and the labels by the best of the models that have recognised the pool."""
    rounds, labellings, left_out = [RoundResult(first)], [], None
    selector = _selector(plan, trainer.setup)
    log.info("seed model: dev WER %.2f", first.dev_wer)
    while len(rounds) <= min(plan.rounds, _best(rounds) + plan.patience):
        earlier, place = rounds[-1].model, (trainer.folder, trainer.workers)
        labellings.append(label_pool(earlier.folder, plan.pool_decoding, pool, *place, left_out))
        shards, hours, confidence = select(labellings[-1], selector)
        if not hours:
            log.warning("no word of the pool passed the selection")
            break
        job = trainer.next_job(earlier, seed, shards)
        model, left_out = trainer.trained(job), partial(trainer.left_out, job)
        rounds.append(RoundResult(model, hours, confidence, labellings[-1]))
        log.info("round %d: %.2f hours kept, dev WER %.2f", len(rounds) - 1, hours, model.dev_wer)
    return rounds, labellings[_best(rounds[: len(labellings)])]


def _selector(plan: Plan, setup: Setup) -> Selector:
    if not isinstance(plan.selection, Selection):
        return plan.selection
    texts = list(dict.fromkeys(plan.captions.values()))  # the sides of a call share one
    words = spoken_words(texts, setup.lexicon, setup.language)
    spoken = dict(zip(texts, map(" ".join, words), strict=True))
    captions = {name: spoken[text] for name, text in plan.captions.items()}
    return partial(weigh, plan.selection, captions)


def _best(rounds: Sequence[RoundResult]) -> int:
    return min(range(len(rounds)), key=lambda number: rounds[number].model.dev_wer)
