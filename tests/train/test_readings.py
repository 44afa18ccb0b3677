import re
from dataclasses import replace

import pytest

import asr
from asr.base.workers import Workers
from asr.train.corpora import transcribed_examples
from asr.train.long.first_models import FirstModels
from asr.train.preparation import prepare_examples

HOURS = "one two three four five six seven eight nine".split()  # noqa: SIM905
MINUTES = {"twenty": 20, "thirty": 30, "forty": 40, "fifty": 50}
TIME = re.compile(f"at ({'|'.join(HOURS)}) ({'|'.join(MINUTES)})")


@pytest.mark.parametrize("has_model", [False, True])
def test_the_audio_chooses_how_a_number_was_read(demo, demo_model, tmp_path, has_model):
    """`430` is usually "four hundred thirty", but the synthetic voices say "four thirty"."""
    spoken, model = asr.read_corpus(demo / "train").utterances[:70], asr.load_model(demo_model)
    texts = (
        TIME.sub(lambda m: f"at {HOURS.index(m[1]) + 1}{MINUTES[m[2]]}", u.text) for u in spoken
    )
    written = asr.Corpus(tuple(replace(u, text=t) for u, t in zip(spoken, texts, strict=True)))
    examples, _ = transcribed_examples(written, model.lexicon(), "en")
    assert sum("hundred" in each.words for each in examples) >= 3
    first = FirstModels(model.lexicon(), "en", asr.load_recipe(), tmp_path, Workers(1))
    prepared = prepare_examples(examples, model if has_model else first, tmp_path, Workers(1))
    assert [" ".join(each.words) for each in prepared.examples] == [each.text for each in spoken]
