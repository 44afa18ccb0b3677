"""How often acoustic training met each word and each triphone."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from asr.acoustic.phones import Contexts, PhoneSet
from asr.base.checks import checked, refusing_damage, require
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Int64s, Ints, StrPath

FORMAT = Format("training counts", 1)


@dataclass(frozen=True, eq=False, repr=False)
class Coverage:
    words: Mapping[str, int]  # by folded spelling
    triphones: Int64s  # ascending: see `triphone_keys`
    triphone_counts: Int64s

    def __repr__(self) -> str:
        return f"<Coverage: {len(self.words)} words, {len(self.triphones)} triphones>"

    def of_triphones(self, keys: Ints) -> Ints:
        """How often training met each of these triphones."""
        place = self.triphones.searchsorted(keys)
        return np.append(self.triphone_counts, 0)[place] * (
            np.append(self.triphones, -1)[place] == keys
        )

    def save(self, path: StrPath) -> None:
        arrays = {"triphones": self.triphones, "triphone_counts": self.triphone_counts}
        arrays["word_counts"] = np.array(list(self.words.values()), np.int64)
        save_arrays(path, FORMAT, arrays, words=list(self.words))

    @classmethod
    def load(cls, path: StrPath) -> "Coverage":
        arrays, facts, _ = load_arrays(path, FORMAT)
        with refusing_damage(path):
            word_counts = checked(arrays["word_counts"], np.int64, None).tolist()
            triphones = checked(arrays["triphones"], np.int64, None)
            require((np.diff(triphones) > 0).all())
            counts = checked(arrays["triphone_counts"], np.int64, len(triphones))
            return cls(dict(zip(facts["words"], word_counts, strict=True)), triphones, counts)


def triphone_keys(contexts: Contexts, phones: PhoneSet) -> Ints:
    """One number for each triphone, whatever its stress and its place in the word."""
    left, phone, right = (phones.base[column] for column in contexts[:3])
    return Contexts(left, phone, right, np.zeros_like(phone)).keys()
