import itertools
import math
import random

import pytest

from asr.base.errors import InputError
from asr.lexicon.files import load_lexicon
from asr.lexicon.g2p import train_g2p, with_g2p
from asr.lexicon.graphones import run_lengths
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.phones import unstressed
from asr.lm.automaton import MARKERS, SENTENCE_END, step


def lexicon_of(pairs):
    return Lexicon({word: (Pronunciation(tuple(phones)),) for word, phones in pairs})


def planted(word):
    """Soft c, silent final e, a digraph and a letter with two phones."""
    word = word.replace("ce", "se").replace("sh", "S").replace("x", "ks").replace("c", "k")
    return tuple(word.removesuffix("e"))


@pytest.fixture(scope="module")
def words():
    chance = random.Random(0)
    syllables = [c + v for c in ("c", "s", "sh", "x", "t", "m") for v in "aeio"]
    return list(dict.fromkeys("".join(chance.choices(syllables, k=3)) for _ in range(1200)))


def test_alignment_finds_planted_runs(words):
    words = ["taxi", "mote", "www", *words]
    pairs = [(word, tuple("dablyu" * 3) if word == "www" else planted(word)) for word in words]
    assert run_lengths(pairs)[:3] == [[1, 1, 2, 1], [1, 1, 1, 0], []]


def test_planted_rules_are_learned(words):
    g2p = train_g2p(lexicon_of((word, planted(word)) for word in words[100:]))
    guessed = g2p.predict(words[:100])
    assert [guessed[word][0].phones for word in words[:100]] == list(map(planted, words[:100]))


def sentence_cost(lm, words):
    state, total = lm.start, 0.0
    for word in (*words, SENTENCE_END):
        cost, state = step(lm, state, word)
        total += cost
    return total


@pytest.mark.parametrize("word", ["zob", "kep", "vud"])
def test_best_guesses_match_exhaustive_search(word):
    g2p = load_lexicon("cmudict").g2p
    models, numbered = g2p.models, list(enumerate(g2p.graphones, len(MARKERS)))
    costs = {}
    for path in itertools.product(*([(n, p) for n, (c, p) in numbered if c == x] for x in word)):
        numbers, phones = [n for n, _ in path], sum((p for _, p in path), ())
        cost = sentence_cost(models.backward, numbers[::-1])
        cost += sentence_cost(models.forward, models.unstressed[numbers].tolist())
        cost += models.primary_cost[min(sum(phone[-1] == "1" for phone in phones), 2)]
        costs[phones] = min(cost, costs.get(phones, math.inf))
    first, second = sorted(costs, key=costs.get)[:2]
    found = g2p.predict([word], guesses=20)[word]
    assert [variant.phones for variant in found[:2]] == [first, second]
    assert found[1].probability == pytest.approx(math.exp((costs[first] - costs[second]) / 2), 1e-4)


def test_a_word_is_guessed_the_same_in_any_company():
    g2p = load_lexicon("cmudict").g2p
    words = ["ation", "zation", "blation", "Blation", "ablation", "n", "station", "zorb"]
    assert g2p.predict(words, 3) == {word: g2p.predict([word], 3)[word] for word in words}


def test_held_out_english_from_a_small_lexicon():
    entries = load_lexicon("cmudict").entries
    words = random.Random(0).sample(list(entries), 5500)
    guessed = train_g2p(Lexicon({word: entries[word] for word in words[500:]})).predict(words[:500])
    right = sum(
        [*map(unstressed, guessed[word][0].phones)]
        in [[*map(unstressed, variant.phones)] for variant in entries[word]]
        for word in guessed
    )
    assert right > 0.45 * 500


def test_tiny_lexicons(caplog):
    caplog.set_level("INFO")
    lexicon = with_g2p(lexicon_of([("no", "NO"), ("<unk>", ["SPN"]), ("!sil", ["SIL"])]))
    assert lexicon.pronounce(["on", "us"]) == {"on": (Pronunciation(("O", "N")),)}
    assert not caplog.records
    assert with_g2p(lexicon_of([("w", "dablyu")])).pronounce(["ww"])["ww"][0].phones == (
        *"dablyudablyu",
    )
    assert with_g2p(lexicon_of([("<unk>", ["SPN"])])).g2p is None
    with pytest.raises(InputError, match="no words"):
        train_g2p(Lexicon({}))


def test_a_script_with_a_syllable_for_each_letter():
    lexicon = with_g2p(lexicon_of([("한", "han"), ("국", "guk"), ("한국", "hanguk")]))
    assert lexicon.pronounce(["국한"])["국한"][0].phones == tuple("gukhan")
