import pytest

from asr.base.fingerprint import fingerprint
from asr.corpus.layouts import read_corpus
from asr.lexicon.files import load_lexicon
from asr.lexicon.lexicon import Lexicon
from asr.train.corpora import transcribed_examples
from asr.train.recipe import load_recipe

_EVERY_STEP = """
[[stage]]
name = "mono"
gaussians = 200
steps = ["flat", "2 * align grow"]

[[stage]]
name = "sat"
states = 150
gaussians = 300
dimensions = 20
splice = 2
augmentations = ["slow"]
steps = ["align lda tie mllt pronunciations augment align fmllr grow unadapted"]
"""


@pytest.fixture(scope="session")
def few_examples(demo):
    """A sixth of the synthetic corpus, and a lexicon of only its words."""
    lexicon = load_lexicon("cmudict")
    examples = transcribed_examples(read_corpus(demo / "train"), lexicon)[0][::6]
    return examples, Lexicon(lexicon.pronounce(word for each in examples for word in each.words))


@pytest.fixture(scope="session")
def short_recipe(tmp_path_factory):
    """It has nearly every kind of step, so that checkpoints must hold every kind of state."""
    path = tmp_path_factory.mktemp("recipe") / "short.toml"
    path.write_text(_EVERY_STEP)
    return load_recipe(path)


@pytest.fixture(scope="session")
def outcome():
    """All that a run of training gives, as values that compare exactly."""

    def of(run):
        learned, pause = run.pronunciations
        return fingerprint([run.acoustics, run.coverage]), dict(learned.entries), pause, run.skipped

    return of
