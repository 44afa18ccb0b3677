"""Whether a lexicon covers a text, and whether a model has its phones."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from typing import NamedTuple

from asr.base.spelling import strip_punctuation
from asr.lexicon.lexicon import NOISE, SILENCE, Lexicon


class LexiconCoverage(NamedTuple):
    tokens: int
    missing: dict[str, int]  # occurrences of each word that is not listed, the most frequent first

    @property
    def missing_rate(self) -> float:
        return 100 * sum(self.missing.values()) / max(self.tokens, 1)


def coverage(lexicon: Lexicon, tokens: Iterable[str]) -> LexiconCoverage:
    """Punctuation that stands alone is no word. A grapheme lexicon lists whatever it can spell."""
    counts = Counter(tokens)
    spelled = lexicon.pronounce(counts) if lexicon.graphemes else {}
    total, missing = 0, Counter[str]()
    for token, count in counts.items():
        if token in spelled or lexicon.find(token):
            total += count
        elif word := strip_punctuation(token, keep="'[]"):
            total += count
            missing[word] += count
    return LexiconCoverage(total, dict(missing.most_common()))


def unknown_phones(lexicon: Lexicon, known: Collection[str]) -> dict[str, list[str]]:
    """For each phone outside `known`, the words that use it."""
    unknown = set(lexicon.phones).difference(known, (SILENCE, NOISE))
    words = defaultdict(list)
    for word, variants in lexicon.entries.items() if unknown else ():
        for phone in unknown.intersection(p for variant in variants for p in variant.phones):
            words[phone].append(word)
    return dict(sorted(words.items()))
