import json
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import asr
from asr.acoustic.files import load_acoustics, save_acoustics
from asr.base.kaldi_archives import read_index
from asr.foreign.importing import import_model
from asr.foreign.opening import open_model
from asr.recognize.model import save_model

both = pytest.mark.parametrize("name", ["sat", "skips"])


def wer(run_asr, model, corpus, out):
    assert run_asr("decode", model, corpus, "-o", out, "--jobs", 1)[0] == 0
    return json.loads(run_asr("score", corpus, out, "--json")[1])["wer"]


@both
def test_an_imported_model_decodes_and_adapts(name, imported, demo, run_asr, tmp_path):
    save_model(imported[name], model := tmp_path / "model")
    before = wer(run_asr, model, voice := demo / "test" / "m7", tmp_path / "out")
    assert before < 25
    assert run_asr("adapt", model, voice, "-o", tmp_path / "adapted", "--jobs", 1)[0] == 0
    assert wer(run_asr, tmp_path / "adapted", voice, tmp_path / "out") <= before


@both
def test_training_goes_on_from_an_imported_model(name, imported, demo, run_asr, tmp_path):
    save_model(imported[name], model := tmp_path / "model")
    arguments = demo / "train" / "m1", demo / "train" / "m2", "--model", model, "--jobs", 1
    status, _, errors = run_asr("train", *arguments, "-o", tmp_path / "new")
    assert status == 0, errors
    assert wer(run_asr, tmp_path / "new", demo / "train" / "m1", tmp_path / "out") < 10


def test_exported_phones_have_their_word_positions(imported, demo, run_asr, tmp_path):
    save_model(imported["sat"], tmp_path / "model")
    assert run_asr("export", tmp_path / "model", demo / "test/m7", "-o", tmp_path / "out")[0] == 0
    names = (tmp_path / "out/phones.txt").read_text().split()[::2]
    phones = read_index(tmp_path / "out/phones.scp")["m7-01"].alignment()
    spoken = [names[phone] for phone in dict.fromkeys(phones) if phone]
    assert spoken[:4] == ["P_B", "L_I", "IY1_I", "Z_E"]


def test_digital_silence_and_gain_change_no_word(imported, sentences):
    transcriber, (_, samples) = asr.Transcriber(imported["sat"]), sentences[1]
    expected = transcriber.transcribe(samples, 16000).text
    assert transcriber.transcribe(np.pad(samples, 24000) / 8, 16000).text == expected != ""


def test_the_command_finds_the_recipes_options(sat, samples, run_asr, tmp_path):
    (tmp_path / "conf").mkdir()
    (sat / "mfcc.conf").unlink()
    (tmp_path / "conf" / "mfcc.conf").write_bytes(b"\xef\xbb\xbf--sample_frequency=22050\r\n")
    assert run_asr("import", sat, "--lexicon", "cmudict", "-o", tmp_path / "m")[0] == 0
    facts = json.loads(run_asr("info", tmp_path / "m", "--json")[1])
    assert facts["training_data"] == {"imported_from": "Kaldi"}
    front_end = facts["front_end"]
    assert (front_end["step"], front_end["energy"], front_end["dither"]) == (220 / 22050, True, 1)
    assert "tied state" in run_asr("info", tmp_path / "m", "--tree", "AH0")[1]


@pytest.fixture
def mfa_zip(samples, tmp_path):
    """The text model as MFA would pack it, so that its features are wrong but of the right size."""
    meta = {"version": "3.1.0", "language": "german", "features": {"use_pitch": True}}
    meta |= {"optional_silence_phone": "SIL", "oov_phone": "SPN", "silence_probability": 0.2}
    with (
        zipfile.ZipFile(samples / "skips" / "model.zip") as old,
        zipfile.ZipFile(tmp_path / "mfa.zip", "w") as new,
    ):
        for name in "final.mdl", "tree", "phones.txt":
            new.writestr(f"german/{name}", old.read(name))
        new.writestr("german/meta.json", json.dumps(meta))
        new.writestr("__MACOSX/german/._final.mdl", "")
    return tmp_path / "mfa.zip"


