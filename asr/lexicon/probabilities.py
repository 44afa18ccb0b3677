"""Pronunciation and silence probabilities from alignments (Chen and others, 2015)."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from asr.lexicon.lexicon import Lexicon, Pauses, Pronunciation

Spoken: TypeAlias = tuple[str, int]  # a word and the position of its variant

_START, _END = ("<s>", 0), ("</s>", 0)
_VARIANT_PRIOR, _SILENCE_PRIOR, _CORRECTION_PRIOR = 1, 2, 2  # counts: the paper's λ1, λ2 and λ3


def estimate_probabilities(
    lexicon: Lexicon, utterances: Iterable[Sequence[Spoken | None]]
) -> Lexicon:
    """Reweight every listed variant, in place of its old weights. None stands for a pause.

    Words are matched as in `Lexicon.lookup`; those that are not listed serve only as context.
    """
    gaps = Counter(gap for utterance in utterances for gap in _gaps(utterance, lexicon))
    if not gaps:
        return lexicon
    uses: Counter[Spoken] = Counter()
    pauses_after: Counter[Spoken] = Counter()
    for (left, paused, _), count in gaps.items():
        uses[left] += count
        pauses_after[left] += count * paused
    overall = pauses_after.total() / uses.total()

    def silence_after(word: Spoken) -> float:
        smoothed = (pauses_after[word] + _SILENCE_PRIOR * overall) / (uses[word] + _SILENCE_PRIOR)
        return min(max(smoothed, 0.01), 0.99)

    # Before a word, each kind of gap is compared with what its left neighbours predict.
    seen: dict[tuple[Spoken, bool], float] = defaultdict(float)
    expected: dict[tuple[Spoken, bool], float] = defaultdict(float)
    for (left, paused, right), count in gaps.items():
        seen[right, paused] += count
        expected[right, True] += count * silence_after(left)
        expected[right, False] += count * (1 - silence_after(left))

    def correction(word: Spoken, paused: bool) -> float:
        key = word, paused
        return (seen.get(key, 0) + _CORRECTION_PRIOR) / (expected.get(key, 0) + _CORRECTION_PRIOR)

    entries = {}
    for word, variants in lexicon.entries.items():
        keys = [(word, position) for position in range(len(variants))]
        most = max(uses[key] for key in keys) + _VARIANT_PRIOR
        entries[word] = tuple(
            Pronunciation(
                variant.phones,
                (uses[key] + _VARIANT_PRIOR) / most,
                Pauses(silence_after(key), correction(key, True), correction(key, False)),
            )
            for key, variant in zip(keys, variants, strict=True)
        )
    return replace(lexicon, entries=entries)


def _gaps(
    utterance: Sequence[Spoken | None], lexicon: Lexicon
) -> Iterator[tuple[Spoken, bool, Spoken]]:
    """Each pair of neighbouring words, and whether a pause parts them."""
    left, paused = _START, False
    for item in utterance:
        if item is None:
            paused = True
        else:
            right = lexicon.find(item[0]) or item[0], item[1]
            yield left, paused, right
            left, paused = right, False
    if left is not _START:
        yield left, paused, _END
