"""Affix rules, which pronounce a word such as `Ahab's` from a stem that is listed."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.lexicon.phones import in_inventory, is_among, read_tables


class Affix(NamedTuple):
    prefix: str
    suffix: str  # one of the two is empty
    stems: list[str]  # spellings, with * for what is left of the word
    shortest: int  # letters that must be left
    phones: list[str]
    after: list[tuple[list[str], list[str]]]  # other phones for stems that end in certain ones

    def attach(self, stem: tuple[str, ...], inventory: Collection[str]) -> tuple[str, ...] | None:
        chosen = next((p for last, p in self.after if is_among(stem[-1], last)), self.phones)
        if (phones := in_inventory(chosen, inventory)) is None:
            return None
        return phones + stem if self.prefix else stem + phones


class Affixes:
    """Rules in order of preference. Raises ValueError for a malformed table."""

    def __init__(self, tables: list[dict[str, Any]]) -> None:
        self.tables = tables
        self._affixes = [_affix(number, table) for number, table in enumerate(tables, 1)]
        self._by_last_letter: dict[str, list[Affix]] = {}

    def analyses(self, word: str) -> Iterator[tuple[str, Affix]]:
        """Each stem that a folded word might be made from."""
        last = word[-1:]
        if last not in self._by_last_letter:
            self._by_last_letter[last] = [a for a in self._affixes if a.suffix[-1:] in ("", last)]
        for affix in self._by_last_letter[last]:
            if word.endswith(affix.suffix) and word.startswith(affix.prefix):
                rest = word[len(affix.prefix) : len(word) - len(affix.suffix)]
                if len(rest) >= affix.shortest:
                    yield from ((stem.replace("*", rest), affix) for stem in affix.stems)


def read_affixes(source: StrPath) -> Affixes:
    """Read `english` or a TOML file."""
    tables = read_tables(source, "affixes.toml", "affix")
    try:
        return Affixes(tables)
    except ValueError as error:
        raise InputError(str(error), source) from None


def _affix(number: int, table: dict[str, Any]) -> Affix:
    try:
        prefix, suffix = table["word"].split("*")
        if bool(prefix) == bool(suffix) or table.keys() - {"word", *Affix._fields[2:]}:
            raise ValueError
        after = [(last.split(), phones.split()) for last, phones in table.get("after", {}).items()]
        stems, shortest = table.get("stems", "*").split(), int(table.get("shortest", 3))
        return Affix(prefix, suffix, stems, shortest, table["phones"].split(), after)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError):
        expected = 'word = "*s" or "un*" and phones, and may have stems, shortest and after'
        raise ValueError(f"affix {number} needs {expected}") from None
