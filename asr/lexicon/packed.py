"""A lexicon's entries as arrays, which open at once and are unpacked a word at a time."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asr.base.checks import checked
from asr.lexicon.lexicon import Pauses, Pronunciation

Arrays = dict[str, NDArray[Any]]


def pack_entries(entries: Mapping[str, tuple[Pronunciation, ...]], phones: list[str]) -> Arrays:
    if isinstance(entries, PackedEntries) and entries.phones == phones:
        return entries.arrays
    number = {phone: index for index, phone in enumerate(phones)}
    variants = [variant for word in entries.values() for variant in word]
    arrays = {
        "words": np.frombuffer("\n".join(entries).encode(), np.uint8),
        "variant_counts": narrowest([len(word) for word in entries.values()]),
        "phone_counts": narrowest([len(variant.phones) for variant in variants]),
        "phones": narrowest([number[phone] for variant in variants for phone in variant.phones]),
    }
    if any(variant.probability != 1 or variant.pauses for variant in variants):
        rows = [(variant.probability, *(variant.pauses or (0, 0, 0))) for variant in variants]
        arrays["weights"] = np.array(rows, np.float64)
    return arrays


def narrowest(counts: Any) -> NDArray[Any]:
    """Whole numbers from 0 in the smallest type that holds them."""
    return np.asarray(counts, np.min_scalar_type(int(np.max(counts, initial=0))))


class PackedEntries(Mapping[str, tuple[Pronunciation, ...]]):
    """The inverse of `pack_entries`. Raises ValueError or KeyError if the arrays disagree."""

    def __init__(self, arrays: Arrays, phones: list[str]) -> None:
        self.arrays, self.phones = arrays, phones
        text = arrays["words"].tobytes().decode()
        self._words = text.split("\n") if text else []
        self._first_variant = _offsets(arrays["variant_counts"], len(self._words))
        self._first_phone = _offsets(arrays["phone_counts"], self._first_variant[-1])
        self._phone_numbers, self._weights = arrays["phones"], arrays.get("weights")
        if (
            self._phone_numbers.dtype.kind != "u"
            or self._phone_numbers.shape != (self._first_phone[-1],)
            or (self._phone_numbers >= len(phones)).any()
        ):
            raise ValueError("phones out of range")
        if self._weights is not None and not (
            (checked(self._weights, float, self._first_variant[-1], 4)[:, 0] > 0).all()
            and (self._weights >= 0).all()
        ):
            raise ValueError("weights out of range")

    @cached_property
    def _index(self) -> dict[str, int]:
        return dict(zip(self._words, range(len(self._words)), strict=True))

    def __len__(self) -> int:
        return len(self._words)

    def __iter__(self) -> Iterator[str]:
        return iter(self._words)

    def __contains__(self, word: object) -> bool:
        return word in self._index

    def __getitem__(self, word: str) -> tuple[Pronunciation, ...]:
        index = self._index[word]
        return tuple(map(self._variant, range(*self._first_variant[index : index + 2])))

    def _variant(self, index: int) -> Pronunciation:
        numbers = self._phone_numbers[self._first_phone[index] : self._first_phone[index + 1]]
        phones = tuple(map(self.phones.__getitem__, numbers.tolist()))
        if self._weights is None:
            return Pronunciation(phones)
        probability, *pauses = self._weights[index].tolist()
        return Pronunciation(phones, probability, Pauses(*pauses) if any(pauses) else None)


def _offsets(counts: NDArray[Any], expected: int) -> list[int]:
    if counts.dtype.kind != "u" or counts.shape != (expected,) or not counts.all():
        raise ValueError("counts out of range")
    return [0, *np.cumsum(counts).tolist()]
