"""Distances from isolated words to every word of a list, by the recogniser's acoustic model."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from asr.acoustic.lanes import LANES
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import SILENCE_PHONE
from asr.acoustic.scoring import Scorer, new_scorer, start_block, state_cost
from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.progress import track
from asr.base.types import Floats, Ints
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.diagnose.distances import Distances
from asr.diagnose.realign import sentence_graph, unadapted_speech
from asr.frontend.extraction import read_cepstra
from asr.recognize.model import Model
from asr.recognize.transcripts import spoken_words
from asr.search.vocabulary import transcript_vocabulary

log = logging.getLogger(__name__)

MOST_ENTRIES, MOST_ENTRY_WORDS = 20_000, 30
_MOST_FRAMES = 2000  # of a token
_VARIANTS = 3  # of a command that are tried as spoken


class ClosePair(NamedTuple):
    first: str
    second: str
    margin: float  # log likelihood for each frame by which one beats the other when it is spoken


class _Units(NamedTuple):
    source: Ints
    target: Ints
    phone: Ints
    state: Ints  # [units, places]
    size: Ints  # by phone
    jump: Floats
    stay: Floats  # by tied state
    leave: Floats


class WordList:
    """Words or short phrases, each with all its pronunciations and with optional pauses."""

    def __init__(self, model: Model, entries: Sequence[str]) -> None:
        lexicon, acoustic = model.lexicon(), model.acoustics.model
        self.phrases = list(dict.fromkeys(filter(None, spoken_words(entries, lexicon))))
        if not 2 <= len(self.phrases) <= MOST_ENTRIES:
            raise InputError(f"a list needs from 2 to {MOST_ENTRIES:,} different words or phrases")
        if max(map(len, self.phrases)) > MOST_ENTRY_WORDS:
            raise InputError(f"a phrase has more than {MOST_ENTRY_WORDS} words; give one a line")
        self.names = tuple(map(" ".join, self.phrases))
        words = sorted({word for phrase in self.phrases for word in phrase})
        if mute := sorted(set(words) - lexicon.pronounce(words).keys()):
            raise InputError(f"the lexicon cannot pronounce {', '.join(mute[:10])}")
        if guessed := [word for word in words if not lexicon.find(word) and not lexicon.graphemes]:
            log.info("guessing how to say %d words, such as %s", len(guessed), guessed[0])
        self.vocabulary = transcript_vocabulary(words, lexicon, acoustic.phones)
        self._graph = graph = sentence_graph(self.phrases, self.vocabulary, acoustic)
        tables, states = acoustic.phones.tables, acoustic.tying(graph.contexts)
        moves = tables.size, tables.cost, acoustic.stay_cost, acoustic.leave_cost
        self._units = _Units(graph.source, graph.target, graph.contexts.phone, states, *moves)

    def distances(self, model: AcousticModel, features: Floats) -> Floats:
        """Each entry's best cost for each frame of a token; infinite if it cannot fit."""
        graph = self._graph
        arrival = np.full((2, graph.target.max() + 1), np.inf, np.float32)
        arrival[0, graph.source[graph.first_unit[:-1]]] = 0
        score = np.full((len(graph.source) + 1, self._units.state.shape[1]), np.inf, np.float32)
        _sweep(self._units, new_scorer(model.mixtures.densities), features, score, arrival)
        return arrival[len(features) & 1, graph.target[graph.first_unit[1:] - 1]] / len(features)


