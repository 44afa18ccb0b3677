import pytest

from asr.base.errors import InputError
from asr.lm.estimate import estimate_lm
from asr.lm.grammar import phrase_lm
from asr.lm.scoring import perplexity
from tests.lm.oracles import probability


@pytest.fixture
def lm():
    return estimate_lm([["a", "b", "c"], ["b", "a"]])


def test_perplexity_counts_sentence_ends_and_leaves_out_unknown_words(lm):
    figures = perplexity(lm, [["A", "b", "zebra"]], {"A": 2, "b": 3, "zebra": 5})
    whole = (
        probability(lm, ["<s>"], "a")
        * probability(lm, ["<s>", "a"], "b")
        * probability(lm, ["<unk>"], "</s>")
    )
    assert figures.perplexity == pytest.approx(whole ** (-1 / 3))
    assert figures.phone_perplexity == pytest.approx(whole ** (-1 / 5))
    assert [figures.oov_rate, *figures.hit_rates] == pytest.approx([100 / 3] * 4)


def test_a_grammar_has_a_perplexity_only_on_its_own_sentences():
    grammar = phrase_lm([["a"], ["b"], ["c"], ["d"]])
    assert perplexity(grammar, [["a"]]).perplexity == pytest.approx(2)
    with pytest.raises(InputError, match="does not accept"):
        perplexity(grammar, [["a", "b"]])
