"""N-best lists with their costs apart, and the JSON in which an outside LM scores them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from asr.base.errors import InputError
from asr.base.files import read_text
from asr.base.spelling import phrase_words
from asr.base.types import Cost, Ints, Seconds, StrPath
from asr.lattice.foreign import Lattice
from asr.lattice.graph import Weights
from asr.lattice.nbest import n_best
from asr.lattice.pieces import split_graph

VERSION = 1
MOST_SENTENCES = 100_000  # of a list
_LONGEST = 35.0  # seconds for one list: the best sentences of more speech differ too little
_LEAST_LOG_PROBABILITY = -1e5  # stands for that of an impossible sentence
_SPACE = re.compile(r"\s*")


class Candidate(NamedTuple):
    """A sentence of an N-best list, with the costs of its best path."""

    text: str
    cost: Cost  # the weighted sum, in LM units
    acoustic: Cost
    language: Cost
    pronunciation: Cost
    words: int  # how often it pays the word penalty
    edges: Ints


class NBestList(NamedTuple):
    start: Seconds
    end: Seconds
    candidates: list[Candidate]


def nbest_lists(lattice: Lattice, n: int) -> list[NBestList]:
    """The `n` best sentences of a graph, or of each piece of a long one."""
    graph, lists, offset = lattice.graph, [], 0
    for piece in split_graph(graph, lattice.weights, _LONGEST):
        candidates = []
        for words, cost, edges in n_best(piece, lattice.weights, n):
            columns = piece.acoustic, piece.language, piece.pronunciation
            acoustic, language, pronunciation = (float(x[edges].sum(dtype=float)) for x in columns)
            text = " ".join(part for word in words for part in phrase_words(word))
            candidates.append(
                Candidate(text, cost, acoustic, language, pronunciation, len(words), edges + offset)
            )
        start, end = graph.seconds(piece.time[0]), graph.seconds(piece.time[-1])
        lists.append(NBestList(start, end, candidates))
        offset += len(piece.word)
    return lists


def format_lists(lattice: Lattice, n: int) -> Iterator[str]:
    """A line of JSON for each of a graph's lists."""
    for start, end, candidates in nbest_lists(lattice, n):
        sentences = [
            {
                name: round(value, 3) if isinstance(value, float) else value
                for name, value in zip(Candidate._fields[:-1], each, strict=False)
            }
            for each in candidates
        ]
        content = {"id": lattice.utterance, "start": start, "end": end, "sentences": sentences}
        made = {"n": n, "weights": lattice.weights._asdict(), "version": VERSION}
        yield json.dumps(content | made, ensure_ascii=False)


class _ScoredSentence(msgspec.Struct):
    text: str
    log_probability: float


class _ScoredList(msgspec.Struct):
    id: str
    sentences: list[_ScoredSentence]
    n: Annotated[int, msgspec.Meta(ge=0, le=MOST_SENTENCES)] = 0
    weights: dict[str, float] | None = None
    version: Annotated[int, msgspec.Meta(le=VERSION)] = VERSION


class OutsideCosts(NamedTuple):
    """An outside LM's costs of one utterance's sentences, and how those were listed."""

    by_text: dict[str, Cost]
    n: int
    weights: Weights | None


class ScoredLists:
    """A file of lists with `log_probability` added. It counts as its path, but is read once."""

    def __init__(self, path: StrPath, encoding: str = "utf-8") -> None:
        self.path, self.by_id = Path(path), _read_costs(path, encoding)

    def __fspath__(self) -> str:
        return str(self.path)


def _read_costs(path: StrPath, encoding: str) -> dict[str, OutsideCosts]:
    found: dict[str, OutsideCosts] = {}
    for line, value in _json_objects(path, encoding):
        try:
            listed = msgspec.convert(value, _ScoredList)
            weights = Weights(**listed.weights) if listed.weights else None
            costs = {
                " ".join(each.text.split()): as_cost(each.log_probability)
                for each in listed.sentences
            }
        except (msgspec.ValidationError, InputError, TypeError) as error:
            raise InputError(f"not a scored N-best list: {error}", path, line) from None
        old = found.setdefault(listed.id, OutsideCosts({}, 1, weights))
        old.by_text.update(costs)
        found[listed.id] = old._replace(n=max(old.n, listed.n, len(listed.sentences)))
    return found


def as_cost(log_probability: float) -> Cost:
    if not log_probability <= 1e-3:  # allow for rounding
        hint = "; negate a cost or a loss" * (log_probability > 0)
        raise InputError(f"a log probability is 0 or less, not {log_probability}{hint}")
    return -max(log_probability, _LEAST_LOG_PROBABILITY)


def _json_objects(path: StrPath, encoding: str) -> Iterator[tuple[int, Any]]:
    """The values of JSON lines or of one array, however indented, each with its first line."""
    text, decoder = read_text(path, encoding), json.JSONDecoder()
    line, counted, end = 1, 0, 0
    while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, start), start
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            message = "expected the JSON of `asr lattice nbest --format json`, with scores added"
            raise InputError(message, path, getattr(error, "lineno", line)) from None
        yield from ((line, each) for each in (value if isinstance(value, list) else [value]))
