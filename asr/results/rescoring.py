"""Rescoring a decode's N-best lists with a language model from outside, such as a neural one."""

from dataclasses import asdict

import numpy as np
from msgspec.structs import replace

from asr.base.errors import InputError
from asr.base.types import Floats, StrPath
from asr.confidence.calibration import UNTUNED
from asr.confidence.features import logit
from asr.evaluate.origin import DecodeRecord, RecordedDecision
from asr.lattice.decide import NORMALISATION, Word, decide_from
from asr.lattice.foreign import Lattice
from asr.lattice.graph import Spans, Weights
from asr.lattice.pieces import graph_of_paths
from asr.lattice.posteriors import Posteriors
from asr.results.folder import DerivedWords, derived_folder
from asr.results.graphs import as_graph_set
from asr.results.interpolation import Interpolation
from asr.results.outside import SentenceScorer, scored_lists
from asr.results.sentences import on_clock

_STEP = "rescore-nbest"


def rescore_nbest(
    graphs: StrPath,
    scorer: SentenceScorer | StrPath,
    output: StrPath,
    interpolation: Interpolation = Interpolation(),  # noqa: B008
    *,
    n: int = 20,
    batch_size: int = 64,
    encoding: str = "utf-8",
) -> DerivedWords:
    """Choose among each graph's `n` best sentences with an outside LM, into a decode folder.

    `scorer` takes a list of up to `batch_size` sentences, and returns the natural log probability
    of each. It may also be a file of scored lists, which then have their own `n`.
    """
    if not isinstance(interpolation, Interpolation):
        raise InputError(f"expected an Interpolation, not {type(interpolation).__name__}")
    stored, weights = as_graph_set(graphs), Weights()
    with derived_folder(output, _STEP, [stored]) as folder:
        for lattice, lists in scored_lists(stored, scorer, n, batch_size, encoding):
            weights = interpolation.weights(lattice.weights)
            paths = [each.edges for scored in lists for each in scored.candidates]
            language = np.concatenate([scored.language(interpolation.share) for scored in lists])
            graph = graph_of_paths(lattice.graph, paths, language)
            words = decide_from(Posteriors(graph, weights), "map")
            place = stored.place(lattice)
            timed = on_clock(graph, words, _confidence(words, lattice), place)
            folder.add(Lattice(lattice.utterance, graph, weights), timed, place)
        decision = RecordedDecision(*weights, "map", NORMALISATION)
        record = stored.record or DecodeRecord(model=None, decision=decision, utterances={})
        settings = record.settings | {"interpolation": asdict(interpolation)}
        changes = {"steps": (*record.steps, _STEP), "confidence": "calibrated"}
        return folder.finish(replace(record, decision=decision, settings=settings, **changes))


def _confidence(words: list[Word], original: Lattice) -> Floats:
    """A short list hides most rivals, so a word's posterior in the whole graph counts as well."""
    number = {word: place for place, word in enumerate(original.graph.words)}
    rows = np.array([(number[each.text], each.start, each.end) for each in words], int)
    before = Posteriors(original.graph, original.weights).frame.peak(Spans(*rows.reshape(-1, 3).T))
    after = np.array([each.confidence for each in words])
    return UNTUNED.apply({"maximum": logit((before + after) / 2)})
