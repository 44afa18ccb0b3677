import math
from dataclasses import replace

import pytest

from asr.base.errors import InputError
from asr.lattice import slf
from asr.lattice.decide import decide
from asr.lattice.slf import read_slf, write_slf
from tests.lattice.oracles import WEIGHTS, damaged, random_graph, scored_sentences


@pytest.mark.parametrize("name", ["plain.slf", "packed.slf.gz"])
@pytest.mark.parametrize("words", ["abcd", ["'em", 'a"b c', "=1+1\\", "!NULL"], "é#\n'"])
def test_round_trip(tmp_path, name, words):
    graph = replace(random_graph(1), words=list(words), frame_step=0.0125)
    write_slf(tmp_path / name, graph, WEIGHTS, "../x y")
    utterance, read, weights = read_slf(tmp_path / name)
    assert (utterance, read.frame_step) == ("../x y", 0.0125)
    assert weights == pytest.approx(WEIGHTS)
    assert read.spell(slice(None)) == graph.spell(slice(None))
    for column in ("time", "source", "target", "variant", "acoustic", "language", "pronunciation"):
        assert getattr(read, column) == pytest.approx(getattr(graph, column), abs=0.0051)


@pytest.mark.parametrize("word_on", ["link", "end", "start"])
@pytest.mark.parametrize("base", [math.e, 10, 1.0001])
def test_every_convention_keeps_sentences_times_and_costs(tmp_path, word_on, base):
    graph = random_graph(2)
    write_slf(tmp_path / "a.slf", graph, WEIGHTS, word_on=word_on, base=base)
    _, read, weights = read_slf(tmp_path / "a.slf")
    assert weights == pytest.approx(WEIGHTS)
    assert [word[:3] for word in decide(read, weights)] == [w[:3] for w in decide(graph, WEIGHTS)]
    costs = [[cost for _, cost in scored_sentences(each)] for each in (read, graph)]
    assert costs[0] == pytest.approx(costs[1], abs=0.02)


HTK = """# words on nodes, in no order
VERSION=1.0 base=10 lmscale=2 wdpenalty=-1 acscale=0.5
NODES=4 LINKS=4
I=2 time=0.00 WORD=!NULL
I=0 t=0.50 W="it's so" v=2
I=3 t=0.90 W=</s>
I=1 t=0.40 W=caf\\303\\251  # HTK's UTF-8
J=0 START=2 END=0 acoustic=-10 language=-1 d=:x,0.1:
J=1 S=2 E=1 a=-14
J=2 S=0 E=3 a=-3
J=3 S=1 E=3 a=-4 l=-1
"""


@pytest.mark.parametrize("text", [HTK, "\ufeff" + HTK.replace("\n", "\r\n\r\n").strip()])
def test_htk_dialect(tmp_path, text):
    (tmp_path / "a.slf").write_bytes(text.encode())
    _, graph, weights = read_slf(tmp_path / "a.slf")
    words, costs = zip(*scored_sentences(graph, weights), strict=True)
    assert words == (["café"], ["it's so"])
    assert costs == pytest.approx([score * math.log(10) / 2 for score in (12, 9.5)])
    [word] = decide(graph, weights)
    assert (word.start, word.end, graph.variant[word.edge]) == (0, 50, 1)


def test_plain_probabilities_without_times(tmp_path):
    links = "J=0 S=0 E=1 W=a l=0.75\nJ=1 S=0 E=1 W=b l=0.25\nJ=2 S=0 E=1 W=c l=0\n"
    (tmp_path / "a.slf").write_text("base=0\nN=2 L=3\nI=0\nI=1\n" + links)
    _, graph, weights = read_slf(tmp_path / "a.slf")
    assert graph.words == ["a", "b"]
    assert decide(graph, weights)[0].confidence == pytest.approx(0.75)


def test_pocketsphinx_words_begin_at_their_nodes(shared):
    path = shared / "formats/slf/pocketsphinx_goforward.slf"
    first = decide(*read_slf(path)[1:], "consensus")[0]
    assert first.text == "go" and f"t={first.start / 100:.2f}\tW=go\t" in path.read_text()
    assert decide(*read_slf(path, "end")[1:])[0].end == first.start


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("N=0 L=0", "empty"),
        (HTK[: HTK.index("J=3")], "truncated"),
        (HTK.replace("NODES=4", "NODES=4000000000"), "truncated"),
        (HTK.replace("S=1 E=3", "S=3 E=2"), "cycle"),
        (HTK.replace("S=2 E=1", "S=2 E=0"), "disconnected"),
        ("start=0 end=1\n" + HTK, "disconnected"),
        (HTK.replace("S=1 E=3", "S=1 E=7"), "11: E="),
        (HTK.replace("a=-14", "a=-1,4"), "9: a="),
        (HTK.replace("I=1", "I=0"), "twice"),
        (HTK.replace("t=0.90", "t=0.1"), "ends before"),
        ("asrformat=99\n" + HTK, "newer"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_files_name_the_cause(tmp_path, text, cause):
    (tmp_path / "a.slf").write_text(text)
    with pytest.raises(InputError, match=rf"a\.slf.*{cause}"):
        read_slf(tmp_path / "a.slf")


def test_damage_gives_a_graph_or_a_message(tmp_path):
    path, refused = tmp_path / "a.slf", 0
    write_slf(path, random_graph(0, nodes=4, extra=2), WEIGHTS)
    texts = HTK, path.read_text()
    for seed in range(600):
        path.write_text(damaged(texts[seed < 300], seed))
        try:
            words = decide(*read_slf(path)[1:], "consensus")
        except InputError:
            refused += 1
        else:
            assert all(0 <= word.confidence <= 1 for word in words)
    assert 0 < refused < 600


def test_the_scanner_reads_what_the_general_parser_does(tmp_path, monkeypatch):
    def outcome():
        try:
            graph = read_slf(path).graph
        except InputError:
            return None
        costs = graph.costs(WEIGHTS).round(4).tolist()
        return graph.spell(slice(None)), graph.start.tolist(), graph.end.tolist(), costs

    write_slf(path := tmp_path / "a.slf", random_graph(0, nodes=4, extra=2), WEIGHTS)
    whole = path.read_text()
    assert slf._parse_ours(whole.encode(), path)
    for text in whole, *(damaged(whole, seed) for seed in range(300)):
        path.write_text(text)
        scanned = outcome()
        with monkeypatch.context() as patch:
            patch.setattr(slf, "scan_columns", lambda *_: None)
            assert outcome() == scanned
