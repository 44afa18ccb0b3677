"""Distances from isolated words to every word of a list, by the recogniser's acoustic model."""

import logging
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from asr.acoustic.decodable import Decodable
from asr.acoustic.lanes import LANES
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import SILENCE_PHONE
from asr.acoustic.scoring import Scorer, start_block, state_cost
from asr.base.errors import InputError
from asr.base.kernel import leaf_kernel
from asr.base.progress import track
from asr.base.types import Floats, Ints, Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.diagnose.distances import Distances
from asr.diagnose.realign import sentence_graph
from asr.frontend.extraction import read_cepstra
from asr.frontend.mfcc import Cepstra
from asr.recognize.model import Model
from asr.recognize.settings import Settings
from asr.recognize.speaker import Speaker
from asr.recognize.transcripts import spoken_words
from asr.search.vocabulary import transcript_vocabulary
from asr.speech.groups import SpeakerGroup, by_speaker, or_skipped
from asr.speech.sources import AudioSource

log = logging.getLogger(__name__)

MOST_ENTRIES, MOST_ENTRY_WORDS = 20_000, 30
_LONGEST_TOKEN: Seconds = 20.0
_VARIANTS = 3  # of a command that are tried as spoken


class ClosePair(NamedTuple):
    first: str
    second: str
    margin: float  # log likelihood for each frame by which one beats the other when it is spoken


class _Hmms(NamedTuple):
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
        spoken = spoken_words(entries, lexicon, model.language)
        self.phrases = list(dict.fromkeys(filter(None, spoken)))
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
        self._graph = graph = sentence_graph(self.phrases, self.vocabulary, model)
        tables, states = acoustic.phones.tables, acoustic.tying(graph.contexts)
        moves = tables.size, tables.cost, acoustic.stay_cost, acoustic.leave_cost
        self._units = _Hmms(graph.source, graph.target, graph.contexts.phone, states, *moves)

    def distances(self, model: Decodable, features: Floats) -> Floats:
        """For each entry, the cost per frame of its best alignment; infinite if it cannot fit."""
        graph = self._graph
        arrival = np.full((2, graph.target.max() + 1), np.inf, np.float32)
        arrival[0, graph.source[graph.first_unit[:-1]]] = 0
        score = np.full((len(graph.source) + 1, self._units.state.shape[1]), np.inf, np.float32)
        _sweep(self._units, model.new_scorer(), features, score, arrival)
        return arrival[len(features) & 1, graph.target[graph.first_unit[1:] - 1]] / len(features)


def corpus_distances(
    model: Model, utterances: Sequence[Utterance], rivals: Sequence[str], workers: Workers
) -> tuple[Distances, list[Skipped]]:
    """Score each utterance, as a token of its transcript, against all transcripts and `rivals`.

    Returns the matrix, and the utterances that have no row in it.
    """
    texts = [utterance.text or "" for utterance in utterances]
    phrases = spoken_words([*rivals, *texts], model.lexicon(), model.language)
    phrase_of = {u.id: each for u, each in zip(utterances, phrases[len(rivals) :], strict=True)}
    word_list = cache(partial(WordList, entries=[" ".join(phrase) for phrase in phrases]))
    words = word_list(model)

    def score(group: SpeakerGroup) -> list[_TokenRow | Skipped]:
        band = model.for_rate(group.sources[0].rate)
        return _score_tokens(band, word_list(band), group)

    skipped = [Skipped(name, "it has no transcript") for name in phrase_of if not phrase_of[name]]
    transcribed = [utterance for utterance in utterances if phrase_of[utterance.id]]
    results = list(by_speaker(score, transcribed, model.for_rate, workers, "scoring"))
    skipped += [each for each in results if isinstance(each, Skipped)]
    if not (rows := [each for each in results if isinstance(each, _TokenRow)]):
        raise InputError("the corpus has no short, transcribed utterance that can be read")
    column = {phrase: number for number, phrase in enumerate(words.phrases)}
    spoken = np.array([column[phrase_of[row.utterance]] for row in rows])
    return Distances(np.array([row.distances for row in rows]), words.names, spoken), skipped


class _TokenRow(NamedTuple):
    utterance: str
    distances: Floats


def _score_tokens(model: Model, words: WordList, group: SpeakerGroup) -> list[_TokenRow | Skipped]:
    def read(source: AudioSource) -> Cepstra:
        if source.duration > _LONGEST_TOKEN:
            raise InputError("it is too long for a token")
        return read_cepstra(source.utterance, model.acoustics.front_end.mfcc)[0]

    def row(name: str) -> _TokenRow:
        return _TokenRow(
            name, words.distances(speaker.acoustic_model, speaker.features(tokens[name]))
        )

    found = {s.utterance.id: or_skipped(s.utterance, partial(read, s)) for s in group.sources}
    tokens = {name: each for name, each in found.items() if not isinstance(each, Skipped)}
    speaker = Speaker(model, Settings())
    if speech := list(tokens.values()):
        speaker.normalise(speech)
        speaker.choose_group(speech)
    skipped = [each for each in found.values() if isinstance(each, Skipped)]
    return [*skipped, *group.map(row, group.track(list(tokens)))]


def closest_pairs(model: Model, words: WordList, count: int, workers: Workers) -> list[ClosePair]:
    """The `count` pairs of entries that are nearest to each other, found without recordings.

    Each entry is spoken as the means of its states, each for its expected duration.
    """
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
        begins = model.phones.across[vocabulary.phone[vocabulary.first_phone[chosen]]]
        ends = model.phones.across[vocabulary.phone[vocabulary.first_phone[chosen + 1] - 1]]
        left, right = np.r_[SILENCE_PHONE, ends[:-1]], np.r_[begins[1:], SILENCE_PHONE]
        states = model.tying(vocabulary.contexts(chosen, left, right)[1])
        states = states[states >= 0]
        frames = np.round(1 / (1 - model.loop[states])).astype(int)
        tokens.append(model.mixtures.mean[np.repeat(states, frames)])
    return tokens


@leaf_kernel
def _sweep(units: _Hmms, scorer: Scorer, features: Floats, score: Floats, arrival: Floats) -> None:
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
