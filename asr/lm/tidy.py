"""Taking punctuation and case out of a text by looking at each kind of token just once."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from asr.base.spelling import Spellings, fold, strip_punctuation
from asr.lm.automaton import MARKERS, UNKNOWN

# Unicode's spaces, and the dashes and dots that prose puts between words without a space.
_GAP = re.compile(r"\s+|[—–…]|-{2,}|\.{3,}")
_TAG = re.compile(r"\[[a-zA-Z_-]+\]")  # [noise] is not the word noise
_APOSTROPHES = str.maketrans("’‘", "''")

log = logging.getLogger(__name__)


def tidy(counts: Mapping[str, int], vocabulary: Collection[str] | None) -> list[Sequence[str]]:
    """For each token, the words that it stands for, in their most frequent spelling."""
    known = Spellings(vocabulary or ())
    # In text without other punctuation, an apostrophe at a word's edge is no quotation mark.
    is_prose = any(token[-1] in ',.?!"”’' and token not in (vocabulary or ()) for token in counts)
    if is_prose:
        log.info(
            "Dropping punctuation. `asr text normalize` also splits sentences and reads numbers"
        )

    def is_listed(form: str) -> bool:
        return fold(known.find(form) or "") == fold(form)

    def trim(piece: str) -> list[str]:
        quoted, bare = strip_punctuation(piece, keep="'"), strip_punctuation(piece)
        if vocabulary is None:
            return [bare if is_prose or not bare else quoted]
        for form in (piece, quoted, bare):
            if is_listed(form):
                return [form]
        return bare.split("-")

    def split(token: str) -> list[str]:
        token = unicodedata.normalize("NFC", token)
        if token.isalpha() or token in (vocabulary or ()):
            return [token]
        if _TAG.fullmatch(token):
            return [token if vocabulary is None or is_listed(token) else MARKERS[UNKNOWN]]
        pieces = _GAP.split(token.translate(_APOSTROPHES))
        return [word for piece in pieces for word in trim(piece) if word]

    groups = [split(token) for token in counts]
    uses: Counter[str] = Counter()
    for words, number in zip(groups, counts.values(), strict=True):
        for word in words:
            uses[word] += number
    usual: dict[str | None, str] = {None: MARKERS[UNKNOWN]}
    spelling = {}
    # On a tie the lower-case form wins, as capitals also start sentences.
    for word in sorted(uses, key=lambda word: (-uses[word], not word.islower())):
        as_is = vocabulary is None or word.lower() in MARKERS
        spelling[word] = usual.setdefault(fold(word) if as_is else known.find(word), word)
    return [[spelling[word] for word in words] for words in groups]
