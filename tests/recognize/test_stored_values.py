"""Stored files that are whole, and so pass their checksum, but hold wrong values."""

import json
import random
import shutil
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.base.store import Format, load_arrays, save_arrays
from asr.corpus.layouts import read_corpus
from asr.frontend.extraction import read_cepstra
from asr.lm.prune import prune_lm
from asr.lm.scoring import perplexity
from asr.recognize.model import load_model
from asr.recognize.passes import run_passes
from asr.recognize.settings import Settings
from asr.recognize.speaker import Speaker

ODD_FACTS = [None, -1, 10**30, float("nan"), "x", [], {}, [[]]]


def wrong_array(array, chance):
    if chance.random() < 0.3:
        return chance.choice([array[:0], array[:-1], array[None], array[::-1], array.astype("c8")])
    odd = [np.nan, np.inf, 3e38, -50, 0] if array.dtype.kind == "f" else [-1, 0, 2, 2**31 - 1]
    array = array.copy()
    array.flat[chance.randrange(array.size)] = np.array(chance.choice(odd)).astype(array.dtype)
    return array


def wrong_fact(fact, chance):
    if not (fact and isinstance(fact, list | dict)) or chance.random() < 0.2:
        return chance.choice(ODD_FACTS)
    key, fact = chance.choice(list(fact) if isinstance(fact, dict) else [0, -1]), fact.copy()
    fact[key] = wrong_fact(fact[key], chance)
    return fact


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["acoustics.bin", "vocabulary.bin", "lm.bin"])
def test_wrong_values_are_refused_or_still_decode(demo_model, demo, tmp_path, name):
    (source,) = demo_model.glob(f"parts-*/{name}")
    path = shutil.copytree(demo_model, folder := tmp_path / "m") / source.relative_to(demo_model)
    header = json.JSONDecoder().raw_decode(source.read_bytes()[16:].decode("latin-1"))[0]
    arrays, facts, _ = load_arrays(source, kind := Format(header["format"], header["version"]))
    second = replace(read_corpus(demo / "test").utterances[0], end=1.0)
    cepstra = read_cepstra(second, load_model(demo_model).acoustics.front_end.mfcc)[0]
    chance, decoded, trials = random.Random(0), 0, 120
    for _ in range(trials):
        if (key := chance.choice([*arrays, *facts])) in arrays:
            save_arrays(path, kind, arrays | {key: wrong_array(arrays[key], chance)}, **facts)
        else:
            save_arrays(path, kind, arrays, **facts | {key: wrong_fact(facts[key], chance)})
        with suppress(InputError):
            run_passes(Speaker(model := load_model(folder), Settings()), [cepstra])
            decoded += 1
            if name == "lm.bin":
                perplexity(prune_lm(model.lm, 400), [model.lm.words[3:9]])
    assert 0 < decoded < trials / 2
