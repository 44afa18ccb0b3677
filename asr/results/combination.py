"""Combining the word graphs of several systems that have decoded the same speech."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from numbers import Real
from os import PathLike

import numpy as np

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.confidence.calibration import UNTUNED
from asr.evaluate.origin import DecodeRecord, Place, RecordedDecision
from asr.lattice.decide import NORMALISATION, Rule
from asr.lattice.folder import holds_graphs
from asr.lattice.foreign import Lattice
from asr.lattice.posteriors import Posteriors
from asr.lattice.union import UNION_WEIGHTS, union
from asr.results.folder import DerivedWords, derived_folder
from asr.results.graphs import GraphSet, as_graph_set
from asr.results.sentences import decided_words
from asr.results.spellings import common_spellings

log = logging.getLogger(__name__)

_SLACK = 0.1  # seconds by which two decodes' bounds of an utterance may differ
# Averaged posteriors are less overconfident: 0.7 × the logit - 0.15, as fitted on read English.
_CALIBRATION = replace(UNTUNED, output=np.array([1.4, -0.15]))


def combine_graphs(
    systems: Sequence[StrPath], output: StrPath, weights: Sequence[float] | None = None
) -> DerivedWords:
    """Average the posteriors of several decodes' graphs, and write the result as a decode folder.

    `weights` has a positive number for each system; by default they count equally. An utterance
    that some systems lack is taken from the others.
    """
    shares = system_shares(systems, weights)
    inputs = [as_graph_set(each) for each in systems]
    for path in (each.path for each in inputs):
        if path.exists() and not holds_graphs(path):
            raise InputError("holds no word graphs; `asr rover` combines CTM files", path)
    # Consensus mixes paths, and so could leave a grammar.
    is_grammar = all(each.record and each.record.is_grammar for each in inputs)
    rule: Rule = "tfer" if is_grammar else "consensus"
    with derived_folder(output, "combine", inputs) as folder:
        partial, has_pair = [], False
        for name, found in _by_utterance(inputs):
            has_pair |= len(found) > 1
            place, found = _same_speech(name, found, inputs)
            partial += [name] * (len(found) < len(inputs))
            graph = union(
                [Posteriors(each.graph, each.weights) for each in found.values()],
                [shares[system] for system in found],
                common_spellings([each.graph.words for each in found.values()]),
            )
            lattice = Lattice(name, graph, UNION_WEIGHTS)
            calibration = _CALIBRATION if len(found) > 1 else UNTUNED
            words = decided_words(lattice, place, rule, NORMALISATION, None, calibration)
            folder.add(lattice, words, place)
        if not has_pair and not any(each.rejected or each.skipped for each in inputs):
            raise InputError(
                "no utterance id is in two of the decodes; decode one corpus with each system,"
                " or use `asr rover`, which goes by recording and time"
            )
        if partial:
            log.warning("some systems lack %d utterances, such as %s", len(partial), partial[0])
        record = DecodeRecord(
            model=None,
            is_grammar=is_grammar,
            settings={"system_weights": shares},
            decision=RecordedDecision(*UNION_WEIGHTS, rule, NORMALISATION),
            systems=tuple(str(each.path.absolute()) for each in inputs),
            utterances={},
        )
        return folder.finish(record)


def system_shares(systems: Sequence[object], weights: Sequence[float] | None) -> list[float]:
    """Check the systems of a combination, and scale their weights to sum to 1."""
    if isinstance(systems, str | PathLike) or not hasattr(systems, "__len__") or len(systems) < 2:
        raise InputError("combining needs a list of two or more systems")
    weights = [1.0] * len(systems) if weights is None else weights
    weights = list(weights) if isinstance(weights, Iterable) else [weights]
    if len(weights) != len(systems):
        raise InputError(f"there are {len(systems)} systems, but {len(weights)} weights")
    if not all(isinstance(each, Real) and 1e-9 <= each <= 1e9 for each in weights):
        raise InputError("each system's weight must be a number above 0")
    return [float(each) / math.fsum(weights) for each in weights]


def _by_utterance(inputs: Sequence[GraphSet]) -> Iterator[tuple[str, dict[int, Lattice]]]:
    """Each utterance's graphs by system. Few wait in memory if the systems' orders agree."""
    waiting: dict[str, dict[int, Lattice]] = {}
    for row in zip_longest(*(graphs.accepted() for graphs in inputs)):
        for system, lattice in enumerate(row):
            if lattice:
                found = waiting.setdefault(lattice.utterance, {})
                found[system] = lattice
                if len(found) == len(inputs):
                    yield lattice.utterance, dict(sorted(waiting.pop(lattice.utterance).items()))
    yield from ((name, dict(sorted(found.items()))) for name, found in waiting.items())


def _same_speech(
    name: str, found: dict[int, Lattice], inputs: Sequence[GraphSet]
) -> tuple[Place, dict[int, Lattice]]:
    """The utterance's place, and the graphs that cover it. The others are listed as skipped."""
    recorded = [system for system in found if inputs[system].recorded_place(name)]
    leader = (recorded or list(found))[0]
    place, kept = inputs[leader].place(found[leader]), {}
    for system, lattice in found.items():
        own = inputs[system].place(lattice)
        short, long = sorted(each.end - each.start for each in (own, place))
        if system in recorded:
            fits = max(abs(own.start - place.start), abs(own.end - place.end)) <= _SLACK
            hint = "the corpora differ"
        else:  # a graph may stop short of its audio's end, but a wrong frame step shows
            fits = long <= 1.5 * short + 0.5
            hint = "if its frame step is wrong, use `asr lattice convert --frame-step`"
        if fits:
            kept[system] = lattice
        else:
            spans = (
                f"{x.start:.2f} to {x.end:.2f} s in {inputs[i].path}"
                for x, i in ((own, system), (place, leader))
            )
            inputs[system].skipped.append((name, f"it covers {', but '.join(spans)}; {hint}"))
    return place, kept
