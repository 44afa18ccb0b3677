import json

import pytest


@pytest.fixture
def listed(tmp_path):
    (tmp_path / "dict").write_text("tent T EH N T\nnets N EH T S\nsense S EH N S\n")
    return tmp_path / "dict"


def test_pronounce_guesses_and_lists_failures(run_asr, listed):
    status, out, err = run_asr("lexicon", "pronounce", listed, "Tent,", "ten", "zoo")
    assert (status, out) == (3, "Tent\tT EH N T\nten\tT EH N\n")
    assert "skipped zoo" in err


def test_a_trained_folder_serves_as_a_lexicon(run_asr, listed, tmp_path):
    assert run_asr("lexicon", "train-g2p", listed, "-o", tmp_path / "g2p")[0] == 0
    assert run_asr("lexicon", "pronounce", tmp_path / "g2p", "ten")[:2] == (0, "ten\tT EH N\n")


def test_convert_applies_rules(run_asr, listed, tmp_path):
    assert run_asr("lexicon", "convert", listed, "--rules", "english", "-o", tmp_path / "x")[0] == 0
    assert "sense\t0.3\tS EH N T S\n" in (tmp_path / "x").read_text()


def test_check(run_asr, listed, tmp_path):
    (tmp_path / "text").write_text("Nets, nets and tent")
    (tmp_path / "phones").write_text("T\nEH\nN\n")
    options = "--text", tmp_path / "text", "--phones", tmp_path / "phones", "--json"
    status, out, _ = run_asr("lexicon", "check", listed, *options)
    report = json.loads(out)
    assert (status, report["missing_rate"], report["missing_words"]) == (3, 25, {"and": 1})
    assert report["unknown_phones"] == {"S": ["nets", "sense"]}
    assert run_asr("lexicon", "check", listed, "--phones", listed)[0] == 0
    assert run_asr("lexicon", "check", tmp_path / "absent")[0] == 2


def test_check_against_the_bundled_model_and_with_swapped_columns(run_asr, tmp_path):
    (path := tmp_path / "dict").write_text("tent\tT EH1 N T\nloch\tL AO1 X\n")
    status, out, _ = run_asr("lexicon", "check", path, "--phones", "bundled", "--json")
    assert (status, json.loads(out)["unknown_phones"]) == (3, {"X": ["loch"]})
    path.write_text("T EH1 N T\ttent\nL AO1 K\tlock\n")
    status, _, err = run_asr("lexicon", "check", path)
    assert status == 2 and "swapped" in err
