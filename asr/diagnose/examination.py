"""Examining a decode against its reference: each word's features, and each error's cause."""

import logging
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.types import Bools, Floats, StrPath
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.diagnose.blame import ErrorStretch, ReferenceFacts, blame, running_costs
from asr.diagnose.decoded import decode_adaptation, unsearched_edges
from asr.diagnose.realign import AlignedPath, SentenceAligner
from asr.diagnose.table import WordTable, label_columns, stack_rows
from asr.evaluate.alignment import align_words
from asr.evaluate.score import Score, ScoredUtterance
from asr.frontend.mfcc import Cepstra
from asr.lattice.folder import lattice_path
from asr.lattice.graph import WordGraph
from asr.lattice.oracle import oracle_path
from asr.lattice.slf import read_slf
from asr.lm.automaton import UNKNOWN
from asr.lm.scoring import word_numbers
from asr.recognize.model import Model
from asr.recognize.properties import Columns, TimedSentences, signal_to_noise, word_properties
from asr.recognize.settings import Adaptation, Method
from asr.search.vocabulary import Vocabulary, transcript_vocabulary
from asr.speech.detection import LONGEST
from asr.speech.groups import SpeakerGroup, by_speaker, or_skipped
from asr.speech.segments import find_segments
from asr.speech.sources import AudioSource

log = logging.getLogger(__name__)

SAMPLE = 2000
OPTIONAL_FEATURES = {"speaker": ["speaker"], "neighbours": ["previous_right", "next_right"]}
_SAMPLED_TOGETHER = 50  # utterances of a speaker, since adaptation needs some together


class Examined(NamedTuple):
    utterance: Utterance
    stretches: list[ErrorStretch]
    starts: Floats  # seconds into the utterance, by reference word


@dataclass(frozen=True, repr=False)
class Examination:
    score: Score  # of all utterances
    examined: Mapping[str, Examined]  # those whose audio was aligned
    table: WordTable  # their reference words, with the optional features too
    skipped: list[Skipped]  # their audio could not be read
    unaligned: list[str]  # their reference does not fit their audio
    adaptation: Adaptation  # of the decode


def examine(
    model: Model,
    folder: StrPath,
    corpus: Corpus,
    score: Score,
    workers: Workers,
    *,
    sample: int = SAMPLE,
    adapt: Method | None = None,
) -> Examination:
    """Align the reference and the hypothesis of up to `sample` utterances, and compare them.

    `model` is the one that made the decode folder, as `decoded_with` gives it, and `score` is the
    folder's on the corpus. `adapt` is the decode's method, for a folder that does not record it.
    """
    missing, adaptation = set(score.missing), decode_adaptation(folder, model, adapt)
    scored = {each.id: each for each in score.utterances if each.id not in missing}
    chosen = _sample([each for each in corpus.utterances if each.id in scored], sample)
    alignments = [scored[each.id].alignment for each in chosen]
    recognized = sorted({word for each in alignments for word in each.hypothesis})
    foreign = np.array(recognized)[word_numbers(model.lm, recognized) == UNKNOWN].tolist()
    if foreign and not score.origin:
        log.warning("the LM lacks the recognised word %s; give the decode's --lm", foreign[0])
    if score.origin and any(map(score.origin.settings.get, ("scores", "interpolation"))):
        log.warning(
            "outside scores chose these words, but the causes are judged by the model's own"
        )
    words = [*recognized, *(word for each in alignments for word in each.reference)]

    @cache
    def vocabulary_of(band: Model) -> Vocabulary:
        return transcript_vocabulary(words, band.lexicon(), band.acoustics.model.phones)

    def work(group: SpeakerGroup) -> list[tuple[Examined, Columns] | Skipped]:
        band = model.for_rate(group.sources[0].rate)
        return _Examiner(band, vocabulary_of(band), Path(folder), scored, adaptation)(group)

    results = list(by_speaker(work, chosen, model.for_rate, workers, "aligning"))
    skipped = [each for each in results if isinstance(each, Skipped)]
    found = {each[0].utterance.id: each for each in results if not isinstance(each, Skipped)}
    if not found:
        first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"no transcript could be aligned with its audio{first}")
    done = found.keys() | {each.id for each in skipped}
    unaligned = [each.id for each in chosen if each.id not in done]
    examined = {name: each for name, (each, _) in found.items()}
    table = stack_rows([rows for _, rows in found.values()])
    return Examination(score, examined, table, skipped, unaligned, adaptation)


def _sample(utterances: Sequence[Utterance], size: int) -> list[Utterance]:
    """At most `size` utterances, drawn as runs of one speaker's."""
    voices, length = defaultdict(list), min(_SAMPLED_TOGETHER, size)
    for utterance in utterances:
        voices[utterance.speaker].append(utterance)
    runs = [own[at : at + length] for own in voices.values() for at in range(0, len(own), length)]
    order = np.random.default_rng(0).permutation(len(runs))
    fitting = np.cumsum([len(runs[number]) for number in order]) <= size
    return [utterance for number in np.sort(order[fitting]) for utterance in runs[number]]


