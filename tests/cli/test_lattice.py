import json
from math import log

import numpy as np
import pytest
import soundfile

from asr.evaluate.origin import (
    DecodeRecord,
    Place,
    RecordedDecision,
    Source,
    read_record,
    write_report,
)
from asr.lattice.folder import lattice_path, read_lattices
from asr.lattice.graph import Weights
from asr.lattice.slf import write_slf
from tests.lattice.oracles import graph_of


@pytest.fixture
def out(tmp_path):
    rivals = (30, 60, "cat", -log(0.7)), (30, 60, "cap", -log(0.3))
    graphs = {
        "../x": graph_of((0, 30, "the", 0), *rivals, (60, 70, None, 0)),
        "y": graph_of((0, 50, '$a"b$', 0)),
    }
    for name, graph in graphs.items():
        write_slf(lattice_path(tmp_path / "out", name), graph, Weights(), name)
    (tmp_path / "ref").write_text("../x The cap.\ny other words\n")
    return tmp_path / "out"


@pytest.fixture
def run(run_asr):
    def run(*arguments):
        status, stdout, stderr = run_asr("lattice", *arguments)
        assert status == 0, stderr
        return stdout

    return run


def test_stats_and_oracle(run, out):
    figures = json.loads(run("stats", out, "--ref", out.parent / "ref", "--json"))
    assert (figures["density"], figures["graph_error_rate"]) == (5 / 4, 50)
    assert run("oracle", out, "--ref", out.parent / "ref").startswith("../x the cap\n")


def test_sentences_and_confidence(run, out):
    assert run("best", out, "--decision", "consensus") == '../x the cat\ny $a"b$\n'
    ctm = run("best", out, "--format", "ctm", "--confidence", "edge", "--posterior-scale", "2")
    assert ctm.splitlines()[1].startswith("../x A 0.300 0.300 cat 0.84")
    words = json.loads(run("best", out, "--format", "json", "--threshold", "0.8").split("\n")[0])
    assert [word["tag"] for word in words["words"]] == ["correct", "false"]
    assert run("nbest", out).splitlines()[1] == "../x\t2\t1.204\tthe cap"
    slots = json.loads(run("confusion", out).splitlines()[0])["slots"]
    assert [[rival["word"] for rival in slot] for slot in slots] == [["the"], ["cat", "cap"]]
    assert run("search", out, "The cap", "dog") == "../x\t0.00\t0.60\t0.300\tThe cap\n"


def test_prune_reduce_and_rescore(run, run_asr, out, tmp_path):
    run("prune", out, "-o", tmp_path / "pruned", "--beam", "0.5")
    assert "cap" not in run("nbest", tmp_path / "pruned")
    (tmp_path / "text").write_text("the cap\n" * 9 + "a cat\n")
    run_asr("lm", "train", tmp_path / "text", "-o", tmp_path / "lm")
    run("reduce", out, "-o", tmp_path / "reduced")
    run("rescore", tmp_path / "reduced", "--lm", tmp_path / "lm", "-o", tmp_path / "new")
    assert run("best", tmp_path / "new").startswith("../x the cap\n")


def test_convert(run, run_asr, out, tmp_path):
    run("convert", out, "-o", tmp_path / "k.ark")
    assert run("best", tmp_path / "k.ark", "--symbols", tmp_path / "k.ark.words.txt") == run(
        "best", out
    )
    run("convert", out, "-o", tmp_path / "f", "--to", "openfst")
    assert (tmp_path / "f/y.fst.txt").read_text() == "0\t1\t4\t4\t0\n1\n"
    assert (tmp_path / "f/words.txt").read_text().endswith('$a"b$ 4\n')
    run("convert", lattice_path(out, "y"), "-o", tmp_path / "y.dot")
    assert r'label="$a\"b$ 1.00"' in (tmp_path / "y.dot").read_text()
    run("convert", out, "-o", tmp_path / "nodes", "--word-on", "start")
    assert [each.utterance for each in read_lattices(tmp_path / "nodes")] == ["../x", "y"]
    assert run_asr("lattice", "convert", out, "-o", tmp_path / "one.slf")[0] == 2


def test_plot(run, out, tmp_path):
    (out / "lattices" / "a.slf").write_text("damaged, but never read")
    soundfile.write(tmp_path / "a.wav", np.sin(np.arange(8000) ** 1.5 / 99) / 2, 16000)
    run("plot", out, "--id", "y", "--audio", tmp_path / "a.wav", "-o", tmp_path / "y.svg")
    picture = (tmp_path / "y.svg").read_text()
    assert "<image" in picture and picture.count('$a"b$') == 2


