"""Learning from alignments how words are pronounced and where speakers pause."""

from collections.abc import Iterable

import numpy as np

from asr.acoustic.phones import PhoneSet
from asr.base.types import Ints
from asr.lexicon.lexicon import NOISE, Lexicon, Pronunciation
from asr.lexicon.probabilities import estimate_probabilities
from asr.search.phone_graph import PAUSE
from asr.search.vocabulary import Vocabulary


def learn_pronunciations(
    spoken: Iterable[Ints], vocabulary: Vocabulary, phones: PhoneSet
) -> tuple[Lexicon, float]:
    """The vocabulary's words with new probabilities, and the chance of a pause after any word."""
    names = [phones.names[phone] for phone in vocabulary.phone.tolist()]
    bounds, first = vocabulary.first_phone.tolist(), vocabulary.first_variant.tolist()
    entries = {
        word: tuple(
            Pronunciation(tuple(names[bounds[n] : bounds[n + 1]])) for n in range(low, high)
        )
        for word, low, high in zip(vocabulary.words, first, first[1:], strict=False)
    }
    keys: list[tuple[str, int] | None] = [(w, n) for w in entries for n in range(len(entries[w]))]
    keys.append(None)  # found by PAUSE, which is -1
    spoken = list(spoken)
    lexicon = estimate_probabilities(
        Lexicon(entries), ([keys[n] for n in each.tolist()] for each in spoken)
    )
    inner = np.concatenate([each[1:] for each in spoken]) == PAUSE
    return lexicon, float(np.clip(inner.sum() / max((~inner).sum(), 1), 0.05, 0.95))


def merge_pronunciations(lexicon: Lexicon, learned: Lexicon) -> Lexicon:
    """Put what was learned into the whole lexicon, under its own spellings."""
    return lexicon.extended(
        {
            lexicon.find(word) or word: variants
            for word, variants in learned.entries.items()
            if lexicon.find(word) or variants[0].phones != (NOISE,)
        }
    )
