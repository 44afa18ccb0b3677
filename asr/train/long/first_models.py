"""Aligning long recordings with small models that are trained on those recordings."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.checks import refusing_damage
from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.fingerprint import fingerprint
from asr.base.lazy import Lazy
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped
from asr.lexicon.lexicon import Lexicon
from asr.lm.estimate import estimate_lm
from asr.recognize.model import Model
from asr.speech.sources import AudioSource
from asr.train.long.aligning import AlignedText, align_cached, identity_of, lexicon_identity
from asr.train.long.bootstrap import place_words
from asr.train.long.clips import TextWord, cut_words
from asr.train.long.excerpts import find_excerpts
from asr.train.long.held_out import is_confirmed, without_held_out
from asr.train.loop import train_in_held_folder
from asr.train.recipe import Recipe, load_recipe
from asr.train.shards import Example

log = logging.getLogger(__name__)

LONG: Seconds = 60.0  # an utterance that lasts longer is cut

_LEAST: Seconds = 120.0  # a model of less speech confirms any text
_ENOUGH_SHORT: Seconds = 1200.0  # with this many short utterances, they alone give a first model
_MOST: Seconds = 3600.0  # of clips, and of short utterances, for a model to align with
_GOOD = 0.85  # the share of matching words at which a recording is not aligned again
_LEAST_GAIN = 0.02  # of all words, for another round to follow
_ROUNDS = 4

_TOO_LITTLE = "aligning without a model takes at least two minutes of speech; give a model"
NO_MATCH = (
    "the recordings could not be matched with their texts; each text must be that of its "
    "recording, and a start without a model needs about ten minutes of speech"
)


class Timed(NamedTuple):
    example: Example
    duration: Seconds


class FirstModels(NamedTuple):
    """What the models are made with. The caller holds `work`, which is an absolute path."""

    lexicon: Lexicon
    language: str | None
    recipe: Recipe  # the user's, for its front end and topologies
    work: Path
    workers: Workers

    def align(self, todo: Sequence[Timed], corpus: Sequence[Timed]) -> list[AlignedText | Skipped]:
        """Align some of the corpus, in rounds while a better model makes more words match."""
        if sum(each.duration for each in corpus) < _LEAST:
            return [Skipped(each.example.utterance.id, _TOO_LITTLE) for each in todo]
        key = fingerprint(
            [identity_of(each.example.utterance) for each in corpus],
            lexicon_identity(self.lexicon, [each.example for each in corpus]),
            (self.language, self.recipe.mfcc, self.recipe.hmms),
        )
        folder, results = self.work / "long" / key, dict[str, AlignedText | Skipped]()
        short = [each for each in corpus if each.duration <= LONG]
        utterances, clips = [each.example.utterance for each in todo], list[Timed]()
        for number in range(_ROUNDS):
            model = Lazy(partial(self._model, corpus, short, clips, folder))
            before = _matching(results)
            for new in align_cached(utterances, model, folder / str(number), self.workers):
                name = new.id if isinstance(new, Skipped) else new.utterance.id
                if _matching({name: new}) >= _matching({name: results.get(name, new)}):
                    results[name] = new
            texts = [each for each in results.values() if isinstance(each, AlignedText)]
            total, matching = sum(len(each.words) for each in texts), _matching(results)
            log.debug("round %d: %d of %d words match", number + 1, matching, total)
            long = [each for each in texts if each.duration > LONG]
            if not number and _needs_first_clips(short) and not is_confirmed(long):
                results |= {e.utterance.id: Skipped(e.utterance.id, NO_MATCH) for e in long}
                break
            utterances = [e.utterance for e in texts if e.matching < _GOOD * len(e.words)]
            clips = [clip for each in long for clip in _clips(each)]
            if matching >= _GOOD * total or matching - before < _LEAST_GAIN * total or not clips:
                break
        return [*results.values()]

    def _model(
        self, corpus: Sequence[Timed], short: list[Timed], clips: list[Timed], folder: Path
    ) -> Model:
        """A model from the short utterances and the last round's clips, or else the first clips."""
        if not clips and _needs_first_clips(short):
            clips = self._first_clips([each for each in corpus if each.duration > LONG], folder)
        if not clips and not short:
            raise InputError(NO_MATCH)
        examples = [*_sample(short, _MOST), *_sample(clips, _MOST)]
        log.info("training a small model with which to align the recordings")
        recipe = replace(self.recipe, stages=load_recipe().until("lda").stages)
        run = train_in_held_folder(examples, self.lexicon, recipe, self.work, self.workers)
        lm = estimate_lm((each.example.words for each in corpus), order=1)
        return replace(Model.of(run.acoustics, self.lexicon, lm), language=self.language)

    def _first_clips(self, long: Sequence[Timed], folder: Path) -> list[Timed]:
        by_id, path = {each.example.utterance.id: each for each in long}, folder / "first"
        if not long:
            return []
        if not path.exists():
            sources = [AudioSource(each.example.utterance, each.duration, 0) for each in long]
            given = self.lexicon, self.language, self.recipe.mfcc, self.workers
            if not (excerpts := find_excerpts(sources, *given)):
                return []
            found: dict[str, list[TextWord]] = {}
            for excerpt, words in zip(excerpts, place_words(excerpts, self.workers), strict=True):
                found.setdefault(excerpt.utterance.id, []).extend(words)
            write_text(path, json.dumps(found))
        with refusing_damage(path):
            texts = [
                AlignedText(
                    by_id[name].example.utterance,
                    by_id[name].duration,
                    [TextWord(*row) for row in rows],
                )
                for name, rows in json.loads(path.read_bytes()).items()
            ]
        return [clip for text in without_held_out(texts) for clip in _clips(text)]


def _needs_first_clips(short: Sequence[Timed]) -> bool:
    return sum(each.duration for each in short) < _ENOUGH_SHORT


def _matching(results: dict[str, AlignedText | Skipped]) -> int:
    return sum(each.matching for each in results.values() if isinstance(each, AlignedText))


def _clips(text: AlignedText) -> list[Timed]:
    return [
        Timed(Example(utterance, words), (utterance.end or 0) - utterance.start)
        for utterance, words, _ in cut_words(*text)[0]
    ]


def _sample(timed: Sequence[Timed], most: Seconds) -> list[Example]:
    """Evenly spread, and together about this long at most."""
    share = min(most / max(sum(each.duration for each in timed), 1), 1)
    is_taken = np.diff(np.floor(share * np.arange(len(timed) + 1))) > 0
    return [each.example for each, taken in zip(timed, is_taken, strict=True) if taken]
