import json
import shutil
import signal
import subprocess
import sys

import pytest
import soundfile
import soxr

from asr.base.files import data_path
from asr.recognize.model import load_model

MONO = '[[stage]]\nname = "mono"\ngaussians = 300\nsteps = ["flat", "8 * align grow"]\n'
TRI = MONO + '[[stage]]\nname = "tri"\nsteps = "align tie lda tie grow mllt grow align update"\n'


@pytest.fixture
def train(run_asr, tmp_path):
    def run(corpus, recipe=MONO, lexicon="cmudict", *options):
        (tmp_path / "recipe.toml").write_text(recipe)
        options += "--recipe", tmp_path / "recipe.toml"
        return run_asr("train", corpus, "--lexicon", lexicon, "-o", tmp_path / "model", *options)

    return run


@pytest.fixture
def wer(run_asr, tmp_path):
    def measure(corpus):
        run_asr("decode", tmp_path / "model", corpus, "-o", tmp_path / "out")
        return json.loads(run_asr("score", corpus, tmp_path / "out", "--json")[1])["wer"]

    return measure


@pytest.mark.parametrize(
    ("recipe", "lexicon"),
    [
        (
            TRI + 'contexts = "within-word"\nvariances = "pooled"\nphone_classes = "english"\n'
            '[analysis]\npreset = "rwth"\n[hmms]\ntopology = "bakis"\nsilence_topology = "single"',
            "cmudict",
        ),
        (TRI + 'tying = "count"\ncontext_count = 20\n[analysis]\npreset = "limsi"', "cmudict"),
        (TRI + "[analysis]\nrate = 8000", "graphemes"),
    ],
    ids=["thesis", "limsi", "narrowband graphemes"],
)
def test_other_designs_learn_the_synthetic_corpus(train, wer, demo, recipe, lexicon):
    assert train(demo / "train", recipe, lexicon)[0] == 0
    assert wer(demo / "test") < 10


def test_real_speech_trains_and_decodes(run_asr, wer, shared, tmp_path):
    etc = shared / "corpora" / "an4" / "etc"
    options = "--lexicon", etc / "an4.dic", "--lm", etc / "an4.lm"
    options += "--recipe", data_path("recipes/an4/an4.toml")
    assert run_asr("train", etc / "an4_train.fileids", *options, "-o", tmp_path / "model")[0] in (
        0,
        3,
    )
    assert wer(etc / "an4_test.fileids") < 12


def test_bad_utterances_are_listed_and_the_rest_train(train, demo, tmp_path):
    corpus = shutil.copytree(demo / "train", tmp_path / "corpus")
    broken, overlong, *_ = sorted(corpus.rglob("*.opus"))
    broken.write_bytes(b"not audio")
    overlong.with_suffix(".txt").write_text("the " * 500)
    status, _, messages = train(corpus, MONO, "cmudict", "--dev", demo / "test")
    assert status == 3
    assert f"skipped {broken.stem}" in messages and "500 words do not fit" in messages
    assert load_model(tmp_path / "model").acoustics.model.mixtures.states > 100


@pytest.mark.parametrize(
    ("recipe", "message"),
    [
        ("[[stage]\n", "line 1"),
        (MONO + "gausians = 3", "unknown setting 'gausians'"),
        (MONO + 'splice = "wide"', "splice must be a whole number from 0 to 30"),
        (MONO + 'tying = "knot"', "tying must be one of count, tree"),
        (MONO.replace("flat", "align"), "must begin with the step `flat`"),
        (MONO.replace("grow", "shrink"), "unknown step 'shrink'"),
        (MONO + 'augmentations = ["loud"]', "unknown effect 'loud'"),
        (MONO + "dimensions = 0", "dimensions must be"),
        ('[analysis]\npreset = "x"', "the preset is one of"),
    ],
)
def test_a_bad_recipe_is_named(train, demo, recipe, message):
    status, _, messages = train(demo / "train", recipe)
    assert status == 2 and "recipe.toml" in messages and message in messages


def test_unusable_input_gets_one_message(train, demo, tmp_path):
    (tmp_path / "empty").mkdir()
    (tmp_path / "french").write_text("bonjour b o~ Z u R\n")
    for corpus, lexicon, message in [
        (tmp_path / "absent", "cmudict", "absent"),
        (tmp_path / "empty", "cmudict", "empty"),
        (demo / "train", tmp_path / "french", "the lexicon lacks 100%"),
    ]:
        status, _, messages = train(corpus, MONO, lexicon)
        assert status == 2 and message in messages and messages.count("error") == 1
    assert not (tmp_path / "model" / "model.json").exists()


def test_narrowband_audio_gives_a_narrowband_model(train, run_asr, demo, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    for path in sorted((demo / "train").rglob("*.opus"))[::5]:
        samples = soxr.resample(*soundfile.read(path), 8000)
        soundfile.write(corpus / f"{path.stem}.wav", samples, 8000)
        shutil.copy(path.with_suffix(".txt"), corpus)
    assert train(corpus)[0] == 0
    assert load_model(tmp_path / "model").acoustics.front_end.mfcc.rate == 8000

    (tmp_path / "words").write_text("odd AA1 QQ\n")
    status, out, _ = run_asr("lexicon", "check", tmp_path / "words", "--phones", tmp_path / "model")
    assert status == 3 and "QQ" in out


def test_an_interrupt_leaves_nothing_half_written(demo, tmp_path):
    command = [
        "-m",
        "asr",
        "train",
        demo / "train",
        "--lexicon",
        "cmudict",
        "-o",
        tmp_path / "model",
    ]
    with subprocess.Popen(
        [sys.executable, *command],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.startswith("mono:"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not list(tmp_path.rglob("*.partial")) and not (tmp_path / "model").exists()


def test_a_page_of_the_users_in_the_work_folder_is_kept(train, demo, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    assert train(demo / "train", MONO, "cmudict", "--work", tmp_path)[0] == 2
    assert (tmp_path / "report.html").read_text() == "mine"
