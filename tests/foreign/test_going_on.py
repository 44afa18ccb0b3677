import pytest

import asr
from asr.base.fingerprint import fingerprint
from asr.train.continuation import completed, recipe_of


@pytest.mark.parametrize("name", ["sat", "skips"])
def test_an_imported_model_gets_a_new_tree_over_its_own_phones(name, imported, demo, tmp_path):
    old, voices = imported[name], ("andy", "annie", "f1", "m1")
    corpora = [asr.read_corpus(demo / "train" / voice) for voice in voices]
    given = {
        "start": old,
        "recipe": completed(recipe_of(old)).until("sat"),
        "workers": asr.Workers(1),
    }
    asr.save_model(asr.train_model(corpora, None, tmp_path / "work", **given).model, tmp_path / "m")
    new = asr.load_model(tmp_path / "m")
    tyings = [each.acoustics.model.tying for each in (old, new)]
    assert tyings[0].phones.names == tyings[1].phones.names
    assert fingerprint(tyings[0]) != fingerprint(tyings[1])
    assert "imported_from" not in new.training_data
    asr.decode_corpus(asr.Recognizer(new), asr.read_corpus(demo / "train" / "m2"), tmp_path / "out")
    assert asr.score_files(demo / "train" / "m2", tmp_path / "out").figures()["wer"] < 20
