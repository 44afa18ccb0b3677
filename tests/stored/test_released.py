import json
import os
import shutil
from pathlib import Path

import pytest

import asr
from asr.evaluate.ctm import read_ctm

RELEASED = Path(__file__).parent / "0.1.0"


@pytest.fixture
def speech(demo):
    return demo / "test" / "m7"


def test_its_model_gives_the_words_times_and_confidence_that_it_gave(run_asr, speech, tmp_path):
    assert run_asr("decode", RELEASED / "model", speech, "-o", tmp_path)[0] == 0
    now, then = (read_ctm(folder / "words.ctm") for folder in (tmp_path, RELEASED / "decoded"))
    assert [word.word for word in now] == [word.word for word in then]
    assert [word.start for word in now] == pytest.approx([word.start for word in then], abs=0.021)
    assert sum(w.confidence for w in now) == pytest.approx(
        sum(w.confidence for w in then), rel=0.02
    )


def test_its_model_is_whole_after_saving_it_again(run_asr, tmp_path):
    old = asr.load_model(RELEASED / "model")
    asr.save_model(old, tmp_path)
    new = asr.load_model(tmp_path)
    assert new.decision == old.decision == ((17.0, 0.5, 0.8), "consensus", 0.05)
    assert new.coverage.words == old.coverage.words and new.lexicon().g2p
    facts = [json.loads(run_asr("info", model.folder, "--json")[1]) for model in (old, new)]
    assert facts[0] == facts[1] and facts[0]["sgmm"] and facts[0]["gaussians"] == 315


def test_its_lm_decodes(run_asr, speech, tmp_path):
    command = "decode", RELEASED / "model", speech, "--lm", RELEASED / "lm.bin", "-o", tmp_path
    assert run_asr(*command)[0] == 0 and asr.score_files(speech, tmp_path).figures()["wer"] < 2


def test_its_decode_folder_is_scored_searched_rescored_and_diagnosed(run_asr, speech, tmp_path):
    model, old = RELEASED / "model", RELEASED / "decoded"
    assert asr.score_files(speech, old).figures()["wer"] == 0
    assert run_asr("lattice", "best", old)[1] == (old / "text").read_text()
    assert run_asr("decode", model, speech, "--from-graphs", old, "-o", tmp_path / "again")[0] == 0
    assert (tmp_path / "again" / "text").read_text() == (old / "text").read_text()
    assert run_asr("diagnose", model, old, "--ref", speech, "-o", tmp_path / "a.html")[0] == 0


def test_its_decode_folder_is_replaced_unless_it_was_edited(run_asr, speech, tmp_path):
    for name, edited in ("plain", False), ("edited", True):
        out = shutil.copytree(RELEASED / "decoded", tmp_path / name)
        for path in out.rglob("*"):
            os.utime(path, (0, 2000 if edited and path.name == "text" else 1000))
        assert run_asr("decode", RELEASED / "model", speech, "-o", out)[0] == 2 * edited
