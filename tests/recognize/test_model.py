import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.lattice.graph import Weights
from asr.lexicon.files import load_lexicon
from asr.lexicon.lexicon import Pronunciation
from asr.recognize.model import Decision, load_model, save_model
from asr.recognize.transcripts import spoken_words


def test_saving_replaces_the_model_and_nothing_else(demo_model, tmp_path):
    model = load_model(demo_model)
    (tmp_path / "notes").write_text("mine")
    save_model(model, tmp_path)
    save_model(
        replace(load_model(tmp_path), coverage=None, decision=Decision(Weights(9.0))), tmp_path
    )
    assert len(list(tmp_path.glob("parts-*"))) == 1 and (tmp_path / "notes").exists()
    again = load_model(tmp_path)
    assert again.decision.weights.lm_weight == 9 and again.lm.words == model.lm.words
    np.testing.assert_array_equal(*(each.acoustics.model.mixtures.mean for each in (again, model)))


def test_a_failed_save_leaves_the_old_model(demo_model, tmp_path, monkeypatch):
    folder = shutil.copytree(demo_model, tmp_path / "model")
    before = sorted(folder.rglob("*"))

    def disk_full(*_):
        raise OSError("no space left on device")

    monkeypatch.setattr("asr.recognize.model.folder.save_vocabulary", disk_full)
    with pytest.raises(OSError, match="no space"):
        save_model(load_model(folder), folder)
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 99}, "newer release"),
        ({"parts": "../x"}, "damaged"),
        ({"format": 1}, "not the"),
    ],
)
def test_a_strange_manifest_is_refused(demo_model, tmp_path, change, message):
    manifest = json.loads((demo_model / "model.json").read_text())
    (tmp_path / "model.json").write_text(json.dumps(manifest | change))
    with pytest.raises(InputError, match=message):
        load_model(tmp_path)


def test_phones_that_the_model_lacks_are_listed(demo_model):
    with pytest.raises(InputError, match="'foo': OO QQ"):
        load_model(demo_model).with_words({"foo": (Pronunciation(("F", "QQ", "OO")),)})


def test_transcripts_as_typed_give_the_spoken_words():
    texts = ["“It’s 21 O’Clock,” — she said [noise].", "<s> SHE SHE </s>", "…"]
    first, second, third = spoken_words(texts, load_lexicon("cmudict"))
    assert " ".join(first).lower() == "it's twenty one o'clock she said [noise]"
    assert second == ("SHE", "SHE") and first[4] == "SHE" and third == ()
