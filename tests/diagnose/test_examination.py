from dataclasses import replace

import numpy as np
import pytest

from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.diagnose.blame import ReferenceFacts, RunningCosts, blame
from asr.diagnose.breakdowns import breakdowns, errors_by_cause
from asr.diagnose.examination import examine
from asr.diagnose.findings import findings
from asr.diagnose.realign import SentenceAligner, sentence_graph
from asr.evaluate.alignment import align_words
from asr.evaluate.plain import plain_words
from asr.frontend.extraction import read_cepstra
from asr.lm.estimate import estimate_lm
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import Adaptation
from asr.results.scoring import score_files
from asr.search.viterbi import align
from asr.search.vocabulary import transcript_vocabulary
from asr.writers.decode_folder import decode_corpus


def examined(model, folder, demo, **options):
    score = score_files(demo / "test", folder)
    return examine(model, folder, read_corpus(demo / "test"), score, Workers(1), **options)


def test_word_costs_add_up_to_the_alignment(model, demo):
    utterances, acoustics = read_corpus(demo / "test").utterances[:4], model.acoustics
    said = [plain_words(each.text) for each in utterances]
    said[1], said[2] = said[1] * 30, []  # too long to fit, and only a pause
    cepstra = [read_cepstra(each, acoustics.front_end.mfcc)[0] for each in utterances]
    words = (word for words in said for word in words)
    vocabulary = transcript_vocabulary(words, model.lexicon(), acoustics.model.phones)
    aligner = SentenceAligner(model, vocabulary, cepstra, Adaptation())
    aligner.adapt(said)
    features = np.concatenate([aligner.features(number) for number in range(4)])
    bounds = np.cumsum([0, *(len(each.values) for each in cepstra)])
    graph, paths = sentence_graph(said, vocabulary, model), aligner.paths(said)
    whole = align(aligner.speaker.acoustic_model, graph, features, bounds[:-1], bounds[1:]).cost
    assert paths[1] is None
    for number in 0, 2, 3:
        path = paths[number]
        assert path.acoustic.sum() == pytest.approx(whole[number], rel=1e-4)
        assert [*path.start, len(cepstra[number].values)] == [0, *path.end]
        assert [vocabulary.words[w] for w in vocabulary.word[path.words[0]]] == said[number]


@pytest.mark.parametrize(
    ("acoustic", "language", "in_graph", "cause"),
    [
        (-3, 1, False, "search"),
        (-3, 1, True, "language model"),
        (-1, 3, False, "language model"),
        (3, -1, False, "acoustic model"),
        (1, 1, False, "both models"),
    ],
)
def test_each_stretch_is_blamed_alone(acoustic, language, in_graph, cause):
    alignment = align_words(list("abcde"), list("xbcye"))
    frames, free = np.arange(7), np.zeros(7)
    # The first error costs the reference far more, which must not hide the cause of the second.
    gaps = np.array([[0, 50, 0, 0, acoustic, 0, 0], [0, 0, 0, 50, 0, 0, language]]).cumsum(axis=1)
    costs = RunningCosts(frames, *gaps), RunningCosts(frames, free, free)
    facts = ReferenceFacts(np.zeros(5, bool), np.zeros(5, bool), lambda: np.full(5, in_graph))
    stretches = blame(alignment, *costs, facts)
    assert stretches == [(0, 1, "both models"), (3, 1, cause)]


def test_features_by_hand(model, decoded, demo):
    table = examined(model, decoded, demo, sample=8).table
    column, lexicon = table.columns, model.lexicon()
    assert len(set(column["utterance"])) == 8
    trained = plain_words(" ".join(read_corpus(demo / "train").tokens()))
    counts = [trained.count(word) for word in column["word"]]
    assert column["lm_count"].tolist() == column["training_count"].tolist() == counts
    for word, phones in zip(column["word"], column["phones"], strict=True):
        assert phones in [len(variant.phones) for variant in lexicon.lookup(word)]
    first = column["utterance"] == column["utterance"][0]
    phones = [phone for word in column["word"][first] for phone in lexicon.lookup(word)[0].phones]
    vowels = column["vowels_per_second"][0] / column["words_per_second"][0] * first.sum()
    assert vowels == pytest.approx(sum(phone[-1].isdigit() for phone in phones), abs=0.2)
    assert (column["least_triphone_count"] <= column["mean_triphone_count"]).all()
    assert (column["least_triphone_count"] > 0).mean() > 0.5
    for title, groups in breakdowns(table).items():
        assert title == "Kind of word" or sum(group.words for group in groups) == len(counts)


def test_a_worse_hypothesis_with_no_graph_is_a_search_error(model, demo, tmp_path):
    utterances = read_corpus(demo / "test").utterances
    lines = [[each.id, *each.text.split()] for each in utterances]
    (tmp_path / "text").write_text("\n".join(" ".join(w[:2] + w[3:]) for w in lines))
    examination = examined(model, tmp_path, demo)
    causes = errors_by_cause(examination)
    assert causes.total() == len(utterances) and causes["search"] >= 0.9 * len(utterances)
    assert "--beam" in findings(examination)[0].advice


def test_words_taken_from_the_lm_are_found(model, demo, tmp_path):
    texts = [plain_words(each.text) for each in read_corpus(demo / "train").utterances]
    corpus = read_corpus(demo / "test")
    gone = set(sorted(set(plain_words(" ".join(corpus.tokens()))), key=lambda w: (len(w), w))[-25:])
    lm = estimate_lm([word for word in words if word not in gone] for words in texts)
    poorer = model.with_language(lm)
    decode_corpus(Recognizer(poorer), replace(corpus, skipped=()), tmp_path, Workers(1))
    examination = examined(poorer, tmp_path, demo)
    table = examination.table
    assert set(table.columns["word"][table.columns["kind"] == "unknown"]) >= gone
    tree = table.fit()
    assert list(tree.features)[tree.feature[0]] in ("kind", "lm_count")
    assert findings(examination)[0].title == "Words outside the vocabulary"
