import json
import zlib

import pytest

import asr
from asr.evaluate.origin import read_record
from asr.lattice.graph import concatenate, pause_graph
from asr.lattice.silence import drop_redundant_silence
from tests.lattice.oracles import WEIGHTS, all_paths, graph_of, path_cost, random_graph


def arbitrary(sentences):
    return [-(zlib.crc32(each.encode()) % 1000) / 100 for each in sentences]


def likes_cats(sentences):
    return [-1.0 if "cat" in each else -4.0 for each in sentences]


def doubt(margin=1.0):
    return graph_of((0, 30, "of_the", 0), (30, 60, "cap", 1), (30, 60, "cat", 1 + margin))


def text(folder):
    return (folder / "text").read_text()


@pytest.fixture
def scored(run_asr, tmp_path):
    """A folder's lists as the command prints them, with scores added."""

    def scored(folder, *options):
        printed = run_asr("lattice", "nbest", folder, "--format", "json", *options)[1]
        lists = [json.loads(line) for line in printed.splitlines()]
        for sentence in (x for each in lists for x in each["sentences"]):
            (sentence["log_probability"],) = likes_cats([sentence["text"]])
        return lists

    return scored


def save(path, lists):
    path.write_text("".join(json.dumps(each) + "\n" for each in lists))
    return path


def test_rescoring_agrees_with_brute_force(store, tmp_path):
    folder = store("in", {f"u{seed}": random_graph(seed) for seed in range(25)}, WEIGHTS)
    batches = []

    def scorer(sentences):
        batches.append(sentences)
        return arbitrary(sentences)

    mix = asr.Interpolation(0.7, lm_weight=5, word_penalty=-0.3)
    result = asr.rescore_nbest(folder, scorer, tmp_path / "out", mix, n=10_000, batch_size=50)
    assert max(map(len, batches)) <= 50 and all(len(set(x)) == len(x) for x in batches)
    for name, graph, _ in asr.read_lattices(folder):
        graph, best = drop_redundant_silence(graph), {}
        for path in sorted(all_paths(graph), key=lambda path: -path_cost(graph, path)):
            sentence = " ".join(graph.spell(path))
            change = -arbitrary([sentence])[0] - graph.language[path].sum()
            best[sentence] = path_cost(graph, path, asr.Weights(5, -0.3)) + 0.7 * change
        assert " ".join(x.word for x in result.words[name]) == min(best, key=best.get)
    assert asr.Interpolation.of_folder(tmp_path / "out") == mix


def test_the_lists_give_each_cost_apart(store, scored):
    (listed,) = scored(store("in", {"u": random_graph(3)}, WEIGHTS), "-n", 5)
    assert len(listed["sentences"]) == 5 and listed["weights"] == pytest.approx(WEIGHTS._asdict())
    for x in listed["sentences"]:
        total = x["acoustic"] / 7 + x["language"] + x["pronunciation"] + 0.4 * x["words"]
        assert x["cost"] == pytest.approx(total, abs=0.01)


def test_scores_come_back_tuned_into_an_ordinary_result(store, scored, tmp_path, run_asr):
    dev = store("dev", {f"u{i}": doubt(0.5 + i) for i in range(6)})
    (ref := tmp_path / "ref").write_text("".join(f"u{i} of the cat\n" for i in range(6)))
    lists, tuned, out = save(tmp_path / "dev.jsonl", scored(dev)), tmp_path / "t", tmp_path / "o"
    status, _, _ = run_asr("lattice", "rescore-nbest", dev, lists, "-o", tuned, "--ref", ref)
    assert status == 0 and asr.score_files(ref, tuned).counts.errors == 0
    assert asr.Interpolation.of_folder(tuned) == asr.tune_interpolation(dev, likes_cats, ref)

    test = store("test", {"v": doubt(4), "w": doubt()}, start=10, rejected="w")
    (lists := tmp_path / "test.json").write_text(json.dumps(scored(test), indent=2), "utf-8-sig")
    assert run_asr("lattice", "rescore-nbest", test, lists, "-o", out, "--tuned", tuned)[0] == 0
    assert text(out) == "v of the cat\nw\n" and read_record(out).steps == ("rescore-nbest",)
    assert (out / "words.ctm").read_text().splitlines()[2].startswith("talk B 10.300 0.300 cat 0.")
    assert run_asr("lattice", "nbest", out, "-n", 1)[1].endswith("of_the cat\n")
    assert run_asr("lattice", "rescore-nbest", test, lists, "-o", out, "--share", 0)[0] == 0
    assert text(out) == "v of the cap\nw\n"


