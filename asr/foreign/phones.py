"""A foreign model's phones as a `PhoneSet`, and the part of a lexicon that they can speak."""

import logging
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD, MOST_PHONES, POSITIONS
from asr.base.errors import InputError
from asr.base.types import Ints, StrPath
from asr.foreign.description import Description
from asr.lexicon.lexicon import NOISE, SILENCE, Lexicon
from asr.lexicon.phones import unstressed

log = logging.getLogger(__name__)

_SUFFIXED = re.compile(r"(.+)_([BEIS])")
_POSITION = {"I": 0, "B": BEGINS_WORD, "E": ENDS_WORD, "S": BEGINS_WORD + ENDS_WORD}
_NO_POSITION = -1


class Inventory(NamedTuple):
    names: tuple[str, ...]  # as in a PhoneSet
    numbers: Ints  # Kaldi's, for each of ours
    positional: bool
    spellings: frozenset[str]  # the names that a lexicon may use


def take_inventory(
    description: Description, modelled: Collection[int], lexicon: Lexicon, path: StrPath
) -> Inventory:
    """`modelled` are the numbers of the phones that have HMMs."""
    if unnamed := set(modelled) - set(description.phones.values()):
        raise InputError(f"its list of phones lacks the number {min(unnamed)} of final.mdl", path)
    forms: dict[str, dict[int, int]] = defaultdict(dict)
    for name, number in description.phones.items():
        if number not in modelled:
            raise InputError(f"its list of phones has {name[:40]}, which final.mdl lacks", path)
        found = _SUFFIXED.fullmatch(name)
        forms[found[1] if found else name][_POSITION[found[2]] if found else _NO_POSITION] = number
    if missing := {description.silence, description.noise} - forms.keys():
        raise InputError(f"has no phone {min(missing)[:40]}, for pauses or unknown words", path)
    first = [
        _at(forms[description.silence], _NO_POSITION),
        _at(forms[description.noise], _POSITION["S"]),
    ]

    positional = any(len(each) > 1 for each in forms.values())
    shared = {SILENCE, NOISE, SILENCE.lower(), NOISE.lower()}
    source = {name: name for name in forms.keys() - shared} | _aliases(lexicon.phones, forms)
    spellings = frozenset({SILENCE, NOISE, *source})
    for name in sorted(source):  # a base only gathers its phones, so any of them may stand for it
        source.setdefault(unstressed(name), source[name])
    positions = range(POSITIONS) if positional else [_NO_POSITION]
    placed = [(n, p) for n in sorted(source.keys() - {SILENCE, NOISE}) for p in positions]
    if len(placed) + 2 > MOST_PHONES:
        count = f"{len(placed) + 2:,} phones, counting each word position"
        raise InputError(f"has {count}; the limit is {MOST_PHONES:,}", path)
    numbers = np.array([*first, *(_at(forms[source[name]], at) for name, at in placed)])
    return Inventory((SILENCE, NOISE, *(n for n, _ in placed)), numbers, positional, spellings)


def _at(forms: dict[int, int], position: int) -> int:
    return forms.get(position) or forms.get(_NO_POSITION) or min(forms.values())


def _aliases(phones: Collection[str], known: Collection[str]) -> dict[str, str]:
    """The model's names for a lexicon's phones, if it has no stress or the other case."""
    spoken = set(phones) - {SILENCE, NOISE}
    for spell in str, str.lower, str.upper:
        spellings = {phone: (spell(phone), spell(unstressed(phone))) for phone in spoken}
        found = {p: name for p in spoken for name in spellings[p][::-1] if name in known}
        if 2 * len(found) > min(len(spoken), len(known)):
            return found
    return {}


def within_inventory(lexicon: Lexicon, inventory: Inventory) -> Lexicon:
    """Leave out the pronunciations with phones that the model lacks, as MFA does."""
    if lexicon.graphemes or not (unknown := set(lexicon.phones) - inventory.spellings):
        return lexicon
    kept, example = {}, ""
    for word, variants in lexicon.entries.items():
        usable = tuple(each for each in variants if unknown.isdisjoint(each.phones))
        example = example or (word if usable != variants else "")
        if usable:
            kept[word] = usable
    problem = (
        f"uses phones that the model lacks, as in {example!r}: {' '.join(sorted(unknown)[:40])}"
    )
    if 2 * len(kept) < len(lexicon.entries):
        own = " ".join(sorted(inventory.spellings)[:40])
        raise InputError(f"the lexicon {problem}. Give the model's own, with phones such as {own}")
    lost = len(lexicon.entries) - len(kept)
    log.warning("The lexicon %s. %d words have no other pronunciation", problem, lost)
    return replace(lexicon, entries=kept)
