"""The bundled model on real speech."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import asr
from asr.evaluate.alignment import Counts
from asr.evaluate.plain import plain_words
from asr.frontend.extraction import read_cepstra
from asr.lattice.paths import best_path
from asr.recognize.speaker import Speaker


@pytest.fixture(scope="module")
def model():
    return asr.load_model()


@pytest.fixture(scope="module")
def dev(shared):
    """Three minutes by each of three speakers."""
    utterances = asr.read_corpus(shared / "corpora" / "libri" / "dev").utterances
    speakers = sorted({each.speaker for each in utterances})[::4]
    return [[each for each in utterances if each.speaker == name][:25] for name in speakers]


def error_rate(model, utterances):
    results = asr.Recognizer(model).recognize(asr.Corpus(tuple(utterances)))
    pairs = (map(plain_words, (each.utterance.text, each.text)) for each in results)
    return Counts.total([asr.align_words(*pair).counts for pair in pairs]).error_rate


def test_the_error_rate_is_that_of_the_model_card(model, shared):
    card = (Path(__file__).parents[2] / "docs" / "model-card.md").read_text("utf-8")
    published = float(re.search(r"\| `libri/test`[^|]*\| ([\d.]+)", card)[1])
    test = asr.read_corpus(shared / "corpora" / "libri" / "test").utterances
    assert error_rate(model, test) == pytest.approx(published, abs=2)


def test_sgmm_rescoring_removes_errors(model, shared):
    utterances = asr.read_corpus(shared / "corpora" / "commonvoice" / "dev").utterances[::3]
    model = model.without_network()
    without = model.with_mixtures(replace(model.acoustics, sgmm=None))
    assert error_rate(model, utterances) < 0.97 * error_rate(without, utterances)


def test_the_default_beam_seldom_misses_the_best_path(model, dev):
    """A search error is a sentence whose cost a far wider beam lowers."""
    weights = asr.Weights(model.constants.search_lm_weight)
    model, losses = replace(model, decision=model.decision._replace(weights=weights)), []
    for utterances in dev:
        speaker = Speaker(model, asr.Settings())
        speech = [read_cepstra(each, model.acoustics.front_end.mfcc)[0] for each in utterances[:8]]
        speaker.normalise(speech)

        def cost(cepstra, pruning, speaker=speaker):
            costs = (graph := speaker.search(cepstra, pruning).graph).costs(weights)
            return costs[best_path(graph, costs)].sum()

        losses += [cost(each, asr.Pruning()) - cost(each, asr.Pruning(beam=18)) for each in speech]
    assert min(losses) > -1 and sum(loss > 0.05 for loss in losses) <= 0.25 * len(losses)
