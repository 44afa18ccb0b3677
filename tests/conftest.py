import os
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of real speech and format samples beside the checkout."""
    path = Path(__file__).resolve().parents[2] / "shared"
    if not path.is_dir():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("../shared is missing")
    return path


@pytest.fixture
def run_asr(monkeypatch, capsys):
    """Run the command line in this process; returns (exit status, stdout, stderr)."""
    from asr.cli.main import main

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["asr", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def demo():
    """The synthetic corpus, with `train` and `test` parts."""
    return Path(__file__).resolve().parents[1] / "recipes" / "demo" / "corpus"


@pytest.fixture(scope="session")
def demo_model(demo, tmp_path_factory):
    """The folder of a model trained on the synthetic corpus without the slow stage `perturbed`."""
    from asr.corpus.layouts import read_corpus
    from asr.lexicon.files import load_lexicon
    from asr.recognize.model import save_model
    from asr.train.pipeline import train_model
    from asr.train.recipe import load_recipe

    folder = tmp_path_factory.mktemp("demo")
    inputs = read_corpus(demo / "train"), load_lexicon("cmudict"), folder / "work"
    recipe = load_recipe()
    stages = tuple(stage for stage in recipe.stages if stage.name != "perturbed")
    training = train_model(*inputs, recipe=replace(recipe, stages=stages))
    save_model(training.model, folder / "model")
    return folder / "model"


@pytest.fixture(scope="session", autouse=True)
def cache_folder(tmp_path_factory):
    """Keeps stored decoders and the unpacked model out of the user's own cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASR_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def sentences(demo):
    """(text, samples at 16 kHz) of one synthetic voice."""
    import asr
    from asr.corpus.audio import read_audio

    utterances = asr.read_corpus(demo / "test" / "m7").utterances
    return [(each.text, read_audio(each, 16000).samples) for each in utterances]


@pytest.fixture(scope="session")
def talk(sentences):
    """The sentences with two seconds between them, and the time at which each starts."""
    import numpy as np

    parts = [part for _, samples in sentences for part in (np.zeros(32000, "f4"), samples)]
    return np.concatenate(parts), np.cumsum([len(part) for part in parts])[::2] / 16000


@pytest.fixture(scope="session")
def transcriber(demo_model):
    import asr

    return asr.Transcriber(demo_model)


@pytest.fixture(scope="session")
def aligner(demo_model):
    import asr

    return asr.Aligner(demo_model)


@pytest.fixture(scope="session")
def error_rate():
    import asr
    from asr.evaluate.plain import plain_words

    return lambda said, heard: asr.align_words(*map(plain_words, (said, heard))).counts.error_rate
