import pytest

from asr.base.errors import InputError
from asr.lattice.decide import decide
from asr.lattice.foreign import Lattice
from asr.lattice.kaldi import read_kaldi, write_kaldi
from tests.lattice.oracles import WEIGHTS, damaged, random_graph, scored_sentences

PLAIN = "one\n5 1 7 yes 1,20\n5 1 8 no 2,0\n5 1 8 so Infinity,0\n1 2 9 0\n2 0.5,10\n1 9,0\n\n"
COMPACT = "7\n0 1 yes 1,20,4_4\n0 1 no\n1 2 0 0,0,\n2 0.5,10,3\n"


def read(tmp_path, text, **options):
    (tmp_path / "a.ark").write_text(text)
    return list(read_kaldi(tmp_path / "a.ark", **options))


def test_the_sample(shared):
    folder = shared / "formats/kaldi_lattice"
    [(utterance, graph, weights)] = read_kaldi(folder / "lattice.ark.txt", folder / "words.txt")
    words = decide(graph, weights)
    assert (utterance, " ".join(w.text for w in words)) == (
        "lat1",
        "the dog is the man's best friend",
    )
    assert words[1][1:3] == (4, 8) and words[1].confidence == pytest.approx(0.8)


def test_both_kinds_with_final_weights(tmp_path):
    plain, compact = read(tmp_path, PLAIN + COMPACT)
    assert [cost for _, cost in scored_sentences(*plain[1:])] == [3.5, 11, 4.5, 12]
    assert scored_sentences(*compact[1:]) == [(["no"], 1.5), (["yes"], 4.5)]
    assert (plain.graph.frames, compact.graph.frames, compact.utterance) == (2, 3, "7")


def test_round_trip(tmp_path):
    lattices = [Lattice(f"u{seed}", random_graph(seed), WEIGHTS) for seed in range(3)]
    write_kaldi(tmp_path / "a.ark", lattices, tmp_path / "words.txt")
    again = read_kaldi(tmp_path / "a.ark", tmp_path / "words.txt")
    for old, new in zip(lattices, again, strict=True):
        assert new.utterance == old.utterance
        assert new.graph.time.tolist() == old.graph.time.tolist()
        for one, other in zip(*map(scored_sentences, (old.graph, new.graph)), strict=True):
            assert one[0] == other[0] and one[1] == pytest.approx(other[1], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("u\n0 1 a\n", "truncated"),
        ("u\n0 1 a\n1 0 b\n1\n", "cycle"),
        ("u\n0 1 a\n2 3 b\n3\n", "disconnected"),
        ("u\n0 1 a 1;2,\n1\n", "2: expected"),
        ("u \0B\4", "binary"),
    ],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=rf"a\.ark.*{cause}"):
        read(tmp_path, text)


def test_one_bad_entry_stops_nothing(tmp_path):
    skipped = []
    assert len(read(tmp_path, "failed\n\n" + PLAIN, skipped=skipped)) == 1
    assert [name for name, _ in skipped] == ["failed"]


def test_damage_gives_a_graph_or_a_message(tmp_path):
    refused = 0
    for seed in range(400):
        try:
            for _, graph, weights in read(tmp_path, damaged(PLAIN + COMPACT, seed)):
                assert all(0 <= word.confidence <= 1 for word in decide(graph, weights, "tfer"))
        except InputError:
            refused += 1
    assert 0 < refused < 400
