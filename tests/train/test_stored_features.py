import json

import numpy as np
import pytest

import asr
from asr.base.kaldi_archives import ArchiveWriter
from asr.evaluate.ctm import read_ctm
from asr.frontend.extraction import read_cepstra
from asr.frontend.mfcc import MfccSettings

STEP = 0.0125


@pytest.fixture(scope="module")
def data(demo, tmp_path_factory):
    """Kaldi directories without audio. Utterance n starts 10 n seconds into its recording."""
    root, mfcc = tmp_path_factory.mktemp("features"), MfccSettings(step=STEP, cepstra=15)
    for part, every in ("train", 2), ("test", 2):
        (folder := root / part).mkdir()
        utterances = asr.read_corpus(demo / part).utterances[::every]
        with (folder / "feats.ark").open("wb") as file:
            writer = ArchiveWriter(file, folder / "feats.ark")
            for each in utterances:
                writer.write(each.id, read_cepstra(each, mfcc)[0].values)
            writer.write("broken", np.full((50, 15), np.nan, np.float32))
        (folder / "feats.scp").write_text(writer.script())
        (folder / "frame_shift").write_text(f"{STEP}\n")
        tables = {
            "text": [*(f"{u.id} {u.text}" for u in utterances), "broken the"],
            "utt2spk": [f"{u.id} {u.speaker}" for u in utterances],
            "segments": [f"{u.id} talk {10 * n} -1" for n, u in enumerate(utterances)],
        }
        for name, lines in tables.items():
            (folder / name).write_text("\n".join(lines))
    return root


def test_a_model_trains_on_stored_features_and_takes_only_those(
    data, demo, demo_model, run_asr, tmp_path
):
    model, out = tmp_path / "model", tmp_path / "out"
    status, _, messages = run_asr(
        "train", data / "train" / "feats.scp", "--lexicon", "cmudict", "-o", model
    )
    assert status == 3 and "skipped broken: the features hold values" in messages
    loaded = asr.load_model(model)
    mfcc = loaded.acoustics.front_end.mfcc
    assert (mfcc.kind, mfcc.dimensions, mfcc.step) == ("outside", 15, STEP)
    assert loaded.acoustics.sgmm and loaded.training_data["corpora"] == ["train"]

    assert run_asr("decode", model, data / "test", "-o", out)[0] == 3
    assert json.loads(run_asr("score", data / "test", out, "--json")[1])["wer"] < 10
    assert {int(word.start // 10) for word in read_ctm(out / "words.ctm")} == set(range(12))
    assert run_asr("align", data / "test", "--model", model, "-o", tmp_path / "aligned")[0] == 3
    assert run_asr("adapt", model, data / "test", "-o", tmp_path / "adapted")[0] == 3

    for arguments, cause in [
        (("decode", model, demo / "test" / "m7"), "give it a feats.scp"),
        (("decode", demo_model, data / "test"), "the model needs audio"),
        (("train", data / "test", demo / "test", "--lexicon", "cmudict"), "not on both"),
    ]:
        status, _, message = run_asr(*arguments, "-o", tmp_path / "refused")
        assert status == 2 and cause in message
