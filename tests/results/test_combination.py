import json
from collections import Counter
from dataclasses import replace
from math import log

import numpy as np
import pytest

import asr
from asr.evaluate.origin import read_record
from asr.lattice.union import UNION_WEIGHTS, union
from asr.results.spellings import common_spellings
from tests.lattice.oracles import WEIGHTS, graph_of, path_posteriors, random_graph


def choice(frames=60, **words):
    """`the`, and then one of the words with its probability."""
    rivals = ((frames // 2, frames, word, -log(p)) for word, p in words.items())
    return graph_of((0, frames // 2, "the", 0), *rivals)


def text(folder):
    return (folder / "text").read_text()


@pytest.mark.parametrize("seed", range(20))
def test_a_union_averages_the_posteriors_of_sentences(seed):
    graphs = random_graph(seed), replace(random_graph(seed + 50), frame_step=0.03)
    weights, shares = (WEIGHTS, asr.Weights(3, -1, 1.3)), (1, 3)
    respelling = {"a": ["a"], "b": ["a", "c", "x"], "c": ["c"], "d": []}
    expected, found = Counter(), Counter()
    for graph, own, share in zip(graphs, weights, shares, strict=True):
        for path, p in path_posteriors(graph, own):
            expected[tuple(x for w in graph.spell(path) for x in respelling[w])] += p * share / 4
    joined = union(list(map(asr.Posteriors, graphs, weights)), shares, [respelling] * 2)
    for path, p in path_posteriors(replace(joined), UNION_WEIGHTS):
        found[tuple(joined.spell(path))] += p
    assert dict(found) == pytest.approx(dict(expected), abs=1e-5)
    assert joined.frames == max(graphs[0].frames, 3 * graphs[1].frames)


def test_the_word_that_both_ranked_second_wins(store, tmp_path, run_asr):
    a = store("a", {"u": choice(cap=0.6, cat=0.4)}, start=10)
    b = store("b", {"u": replace(choice(20, CUT=0.6, CAT=0.4), frame_step=0.03)})
    out = tmp_path / "out"
    assert run_asr("combine", a, b, "-o", out)[0] == 0
    assert text(out) == "u the cat\n"
    assert (out / "words.ctm").read_text().splitlines()[1].startswith("talk B 10.300 0.300 cat 0.")
    assert run_asr("lattice", "best", out, "--format", "ctm")[1] == (out / "words.ctm").read_text()
    slots = json.loads(run_asr("lattice", "confusion", out)[1])["slots"]
    assert [each["posterior"] for each in slots[1]] == pytest.approx([0.4, 0.3, 0.3], abs=0.01)
    (tmp_path / "ref").write_text("u\tthe cat\n")
    figures = json.loads(run_asr("score", tmp_path / "ref", out, "--json")[1])
    assert figures["wer"] == 0 and "nce" in figures and str(b) in figures["origin"]["systems"]
    assert run_asr("combine", a, b, "-o", out, "--weights", "9,1")[0] == 0
    assert text(out) == "u the cap\n"


def test_shares_survive_the_huge_costs_of_long_speech(store, tmp_path):
    def long(word, cost):
        graph = graph_of(*((10 * i, 10 * i + 10, word, 1) for i in range(500)))
        return replace(graph, acoustic=np.full(500, cost, np.float32))

    systems = store("a", {"u": long("x", 777777.7)}), store("b", {"u": long("y", -33333.3)})
    asr.combine_graphs(systems, tmp_path / "out", [0.52, 0.48])
    _, graph, weights = next(asr.read_lattices(tmp_path / "out"))
    assert asr.Posteriors(graph, weights).edge.max() == pytest.approx(0.52, abs=0.005)


def test_spellings_are_made_alike():
    first = ["Sie", "sie", "well-known", "to-day", "of_the", "[noise]", "don't"]
    ours, theirs = common_spellings([first, ["SIE", "WELL", "TO-DAY", "DON’T", "NEW", "."]])
    assert [*ours.values()] == [
        ["Sie"], ["sie"], ["well", "known"], ["to-day"], ["of", "the"], [], ["don't"],
    ]  # fmt: skip
    assert [*theirs.values()] == [["sie"], ["well"], ["to-day"], ["don't"], ["new"], []]
    assert common_spellings([["THE", "<unk>"], ["the", "cat"]])[1] == {
        "the": ["THE"],
        "cat": ["CAT"],
    }


def test_missing_damaged_and_rejected_utterances(store, tmp_path, run_asr, caplog):
    a = store("a", {"u": choice(a=1), "v": choice(a=1), "w": choice(a=1)}, start=0, rejected="wz")
    b = store("b", {"t": choice(b=1), "u": choice(a=1), "v": choice(b=1), "w": choice(b=1)})
    (b / "lattices" / "v.slf.gz").write_text("junk")
    status, _, errors = run_asr("combine", a, b, "-o", tmp_path / "out")
    assert status == 3 and "skipped v" in errors and "lack 3" in caplog.text
    assert text(tmp_path / "out") == "t the b\nu the a\nv the a\nw the b\nz\n"


def test_silence(store, tmp_path):
    quiet = graph_of((0, 60, None, 0))
    systems = store("a", {"u": quiet, "v": quiet}), store("b", {"u": quiet, "v": choice(cat=1)})
    asr.combine_graphs(systems, tmp_path / "out", [1, 2])
    assert text(tmp_path / "out") == "u\nv the cat\n"


def test_graphs_of_other_speech_are_left_out(store, tmp_path):
    a = store("a", {"u": choice(300, cat=1)}, start=0)
    moved, fast = store("b", {"u": choice(300, x=1)}, start=5), store("c", {"u": choice(100, x=1)})
    result = asr.combine_graphs([a, moved, fast], tmp_path / "out", [1, 9, 9])
    assert text(tmp_path / "out") == "u the cat\n"
    assert "corpora differ" in result.skipped[0].reason and "frame step" in result.skipped[1].reason


def test_grammars_keep_to_their_sentences(store, tmp_path):
    sentences = "turn on", "switch off", "turn up", "push off"
    graphs = [graph_of((0, 30, a, 0), (30, 60, b, 0)) for a, b in map(str.split, sentences)]
    systems = [store(f"s{i}", {"u": x}, start=0, is_grammar=True) for i, x in enumerate(graphs)]
    asr.combine_graphs(systems, tmp_path / "out")
    assert text(tmp_path / "out")[2:-1] in sentences
    assert read_record(tmp_path / "out").is_grammar


def test_bad_input_is_refused_and_nothing_is_lost(store, tmp_path, run_asr):
    a, b = store("a", {"u": choice(x=1)}), store("b", {"v": choice(x=1)})
    (ctm := tmp_path / "x.ctm").write_text("u 1 0.0 0.1 x\n")
    out = tmp_path / "out"
    for arguments, message in [
        ((a, "-o", out), "two or more"),
        ((a, b, "-o", out), "no utterance id"),
        ((a, ctm, "-o", out), "asr rover"),
        ((a, tmp_path / "none", "-o", out), "none"),
        ((a, a, "-o", out, "--weights", "1"), "2 systems, but 1"),
        ((a, a, "-o", out, "--weights", "1,nan"), "above 0"),
        ((b, a, "-o", a), "input's graphs"),
    ]:
        status, _, errors = run_asr("combine", *arguments)
        assert status == 2 and message in errors
    assert not out.exists() and not (a / "text").exists()
