"""One way to say a word, and the phones and tokens that every lexicon treats alike."""

import re
from typing import NamedTuple

SILENCE, NOISE = "SIL", "SPN"  # phones that every model has; NOISE stands in for unknown words
MAX_LETTERS = 100  # a longer token is not guessed
TAG = re.compile(r"<.*>|\[.*\]|\+\+.*\+\+")  # <unk>, [laughter], ++BREATH++: not spoken as spelled


class Pauses(NamedTuple):
    """How a pronunciation goes with silence, as in Kaldi's `lexiconp_silprob.txt`."""

    silence_after: float  # a probability
    silence_before: float  # a correction factor
    speech_before: float  # a correction factor


class Pronunciation(NamedTuple):
    """A word's phones, such as `("K", "AE1", "T")`, and how likely this variant is."""

    phones: tuple[str, ...]
    probability: float = 1.0  # relative to the word's likeliest variant
    pauses: Pauses | None = None
