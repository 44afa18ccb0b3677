import numpy as np
import pytest

import asr
from asr.acoustic.decodable import GivenScores
from asr.align.goodness import ScoredAudio
from asr.lexicon.lexicon import Pronunciation
from asr.lexicon.phones import unstressed


@pytest.mark.parametrize(
    ("word", "at", "other"), [("lunch", 1, "IY1"), ("lunch", 3, "M"), ("large", 3, "P")]
)
def test_a_planted_phone_is_the_worst(aligner, sentences, word, at, other):
    text, samples = sentences[0]
    phones = list(aligner.model.lexicon().lookup(word)[0].phones)
    phones[at] = other
    changed = asr.Aligner(
        aligner.model, words={word: (Pronunciation(tuple(phones)),)}, check="none"
    )
    result = changed.align(samples, text, 16000)
    planted = result.words[text.split().index(word)].phones[at]
    scores = np.array([phone.goodness for phone in result.phones])
    assert planted.goodness < 0.5 and (scores < planted.goodness).sum() <= 1
    assert np.median(scores) > 0.9
    assert all(unstressed(phone.rival) != unstressed(phone.name) for phone in result.phones)


def test_the_phone_that_was_said_is_named(shared):
    (each, *_) = asr.read_corpus(shared / "corpora/libri/dev/1272").utterances
    words = {"classes": (Pronunciation(("K", "L", "AE1", "SH", "AH0", "Z")),)}
    result = asr.Aligner(words=words).align(each.recording.source, each.text)
    worst = min(result.phones, key=lambda phone: phone.goodness)
    assert (worst.name, worst.rival) == ("SH", "S")


def test_outside_scores_align_as_the_mixtures_that_gave_them(aligner, sentences):
    text, samples = sentences[0]
    front_end, model = aligner.model.acoustics.front_end, aligner.model.acoustics.first_pass
    cepstra = front_end.mfcc(samples)
    features = front_end(front_end.normalisation([cepstra])(cepstra))
    frame, state = np.indices((len(features), len(model.loop)), np.int32).reshape(2, -1)
    scores, coarse = (
        each.score_pairs(features, frame, state).reshape(len(features), -1)
        for each in (model, model.coarse)
    )
    given = ScoredAudio.of(coarse, GivenScores(model.tying, model.loop))
    assert given.by_phone == pytest.approx(ScoredAudio.of(features, model).by_phone, abs=0.01)
    results = (
        asr.Aligner(aligner.model, **options).align(samples, text, 16000)
        for options in ({"scores": lambda _: scores}, {"refine": False})
    )
    ours, theirs = ([word.start for word in result.words] for result in results)
    assert ours == pytest.approx(theirs, abs=0.035)
