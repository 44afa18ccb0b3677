"""Each word graph's sentence, on its recording's clock."""

from collections.abc import Sequence
from typing import Any

from asr.base.spelling import phrase_words
from asr.base.types import Floats
from asr.confidence.calibration import UNTUNED, Calibration
from asr.confidence.features import graph_features
from asr.confidence.measures import measure
from asr.evaluate.ctm import CtmWord
from asr.evaluate.origin import Place
from asr.lattice.decide import NORMALISATION, Rule, Word, decide_from
from asr.lattice.foreign import Lattice
from asr.lattice.graph import WordGraph
from asr.lattice.posteriors import Posteriors
from asr.results.graphs import GraphSet


def sentences(
    graphs: GraphSet,
    rule: Rule | None = None,
    normalisation: float | None = None,
    confidence: Any = None,
) -> dict[str, list[CtmWord]]:
    """The timed words of each utterance. What is not given is as the decode had it.

    If nothing differs from the decode, these are its own words, since their confidence may have
    drawn on the audio and the model as well as on the graph.
    """
    record, home, own = graphs.record, graphs.home, graphs.decoded
    usual: tuple[Any, ...] = (None, None, None)
    if record:
        usual = record.decision.rule, record.decision.normalisation, record.confidence
    asked = rule, normalisation, confidence
    is_same = all(new in (None, old) for new, old in zip(asked, usual, strict=True))
    rule, confidence = rule or usual[0] or "map", confidence or usual[2]
    normalisation = next(x for x in (normalisation, usual[1], NORMALISATION) if x is not None)
    found: dict[str, list[CtmWord]] = {}
    for lattice in graphs.for_posteriors():
        name = lattice.utterance
        if name in graphs.rejected:
            found[name] = []
        elif is_same and name in own and name not in graphs.reweighted:
            found[name] = own[name]
        else:
            place = graphs.place(lattice)
            found[name] = decided_words(lattice, place, rule, normalisation, confidence)
    if home and graphs.path.is_dir():  # the decode also lists what it found no words in
        silent = {name for name, words in own.items() if not words}.union(graphs.rejected)
        silent -= {name for name, _ in graphs.skipped}
        return dict(sorted(({name: [] for name in silent} | found).items()))
    return found


def decided_words(
    lattice: Lattice,
    place: Place,
    rule: Rule,
    normalisation: float,
    confidence: Any,
    calibration: Calibration = UNTUNED,
) -> list[CtmWord]:
    """The words that a rule picks from a graph, with confidence from the graph alone."""
    posteriors = Posteriors(lattice.graph, lattice.weights)
    words = decide_from(posteriors, rule, normalisation)
    if confidence in (None, "calibrated", "tree"):  # a tree needs the model and the audio
        values = calibration.apply(graph_features(posteriors, words))
    else:
        values = measure(confidence, posteriors, words).clip(0, 1)
    return on_clock(lattice.graph, words, values, place)


def on_clock(
    graph: WordGraph, words: Sequence[Word], confidence: Floats, place: Place
) -> list[CtmWord]:
    """A graph's decided words on their recording's clock. A phrase such as `of_the` is split."""
    timed = []
    for word, value in zip(words, confidence.tolist(), strict=True):
        start = place.start + graph.seconds(word.start)
        end = max(min(place.start + graph.seconds(word.end), place.end), start)
        parts = phrase_words(word.text)
        length = (end - start) / len(parts)
        timed += [
            CtmWord(place.file, place.channel, start + number * length, length, part, value)
            for number, part in enumerate(parts)
        ]
    return timed
