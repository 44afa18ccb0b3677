"""The features of words that Eide and others (1995) grow their trees on."""

import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asr.acoustic.phones import NOISE_PHONE, SILENCE_PHONE
from asr.base.ragged import rows_of
from asr.base.spelling import fold
from asr.base.types import Floats, Ints
from asr.confidence.coverage import triphone_keys
from asr.frontend.mfcc import BLANK
from asr.lm.automaton import SENTENCE_END, SENTENCE_START, UNKNOWN
from asr.lm.frequencies import local_coverage
from asr.lm.scoring import score_numbers, word_numbers
from asr.recognize.model import Model
from asr.search.vocabulary import Vocabulary

Columns = dict[str, NDArray[Any]]

# How the name of a vowel begins in ARPAbet, IPA, X-SAMPA, and Latin, Cyrillic or Greek letters.
_VOWELS = frozenset("AEIOUaeiouyæøœɐɑɒɔəɘɚɛɜɝɤɨɪɯɵʉʊʌʏ@{аеиоуыэюяіαεηιουω")


class TimedSentences(NamedTuple):
    """The timed words of some sentences, end to end."""

    first: Ints  # [sentences + 1]
    text: Sequence[str]
    pronunciation: Ints  # in a vocabulary
    start: Ints  # frames
    end: Ints
    acoustic: Floats  # costs


def signal_to_noise(loudness: Floats) -> float:
    """Decibels from the 5th to the 95th percentile of frame energies; NaN for digital silence."""
    sounding = loudness[loudness > BLANK]
    return float(np.ptp(np.percentile(sounding, [5, 95]))) if len(sounding) else np.nan


def word_properties(
    spoken: TimedSentences, vocabulary: Vocabulary, model: Model, snr: Floats | float
) -> Columns:
    """The features of these words, as named columns with a row for each word.

    `snr` has a value for each sentence. A feature that needs counts which the model lacks is NaN.
    """
    sentence, phones = rows_of(spoken.first), model.acoustics.model.phones
    numbers = word_numbers(model.lm, spoken.text)
    known = (numbers != UNKNOWN) & (np.diff(model.vocabulary.first_variant)[numbers] > 0)
    word, contexts = vocabulary.contexts(spoken.pronunciation, *_neighbours(spoken, vocabulary))
    length = np.bincount(word)
    sounding = np.bincount(word, contexts.phone > NOISE_PHONE) > 0
    is_vowel = np.array([unicodedata.normalize("NFD", name)[0] in _VOWELS for name in phones.names])
    frames = np.maximum(spoken.end - spoken.start, 1)
    seconds = np.bincount(sentence, frames)[sentence] * model.acoustics.front_end.mfcc.step

    trained = least = mean = missing = np.full(len(numbers), np.nan)
    if model.coverage:
        trained = np.array([model.coverage.words.get(fold(text), 0) for text in spoken.text])
        seen = model.coverage.of_triphones(triphone_keys(contexts, phones))
        least = np.minimum.reduceat(seen, length.cumsum() - length)
        mean = np.bincount(word, seen) / length

    marked, place = with_sentence_marks(numbers, spoken.first)
    costs = score_numbers(model.lm, marked)[0]
    sentence_cost = np.bincount(np.cumsum(marked == SENTENCE_START) - 1, costs)
    words = np.diff(spoken.first)[sentence]
    vowels = np.bincount(sentence[word], is_vowel[contexts.phone])[sentence]
    return {  # rounded, so that a tree's thresholds are short
        "phones": length,
        "lm_count": missing if model.lm.counts is None else model.lm.counts[numbers] * known,
        "training_count": trained,
        "least_triphone_count": least,
        "mean_triphone_count": mean.round(1),
        "kind": np.select([~sounding, ~known], ["non-speech", "unknown"], "other"),
        "acoustic_score": (-spoken.acoustic / frames).round(1),
        "sentence_lm_score": (-sentence_cost[sentence] / (words + 1)).round(2),
        "snr": np.broadcast_to(snr, len(sentence_cost))[sentence].round(1),
        "words_per_second": (words / seconds).round(2),
        "vowels_per_second": (vowels / seconds).round(2),
        "trigram_coverage": local_coverage(model.lm, marked)[place].round(2),
    }


def with_sentence_marks(numbers: Ints, first: Ints) -> tuple[Ints, Ints]:
    """Put a start and an end mark around each sentence of LM word numbers.

    Returns the marked numbers, and the place of each word among them.
    """
    sentences = np.arange(len(first) - 1)
    marked = np.full(len(numbers) + 2 * len(sentences), SENTENCE_END, np.int32)
    place = np.arange(len(numbers)) + 2 * rows_of(first) + 1
    marked[first[:-1] + 2 * sentences] = SENTENCE_START
    marked[place] = np.maximum(numbers, UNKNOWN)  # a word spelled as a mark is not one
    return marked, place


def _neighbours(spoken: TimedSentences, vocabulary: Vocabulary) -> tuple[Ints, Ints]:
    """The phone before each word and the phone after it."""
    joined = (spoken.start[1:] == spoken.end[:-1]) & (np.diff(rows_of(spoken.first)) == 0)
    firsts = vocabulary.phone[vocabulary.first_phone[spoken.pronunciation]]
    lasts = vocabulary.phone[vocabulary.first_phone[spoken.pronunciation + 1] - 1]
    left, right = np.full((2, len(firsts)), SILENCE_PHONE)
    left[1:][joined], right[:-1][joined] = lasts[:-1][joined], firsts[1:][joined]
    return left, right
