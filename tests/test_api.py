import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
import soxr

import asr
from asr.corpus.audio import read_audio
from asr.evaluate.plain import plain_words
from asr.recognize.model.bundle import ARCHIVE

DOCS = Path(__file__).parents[1] / "docs"


def test_importing_is_free():
    check = "import asr, sys; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_every_name_exists_and_is_documented():
    page = set(re.findall(r"\w+", (DOCS / "api.md").read_text()))
    assert all(getattr(asr, name) for name in asr.__all__) and page >= set(asr.__all__)
    assert not hasattr(asr, "Transcribe")


def test_every_name_that_the_docs_import_is_in_asr_itself():
    for page in DOCS.glob("*.md"):
        assert not re.findall(r"(?m)^from asr\.\S+", page.read_text()), page


def test_public_objects_have_short_reprs(demo, demo_model):
    model, corpus = asr.load_model(demo_model), asr.read_corpus(demo / "test")
    clip, transcriber, aligner = corpus.utterances[0], asr.Transcriber(model), asr.Aligner(model)
    transcript = transcriber.transcribe(clip.recording.source)
    values = [model, model.lm, model.lexicon(), corpus, clip, transcriber, transcriber.recognizer]
    values += [transcriber.stream(16000), transcript, transcript.segments[0], aligner]
    values += [aligner.align(clip.recording.source, clip.text), asr.load_recipe(), asr.Plan()]
    assert [type(each) for each in values if len(repr(each)) > 300] == []


@pytest.mark.parametrize("page", ["transcribing", "aligning", "exporting", "api", "model-card"])
def test_the_examples_run(page, demo, tmp_path, monkeypatch, run_asr):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(demo / "test" / "m7", "corpus/m7")
    soundfile.write("talk.wav", *soundfile.read("corpus/m7/m7-00.opus"))
    shutil.copy("corpus/m7/m7-00.txt", "talk.txt")
    Path("commands.txt").write_text("Lights on.\nSet a timer for 5 minutes.\n")
    blocks = re.findall(r"```(python|sh)\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.S)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
            continue
        for line in code.replace("$(asr bundled-model)", str(asr.bundled_model())).splitlines():
            status, _, errors = run_asr(*shlex.split(line)[1:])
            assert status == 0, f"{line}: {errors}"


@pytest.mark.parametrize("rate", [44100, 8000])
def test_the_bundled_model_hears_real_speech(shared, rate):
    said, heard, transcriber = [], [], asr.Transcriber()
    for each in asr.read_corpus(shared / "corpora" / "libri" / "dev").utterances[::60]:
        samples = soxr.resample(read_audio(each, 16000).samples, 16000, rate)
        said += plain_words(each.text)
        heard += plain_words(transcriber.transcribe(samples, rate).text)
    assert asr.align_words(said, heard).counts.error_rate < 30
    assert ARCHIVE.stat().st_size < 35e6
