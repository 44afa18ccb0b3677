"""Aligning a long utterance's phones piece by piece, since alternations cost quadratic time."""

import re
from collections.abc import Callable, Iterator, Sequence

from asr.evaluate.alignment import WordAlignment, align_networks, align_words

_LEAST_WORDS = 500  # of a piece
_ANCHOR = 4  # right words on each side of a cut


def align_in_pieces(
    reference: list[str], hypothesis: list[str], spell: Callable[[Sequence[str]], list[str]]
) -> WordAlignment:
    """Align the phones that `spell` gives, in pieces that are cut inside runs of right words."""
    parts = [align_networks(*map(spell, pair))[0] for pair in _pieces(reference, hypothesis)]
    said, heard = ([unit for part in parts for unit in part[side]] for side in (0, 1))
    return WordAlignment(said, heard, "".join(part.steps for part in parts))


def _pieces(reference: list[str], hypothesis: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    i = j = 0
    if len(reference) > 2 * _LEAST_WORDS and " " not in "".join([*reference, *hypothesis]):
        piece = re.compile(f".{{{_LEAST_WORDS},}}?C{{{_ANCHOR}}}(?=C{{{_ANCHOR}}})")
        steps, place = align_words(reference, hypothesis).steps, 0
        while found := piece.match(steps, place):
            said, heard = (len(found[0]) - found[0].count(gap) for gap in "ID")
            yield reference[i : i + said], hypothesis[j : j + heard]
            i, j, place = i + said, j + heard, found.end()
    yield reference[i:], hypothesis[j:]
