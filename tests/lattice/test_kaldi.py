import gzip
import struct

import pytest

from asr.base.errors import InputError
from asr.lattice.decide import decide
from asr.lattice.folder import read_lattices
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
        for one, other in zip(*(scored_sentences(*x[1:]) for x in (old, new)), strict=True):
            assert one[0] == other[0] and one[1] == pytest.approx(other[1], abs=1e-4)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("u\n0 1 a\n", "truncated"),
        ("u\n0 1 a\n1 0 b\n1\n", "cycle"),
        ("u\n0 1 a\n2 3 b\n3\n", "disconnected"),
        ("u\n0 1 a 1;2,\n1\n", "2: expected"),
        ("u \0B\4", "not of lattices"),
        ("u\n0 1 7\n1\n", "--symbols"),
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


def binary_lattice(key, compact):
    """`yes` (1) or `no` (2) over two frames. State 1 is the start."""

    def weight(graph, acoustic, frames):
        ids = struct.pack(f"<{frames + 1}i", frames, *[9] * frames)
        return struct.pack("<ff", graph, acoustic) + ids * compact

    def state(final, *arcs):
        packed = (
            struct.pack("<ii", word if compact else 9, word) + cost + struct.pack("<i", target)
            for word, cost, target in arcs
        )
        return final + struct.pack("<q", len(arcs)) + b"".join(packed)

    names = b"vector", b"compactlattice44" if compact else b"lattice4"
    header = struct.pack("<i", 2125659606) + b"".join(struct.pack("<i", len(x)) + x for x in names)
    never = weight(float("inf"), float("inf"), 0)
    return (
        f"{key} ".encode()
        + header
        + struct.pack("<iiQqqq", 2, 0, 0, 1, 3, 0)
        + state(never, (0, weight(0, 0, 1), 2))
        + state(never, (1, weight(1, 20, 1), 0), (2, weight(4, 0, 1), 0))
        + state(weight(0.5, 0, 0))
    )


@pytest.mark.parametrize("compact", [True, False])
def test_a_chain_models_decode_folder(tmp_path, compact):
    for name in ("graph", "decode"):
        (tmp_path / name).mkdir()
    (tmp_path / "graph/words.txt").write_text("<eps> 0\nyes 1\nno 2\n")
    for job, keys in ((2, "ab"), (10, "c")):
        content = b"".join(binary_lattice(key, compact) for key in keys)
        (tmp_path / f"decode/lat.{job}.gz").write_bytes(gzip.compress(content))
    lattices = list(read_lattices(tmp_path / "decode"))
    assert [each.utterance for each in lattices] == ["a", "b", "c"]
    assert scored_sentences(*lattices[2][1:]) == [(["no"], 4.5), (["yes"], 3.5)]

    def seconds(**options):
        graph = next(read_lattices(tmp_path / "decode/lat.2.gz", **options)).graph
        return graph.seconds(graph.frames)

    assert (seconds(), seconds(frame_step=0.04)) == (0.02, 0.08)
    (tmp_path / "frame_subsampling_factor").write_text("3\n")
    assert seconds() == 0.06


def test_a_damaged_binary_archive_keeps_what_is_before(tmp_path):
    (tmp_path / "words.txt").write_text("yes 1\nno 2\n")
    first, second = binary_lattice("a", True), binary_lattice("b", True)
    for place in range(1, len(second)):
        for rest in (b"", b"\xff" + second[place + 1 :]):
            (tmp_path / "x.ark").write_bytes(first + second[:place] + rest)
            found = list(read_kaldi(tmp_path / "x.ark", skipped=(skipped := [])))
            assert found[0].utterance == "a" and (skipped or rest)
