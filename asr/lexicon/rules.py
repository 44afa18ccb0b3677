"""Optional phonological rules, which add the variants of fluent speech inside words."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.phones import in_inventory, is_among, read_tables

EDGE = "#"  # of the word, as a context
MAX_ADDED = 16  # variants for one word


class PhonologicalRule(NamedTuple):
    phones: list[str]  # the run that may change; empty for an insertion
    become: list[str]
    after: list[str]  # any one of these; empty for any context
    before: list[str]
    probability: float  # of the variant, relative to what it came from

    def sites(self, phones: tuple[str, ...]) -> Iterator[int]:
        padded, length = (EDGE, *phones, EDGE), len(self.phones)
        for at in range(len(phones) - length + 1):
            if (
                (not self.after or is_among(padded[at], self.after))
                and (not self.before or is_among(padded[at + length + 1], self.before))
                and all(is_among(phones[at + i], [name]) for i, name in enumerate(self.phones))
            ):
                yield at


def read_rules(source: StrPath) -> list[PhonologicalRule]:
    """Read `english` or a TOML file."""
    tables = read_tables(source, "rules.toml", "rule")
    return [_rule(table, number, source) for number, table in enumerate(tables, 1)]


def apply_rules(lexicon: Lexicon, rules: Sequence[PhonologicalRule]) -> Lexicon:
    """Add variants. Each rule may apply anywhere, to the output of earlier rules too."""
    entries = {
        word: _vary(listed, rules, lexicon.phones) for word, listed in lexicon.entries.items()
    }
    return replace(lexicon, entries=entries)


def _vary(
    listed: tuple[Pronunciation, ...], rules: Sequence[PhonologicalRule], inventory: Collection[str]
) -> tuple[Pronunciation, ...]:
    variants = {variant.phones: variant for variant in listed}
    for rule in rules:
        for source in list(variants.values()):
            forms = [source]
            for at in reversed(list(rule.sites(source.phones))):  # so that other sites stay put
                if (become := in_inventory(rule.become, inventory)) is not None:
                    forms += [_changed(form, rule, at, become) for form in forms[:MAX_ADDED]]
            for form in forms[1:]:
                if form.phones and len(variants) < len(listed) + MAX_ADDED:
                    variants.setdefault(form.phones, form)
    return tuple(variants.values())


def _changed(
    form: Pronunciation, rule: PhonologicalRule, at: int, become: tuple[str, ...]
) -> Pronunciation:
    phones = form.phones[:at] + become + form.phones[at + len(rule.phones) :]
    return Pronunciation(phones, form.probability * rule.probability, form.pauses)


def _rule(table: dict[str, Any], number: int, source: StrPath) -> PhonologicalRule:
    try:
        phones, become, after, before = (
            table.get(key, "").split() for key in PhonologicalRule._fields[:4]
        )
        probability = float(table.get("probability", 1))
        if (
            phones != become
            and 0 < probability <= 1
            and table.keys() <= set(PhonologicalRule._fields)
        ):
            return PhonologicalRule(phones, become, after, before, probability)
    except (ValueError, TypeError, AttributeError):
        pass
    expected = "phones and become, and may have after, before and a probability up to 1"
    raise InputError(f"rule {number} needs {expected}", source)
