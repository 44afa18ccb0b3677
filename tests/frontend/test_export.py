import numpy as np

from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.frontend.mfcc import MfccSettings


def first_matrix(script, tag, dtype):
    path, offset = script.read_text().split()[1].rsplit(":", 1)
    assert np.fromfile(path, "S5", 1, offset=int(offset))[0] == b"\0B" + tag
    sizes = np.fromfile(path, [("width", "i1"), ("value", "<i4")], 2, offset=int(offset) + 5)
    assert (sizes["width"] == 4).all()
    shape = sizes["value"]
    return np.fromfile(path, dtype, shape.prod(), offset=int(offset) + 15).reshape(shape)


def test_archives_hold_the_cepstra_and_their_sums(run_asr, demo, tmp_path):
    assert run_asr("export-kaldi", demo / "test" / "m7", "-o", tmp_path, "--features")[0] == 0
    expected = MfccSettings()(read_audio(read_corpus(tmp_path).utterances[0], 16000).samples).values
    assert np.allclose(first_matrix(tmp_path / "feats.scp", b"FM ", "<f4"), expected, atol=1e-3)
    sums = first_matrix(tmp_path / "cmvn.scp", b"DM ", "<f8")
    np.testing.assert_allclose(sums[0, :-1] / sums[0, -1], expected.mean(axis=0), atol=1e-3)
    np.testing.assert_allclose(sums[1, :-1] / sums[0, -1], (expected**2).mean(axis=0), rtol=1e-4)
