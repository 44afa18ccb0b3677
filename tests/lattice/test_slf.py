import math
from dataclasses import replace

import pytest

from asr.base.errors import InputError
from asr.lattice import slf_fields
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
    assert slf_fields._parse_ours(whole.encode(), path)
    for text in whole, *(damaged(whole, seed) for seed in range(300)):
        path.write_text(text)
        scanned = outcome()
        with monkeypatch.context() as patch:
            patch.setattr(slf_fields, "scan_columns", lambda *_: None)
            assert outcome() == scanned


ENDS = "N=2 L=2\nI=0 t=0\nI=1 t=1\n"


def best(tmp_path, text):
    (tmp_path / "a.slf").write_text(text)
    return [word[:3] for word in decide(*read_slf(tmp_path / "a.slf")[1:])]


@pytest.mark.parametrize(
    ("header", "right", "wrong"),
    [
        ("", "a=-11 n=-1", "a=-10 n=-20"),
        ("lmscale=10", "a=-15 ngram=-1", "a=-10 ngram=-2"),
        ("lmscale=0", "a=-10 l=-20", "a=-11 l=-1"),
        ("acscale=0", "a=-99 l=-1", "a=-1 l=-2"),
        ("lmscale=0 ngscale=5", "a=-12 l=-9 n=-1", "a=-10 l=-1 n=-2"),
        ("ngscale=0", "l=-1 n=-9", "l=-2 n=-1"),
        ("x1scale=2", "a=-4 x1=-1 x2=-99", "a=-1 x1=-3"),
    ],
)
def test_every_score_counts_by_its_scale(tmp_path, header, right, wrong):
    links = f"J=0 S=0 E=1 W=wrong {wrong}\nJ=1 S=0 E=1 W=right {right}\n"
    assert best(tmp_path, f"{header}\n{ENDS}{links}") == [("right", 0, 100)]


def test_scores_on_nodes_and_a_node_without_a_time(tmp_path):
    nodes = "I=0 W=!NULL t=0\nI=1 W=wrong t=1 a=-900\nI=2 W=right t=1 a=-10\nI=3 W=!NULL\n"
    links = "J=0 S=0 E=1 l=-1\nJ=1 S=0 E=2 l=-2\nJ=2 S=1 E=3\nJ=3 S=2 E=3\n"
    assert best(tmp_path, f"N=4 L=4\n{nodes}{links}") == [("right", 0, 100)]


def chain(header, *nodes):
    lines = [f"I={n} t={time} W={word}" for n, (time, word) in enumerate(nodes)]
    lines += [f"J={n} S={n} E={n + 1}" for n in range(len(nodes) - 1)]
    return f"{header}\nN={len(nodes)} L={len(nodes) - 1}\n" + "\n".join(lines)


def test_sphinx_4_has_start_times_and_a_link_backwards(tmp_path):
    header = "VERSION=1.1\nUTTERANCE=test\nbase=1.0001\nlmscale=9.5\nstart=0\nend=1\nN=5 L=4\n"
    nodes = (
        "I=0 t=0 W=!NULL\nI=1 t=0.89 W=!NULL\nI=2 t=0.2 W=go\nI=3 t=0.5 W=on\nI=4 t=0.9 W=!NULL\n"
    )
    links = "J=0 S=0 E=2\nJ=1 S=2 E=3\nJ=2 S=3 E=4\nJ=3 S=4 E=1\n"
    assert best(tmp_path, header + nodes + links) == [("go", 20, 50), ("on", 50, 90)]


def test_the_word_of_an_outer_node_is_kept(tmp_path):
    assert best(tmp_path, chain("", (0.3, "go"), (0.5, "on"))) == [("go", 0, 30), ("on", 30, 50)]
    starts = chain("", (0, "!NULL"), (0, "go"), (0.3, "on"))  # no word can end at 0
    assert best(tmp_path, starts) == [("go", 0, 30), ("on", 30, 31)]


@pytest.mark.parametrize("pause", ["[SILENCE]", "[SENTENCE-END]", "sil", "silE", "++BREATH++"])
def test_other_recognisers_silence_is_no_word(tmp_path, pause):
    assert best(tmp_path, chain("", (0, "!NULL"), (0.2, pause), (0.5, "go"))) == [("go", 20, 50)]


def test_our_own_words_are_never_taken_for_silence(tmp_path):
    graph = replace(random_graph(1), words=["sil", "sp", "SIL", "[pause]"])
    write_slf(tmp_path / "a.slf", graph, WEIGHTS)
    assert read_slf(tmp_path / "a.slf").graph.spell(slice(None)) == graph.spell(slice(None))
