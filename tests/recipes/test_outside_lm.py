import pytest

SENTENCES = ["i saw the cat", "i saw the cap", "i saw", "", "eye sore the cat"]


def test_the_prefix_tree_scores_as_each_sentence_alone():
    torch, _ = pytest.importorskip("torch"), pytest.importorskip("transformers")
    from recipes.outside_lm.scorer import CausalScorer, as_written

    try:
        scorer = CausalScorer("distilbert/distilgpt2")
    except OSError:
        pytest.skip("the model hub cannot be reached")
    for sentence, score in zip(SENTENCES, scorer(SENTENCES), strict=True):
        tokens = [scorer.tokenizer.bos_token_id, *scorer.tokenizer.encode(as_written(sentence))]
        with torch.no_grad():
            alone = scorer.network(torch.tensor([tokens[:-1]])).logits[0].log_softmax(1)
        assert score == pytest.approx(float(alone[range(len(alone)), tokens[1:]].sum()), abs=1e-2)
