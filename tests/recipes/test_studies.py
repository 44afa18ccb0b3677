import json
from dataclasses import replace
from importlib import import_module
from pathlib import Path

import pytest

from asr.corpus.layouts import read_corpus
from asr.recognize.model import load_model
from asr.recognize.speaker import Speaker
from recipes.adaptation import run as adaptation
from recipes.adaptation.speakers import StudyRecognizer
from recipes.experiment import Experiment, adapting

ROOT = Path(__file__).parents[2]
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for folder in ("recipes", "tools")
    for path in sorted((ROOT / folder).rglob("*.py"))
]


@pytest.mark.parametrize("name", MODULES)
def test_every_recipe_and_tool_imports(name):
    try:
        module = import_module(name)
    except ModuleNotFoundError as error:
        if error.name.split(".")[0] in ("asr", "recipes", "tools"):
            raise
        pytest.skip(f"it needs {error.name}")
    assert module.__doc__


def test_the_adaptation_study_runs(demo, demo_model, tmp_path, capsys):
    experiment, model = Experiment(demo, tmp_path, 1), load_model(demo_model)
    part = experiment.copy("few", lambda: read_corpus(demo / "test").utterances[:4])
    adaptation.compare_selections(experiment, model, [part])
    adaptation.compare_amounts(experiment, model, part)
    assert len(capsys.readouterr().out.splitlines()) == 11
    rates = [json.loads(path.read_text())["wer"] for path in tmp_path.glob("results/[lms]*.json")]
    assert len(rates) == 9 and max(rates) < 30


@pytest.mark.parametrize(
    ("choice", "text", "least", "most"),
    [
        ({}, None, 0.95, 1),
        ({"most_speech": 7}, None, 0.48, 0.52),
        ({"method": "supervised"}, None, 1, 1),
        ({"method": "supervised"}, "", 0, 0),
        ({"method": "oracle"}, None, 0.9, 1),
        ({"method": "oracle"}, "zebra", 0.01, 0.4),  # only the pauses are right
    ],
)
def test_the_share_of_frames_that_a_study_adapts_on(
    demo, demo_model, monkeypatch, choice, text, least, most
):
    corpus, weights = read_corpus(demo / "test"), []
    few = [u if text is None else replace(u, text=text) for u in corpus.utterances[:3]]

    def count(_, speech):
        weights.append(sum(each.weight.sum() for each in speech if each))

    monkeypatch.setattr(Speaker, "adapt", count)
    recognizer = StudyRecognizer(load_model(demo_model), adapting(), **choice)
    results = list(recognizer.recognize(replace(corpus, utterances=tuple(few))))
    share = weights[-1] / (100 * sum(each.duration for each in results))
    assert least - 0.01 <= share <= most + 0.01
