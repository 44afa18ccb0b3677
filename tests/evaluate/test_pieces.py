import random
from functools import partial

from asr.evaluate import pieces
from asr.evaluate.alignment import align_networks
from asr.evaluate.tokens import phones
from asr.lexicon.files import load_lexicon


def test_pieces_give_the_counts_of_the_whole(monkeypatch):
    rng = random.Random(0)
    words = ["the", "a", "either", "read", "to", "two", "record", "cord", "and", "an", "family"]
    said = rng.choices(words, k=600)
    edits = ([[word], [rng.choice(words)], [], [word, "a"]] for word in said)
    heard = [word for choices in edits for word in rng.choices(choices, [80, 12, 4, 4])[0]]
    spell = partial(phones, pronunciations=load_lexicon("cmudict").pronounce(words))
    monkeypatch.setattr(pieces, "_LEAST_WORDS", 20)
    assert len(list(pieces._pieces(said, heard))) > 10
    whole, _ = align_networks(spell(said), spell(heard))
    assert pieces.align_in_pieces(said, heard, spell).counts == whole.counts