def test_mfas_settings_are_kept(mfa_zip, samples):
    model = import_model(mfa_zip, samples / "lexicon.txt")
    mfcc = model.acoustics.front_end.mfcc
    assert (model.language, model.pause_probability) == ("de", 0.2)
    assert (mfcc.pitch, mfcc.highest_pitch, mfcc.normalise_pitch) == ("kaldi", 800, False)


def test_an_archive_is_imported_once_for_each_lexicon(mfa_zip, tmp_path, monkeypatch):
    (lexicon := tmp_path / "words.dict").write_text("cup\tK AH1 P\n")
    folder = open_model(mfa_zip, lexicon).folder
    with monkeypatch.context() as patch:
        patch.setattr("asr.foreign.importing.import_model", None)
        assert open_model(mfa_zip, lexicon).folder == folder
    next(folder.glob("*/acoustics.bin")).write_bytes(b"damaged")
    assert open_model(mfa_zip, lexicon).lexicon().find("cup")
    lexicon.write_text("cap\tK AE1 P\n")
    assert open_model(mfa_zip, lexicon).lexicon().find("cap")


def test_align_imports_on_the_fly(samples, demo, aligner, run_asr, tmp_path):
    arguments = "align", demo / "test/m7", "-o", tmp_path, "--model", samples / "skips/model.zip"
    status, _, errors = run_asr(*arguments)
    assert status == 2 and "--lexicon" in errors
    assert run_asr(*arguments, "--lexicon", samples / "lexicon.txt")[0] == 0
    rows = [line.split() for line in (tmp_path / "words.ctm").read_text().splitlines()]
    path = demo / "test/m7/m7-00.opus"
    words = aligner.align(path, path.with_suffix(".txt").read_text()).words
    gaps = [float(row[2]) - word.start for row, word in zip(rows, words, strict=False)]
    assert np.median(np.abs(gaps)) < 0.04


def test_version_1_of_mfa_has_its_phones_numbered_and_takes_cmudict(shared, sentences):
    model = import_model(shared / "formats/models/mono_model.zip", "cmudict")
    acoustic = model.acoustics.model
    owners = [acoustic.phones.names[phone] for phone in acoustic.tying.state_phone]
    assert owners[10:15] == ["SIL"] * 5 and not acoustic.is_speech[:15].any()
    assert [name.lower() for name in owners[15:24:3]] == ["aa", "ae", "ah"]
    assert model.acoustics.front_end.matrix.shape == (9 * 13, 39)
    assert not model.lexicon().find("toy")  # it has no OY
    words = asr.Aligner(model, check="none").align(sentences[1][1], "please leave", 16000).words
    assert [phone.name for phone in words[0].phones] == ["P", "L", "IY1", "Z"]


def test_version_2_of_mfa_has_lda_whatever_it_says(shared, sentences, tmp_path):
    (lexicon := tmp_path / "ipa.dict").write_text(
        "please\t0.99\t0.1\t1.2\t0.9\tp ʎ iː z\n", "utf-8"
    )
    aligner = asr.Aligner(shared / "formats/models/acoustic_g2p_output_model.zip", lexicon=lexicon)
    acoustics = aligner.model.acoustics
    assert acoustics.front_end.matrix.shape == (7 * 13, 40) and acoustics.unadapted
    assert acoustics.model.mixtures.states == 80
    assert (acoustics.front_end.mfcc.snip_edges, acoustics.front_end.mfcc.high) == (True, 7800)
    assert aligner.align(sentences[1][1][:8000], "please", 16000).items


def test_stored_filters_spare_the_import_of_librosa(imported, tmp_path):
    acoustics = imported["sat"].acoustics
    mfcc = replace(acoustics.front_end.mfcc, filter_shape="slaney")
    changed = replace(acoustics, front_end=replace(acoustics.front_end, mfcc=mfcc))
    save_acoustics(changed, path := tmp_path / "acoustics.bin")
    np.testing.assert_array_equal(load_acoustics(path).front_end.mfcc.filter_bank, mfcc.filter_bank)
    program = (
        "import sys; from asr.acoustic.files import load_acoustics as load; "
        "load(sys.argv[1]).front_end.mfcc.filter_bank; sys.exit('librosa' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program, path]).returncode == 0
