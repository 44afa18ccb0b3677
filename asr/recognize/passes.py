"""The passes over one speaker's speech."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr.evaluate.alignment import Counts, align_words
from asr.frontend.mfcc import Cepstra
from asr.lattice.cache import apply_cache
from asr.lattice.graph import Weights, WordGraph
from asr.lattice.paths import best_path
from asr.lm.ngrams import is_ngram
from asr.recognize.speaker import Hypothesis, Speaker
from asr.search.decoder import Pruning
from asr.speech.groups import Mapper

_FIRST_PASS_NARROWING = 3.0
_UNSETTLED = 0.12  # if rescoring changes this share of the words, the search missed many
_FEWEST_WORDS = 50  # keeps a few changes in a short clip from counting as that


def run_passes(
    speaker: Speaker,
    speech: Sequence[Cepstra],
    mapper: Mapper = map,
    graphs: Sequence[WordGraph | None] | None = None,
) -> list[Hypothesis]:
    """Recognise segments by a new speaker. Where a segment has a graph, only that is searched."""
    pruning, adaptation = speaker.settings.pruning, speaker.settings.adaptation

    def search(pruning: Pruning, count: int) -> list[Hypothesis]:
        within = graphs or [None] * count
        return list(mapper(lambda n: speaker.search(speech[n], pruning, within[n]), range(count)))

    def adapt(found: list[Hypothesis]) -> None:
        numbers = range(len(found))
        speaker.adapt(
            list(mapper(lambda n: speaker.state_posteriors(speech[n], found[n]), numbers))
        )

    def rescore(found: list[Hypothesis]) -> list[Hypothesis]:
        return list(mapper(lambda n: speaker.rescore(speech[n], found[n]), range(len(found))))

    speaker.normalise(speech)
    speaker.choose_group(speech)
    step = speaker.model.acoustics.front_end.mfcc.step
    seconds = np.cumsum([len(each.values) for each in speech]) * step
    if adaptation.method == "none" or seconds[-1] < adaptation.least_for(speaker.model.acoustics):
        return _with_cache(speaker, rescore(search(pruning, len(speech))))
    if not speaker.adapts_search:
        adapt(found := search(pruning, len(speech)))
        return _with_cache(speaker, rescore(found))
    narrow = replace(pruning, beam=max(pruning.beam - _FIRST_PASS_NARROWING, pruning.beam / 2))
    adapt(search(narrow, int(np.searchsorted(seconds[:-1], adaptation.first_pass_speech)) + 1))
    for searches_left in reversed(range(adaptation.searches)):
        adapt(searched := search(pruning, len(speech)))
        found, weights = rescore(searched), speaker.model.decision.weights
        if not searches_left or _changed_share(searched, found, weights) < _UNSETTLED:
            break
    return _with_cache(speaker, found)


def _changed_share(before: list[Hypothesis], after: list[Hypothesis], weights: Weights) -> float:
    def words(found: Hypothesis) -> list[str]:
        graph = found.graph
        return graph.spell(best_path(graph, graph.costs(weights))) if graph else []

    changes = map(align_words, map(words, after), map(words, before))
    counts = Counts.total([each.counts for each in changes])
    return counts.errors / max(counts.words, _FEWEST_WORDS)


def _with_cache(speaker: Speaker, found: list[Hypothesis]) -> list[Hypothesis]:
    """Favour, in each graph, the words that the speaker's other graphs are sure of."""
    graphs = [each.graph for each in found if each.graph]
    if not (speaker.settings.cache and len(graphs) > 1 and is_ngram(speaker.lm)):
        return found
    cached = iter(apply_cache(graphs, [*map(speaker.best_words, graphs)], speaker.lm))
    return [each._replace(graph=each.graph and next(cached)) for each in found]
