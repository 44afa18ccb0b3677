"""Training a grapheme-to-phoneme model on a lexicon, and storing it."""

from collections import defaultdict
from dataclasses import replace
from itertools import accumulate

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import fold
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Ints, StrPath
from asr.lexicon.g2p_model import END, FIRST, G2P, START
from asr.lexicon.graphones import Graphone, run_lengths
from asr.lexicon.lexicon import MAX_LETTERS, NOISE, SILENCE, TAG, Lexicon
from asr.lexicon.packed import narrowest
from asr.lexicon.phones import unstressed

FORMAT = Format("G2P model", 1)


def train_g2p(lexicon: Lexicon) -> G2P:
    pairs = _training_pairs(lexicon)
    if not pairs:
        raise InputError("the lexicon lists no words that a G2P could learn from")
    plain = {phone: unstressed(phone) for phone in lexicon.phones}
    runs = run_lengths([(word, tuple(map(plain.__getitem__, phones))) for word, phones in pairs])
    seen: dict[Graphone, int] = defaultdict(lambda: len(seen) + FIRST)
    text = []
    for (word, phones), lengths in zip(pairs, runs, strict=True):
        if lengths:
            steps = zip(word, lengths, accumulate(lengths), strict=True)
            text += [START, *(seen[c, phones[end - n : end]] for c, n, end in steps), END]
    graphones = sorted(seen)
    number = np.argsort([*range(FIRST), *(seen[graphone] for graphone in graphones)])
    return G2P(graphones, narrowest(number[text]))


def with_g2p(lexicon: Lexicon) -> Lexicon:
    """The lexicon with a G2P trained on it, unless it can guess already or lists nothing of use."""
    if lexicon.g2p or lexicon.graphemes or not _training_pairs(lexicon):
        return lexicon
    return replace(lexicon, g2p=train_g2p(lexicon))


def _training_pairs(lexicon: Lexicon) -> list[tuple[str, tuple[str, ...]]]:
    pairs = [
        (fold(word), variant.phones)
        for word, variants in lexicon.entries.items()
        if not TAG.fullmatch(word)
        for variant in variants
        if max(len(word), len(variant.phones)) <= MAX_LETTERS
        and {SILENCE, NOISE}.isdisjoint(variant.phones)
    ]
    # A few entries such as `3-d` must not teach it to read numbers, but digits may mark tones.
    lettered = [pair for pair in pairs if not any(map(str.isdigit, pair[0]))]
    return lettered if 2 * len(lettered) > len(pairs) else pairs


def save_g2p(g2p: G2P, path: StrPath) -> None:
    save_arrays(path, FORMAT, {"text": g2p.text}, graphones=g2p.graphones)


def load_g2p(path: StrPath) -> G2P:
    arrays, facts, _ = load_arrays(path, FORMAT)
    try:
        graphones = [(chr(ord(c)), tuple(map(str, phones))) for c, phones in facts["graphones"]]
        text = arrays["text"]
        if graphones == sorted(graphones) and _is_text(text, FIRST + len(graphones)):
            return G2P(graphones, text)
    except (ValueError, KeyError, TypeError):
        pass
    raise InputError("the G2P model is damaged", path)


def _is_text(text: Ints, size: int) -> bool:
    if text.dtype.kind != "u" or text.ndim != 1 or not FIRST <= text.max(initial=0) < size:
        return False
    opens, closes = text == START, text == END
    return bool(opens[0] and closes[-1] and np.array_equal(opens[1:], closes[:-1]))
