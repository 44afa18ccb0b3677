"""Dictionaries as text, in the dialects of CMUdict, Sphinx, Kaldi, MFA and LIMSI."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, NamedTuple, get_args

import numpy as np

from asr.base.errors import InputError
from asr.base.spelling import as_field
from asr.base.types import StrPath
from asr.lexicon.layout import NUMBER, read_rows, refuse_misread
from asr.lexicon.pronunciation import NOISE, SILENCE, Pauses, Pronunciation

Dialect = Literal["plain", "weighted", "graph", "limsi"]
MAX_VARIANTS = 1024  # of one pronunciation graph

_VARIANT_MARK = re.compile(r"(?<=.)\(\d+\)$")
# X-SAMPA has the phones { and }, so only a brace that touches a phone marks a graph.
_GRAPH = re.compile(r"(?<!\S)(\{\w[^{}]*(?<=\w)\}|\[\w+ [\w ]*\w\])(?!\S)")
_GROUP = re.compile(r"\{([^{}\[\]]+)\}|\[([^{}\[\]]+)\]|(\S+)")
SHARED_PHONES = {"sil": SILENCE, "spn": NOISE}


class Entry(NamedTuple):
    line: int
    word: str
    pronunciation: Pronunciation


def read_entries(
    path: StrPath, encoding: str = "utf-8", dialect: Dialect | None = None
) -> Iterator[Entry]:
    """Each pronunciation in a file. Unless given, the dialect is decided from the whole file."""
    if dialect and dialect not in get_args(Dialect):
        raise InputError(f"the dialects are {', '.join(get_args(Dialect))}, not {dialect}")
    rows = read_rows(path, encoding)
    if not dialect:
        refuse_misread(rows, path)
    dialect = dialect or _guess_dialect([fields for _, fields in rows])
    for number, (word, *fields) in rows:
        word = _VARIANT_MARK.sub("", word) if word[-1] == ")" else word
        try:
            for variant in _parse(fields, dialect):
                if not variant.phones:
                    raise ValueError("has no phones")
                yield Entry(number, word, variant)
        except ValueError as error:
            raise InputError(f"the word {word[:80]!r} {error}", path, number) from None


def merge_variants(variants: Iterable[Pronunciation]) -> tuple[Pronunciation, ...]:
    """Keep the first of equal pronunciations, and give the likeliest the probability 1."""
    distinct: dict[tuple[str, ...], Pronunciation] = {}
    for variant in variants:
        distinct.setdefault(variant.phones, variant)
    best = max(variant.probability for variant in distinct.values())
    if best == 1:
        return tuple(distinct.values())
    return tuple(v._replace(probability=v.probability / best) for v in distinct.values())


def format_entries(
    entries: Mapping[str, tuple[Pronunciation, ...]], lower_case_silence: bool = True
) -> Iterator[str]:
    """Lines of Kaldi's lexicon.txt, or of lexiconp.txt or its silence variant where needed."""
    names = {ours: theirs for theirs, ours in SHARED_PHONES.items() if lower_case_silence}
    variants = [(word, variant) for word, listed in entries.items() for variant in listed]
    paused = any(variant.pauses for _, variant in variants)
    weighted = paused or any(variant.probability != 1 for _, variant in variants)
    weighted |= {variant.phones[0] for _, variant in variants} == {"1"}  # else read as a weight
    for word, (phones, probability, pauses) in variants:
        numbers = [probability] * weighted + list(pauses or (0.5, 1.0, 1.0)) * paused
        spelled = " ".join(map(names.get, phones, phones))
        yield "\t".join((as_field(word), *map(_decimal, numbers), spelled)) + "\n"


def _decimal(number: float) -> str:
    """The Montreal Forced Aligner takes a number without a point, such as 1e-05, for a phone."""
    return np.format_float_positional(float(f"{number:.6g}"), trim="0")


def _guess_dialect(rows: list[list[str]]) -> Dialect:
    seconds = {fields[1] for fields in rows if len(fields) > 1}
    if any(NUMBER.fullmatch(second) and not second.isdigit() for second in seconds):
        return "weighted"
    if seconds == {"1"} and all(len(fields) > 2 for fields in rows):
        return "weighted"
    spelled = (" ".join(fields[1:]) for fields in rows)
    is_graph = any(_GRAPH.search(each) for each in spelled if "{" in each or "[" in each)
    return "graph" if is_graph else "plain"


def _parse(fields: list[str], dialect: Dialect) -> list[Pronunciation]:
    if dialect == "plain" or not fields:
        return [Pronunciation(tuple(fields))]
    if dialect == "weighted":
        return [_weighted(fields)]
    graphs = [" ".join(fields)] if dialect == "graph" else [" ".join(field) for field in fields]
    return [Pronunciation(phones) for graph in graphs for phones in _expand(graph)]


def _weighted(fields: list[str]) -> Pronunciation:
    """A line with 0, 1 or 4 numbers. A whole number other than 1 is a phone, as in X-SAMPA."""
    first = fields[0]
    if not NUMBER.fullmatch(first) or (first.isdigit() and first != "1"):
        return Pronunciation(tuple(fields))
    count = 4 if len(fields) > 3 and all(map(NUMBER.fullmatch, fields[1:4])) else 1
    if count == 4 and fields[1].isdigit() and fields[1] not in "01":
        count = 1
    probability, *pauses = (float(field.replace(",", ".")) for field in fields[:count])
    if not 0 < probability <= 1:
        raise ValueError(f"has the probability {first}, which must be above 0 and at most 1")
    if pauses and not (pauses[0] <= 1 and all(0 <= number < math.inf for number in pauses)):
        raise ValueError("has a silence probability or correction that is out of range")
    if any("." in field and NUMBER.fullmatch(field) for field in fields[count:]):
        raise ValueError("needs 0, 1 or 4 numbers before its phones")
    return Pronunciation(tuple(fields[count:]), probability, Pauses(*pauses) if pauses else None)


def _expand(graph: str) -> list[tuple[str, ...]]:
    """Every path through phones with {optional} and [alternate] groups."""
    choices: list[list[list[str]]] = []
    paths = 1
    for optional, alternates, phone in _GROUP.findall(graph):
        if set(phone) & set("{}[]"):
            raise ValueError("has an unmatched or nested bracket")
        if optional:
            choices.append([optional.split(), []])
        else:
            choices.append([[name] for name in (alternates or phone).split()] or [[]])
        paths *= len(choices[-1])
        if paths > MAX_VARIANTS:
            raise ValueError(f"has more than {MAX_VARIANTS} variants")
    return [tuple(itertools.chain(*path)) for path in itertools.product(*choices)]
