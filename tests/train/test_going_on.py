"""Training, adapting and tuning a model that exists."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
import soxr

import asr
from asr.base.fingerprint import fingerprint
from asr.base.lazy import Lazy
from asr.train.continuation import infer_recipe, recipe_of
from asr.train.corpora import merge_corpora, reference_words
from asr.train.stages import Size, Stage

ONE = asr.Workers(1)
MONO = Stage("mono", ("flat", *["align", "grow"] * 5), gaussians=Size(300))


def voices(demo, *names):
    return [asr.read_corpus(demo / "train" / name) for name in names]


@pytest.fixture(scope="module")
def small(demo, few_examples, tmp_path_factory):
    """Trains on two voices with a recipe, given as its changed fields."""
    words = (w.strip(".,?").lower() for w in asr.read_corpus(demo / "train").tokens())
    lexicon = asr.Lexicon(asr.load_lexicon("cmudict").pronounce(words))
    work = tmp_path_factory.mktemp("small")

    def train(recipe):
        corpora = voices(demo, "andy", "annie")
        return asr.train_model(
            corpora, lexicon, work, recipe=recipe, language="en", workers=ONE
        ).model

    return train


@pytest.fixture(scope="module")
def two_bands(small, demo_model):
    default = asr.load_recipe()
    narrow = small(replace(default, mfcc=replace(default.mfcc, rate=8000), stages=(MONO,)))
    wide = asr.load_model(demo_model)
    return replace(wide, narrowband=Lazy(lambda: narrow.with_language(wide.lm, wide.lexicon())))


@pytest.fixture(scope="module")
def telephone(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("telephone") / "m7"
    folder.mkdir()
    for path in (demo / "test" / "m7").glob("*.opus"):
        soundfile.write(
            folder / f"{path.stem}.wav", soxr.resample(*soundfile.read(path), 8000), 8000
        )
        shutil.copy(path.with_suffix(".txt"), folder)
    return folder


def bands(model):
    return [fingerprint(each.acoustics) for each in (model, model.narrowband())]


def test_a_model_records_its_recipe_language_and_data(small, demo, tmp_path):
    recipe = replace(asr.load_recipe(), stages=(MONO,))
    asr.save_model(small(recipe), tmp_path)
    model, corpora = asr.load_model(tmp_path), voices(demo, "andy", "annie")
    assert recipe_of(model) == recipe and model.language == "en"
    files = [each.recording.source for corpus in corpora for each in corpus.utterances]
    assert model.training_data == {
        "hours": pytest.approx(sum(soundfile.info(f).duration for f in files) / 3600, abs=1e-4),
        "speakers": len(files),  # a flat folder names none
        "utterances": len(files),
        "words": sum(len(list(corpus.tokens())) for corpus in corpora),
        "corpora": ["andy", "annie"],
    }


def test_the_design_of_a_model_without_a_recipe_is_inferred(small, demo_model):
    rwth = asr.load_recipe("rwth")
    design = {"contexts": "within-word", "variances": "pooled", "splice": 2, "dimensions": 22}
    last = Stage("lda", ("align", "lda", "tie", "grow", "mllt", "update"), **design)
    inferred = infer_recipe(small(replace(rwth, stages=(MONO, last))).acoustics)
    assert (inferred.mfcc, inferred.hmms, inferred.names) == (
        rwth.mfcc,
        rwth.hmms,
        ["mono", "tri", "lda"],
    )
    assert all(getattr(stage, key) == design[key] for stage in inferred.stages for key in design)
    assert infer_recipe(asr.load_model(demo_model).acoustics) == asr.load_recipe()
    assert infer_recipe(small(replace(asr.load_recipe(), stages=(MONO,))).acoustics).names == [
        "mono"
    ]


@pytest.mark.parametrize("is_recorded", [True, False])
def test_self_training_keeps_the_models_design(small, demo, tmp_path, is_recorded):
    design = {"contexts": "within-word", "variances": "pooled"}
    stages = MONO, Stage("tri", ("align", "tie", "grow", "update"), **design)
    start = small(replace(asr.load_recipe(), stages=stages))
    start = start if is_recorded else replace(start, recipe={})
    seed, pool, dev = voices(demo, "andy", "m2", "m4")
    given = {"dev": dev, "start": start, "plan": asr.Plan(1), "workers": ONE}
    result = asr.self_train(seed, pool, None, tmp_path, **given)
    acoustics = asr.load_model(result.rounds[1].model.folder).acoustics
    assert not acoustics.model.tying.cross_word and not acoustics.unadapted
    assert not np.ptp(acoustics.model.mixtures.variance, axis=0).any()
    assert len(repr(result)) < 120 and len(repr(result.rounds)) < 130


def test_training_goes_on_with_a_new_tree_or_adapts_if_data_are_few(
    small, demo, demo_model, run_asr, tmp_path, caplog
):
    asr.save_model(small(asr.load_recipe().until("mono")), tmp_path / "mono")
    corpora = [demo / "train" / name for name in ("andy", "annie", "f1")]
    options = "--model", tmp_path / "mono", "--until", "tri", "-o", tmp_path / "tri"
    assert run_asr("train", *corpora, *options)[0] == 0
    mono, tri = (asr.load_model(tmp_path / name) for name in ("mono", "tri"))
    assert tri.acoustics.model.tying.states > mono.acoustics.model.tying.states
    assert recipe_of(tri) == asr.load_recipe().until("tri") and tri.lm.words == mono.lm.words
    assert "the data limited it: the recipe asks for" in caplog.text

    assert (
        run_asr("train", demo / "test" / "m7", "--model", demo_model, "-o", tmp_path / "m")[0] == 0
    )
    old, new = asr.load_model(demo_model), asr.load_model(tmp_path / "m")
    assert "too few for a new tree" in caplog.text
    assert fingerprint(old.acoustics.model.tying) == fingerprint(new.acoustics.model.tying)
    assert new.training_data["adaptation"]["corpora"] == ["m7"] and new.acoustics.sgmm


def test_adapting_changes_just_the_bands_that_get_audio(two_bands, demo, telephone, tmp_path):
    wide, narrow = asr.read_corpus(demo / "test" / "f4"), asr.read_corpus(telephone)
    results = []
    for corpus in wide, narrow, [wide, narrow]:
        adapted, skipped = asr.adapt_model(two_bands, corpus, workers=ONE)
        asr.save_model(adapted, tmp_path)
        results.append(bands(asr.load_model(tmp_path)))
        assert not skipped
    (new_wide, old_narrow), (old_wide, new_narrow), both = results
    assert [old_wide, old_narrow] == bands(two_bands)
    assert both == [new_wide, new_narrow] and not set(both) & {old_wide, old_narrow}


@pytest.mark.parametrize("from_graphs", [False, True])
def test_tuning_on_telephone_speech_fits_the_narrowband_model(
    two_bands, telephone, run_asr, tmp_path, from_graphs
):
    model, dev = tmp_path / "model", shutil.copytree(telephone, tmp_path / "dev")
    for path in sorted(dev.glob("*.txt"))[:3]:  # so that there are errors to calibrate on
        path.write_text("nothing like it")
    asr.save_model(two_bands, model)
    options = ("--from-graphs", tmp_path / "out") * from_graphs
    assert not from_graphs or run_asr("decode", model, dev, "-o", tmp_path / "out")[0] == 0
    assert run_asr("tune", model, dev, "-o", tmp_path / "tuned", *options)[0] == 0
    tuned = asr.load_model(tmp_path / "tuned")
    assert tuned.narrowband().calibration and not tuned.calibration


def test_tuning_reads_references_as_training_does(demo, demo_model, run_asr, tmp_path):
    model = asr.load_model(demo_model)
    expected = "doctor smith paid twenty one dollars in nineteen eighty four"
    assert reference_words(["Dr. Smith paid $21 in 1984."], model) == [expected.split()]
    assert reference_words(["20"], replace(model, language="tr")) == [["yirmi"]]

    digits = {"two": "2", "three": "3", "four": "4", "five": "5", "six": "6", "seven": "7"}
    dev, changed = shutil.copytree(demo / "test", tmp_path / "dev"), 0
    for path in dev.rglob("*.txt"):
        words = path.read_text().split()
        path.write_text(" ".join(digits.get(word, word) for word in words))
        changed += len(digits.keys() & words)
    run_asr("decode", demo_model, dev, "-o", tmp_path / "out")
    options = "--from-graphs", tmp_path / "out", "-o", tmp_path / "tuned", "--json"
    typed, spelled = (
        run_asr("tune", demo_model, each, *options)[1] for each in (dev, demo / "test")
    )
    assert changed and json.loads(typed) == json.loads(spelled)


def test_tuning_on_graphs_keeps_the_lm_that_decoded_or_refuses(demo, demo_model, run_asr, tmp_path):
    dev, lm, out = demo / "test" / "m7", tmp_path / "lm.bin", tmp_path / "out"
    words = [
        text.lower().rstrip(".?").split()
        for text in (u.text for u in asr.read_corpus(dev).utterances)
    ]
    asr.save_lm(asr.estimate_lm([*words, ["zebra"] * 3]), lm)
    assert run_asr("decode", demo_model, dev, "-o", out, "--lm", lm)[0] == 0
    tune = "tune", demo_model, dev, "--from-graphs", out, "-o", tmp_path / "tuned"
    assert run_asr(*tune)[0] == 0
    assert asr.load_model(tmp_path / "tuned").lm.words == asr.load_lm(lm).words
    moved = lm.rename(tmp_path / "moved.bin")
    status, _, message = run_asr(*tune)
    assert status == 2 and "lm.bin" in message
    assert run_asr(*tune, "--lm", moved)[0] == 0


def test_update_changes_the_lm_and_words_of_both_bands_for_good(two_bands, run_asr, tmp_path):
    asr.save_model(two_bands, model := tmp_path / "model")
    asr.save_lm(asr.estimate_lm([["the", "dog"], ["the", "cat"]]), tmp_path / "lm.arpa")
    (tmp_path / "words").write_text("zorb Z AO1 R B\n")
    options = "--lm", tmp_path / "lm.arpa", "--words", tmp_path / "words"
    assert run_asr("update", model, *options, "-o", model)[0] == 0
    new = asr.load_model(model)
    assert bands(new) == bands(two_bands)
    for each in new, new.narrowband():
        assert {word for word in each.lm.words if word.isalpha()} == {"the", "dog", "cat", "zorb"}
    assert run_asr("update", model, "-o", model)[0] == 2


def test_corpora_keep_their_ids_and_speakers_apart_and_repeated_audio_counts_once(demo):
    one, other = voices(demo, "andy", "annie")
    pairs = zip(one.utterances, other.utterances, strict=True)
    clashing = asr.Corpus(tuple(replace(b, id=a.id, speaker=a.speaker) for a, b in pairs))
    merged = merge_corpora([one, clashing]).utterances
    assert len({each.id for each in merged}) == 2 * len(one.utterances)
    assert len({each.speaker for each in merged}) == 2 * len({u.speaker for u in one.utterances})
    corrected = asr.Corpus((replace(one.utterances[0], text="other words"),))
    texts = [each.text for each in merge_corpora([one, corrected]).utterances]
    assert texts == ["other words", *(each.text for each in one.utterances[1:])]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c, w: asr.train_model("train/", None, w), "`corpus` must be a Corpus"),
        (lambda c, w: asr.train_model(c, "cmudict", w), "`load_lexicon`"),
        (lambda c, w: asr.train_model(c, None, w), "needs a lexicon"),
        (lambda c, w: asr.train_model(c, None, w, recipe="rwth"), "`load_recipe`"),
        (lambda c, w: asr.self_train(c, "pool/", None, w), "`pool` must be"),
        (lambda c, w: asr.adapt_model("model/", c), "`load_model`"),
        (lambda c, w: asr.Plan(0), "`rounds`"),
        (lambda c, w: asr.Plan(selection="soft"), "must be a Selection"),
    ],
)
def test_arguments_of_the_wrong_kind_are_refused(demo, tmp_path, call, message):
    with pytest.raises(asr.InputError, match=message):
        call(*voices(demo, "andy"), tmp_path)


def test_graphs_of_the_first_release_are_tuned_on_unless_their_words_are_foreign(
    demo, run_asr, tmp_path
):
    stored, dev = Path(__file__).parents[1] / "stored" / "0.1.0", demo / "test" / "m7"
    options = dev, "--from-graphs", stored / "decoded", "-o", tmp_path / "tuned"
    assert run_asr("tune", stored / "model", *options)[0] == 0
    other = asr.load_model(stored / "model").with_language(asr.estimate_lm([["the", "dog"]]))
    asr.save_model(other, tmp_path / "other")
    status, _, message = run_asr("tune", tmp_path / "other", *options)
    assert status == 2 and "another LM" in message
