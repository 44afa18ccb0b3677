from pathlib import Path

import numpy as np
import soundfile

from asr.corpus.audio import read_audio
from asr.corpus.export import export_kaldi
from asr.corpus.layouts import read_corpus


def table(path):
    return [line.split(maxsplit=1) for line in path.read_text().splitlines()]


def test_a_wav_that_kaldi_would_misread_is_converted(put, tmp_path):
    content = put("in/plain.wav").read_bytes()
    put("in/odd.wav", content[:36] + b"note\3\0\0\0abc\0" + content[36:])
    put("in/crashed.wav", content + content[44:])
    export_kaldi(read_corpus(tmp_path / "in"), tmp_path / "out")
    paths = {name: Path(path) for name, path in table(tmp_path / "out/wav.scp")}
    assert paths["plain"] == tmp_path / "in/plain.wav"
    assert paths["odd"].read_bytes() == content
    assert soundfile.info(paths["crashed"]).duration == 2


def test_a_second_export_leaves_nothing_stale_and_keeps_its_own_input(run_asr, put, tmp_path):
    first, second, out = put("a.flac"), put("b.flac"), tmp_path / "out"
    assert run_asr("export-kaldi", first, "-o", out, "--features")[0] == 0
    assert run_asr("export-kaldi", second, "-o", out)[0] == 0
    (copy,) = (out / "wav").iterdir()
    assert copy.name.startswith("b-") and not (out / "feats.scp").exists()
    for corpus in (out, copy):
        assert run_asr("export-kaldi", corpus, "-o", out)[0] == 2 and copy.exists()


def test_export_reads_back_and_obeys_kaldis_rules(put, voice, tmp_path):
    plain = put("plain.wav")
    put("call.flac", np.c_[voice(2), voice(2, seed=1)]), put("bad.wav", b"")
    put("in/wav.scp", "../x call.flac\np plain.wav\nq bad.wav")
    put("in/segments", "1_2 ../x 0.5 -1 1\n13_1 ../x 0 1 0\nu p 0 1.005\nv q 0 1\nw p 5 6")
    put("in/utt2spk", "1_2 1\n13_1 13\nu 1\n"), put("in/text", "1_2 <s> a\n13_1 b\nu c\nv d\nw e")
    corpus, out = read_corpus(tmp_path / "in"), tmp_path / "out"
    assert [skipped.id for skipped in export_kaldi(corpus, out)] == ["v", "w"]

    for name in ("wav.scp", "segments", "text", "utt2spk", "spk2utt", "reco2file_and_channel"):
        keys = [row[0] for row in table(out / name)]
        assert keys == sorted(set(keys))
    speakers = [speaker for _, speaker in table(out / "utt2spk")]
    assert speakers == sorted(speakers)
    for _, path in table(out / "wav.scp"):
        assert (soundfile.info(path).subtype, soundfile.info(path).channels) == ("PCM_16", 1)
        assert path == str(plain) or path.startswith(str(out / "wav"))

    exported = {u.text: u for u in read_corpus(out).utterances}
    for text, original in zip("bac", corpus.utterances, strict=False):
        assert exported[text].file_and_channel == original.file_and_channel
        np.testing.assert_array_equal(read_audio(exported[text])[0], read_audio(original)[0])