def test_a_bad_graph_is_skipped_in_a_folder_and_refused_alone(run_asr, out):
    bad = lattice_path(out, "y")
    bad.write_bytes(bad.read_bytes()[:-20])
    status, stdout, stderr = run_asr("lattice", "best", out)
    assert (status, stdout) == (3, "../x the cat\n") and "y.slf.gz" in stderr
    assert run_asr("lattice", "stats", bad)[0] == 2
    assert run_asr("lattice", "stats", out.parent)[0] == 2


CTM = "call B 10.000 0.300 the 0.91\ncall B 10.300 0.300 cat 0.62\ncall B 20.000 0.500 dog 0.73\n"


@pytest.fixture
def decoded(tmp_path):
    """A decode folder of two segments of a call, and one that a grammar rejected."""
    folder, rivals = tmp_path / "decoded", ((30, 60, "cat", 0.3), (30, 60, "cap", 1.2))
    graphs = {"u1": graph_of((0, 30, "the", 0), *rivals), "u2": graph_of((0, 50, "dog", 0))}
    for name, graph in (graphs | {"u3": graphs["u2"]}).items():
        write_slf(lattice_path(folder, name), graph, Weights(), name)
    (folder / "text").write_text("u1 the cat\nu2 dog\nu3\n")
    (folder / "words.ctm").write_text(CTM)
    record = DecodeRecord(
        model=Source("/models/en", "0"),
        decision=RecordedDecision(*Weights(), "consensus", 0.05),
        utterances={f"u{n}": Place("call", "B", 10 * n, 10 * n + 1) for n in (1, 2, 3)},
    )
    write_report(folder, record, rejected=["u3"])
    (tmp_path / "ref.stm").write_text("call B ann 0 15 the cap\ncall B ann 15 40 dog\n")
    return folder


def test_best_gives_the_decodes_own_result(run, decoded):
    assert run("best", decoded) == (decoded / "text").read_text()
    for same in ((), ("--decision", "consensus", "--lm-weight", 16)):
        assert run("best", decoded, "--format", "ctm", *same) == CTM
    assert run("best", lattice_path(decoded, "u2"), "--format", "ctm") == CTM.splitlines(True)[2]
    assert run("search", decoded, "dog").split()[::5] == ["u2"]


@pytest.mark.parametrize("option", [("--decision", "map"), ("--lm-weight", 9)])
def test_other_settings_keep_the_recording_channel_and_clock(run, decoded, option):
    lines = run("best", decoded, "--format", "ctm", *option).splitlines()
    assert [line.split()[:5] for line in lines] == [x.split()[:5] for x in CTM.splitlines()]
    assert lines != CTM.splitlines()


def test_derived_folders_carry_the_record_and_are_scored(run, run_asr, decoded, tmp_path):
    (lm := tmp_path / "lm.txt").write_text("the cap\ndog\n")
    run("prune", decoded, "--beam", 5, "-o", tmp_path / "pruned")
    run("rescore", tmp_path / "pruned", "--lm", lm, "-o", tmp_path / "new")
    record = read_record(tmp_path / "new")
    assert (record.steps, record.rescoring_lm) == (("prune", "rescore"), Source.of_file(lm))
    status, out, _ = run_asr("compare", tmp_path / "ref.stm", decoded, tmp_path / "new", "--json")
    old, new = json.loads(out)["first"], json.loads(out)["second"]
    assert (status, old["substitutions"], new["wer"]) == (0, 1, 0)
    assert (old["origin"]["model"], new["origin"]["rescoring_lm"]) == ("/models/en", str(lm))


def test_edited_text_is_what_is_scored(run, run_asr, decoded, tmp_path):
    (decoded / "text").write_text("u1 the cap\nu2 a dog\nu3 barks\n")
    figures = json.loads(run_asr("score", tmp_path / "ref.stm", decoded, "--json")[1])
    assert (figures["correct"], figures["insertions"]) == (3, 2)
    assert run("best", decoded, "--format", "ctm") == CTM


def test_a_version_1_folder_gives_its_own_ctm_too(run, decoded):
    (decoded / "report.json").write_text('{"format": "asr decode folder", "version": 1}')
    assert run("best", decoded, "--format", "ctm") == CTM


def test_no_graph_of_an_earlier_run_remains(run, run_asr, out, decoded, tmp_path):
    for source in (decoded, out):
        run("prune", source, "--beam", 5, "-o", tmp_path / "pruned")
    assert run("best", tmp_path / "pruned") == run("best", out)
    assert read_record(tmp_path / "pruned") is None
    assert run_asr("lattice", "prune", decoded, "--beam", 5, "-o", out)[0] == 2  # not ours


def test_kaldi_gets_the_word_penalty(run, tmp_path):
    graph = graph_of((0, 30, "to", 0), (30, 60, "day", 0), (0, 60, "today", 1))
    write_slf(tmp_path / "a.slf", graph, Weights(word_penalty=2))
    run("convert", tmp_path / "a.slf", "--to", "kaldi", "-o", tmp_path / "kaldi")
    assert run("best", tmp_path / "kaldi") == "a today\n"
