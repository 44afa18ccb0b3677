"""Examining a decode against its reference: each word's features, and each error's cause."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.progress import track
from asr.base.types import Bools, Floats, StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.diagnose import realign
from asr.diagnose.blame import Stretch, blame, spending
from asr.diagnose.decoded import labels, stack_rows
from asr.diagnose.table import WordTable
from asr.evaluate.alignment import WordAlignment, align_words
from asr.evaluate.score import Score
from asr.frontend.extraction import read_cepstra
from asr.lattice.folder import lattice_path
from asr.lattice.oracle import oracle_path
from asr.lattice.slf import read_slf
from asr.lm.automaton import UNKNOWN
from asr.lm.scoring import word_numbers
from asr.recognize.batch import speaker_groups
from asr.recognize.model import Model
from asr.recognize.properties import Columns, Spoken, signal_to_noise, word_properties
from asr.search.vocabulary import Vocabulary, transcript_vocabulary

log = logging.getLogger(__name__)

SAMPLE = 2000
OPTIONAL_FEATURES = {"speaker": ["speaker"], "neighbours": ["previous_right", "next_right"]}
_GROUP = 50  # utterances of a speaker that are adapted to together


class Examined(NamedTuple):
    utterance: Utterance
    stretches: list[Stretch]
    starts: Floats  # seconds into the utterance, by reference word


@dataclass(frozen=True)
class Examination:
    score: Score  # of all utterances
    examined: Mapping[str, Examined]  # those whose audio was aligned
    table: WordTable  # their reference words, with the optional features too
    skipped: list[Skipped]  # their audio could not be read
    unaligned: list[str]  # their reference does not fit their audio


def examine(
    model: Model,
    folder: StrPath,
    corpus: Corpus,
    score: Score,
    workers: Workers,
    *,
    sample: int = SAMPLE,
    adapt: bool = True,
) -> Examination:
    """`score` is that of the decode folder on the corpus. At most `sample` utterances are heard."""
    missing = set(score.missing)
    alignments = {each.id: each.alignment for each in score.utterances if each.id not in missing}
    groups = _groups([each for each in corpus.utterances if each.id in alignments], sample)
    chosen = [alignments[each.id] for group in groups for each in group]
    heard = sorted({word for each in chosen for word in each.hypothesis})
    if foreign := np.array(heard)[word_numbers(model.lm, heard) == UNKNOWN].tolist():
        log.warning("the LM lacks the recognised word %s; give the decode's --lm", foreign[0])
    words = [*heard, *(word for each in chosen for word in each.reference)]
    vocabulary = transcript_vocabulary(words, model.lexicon(), model.acoustics.model.phones)
    examiner = _Examiner(model, Path(folder), vocabulary, alignments, adapt)
    examined, rows, skipped = {}, [], []
    for results in track(workers.map(examiner, groups), "aligning", len(groups)):
        for result in results:
            if isinstance(result, Skipped):
                skipped.append(result)
            else:
                examined[result[0].utterance.id] = result[0]
                rows.append(result[1])
    if not examined:
        first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"no transcript could be aligned with its audio{first}")
    done = examined.keys() | {each.id for each in skipped}
    unaligned = [each.id for group in groups for each in group if each.id not in done]
    return Examination(score, examined, stack_rows(rows), skipped, unaligned)


def _groups(utterances: Sequence[Utterance], sample: int) -> list[list[Utterance]]:
    """Whole groups are sampled, since adaptation needs a voice's utterances together."""
    groups = speaker_groups(utterances, min(_GROUP, sample))
    order = np.random.default_rng(0).permutation(len(groups))
    fitting = np.cumsum([len(groups[number]) for number in order]) <= sample
    return [groups[number] for number in np.sort(order[fitting])]


@dataclass(frozen=True)
class _Examiner:
    model: Model
    folder: Path
    vocabulary: Vocabulary
    alignments: Mapping[str, WordAlignment]
    adapt: bool

    def __call__(self, group: list[Utterance]) -> list[tuple[Examined, Columns] | Skipped]:
        acoustics, read = self.model.acoustics, {}
        results: list[tuple[Examined, Columns] | Skipped] = []
        for utterance in group:
            try:
                read[utterance] = read_cepstra(utterance, acoustics.front_end.mfcc)[0]
            except InputError as error:
                results.append(Skipped(utterance.id, str(error)))
        if not read:
            return results
        said, heard = (
            realign.sentence_graph(
                [self.alignments[each.id][side] for each in read], self.vocabulary, acoustics.model
            )
            for side in (0, 1)
        )
        speech = realign.unadapted_speech(acoustics, list(read.values()))
        if self.adapt:
            speech = realign.adapted_speech(acoustics, speech, heard)
        paths = (realign.best_paths(speech, graph, self.vocabulary) for graph in (said, heard))
        return results + [
            self._examine(utterance, signal_to_noise(cepstra.loudness), ours, theirs)
            for (utterance, cepstra), ours, theirs in zip(read.items(), *paths, strict=True)
            if ours
        ]

    def _examine(
        self, utterance: Utterance, snr: float, said: realign.Path, heard: realign.Path | None
    ) -> tuple[Examined, Columns]:
        model, alignment, timed = self.model, self.alignments[utterance.id], said.words
        words, right = list(alignment.reference), alignment.reference_correct
        columns, unknown, stretches = {}, np.zeros(0, bool), []
        if words:
            spoken = Spoken(np.array([0, len(words)]), words, *timed[:4])
            columns = labels(utterance, words) | word_properties(
                spoken, self.vocabulary, model, snr
            )
            columns["speaker"] = np.full(len(words), utterance.speaker, object)
            columns["previous_right"] = np.r_[True, right[:-1]]
            columns["next_right"] = np.r_[right[1:], True]
            columns["correct"], unknown = right, columns["kind"] != "other"
        if heard and alignment.counts.errors:
            costs = spending(words, said, model), spending(list(alignment.hypothesis), heard, model)
            in_graph = cache(partial(self._in_graph, utterance.id, words))
            stretches = blame(alignment, *costs, unknown, in_graph)
        starts = timed.start * model.acoustics.front_end.mfcc.step
        return Examined(utterance, stretches, starts), columns

    def _in_graph(self, name: str, words: list[str]) -> Bools:
        """Whether the graph's best match has each word, with nothing inserted beside it."""
        try:
            _, graph, weights = read_slf(lattice_path(self.folder, name))
        except InputError:
            return np.zeros(len(words), bool)
        steps = align_words(words, oracle_path(graph, words, weights).words).steps
        places = [place for place, step in enumerate(steps) if step != "I"]
        return np.array(
            [steps[p] == "C" and "I" not in steps[max(p - 1, 0) : p + 2] for p in places]
        )
