"""Front ends other than the default one, from a recipe to recognised words."""

import numpy as np

import asr
from asr.acoustic.files import FORMAT, load_acoustics
from asr.base.store import load_arrays, save_arrays
from asr.frontend.mfcc import MfccSettings


def test_plp_with_pitch_trains_decodes_and_streams(
    demo, run_asr, talk, sentences, error_rate, tmp_path
):
    (recipe := tmp_path / "tones.toml").write_text('[analysis]\nkind = "plp"\npitch = "kaldi"\n')
    options = "--lexicon", "cmudict", "--recipe", recipe, "--until", "mono", "--jobs", 1
    assert run_asr("train", demo / "test/m7", *options, "-o", tmp_path / "model")[0] == 0
    transcriber, said = asr.Transcriber(tmp_path / "model"), " ".join(t for t, _ in sentences)
    assert asr.load_model(tmp_path / "model").acoustics.front_end.matrix.shape[1] == 3 * 16
    assert error_rate(said, transcriber.transcribe(talk[0], 16000).text) < 15
    stream = transcriber.stream(16000)
    heard = " ".join(each.text for each in [*stream.feed(talk[0]), *stream.finish()])
    assert error_rate(said, heard) < 20


def test_cosine_filters_of_format_1_keep_their_shape(demo_model, tmp_path):
    arrays, facts, _ = load_arrays(next(demo_model.glob("*/acoustics.bin")), FORMAT)
    facts["analysis"] = {"filter_shape": "cosine"}
    facts["topologies"] = [topology[:2] for topology in facts["topologies"]]
    del facts["positional"], facts["neighbours"]
    save_arrays(tmp_path / "old.bin", FORMAT._replace(version=1), arrays, **facts)
    bank = load_acoustics(tmp_path / "old.bin").front_end.mfcc.filter_bank
    np.testing.assert_allclose(bank, np.sin(MfccSettings().filter_bank * np.pi / 2), atol=1e-6)