def corpus_distances(
    model: Model, utterances: Sequence[Utterance], others: Sequence[str], workers: Workers
) -> tuple[Distances, list[Skipped]]:
    """Each utterance is one token of its transcript. `others` are more rivals."""
    texts = [utterance.text or "" for utterance in utterances]
    phrases = spoken_words([*others, *texts], model.lexicon())
    words = WordList(model, [" ".join(phrase) for phrase in phrases])
    column = {phrase: number for number, phrase in enumerate(words.phrases)}
    by_speaker, skipped = defaultdict(list), []
    for utterance, phrase in zip(utterances, phrases[len(others) :], strict=True):
        try:
            cepstra = read_cepstra(utterance, model.acoustics.front_end.mfcc)[0]
            if not phrase or len(cepstra.values) > _MOST_FRAMES:
                raise InputError("it is too long for a token" if phrase else "it has no transcript")
            by_speaker[utterance.speaker].append((cepstra, column[phrase]))
        except InputError as error:
            skipped.append(Skipped(utterance.id, str(error)))
    if not by_speaker:
        raise InputError("the corpus has no short, transcribed utterance that can be read")
    tokens = []
    for said in by_speaker.values():
        speech = unadapted_speech(model.acoustics, [cepstra for cepstra, _ in said])
        tokens += np.split(speech.features, speech.first_frame[1:-1])
    rows = workers.map(partial(words.distances, speech.model), tokens)
    spoken = np.array([number for said in by_speaker.values() for _, number in said])
    return Distances(
        np.array(list(track(rows, "scoring", len(tokens)))), words.names, spoken
    ), skipped


def closest_pairs(model: Model, words: WordList, count: int, workers: Workers) -> list[ClosePair]:
    """With no recording: each entry is spoken as its states' means, for their usual durations."""
    acoustic = model.acoustics.model.coarse

    def nearest(number: int) -> list[tuple[float, int, int]]:
        tokens = _ideal_tokens(words, number, acoustic)
        rows = np.array([words.distances(acoustic, token) for token in tokens])
        margins = (rows - rows[:, [number]]).min(axis=0).clip(0)
        margins[number] = np.inf
        rivals = np.argsort(margins, kind="stable")[:count].tolist()
        return [(margins.item(rival), min(number, rival), max(number, rival)) for rival in rivals]

    found = track(workers.map(nearest, range(len(words.names))), "scoring", len(words.names))
    pairs: dict[tuple[int, int], float] = {}
    for margin, first, second in sorted(each for listed in found for each in listed):
        if margin < np.inf:
            pairs.setdefault((first, second), margin)
    return [ClosePair(words.names[a], words.names[b], pairs[a, b]) for a, b in list(pairs)[:count]]


def _ideal_tokens(words: WordList, number: int, model: AcousticModel) -> list[Floats]:
    vocabulary = words.vocabulary
    numbers = np.array([vocabulary.index[word] for word in words.phrases[number]])
    first, last = vocabulary.first_variant[numbers], vocabulary.first_variant[numbers + 1] - 1
    tokens = []
    for variant in range(min(int((last - first).max()) + 1, _VARIANTS)):
        chosen = np.minimum(first + variant, last)
        begins = model.phones.base[vocabulary.phone[vocabulary.first_phone[chosen]]]
        ends = model.phones.base[vocabulary.phone[vocabulary.first_phone[chosen + 1] - 1]]
        left, right = np.r_[SILENCE_PHONE, ends[:-1]], np.r_[begins[1:], SILENCE_PHONE]
        states = model.tying(vocabulary.contexts(chosen, left, right)[1])
        states = states[states >= 0]
        frames = np.round(1 / (1 - model.loop[states])).astype(int)
        tokens.append(model.mixtures.mean[np.repeat(states, frames)])
    return tokens


@leaf_kernel
def _sweep(units: _Units, scorer: Scorer, features: Floats, score: Floats, arrival: Floats) -> None:
    """Viterbi for all entries at once, with no pruning, so that each state is scored only once."""
    leaving = score[len(score) - 1]  # the spare row
    for frame in range(len(features)):
        if frame % LANES == 0:
            start_block(scorer, features, frame)
        now, then = arrival[frame & 1], arrival[1 - (frame & 1)]
        for junction in range(len(then)):
            then[junction] = np.inf
        for unit in range(len(units.source)):
            size, jump = units.size[units.phone[unit]], units.jump[units.phone[unit]]
            own, state, target = score[unit], units.state[unit], units.target[unit]
            for i in range(size):
                leaving[i] = own[i] + units.leave[state[i]]
            for j in range(size):
                best = own[j] + units.stay[state[j]]
                if j == 0:
                    best = min(best, now[units.source[unit]])
                for i in range(size):
                    best = min(best, leaving[i] + jump[i, j])
                own[j] = best + state_cost(scorer, state[j], frame % LANES)
                then[target] = min(then[target], own[j] + units.leave[state[j]] + jump[j, -1])
