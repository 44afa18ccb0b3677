import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from asr.acoustic.phones import TOPOLOGIES, PhoneSet
from asr.base.fingerprint import fingerprint
from asr.base.workers import Workers
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.search.phone_graph import PAUSE, transcript_graph
from asr.search.vocabulary import transcript_vocabulary
from asr.train import tasks
from asr.train.extraction import extract_corpus
from asr.train.loop import run_stages, train_acoustics
from asr.train.masks import unit_weights
from asr.train.recipe import Size, Stage
from asr.train.shards import Example, read, write

# No phone occurs twice in a pronunciation, so a unit's phone tells its place.
VARIANTS = {"a": ["A"], "bee": ["BE", "EB"], "dog": ["DOG", "DA", "GODEB"]}
LEXICON = Lexicon({w: tuple(Pronunciation(tuple(v)) for v in VARIANTS[w]) for w in VARIANTS})
PHONES = PhoneSet.of(LEXICON.phones, TOPOLOGIES["three-state"], TOPOLOGIES["mesh"])
VOCABULARY = transcript_vocabulary(VARIANTS, LEXICON, PHONES)
SPELLINGS = [variant for word in VOCABULARY.words for variant in VARIANTS[word]]

weights = st.sampled_from([0.0, 0.25, 1.0])
trusts = weights | st.lists(weights, min_size=1, max_size=4)
transcripts = st.lists(st.tuples(st.sampled_from(list(VARIANTS)), trusts), max_size=4)


@given(st.lists(transcripts, min_size=1, max_size=3))
def test_each_unit_has_the_weight_of_its_phone_and_a_pause_that_of_its_neighbours(pairs):
    examples = [Example(None, [w for w, _ in each], [t for _, t in each]) for each in pairs]
    numbers = [[VOCABULARY.index[word] for word in each.words] for each in examples]
    graph, expected = transcript_graph(numbers, VOCABULARY, PHONES), []
    for number, example in enumerate(examples):
        trust, gap = [np.atleast_1d(each) for each in example.weights], 0
        for unit in range(*graph.first_unit[number : number + 2]):
            if (token := graph.token[unit]) == PAUSE:
                before, after = trust[max(gap - 1, 0) : gap], trust[gap : gap + 1]
                expected.append(min([t[-1] for t in before] + [t[0] for t in after], default=0))
                gap += 1
            else:
                spelling = SPELLINGS[graph.pronunciation[unit]]
                middle = spelling.index(PHONES.names[graph.contexts.phone[unit]]) + 0.5
                expected.append(trust[token][int(middle / len(spelling) * len(trust[token]))])
    assert unit_weights(examples, graph, VOCABULARY).tolist() == expected


def test_rejected_frames_count_in_no_estimate(few_examples, short_recipe, tmp_path, monkeypatch):
    """Once aligned, their features are replaced by nonsense, and the model stays the same."""
    examples, lexicon = few_examples
    start = train_acoustics(examples, lexicon, short_recipe.until("mono"), tmp_path, Workers(1))
    masked = [e._replace(weights=[n % 3 > 0 for n in range(len(e.words))]) for e in examples]
    shards = extract_corpus(masked, short_recipe.mfcc, tmp_path, Workers(1)).shards
    steps = "align", "tie", "grow", "lda", "update"
    stages = [Stage("masked", steps, states=Size(150), gaussians=Size(300), splice=4)]
    realign, spoiled = tasks.realign, []

    def realign_and_spoil(*arguments):
        shard, counts = realign(*arguments)
        rejected = shard.frames().weight == 0
        # Splicing and derivatives spread a frame over four on each side.
        deep = np.convolve(rejected, np.ones(9), "same") == 9
        for path, name, frames in (
            (shard.features, "features", rejected),
            (shard.cepstra, "values", deep),
        ):
            arrays = read(path)
            arrays[name][frames] = 99
            write(path, **arrays)
        spoiled.append(deep.sum())
        return shard, counts

    clean = run_stages(start.acoustics, shards, lexicon, stages, tmp_path / "a", Workers(1))
    monkeypatch.setattr(tasks, "realign", realign_and_spoil)
    dirty = run_stages(start.acoustics, shards, lexicon, stages, tmp_path / "b", Workers(1))
    assert sum(spoiled) > 1000
    assert fingerprint(dirty.acoustics) == fingerprint(clean.acoustics)
    kept = clean.acoustics.model.occupancy.sum() / start.acoustics.model.occupancy.sum()
    assert 0.4 < kept < 0.75
