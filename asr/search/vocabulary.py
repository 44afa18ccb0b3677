"""Pronunciations as arrays of a model's phones, for a fixed list of words."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from asr.acoustic.phones import BEGINS_WORD, ENDS_WORD, SILENCE_PHONE, Contexts, PhoneSet
from asr.base.checks import checked, in_range, is_offsets, refusing_damage, require
from asr.base.errors import InputError
from asr.base.ragged import offsets_of, rows_of, spread
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Float32s, Int32s, Ints, StrPath
from asr.lexicon.lexicon import NOISE, SILENCE, Lexicon, Pauses, Pronunciation
from asr.lm.automaton import MARKERS, LanguageModel

log = logging.getLogger(__name__)

FORMAT = Format("vocabulary", 1)
MOST_PRONUNCIATIONS, LONGEST_PRONUNCIATION = 2_000_000, 200
_NO_PREFERENCE = Pauses(0.5, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """Words with their pronunciations, which are numbered through all the words.

    first, end = vocabulary.first_variant[w : w + 2]  # the pronunciations of word w
    start, stop = vocabulary.first_phone[first : first + 2]
    vocabulary.phone[start:stop]  # the phones of the first of them
    """

    words: Sequence[str]
    first_variant: Int32s  # [words + 1]: each word's pronunciations; it may have none
    first_phone: Int32s  # [pronunciations + 1]
    phone: Int32s
    cost: Float32s  # [pronunciations, pause before, pause after]

    @classmethod
    def of(
        cls,
        words: Sequence[str],
        pronunciations: Mapping[str, Sequence[Pronunciation]],
        phones: PhoneSet,
        pause_probability: float = 0.5,
    ) -> "Vocabulary":
        """The vocabulary of these words. A phone that `phones` lacks is an InputError.

        `pause_probability` is the chance of a pause after a pronunciation that gives none.
        """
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
        default = _NO_PREFERENCE._replace(silence_after=pause_probability)
        rows = [(v.probability, *(v.pauses or default)) for v in variants]
        probability, pause, after_pause, after_speech = np.array(rows).reshape(-1, 4).T
        before = np.stack([after_speech, after_pause], axis=1) * probability[:, None]
        after = np.stack([1 - pause, pause], axis=1)
        first_phone = offsets_of([len(variant.phones) for variant in variants])
        phone = np.fromiter(map(phones.index.__getitem__, names), np.int32, len(names))
        position = np.zeros_like(phone)
        position[first_phone[:-1]] = BEGINS_WORD
        position[first_phone[1:] - 1] += ENDS_WORD
        return cls(
            words,
            offsets_of([len(listed) for listed in by_word]),
            first_phone,
            phones.placed(phone, position),
            -np.log(np.maximum(before[:, :, None] * after[:, None, :], 1e-6), dtype=np.float32),
        )

    @cached_property
    def index(self) -> dict[str, int]:
        return {word: number for number, word in enumerate(self.words)}

    @cached_property
    def word(self) -> Int32s:
        """The word of each pronunciation."""
        return rows_of(self.first_variant)

    def contexts(self, chosen: Ints, left: Ints, right: Ints) -> tuple[Int32s, Contexts]:
        """The phones in context of the chosen pronunciations, between the given neighbours.

        Returns first, for each phone, the place of its pronunciation in `chosen`.
        """
        starts, ends = self.first_phone[chosen], self.first_phone[chosen + 1]
        owner, slot = spread(starts, ends - starts)
        begins, finishes = slot == starts[owner], slot == ends[owner] - 1
        return owner, Contexts(
            np.where(begins, left[owner], self.phone[slot - 1]).astype(np.int32),
            self.phone[slot],
            np.where(finishes, right[owner], self.phone.take(slot + 1, mode="clip")).astype("i4"),
            (begins * BEGINS_WORD + finishes * ENDS_WORD).astype(np.int32),
        )

    def revised(self, words: Sequence[str], changes: "Vocabulary") -> "Vocabulary":
        """A vocabulary of `words`, pronounced as in `changes` or, if not there, as in this one."""
        rows = self.index | {word: len(self.words) + row for word, row in changes.index.items()}
        row = np.array([rows[word] for word in words])
        first_variant = np.append(self.first_variant[:-1], changes.first_variant + len(self.cost))
        first_phone = np.append(self.first_phone[:-1], changes.first_phone + len(self.phone))
        variants = np.diff(first_variant)[row]
        variant = spread(first_variant[row], variants)[1]
        phones = np.diff(first_phone)[variant]
        phone = np.append(self.phone, changes.phone)[spread(first_phone[variant], phones)[1]]
        cost = np.concatenate([self.cost, changes.cost])[variant]
        return Vocabulary(words, offsets_of(variants), offsets_of(phones), phone, cost)

    @cached_property
    def with_pause(self) -> "Vocabulary":
        """The same vocabulary with silence as a last pronunciation, which belongs to no word."""
        return Vocabulary(
            self.words,
            self.first_variant,
            np.append(self.first_phone, np.int32(len(self.phone) + 1)),
            np.append(self.phone, np.int32(SILENCE_PHONE)),
            np.concatenate([self.cost, np.zeros((1, 2, 2), np.float32)]),
        )


def transcript_vocabulary(tokens: Iterable[str], lexicon: Lexicon, phones: PhoneSet) -> Vocabulary:
    """The vocabulary for aligning these words. One that cannot be pronounced becomes a noise."""
    words = sorted(set(tokens))
    known = _within(lexicon.pronounce(words), lexicon, phones)
    return Vocabulary.of(
        words, {w: known.get(w) or (Pronunciation((NOISE,)),) for w in words}, phones
    )


def speakable(
    lm: LanguageModel,
    lexicon: Lexicon,
    phones: PhoneSet,
    pause_probability: float,
    quiet: bool = False,
) -> Vocabulary:
    """The vocabulary for searching with this LM: its words, in its order.

    Pronunciations that begin or end with silence or noise are left out, and a word that has no
    other is never hypothesised. Such words are logged, unless `quiet`.
    """
    words = lm.words[len(MARKERS) :]
    pronunciations = {
        word: [
            variant
            for variant in variants
            if not {variant.phones[0], variant.phones[-1]} & {SILENCE, NOISE}
            and len(variant.phones) <= LONGEST_PRONUNCIATION
        ]
        for word, variants in _within(lexicon.pronounce(words), lexicon, phones).items()
    }
    vocabulary = Vocabulary.of(lm.words, pronunciations, phones, pause_probability)
    if not len(vocabulary.cost):
        raise InputError(
            f"the lexicon can pronounce no word of the LM, such as {' '.join(words[:5])}"
        )
    if len(vocabulary.cost) > MOST_PRONUNCIATIONS:
        raise InputError(f"the limit is {MOST_PRONUNCIATIONS:,} pronunciations; use fewer words")
    if not quiet and (mute := [word for word in words if not pronunciations.get(word)]):
        log.info(
            "%d words of the LM have no pronunciation, such as %s", len(mute), " ".join(mute[:5])
        )
    return vocabulary


def _within(
    found: dict[str, tuple[Pronunciation, ...]], lexicon: Lexicon, phones: PhoneSet
) -> dict[str, tuple[Pronunciation, ...]]:
    """Drop guesses that use phones which the model lacks. Listed words keep theirs, to be named."""
    if not (lexicon.graphemes or lexicon.g2p):
        return found
    known = set(phones.index)
    return {
        word: variants
        for word, variants in found.items()
        if known.issuperset(variants[0].phones) or lexicon.find(word)
    }


def save_vocabulary(vocabulary: Vocabulary, path: StrPath) -> None:
    """Store the pronunciations. The words are not stored, since the LM has them."""
    arrays = {name: getattr(vocabulary, name) for name in ("first_variant", "first_phone", "cost")}
    save_arrays(path, FORMAT, arrays | {"phone": vocabulary.phone.astype(np.uint16)})


def load_vocabulary(path: StrPath, words: Sequence[str], phones: PhoneSet) -> Vocabulary:
    """Read what `save_vocabulary` stored for these words and phones, refusing a damaged file."""
    arrays = load_arrays(path, FORMAT).arrays
    with refusing_damage(path):
        cost = checked(arrays["cost"], np.float32, None, 2, 2)
        first_variant = checked(arrays["first_variant"], np.int32, len(words) + 1)
        first_phone = checked(arrays["first_phone"], np.int32, len(cost) + 1)
        phone = checked(arrays["phone"], np.uint16, None).astype(np.int32)
        require(is_offsets(first_variant, len(cost)) and is_offsets(first_phone, len(phone)))
        require(in_range(np.diff(first_phone), 1, LONGEST_PRONUNCIATION + 1))
        require(in_range(phone, 0, len(phones.names)) and 0 < len(cost) <= MOST_PRONUNCIATIONS)
    return Vocabulary(words, first_variant, first_phone, phone, cost)