@dataclass(frozen=True)
class _Examiner:
    model: Model
    vocabulary: Vocabulary
    folder: Path
    scored: Mapping[str, ScoredUtterance]
    adaptation: Adaptation

    def __call__(self, group: SpeakerGroup) -> list[tuple[Examined, Columns] | Skipped]:
        utterances, speech = [], []
        results: list[tuple[Examined, Columns] | Skipped] = []
        for source, read in zip(group.sources, group.map(self._read, group.sources), strict=True):
            if isinstance(read, Skipped):
                results.append(read)
            else:
                utterances.append(source.utterance)
                speech.append(read)
        if not speech:
            return results
        scored = [self.scored[each.id] for each in utterances]
        aligner = SentenceAligner(self.model, self.vocabulary, speech, self.adaptation)
        recognized = [each.alignment.hypothesis for each in scored]
        aligner.adapt(recognized, [*map(_trust, scored)])
        references = aligner.paths([each.alignment.reference for each in scored])
        hypotheses = aligner.paths(recognized)

        def examine_one(number: int) -> tuple[Examined, Columns] | None:
            utterance, hypothesis = utterances[number], hypotheses[number]
            if (reference := references[number]) is None:
                return None
            rows, stretches = self._rows(utterance, speech[number], reference.words), []
            if hypothesis and scored[number].alignment.counts.errors:
                unknown = rows["kind"] != "other" if rows else np.zeros(0, bool)
                rivals = aligner.rescored(number, [reference, hypothesis])
                stretches = self._causes(scored[number], unknown, *rivals)
            starts = reference.words.start * self.model.acoustics.front_end.mfcc.step
            return Examined(utterance, stretches, starts), rows

        return [*results, *filter(None, group.map(examine_one, range(len(speech))))]

    def _read(self, source: AudioSource) -> Cepstra | Skipped:
        mfcc = self.model.acoustics.front_end.mfcc
        whole = partial(find_segments, source, mfcc, math.inf, surely_speech=True)
        return or_skipped(source.utterance, lambda: whole()[0].cepstra)

    def _rows(self, utterance: Utterance, cepstra: Cepstra, timed: AlignedPath) -> Columns:
        """The table's rows for the reference words."""
        alignment = self.scored[utterance.id].alignment
        words, right = list(alignment.reference), alignment.reference_correct
        if not words:
            return {}
        sentence = TimedSentences(np.array([0, len(words)]), words, *timed[:4])
        snr = signal_to_noise(cepstra.loudness)
        return {
            **label_columns(utterance.id, words),
            **word_properties(sentence, self.vocabulary, self.model, snr),
            "speaker": np.full(len(words), utterance.speaker, object),
            "previous_right": np.r_[True, right[:-1]],
            "next_right": np.r_[right[1:], True],
            "correct": right,
        }

    def _causes(
        self,
        scored: ScoredUtterance,
        unknown: Bools,
        reference: AlignedPath,
        hypothesis: AlignedPath,
    ) -> list[ErrorStretch]:
        alignment, graph = scored.alignment, cache(partial(self._graph, scored.id))
        words, timed = list(alignment.reference), reference.words
        seconds = reference.end[-1] * self.model.acoustics.front_end.mfcc.step
        gaps = np.zeros((0, 2), int)  # a short utterance is searched whole, or not at all
        if (seconds >= LONGEST or not alignment.hypothesis) and (stored := graph()):
            gaps = np.column_stack([stored.start, stored.end])[unsearched_edges(stored)]
        undetected = gaps.ravel().searchsorted((timed.start + timed.end) // 2, "right") % 2 == 1
        in_graph = cache(lambda: self._in_graph(graph(), words))
        facts = ReferenceFacts(unknown, undetected & ~alignment.reference_correct, in_graph)
        breaks = gaps.sum(axis=1) // 2
        ours = running_costs(words, reference, self.model, breaks)
        theirs = running_costs(list(alignment.hypothesis), hypothesis, self.model, breaks)
        return blame(alignment, ours, theirs, facts)

    def _graph(self, name: str) -> WordGraph | None:
        try:
            return read_slf(lattice_path(self.folder, name)).graph
        except InputError:
            return None

    def _in_graph(self, graph: WordGraph | None, words: list[str]) -> Bools:
        """Whether the graph's best match has each word, with nothing inserted beside it."""
        if graph is None:
            return np.zeros(len(words), bool)
        closest = oracle_path(graph, words, self.model.decision.weights)
        steps = align_words(words, closest.words).steps
        places = [place for place, step in enumerate(steps) if step != "I"]
        return np.array(
            [steps[p] == "C" and "I" not in steps[max(p - 1, 0) : p + 2] for p in places]
        )


def _trust(scored: ScoredUtterance) -> Floats:
    """Each recognised word's weight in adaptation: its confidence, or 1 if it has none."""
    confidences = scored.confidences or [None] * len(scored.alignment.hypothesis)
    return np.array([1 if each is None else each for each in confidences], float).clip(0, 1)