def test_long_speech_has_a_list_for_each_piece(store, scored, tmp_path):
    sentence = concatenate([doubt(), graph_of((0, 1900, "and", 0)), graph_of((0, 40, "so", 0))])
    folder = store("in", {"u": concatenate([sentence, pause_graph(50)] * 9)})
    lists = scored(folder, "-n", 2)
    assert [x["sentences"][0]["text"] for x in lists] == ["of the cap and so"] * 9
    (ref := tmp_path / "ref").write_text("u\t" + "of the cat and so " * 9)
    for scorer in likes_cats, save(tmp_path / "lists", lists):
        mix = asr.tune_interpolation(folder, scorer, ref, n=2)
        words = asr.rescore_nbest(folder, scorer, tmp_path / "out", mix, n=2).words["u"]
        assert asr.score_files(ref, tmp_path / "out").counts.errors == 0
        assert words[-1].start == pytest.approx(8 * 20.5 + 19.6)


def test_an_utterance_without_fitting_scores_keeps_its_words(store, scored, tmp_path, run_asr):
    folder = store("in", dict.fromkeys("uvw", doubt()))
    lists = scored(folder)[:2]
    lists[1]["sentences"][1]["text"] = "of the cats"
    path = save(tmp_path / "lists", lists)
    status, _, errors = run_asr("lattice", "rescore-nbest", folder, path, "-o", tmp_path / "out")
    assert status == 3 and "`of the cats` is not among" in errors and "no scores" in errors
    assert text(tmp_path / "out") == "u of the cat\nv of the cap\nw of the cap\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("u\t1\t2.0\tof the cap", "expected the JSON"),
        ('\n{"id": "u", "sentences": [{"text": "of the cap"}]}', "2.*missing.*log_probability"),
        ('{"id": "u", "sentences": [{"text": "a", "log_probability": 7}]}', "negate a cost"),
        ('{"id": "u", "sentences": [{"text": "a", "log_probability": NaN}]}', "not nan"),
        ('{"id": "x", "sentences": [{"text": "a", "log_probability": -1}]}', "fits none"),
        ("", "fits none"),
    ],
)
def test_bad_lists_are_refused(store, tmp_path, content, message):
    (path := tmp_path / "lists").write_text(content)
    with pytest.raises(asr.InputError, match=message):
        asr.rescore_nbest(store("in", {"u": doubt()}), path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("scorer", [None, lambda x: -1.0, lambda x: [-1], lambda x: [1, 2]])
def test_bad_scorers_are_refused(store, tmp_path, scorer):
    with pytest.raises(asr.InputError):
        asr.rescore_nbest(store("in", {"u": doubt()}), scorer, tmp_path / "out")


def test_silence_needs_no_scorer(store, tmp_path):
    folder = store("in", {"u": pause_graph(60)})
    (ref := tmp_path / "ref").write_text("u\t\n")
    mix = asr.tune_interpolation(folder, pytest.fail, ref)
    assert asr.rescore_nbest(folder, pytest.fail, tmp_path / "out", mix).words == {"u": []}


def test_an_impossible_sentence_loses(store, tmp_path):
    folder = store("in", {"u": doubt(9)})
    asr.rescore_nbest(folder, lambda _: [float("-inf"), -50], tmp_path / "out")
    assert text(tmp_path / "out") == "u of the cat\n"
