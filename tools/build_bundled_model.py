"""Build models/english.zip from the train, pool and lm-text parts of the read English corpus.

python -m tools.build_bundled_model ../shared/corpora/libri WORK_FOLDER

Each stage is cached in the work folder. `dev` tunes the weights and calibrates the confidence.
"""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.base.files import read_lines, writing
from asr.base.workers import Workers
from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Recording, Utterance
from asr.lexicon.files import load_lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.lm.files import load_lm, save_lm
from asr.lm.prune import prune_lm
from asr.lm.tokens import read_tokens
from asr.recognize.model import MANIFEST, Model, load_model, save_model
from asr.recognize.model.bundle import ARCHIVE, NARROWBAND, pack
from asr.train.pipeline import train_model
from asr.train.recipe import Recipe, Size, load_recipe
from asr.train.tuning import tune_model

NGRAMS = 3_000_000
LEAST_COUNT = 5  # of a word that CMUdict lacks, for the G2P to pronounce it
BANDS = {  # the rate, and the effects on each added copy of the speech
    "wideband": (16000, ("slow+room+channel", "fast+noise+channel")),
    NARROWBAND: (8000, ("fast+telephone",)),
}
GAUSSIANS = 44_000  # more would slow start-up and alignment


def recipe_for(band: str) -> Recipe:
    """The default recipe with other copies of the speech. Their stage makes `sat` needless."""
    recipe, (rate, effects) = load_recipe(), BANDS[band]
    stages = {stage.name: stage for stage in recipe.stages if stage.name != "sat"}
    stages["perturbed"] = replace(
        stages["perturbed"], augmentations=effects, gaussians=Size(GAUSSIANS)
    )
    mfcc = replace(recipe.mfcc, rate=rate)
    return replace(recipe, mfcc=mfcc, stages=tuple(stages.values()))


def language_model(corpus: Path, work: Path) -> LanguageModel:
    path = work / "lm.bin"
    if not path.exists():
        text, lexicon = read_tokens(sorted(corpus.glob("lm-text/*.xz"))), load_lexicon("cmudict")
        counts = zip(text.words, text.counts, strict=True)
        words = {word for word, count in counts if count >= LEAST_COUNT or lexicon.find(word)}
        lm = prune_lm(estimate_lm(text, 4, (0, 0, 0, 1), vocabulary=words), NGRAMS)
        save_lm(LanguageModel([word.lower() for word in lm.words], lm.automaton, lm.counts), path)
    return load_lm(path)


def training_speech(corpus: Path, work: Path, workers: Workers) -> Corpus:
    """As WAV, since each augmented copy would decode the Opus again."""

    def decoded(utterance: Utterance) -> Utterance:
        path = work / "wav" / f"{utterance.id}.wav"
        if not path.exists():
            samples, rate, _ = read_audio(utterance)
            with writing(path) as file:
                soundfile.write(file, samples.clip(-1, 1), rate, format="WAV")
        text = utterance.text or texts[utterance.id]
        return replace(utterance, recording=Recording(utterance.id, path), text=text.lower())

    texts = dict(line.split(maxsplit=1) for _, line in read_lines(corpus / "pool-reference.txt"))
    parts = (read_corpus(corpus / part).utterances for part in ("train", "pool"))
    utterances = sorted((each for part in parts for each in part), key=lambda each: each.id)
    return Corpus(tuple(workers.map(decoded, utterances)))


def rounded(acoustics: Acoustics) -> Acoustics:
    """Drop the digits that are only noise, so that the archive is small."""

    def coarse(values: np.ndarray, bits: int) -> np.ndarray:
        fraction, exponent = np.frexp(values)
        return np.ldexp(np.rint(fraction * 2**bits), exponent - bits)

    def mixtures(old: Mixtures) -> Mixtures:
        step = 2 ** np.floor(np.log2(np.median(np.sqrt(old.variance), axis=0) / 8))
        mean = np.rint(old.mean / step) * step + 0.0
        return Mixtures.of(old.first, coarse(old.weight, 6), mean, coarse(old.variance, 4))

    model = acoustics.model.with_mixtures(mixtures(acoustics.model.mixtures))
    if sgmm := acoustics.sgmm:
        names = "whitening", "basis", "weight_basis", "vector"
        sgmm = replace(sgmm, **{name: coarse(getattr(sgmm, name), 8) for name in names})
    unadapted = mixtures(acoustics.first_pass.mixtures)
    return replace(acoustics, model=model, unadapted=unadapted, sgmm=sgmm)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    corpus, work, workers = arguments.corpus, arguments.work, Workers(arguments.jobs)
    lm, speech = language_model(corpus, work), training_speech(corpus, work, workers)
    # Users bring single files as well as whole speakers, so the tuning gets both.
    dev = read_corpus(corpus / "dev").utterances[::2]
    dev = [replace(each, speaker=each.id) if n % 2 else each for n, each in enumerate(dev)]

    def build(band: str) -> Model:
        folder = work / f"{band}-model"
        if not (folder / MANIFEST).exists():
            lexicon, recipe = load_lexicon("cmudict"), recipe_for(band)
            model = train_model(
                speech, lexicon, work / band, lm=lm, recipe=recipe, workers=workers
            ).model
            model = replace(model, acoustics=rounded(model.acoustics))
            save_model(tune_model(model, dev, workers)[0], folder)
        return load_model(folder)

    wide, narrow = build("wideband"), build(NARROWBAND)
    save_model(wide, work / "model")
    words = {name: getattr(wide, name) for name in ("lexicon", "vocabulary", "pause_probability")}
    save_model(replace(narrow, **words), work / "model" / NARROWBAND)
    pack(work / "model", ARCHIVE)
    print(f"{ARCHIVE.stat().st_size / 1e6:.1f} MB, {time.process_time():.0f} CPU s")


if __name__ == "__main__":
    main()
