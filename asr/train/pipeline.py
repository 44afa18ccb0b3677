"""From a transcribed corpus and a lexicon to a whole model."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.audio import probe
from asr.corpus.utterance import Corpus, Skipped
from asr.frontend.extraction import covers
from asr.frontend.mfcc import MfccSettings
from asr.lexicon.g2p import with_g2p
from asr.lexicon.lexicon import TAG, Lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.recognize.model import Model
from asr.recognize.transcripts import spoken_words
from asr.train.loop import Trained, train_acoustics
from asr.train.pronunciations import merge_pronunciations
from asr.train.recipe import Recipe, load_recipe
from asr.train.shards import Example
from asr.train.tuning import tune_model

log = logging.getLogger(__name__)

_RATE_SAMPLE, _NARROW_RATE = 50, 8000
_LEAST_COVERAGE = 0.5  # of the transcripts' words; below it, the lexicon is taken to be a mistake


class Training(NamedTuple):
    model: Model
    run: Trained
    skipped: list[Skipped]


def train(
    corpus: Corpus,
    lexicon: Lexicon,
    work: StrPath,
    *,
    lm: LanguageModel | None = None,
    dev: Corpus | None = None,
    recipe: Recipe | None = None,
    language: str | None = None,
    workers: Workers | None = None,
) -> Training:
    """Train from a flat start. `work` caches features and stages, for this run and later ones."""
    workers, work = workers or Workers(), Path(work)
    examples, skipped = transcribed_examples(corpus, lexicon, language)
    lm = lm or estimate_lm(example.words for example in examples)
    lexicon = complete_lexicon(lexicon, examples, work)
    recipe = fit_to_audio(recipe or load_recipe(), examples)
    run = train_acoustics(examples, lexicon, recipe, work, workers)
    model = assemble_model(run, lexicon, lm)
    skipped += run.skipped
    if dev:
        model, unread = tune_model(model, dev.utterances, workers)
        skipped += [*dev.skipped, *unread]
    return Training(model, run, skipped)


def fit_to_audio(recipe: Recipe, examples: Sequence[Example]) -> Recipe:
    """Make the default analysis narrowband if most of the audio is."""
    rates = []
    for example in examples[:: len(examples) // _RATE_SAMPLE + 1]:
        with suppress(InputError):  # it is reported when its features are made
            rates.append(probe(example.utterance).rate)
    if recipe.mfcc != MfccSettings() or not rates or covers(median(rates), recipe.mfcc):
        return recipe
    log.info("most of the audio is narrowband, so the model is for %d Hz", _NARROW_RATE)
    return replace(recipe, mfcc=MfccSettings(rate=_NARROW_RATE))


def transcribed_examples(
    corpus: Corpus, lexicon: Lexicon, language: str | None = None
) -> tuple[list[Example], list[Skipped]]:
    words = spoken_words([each.text or "" for each in corpus.utterances], lexicon, language)
    examples = [Example(*pair) for pair in zip(corpus.utterances, words, strict=True) if pair[1]]
    if not examples:
        raise InputError("the corpus has no transcripts")
    blank = (each.id for each, spoken in zip(corpus.utterances, words, strict=True) if not spoken)
    return examples, [*corpus.skipped, *(Skipped(name, "it has no transcript") for name in blank)]


def complete_lexicon(lexicon: Lexicon, examples: Sequence[Example], work: Path) -> Lexicon:
    """Give the lexicon a way to pronounce the words that it lacks, and list those."""
    counts = Counter(word for example in examples for word in example.words)
    if lexicon.graphemes:
        return lexicon.extended(lexicon.pronounce(counts))
    missing = Counter(
        {w: n for w, n in counts.items() if not lexicon.find(w) and not TAG.fullmatch(w)}
    )
    examples_of = ", ".join(word for word, _ in missing.most_common(5))
    if missing.total() > (1 - _LEAST_COVERAGE) * counts.total():
        share = missing.total() / counts.total()
        raise InputError(
            f"the lexicon lacks {share:.0%} of the spoken words, such as {examples_of}"
        )
    if missing:
        path = work / "missing-words.txt"
        write_text(path, "".join(f"{word} {count}\n" for word, count in missing.most_common()))
        log.info(
            "%d words are not in the lexicon, such as %s; see %s", len(missing), examples_of, path
        )
    return with_g2p(lexicon)


def assemble_model(run: Trained, lexicon: Lexicon, lm: LanguageModel) -> Model:
    if run.pronunciations is None:
        return replace(Model.of(run.acoustics, lexicon, lm), coverage=run.coverage)
    learned, pause_probability = run.pronunciations
    model = Model.of(run.acoustics, merge_pronunciations(lexicon, learned), lm, pause_probability)
    return replace(model, coverage=run.coverage)
