import pytest

from asr.lm.phrases import find_phrases, join_phrases
from asr.lm.tokens import number_sentences
from asr.lm.vocabulary import rank_words, unknown_rates


def text(words):
    return number_sentences([words.split()])


def test_texts_are_pooled_weighted_or_fitted():
    texts = [text("the " * 9 + "ship " * 5 + "sail " * 4), text("THE GENE GENE CELL")]
    assert rank_words(texts).words == ["the", "ship", "sail", "GENE", "CELL"]
    assert rank_words(texts, weights=[1, 9]).words[:3] == ["GENE", "the", "CELL"]
    dev = text("the the the the gene cell virus")
    words = rank_words(texts, dev, size=3).words
    assert set(words[:3]) == {"the", "GENE", "CELL"}
    assert unknown_rates(words, dev, [0, 3, 99]) == pytest.approx([100, 100 / 7, 100 / 7])


def test_short_words_that_go_together_become_phrases():
    sentences = [["kind", "of", word, "absolutely", "wonderful"] for word in "abcdefgh"]
    assert find_phrases(number_sentences(sentences), 5) == [("kind", "of")]
    assert list(join_phrases("aaab", {("a", "a"), ("a", "b")})) == ["a_a", "a_b"]
