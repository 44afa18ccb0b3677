"""The samples are Kaldi's own output on synthetic speech, from tools/build_kaldi_samples.py."""

import shutil
import zipfile
from pathlib import Path

import pytest

from asr.corpus.layouts import read_corpus
from asr.foreign.importing import import_model
from asr.lm.estimate import estimate_lm


@pytest.fixture(scope="session")
def samples():
    return Path(__file__).parents[1] / "samples" / "kaldi"


@pytest.fixture(scope="session")
def imported(samples, demo):
    lm = estimate_lm([each.text.split() for each in read_corpus(demo / "train").utterances])
    sources = {"sat": samples / "sat", "skips": samples / "skips" / "model.zip"}
    return {name: import_model(s, samples / "lexicon.txt", lm) for name, s in sources.items()}


@pytest.fixture
def sat(samples, tmp_path):
    """A copy of the binary model, where a recipe would have it."""
    return shutil.copytree(samples / "sat", tmp_path / "exp" / "tri3b")


@pytest.fixture
def skips(samples, tmp_path):
    """The text model, unpacked."""
    with zipfile.ZipFile(samples / "skips" / "model.zip") as archive:
        archive.extractall(tmp_path / "skips")
    return tmp_path / "skips"
