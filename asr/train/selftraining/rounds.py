"""Self-training: recognise the pool, keep what can be trusted, train again, while dev improves.

The method is that of section 6.1 of Wessel's thesis on word posterior probabilities.
"""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.types import Seconds, StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.recognize.adaptation import Adaptation
from asr.recognize.model import Decision, Model, load_model
from asr.recognize.recognizer import Settings
from asr.search.decoder import Pruning
from asr.train.corpora import complete_lexicon, transcribed_examples
from asr.train.extraction import extract_corpus
from asr.train.loop import blank_acoustics, holding_work_folder
from asr.train.pipeline import fit_to_audio
from asr.train.recipe import Recipe, load_recipe
from asr.train.selftraining.holdout import hold_out
from asr.train.selftraining.labels import LabelledShard, label_pool
from asr.train.selftraining.models import Models, Scored
from asr.train.selftraining.pool import Pool, prepare_pool
from asr.train.selftraining.selection import Selection, select
from asr.train.selftraining.study import References, study_labels
from asr.train.shards import Shard

log = logging.getLogger(__name__)

_POOL_DECODING = Settings(Pruning(beam=11.0, graph_beam=8.0), Adaptation(searches=1))


@dataclass(frozen=True)
class Plan:
    rounds: int = 6  # at most
    selection: Selection = field(default_factory=Selection)
    recipe: Recipe = field(default_factory=load_recipe)
    pool_decoding: Settings = _POOL_DECODING
    dev_decoding: Settings = field(default_factory=Settings)
    captions: Mapping[str, str] = field(default_factory=dict)  # by the pool's own ids
    references: References = field(default_factory=dict)  # only reported on, but for the oracle


class Round(NamedTuple):
    """Round 0 is the seed model. The pool's figures are of the words that the round trained on."""

    model: Scored
    hours_kept: float | None = None
    mean_confidence: float | None = None
    pool_wer: float | None = None
    pool_per: float | None = None
    pool_cpu_seconds: Seconds | None = None


class SelfTraining(NamedTuple):
    model: Model
    rounds: list[Round]
    best: int
    labels: list[LabelledShard]  # by the best model that has recognised the pool
    skipped: list[Skipped]


def self_train(
    seed: Corpus,
    pool: Corpus,
    lexicon: Lexicon,
    work: StrPath,
    *,
    lm: LanguageModel | None = None,
    dev: Corpus | None = None,
    start: Model | None = None,
    plan: Plan | None = None,
    language: str | None = None,
    workers: Workers | None = None,
) -> SelfTraining:
    """`start` takes the place of a model trained on the seed. `work` caches every step."""
    plan, workers, folder = plan or Plan(), workers or Workers(), Path(work).resolve()
    _check(plan, pool)
    if dev is None:
        seed, dev = hold_out(seed)
        log.info("no dev corpus: %d utterances of the seed are held out", len(dev.utterances))
        if start:
            log.warning("if the given model was trained on them, no round is likely to beat it")
    if not any(each.text for each in dev.utterances):
        raise InputError("the dev corpus has no transcripts")
    examples, skipped = transcribed_examples(seed, lexicon, language)
    lm = lm or (start.lm if start else estimate_lm(example.words for example in examples))
    if not start:
        plan = replace(plan, recipe=fit_to_audio(plan.recipe, examples))
    mfcc = start.acoustics.front_end.mfcc if start else plan.recipe.mfcc
    with holding_work_folder(folder):
        lexicon = complete_lexicon(lexicon, examples, folder)
        shards, front_end, unreadable = extract_corpus(examples, mfcc, folder, workers)
        taken = [*seed.utterances, *dev.utterances]
        pieces = prepare_pool(pool, taken, mfcc, folder, workers)
        models = Models(lexicon, lm, dev.utterances, plan.dev_decoding, folder, workers)
        if start:
            first = models.given(start)
        else:
            blank = blank_acoustics(lexicon, plan.recipe, front_end)
            first = models.trained(blank, Decision(), shards, plan.recipe.stages)
        rounds, labels = _run_rounds(first, shards, pieces, plan, models)
        best = min(range(len(rounds)), key=lambda number: rounds[number].model.dev_wer)
        scored, names = rounds[best].model, {example.utterance.id for example in examples}
        skipped += [*unreadable, *(each for each in scored.unaligned if each.id in names)]
        skipped += [*pieces.skipped, *dev.skipped, *scored.unread]
        return SelfTraining(load_model(scored.folder), rounds, best, labels, skipped)


def _check(plan: Plan, pool: Corpus) -> None:
    """Before hours of work."""
    names, method = {each.id for each in pool.utterances}, plan.selection.method
    if method == "oracle" and not plan.references:
        raise InputError("the oracle selection needs the pool's references")
    if plan.references and names.isdisjoint(plan.references):
        example = f"the pool has {min(names)}, and they have {min(plan.references)}"
        raise InputError(f"no id of the references is in the pool: {example}")
    if method == "captions" and names.isdisjoint(plan.captions):
        raise InputError("the pool has no captions: put a .txt, .srt or .vtt file beside the audio")


def _run_rounds(
    first: Scored, seed: list[Shard], pool: Pool, plan: Plan, models: Models
) -> tuple[list[Round], list[LabelledShard]]:
    rounds, labelled = [Round(first)], []
    log.info("seed model: dev WER %.2f", first.dev_wer)
    while len(rounds) <= plan.rounds:
        earlier = rounds[-1].model
        labelled = label_pool(
            earlier.folder, plan.pool_decoding, pool.shards, models.folder, models.workers
        )
        labels = (label for each in labelled for label in each.labels())
        study = None
        if plan.references:
            study = study_labels(labels, pool.source, plan.references, models.lexicon)
        shards, hours, confidence = select(
            labelled,
            plan.selection,
            lambda piece: plan.captions.get(pool.source[piece]),
            study.correct if study else {},
        )
        if not hours:
            log.warning("no word of the pool passed the selection")
            break
        model = models.retrained(earlier, seed + shards, plan.recipe.stages)
        wer, per = study[:2] if study else (None, None)
        seconds = round(sum(each.cpu_seconds for each in labelled), 1)
        rounds.append(Round(model, hours, confidence, wer, per, seconds))
        log.info("round %d: %.2f hours kept, dev WER %.2f", len(rounds) - 1, hours, model.dev_wer)
        if model.dev_wer >= earlier.dev_wer:
            break
    return rounds, labelled
