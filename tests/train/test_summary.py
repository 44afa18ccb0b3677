from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.confidence.coverage import Coverage
from asr.corpus.layouts import read_corpus
from asr.evaluate.plain import plain_words
from asr.lexicon.files import load_lexicon
from asr.recognize.model import load_model
from asr.train.pipeline import train_model
from asr.train.recipe import load_recipe


def test_the_model_keeps_its_training_counts(demo, demo_model):
    model = load_model(demo_model)
    said = Counter(plain_words(" ".join(read_corpus(demo / "train").tokens())))
    assert model.coverage.words == said
    lengths = {word: [len(v.phones) for v in model.lexicon().lookup(word)] for word in said}
    least, most = (sum(pick(lengths[w]) * said[w] for w in said) for pick in (min, max))
    assert least <= model.coverage.triphone_counts.sum() <= most
    assert model.with_language(model.lm).coverage is model.coverage


def test_unseen_triphones_and_damage(tmp_path):
    coverage = Coverage({"a": 2}, np.array([5, 9]), np.array([1, 4]))
    assert coverage.of_triphones(np.array([0, 5, 7, 9, 11])).tolist() == [0, 1, 0, 4, 0]
    replace(coverage, triphone_counts=np.array([1])).save(tmp_path / "c")
    with pytest.raises(InputError, match="damaged"):
        Coverage.load(tmp_path / "c")


def test_swapped_transcripts_are_the_most_suspect(demo, tmp_path):
    corpus = read_corpus(demo / "train")
    utterances = list(corpus.utterances)
    for one, other in (3, 40), (40, 3):
        utterances[one] = replace(utterances[one], text=corpus.utterances[other].text)
    corpus, recipe = replace(corpus, utterances=tuple(utterances)), load_recipe().until("mono")
    run = train_model(corpus, load_lexicon("cmudict"), tmp_path, recipe=recipe).run
    suspects = [each.id for each in run.skipped] + [fit.example.utterance.id for fit in run.fits]
    assert set(suspects[:2]) == {utterances[3].id, utterances[40].id}
