"""Pronunciations as arrays of a model's phones, for a fixed list of words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD, SILENCE_PHONE, Contexts, PhoneSet
from asr.base.errors import InputError
from asr.base.ragged import offsets_of, rows_of, spread
from asr.base.types import Floats, Ints
from asr.lexicon.lexicon import Pauses, Pronunciation

_NO_PREFERENCE = Pauses(0.5, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    words: Sequence[str]
    first_variant: Ints  # int32[words + 1]: each word's pronunciations; it may have none
    first_phone: Ints  # int32[pronunciations + 1]
    phone: Ints  # int32
    cost: Floats  # float32[pronunciations, pause before, pause after]

    @classmethod
    def of(
        cls,
        words: Sequence[str],
        pronunciations: Mapping[str, Sequence[Pronunciation]],
        phones: PhoneSet,
        pause_probability: float = 0.5,
    ) -> "Vocabulary":
        """`pause_probability` serves the pronunciations that have no figures of their own."""
        by_word = [pronunciations.get(word, ()) for word in words]
        variants = [variant for listed in by_word for variant in listed]
        names = [name for variant in variants for name in variant.phones]
        if unknown := set(names) - phones.index.keys():
            example = next(
                word
                for word, listed in zip(words, by_word, strict=True)
                if any(unknown.intersection(variant.phones) for variant in listed)
            )
            raise InputError(
                f"the lexicon uses phones that the model lacks, as in {example!r}: "
                + " ".join(sorted(unknown))
            )
        usual = _NO_PREFERENCE._replace(silence_after=pause_probability)
        figures = np.array([(v.probability, *(v.pauses or usual)) for v in variants]).reshape(-1, 4)
        probability, pause, after_pause, after_speech = figures.T
        before = np.stack([after_speech, after_pause], axis=1) * probability[:, None]
        after = np.stack([1 - pause, pause], axis=1)
        return cls(
            words,
            offsets_of([len(listed) for listed in by_word]),
            offsets_of([len(variant.phones) for variant in variants]),
            np.fromiter(map(phones.index.__getitem__, names), np.int32, len(names)),
            -np.log(np.maximum(before[:, :, None] * after[:, None, :], 1e-6), dtype=np.float32),
        )

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def word(self) -> Ints:
        """The word of each pronunciation."""
        return rows_of(self.first_variant)

    def contexts(self, chosen: Ints, left: Ints, right: Ints) -> tuple[Ints, Contexts]:
        """The phones of the chosen pronunciations between given neighbours, and whose they are."""
        starts, ends = self.first_phone[chosen], self.first_phone[chosen + 1]
        owner, slot = spread(starts, ends - starts)
        begins, finishes = slot == starts[owner], slot == ends[owner] - 1
        return owner, Contexts(
            np.where(begins, left[owner], self.phone[slot - 1]).astype(np.int32),
            self.phone[slot],
            np.where(finishes, right[owner], self.phone.take(slot + 1, mode="clip")).astype("i4"),
            (begins * BEGINS_WORD + finishes * ENDS_WORD).astype(np.int32),
        )

    def with_pause(self) -> "Vocabulary":
        """Adds silence as a last pronunciation, of no word."""
        return Vocabulary(
            self.words,
            self.first_variant,
            np.append(self.first_phone, np.int32(len(self.phone) + 1)),
            np.append(self.phone, np.int32(SILENCE_PHONE)),
            np.concatenate([self.cost, np.zeros((1, 2, 2), np.float32)]),
        )
