"""Build models/english.zip from read English, home recordings, noises, rooms and two kinds of text.

python -m tools.build_bundled_model ../shared/corpora WORK_FOLDER [BAND...]

Each stage is cached in the work folder. The dev sets tune the weights and calibrate the confidence.
With a band, only that is made, so that two processes can share the work. It needs PyTorch.
"""

import argparse
import logging
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.base.files import read_lines, writing
from asr.base.workers import Workers
from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Recording, Utterance
from asr.frontend.augmentation import augment
from asr.lexicon.files import load_lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.lm.files import load_lm, save_lm
from asr.lm.interpolate import interpolate_lms
from asr.lm.prune import prune_lm
from asr.lm.tokens import Tokens, read_tokens
from asr.recognize.model import MANIFEST, Model, load_model, save_model
from asr.recognize.model.bundle import ARCHIVE, NARROWBAND, pack
from asr.recognize.model.model import Constants
from asr.text.prose import read_prose
from asr.train.assembly import recorded_recipe
from asr.train.pipeline import train_model
from asr.train.recipe import Recipe, Size, load_recipe
from asr.train.tuning import tune_model


class Band(NamedTuple):
    analysis: dict[str, int]
    copies: tuple[str, ...]  # the effects on each; none has a room, which would delay boundaries
    epochs: int
    units: int


BANDS = {
    "wideband": Band(
        {"filters": 32, "cepstra": 22}, ("slow+channel", "fast+noise+channel"), 8, 512
    ),
    NARROWBAND: Band({"rate": 8000, "cepstra": 16}, ("fast+telephone",), 7, 384),
}
SPEECH = "libri/train", "libri/pool", "commonvoice/train"
CONSTANTS = Constants(  # those that `--fit` of the benchmarks gives for this model
    goodness_bias=3.0,
    goodness_best_weight=0.46,
    goodness_rough_weight=0.24,
    goodness_duration_weight=0.89,
)
GAUSSIANS = 40_000  # more would slow start-up and alignment
NGRAMS = 3_000_000
MODERN_SHARE = 0.2  # more than the dev sets ask for, since both are read from books
LEAST_COUNT = 5  # of a word that CMUdict lacks, for the G2P to pronounce it


def recipe_for(band: Band, corpora: Path) -> Recipe:
    """The recipe `network` with other copies of the speech. Their stage makes `sat` needless."""
    recipe = load_recipe("network")
    stages = {stage.name: stage for stage in recipe.stages if stage.name != "sat"}
    stages["perturbed"] = replace(
        stages["perturbed"], augmentations=band.copies, gaussians=Size(GAUSSIANS)
    )
    stages["network"] = replace(
        stages["network"],
        network_epochs=band.epochs,
        network_units=band.units,
        network_noises=str(corpora / "noise" / "train"),
        network_rooms=str(corpora / "noise" / "rooms"),
    )
    mfcc = replace(recipe.mfcc, **band.analysis)
    return replace(recipe, mfcc=mfcc, stages=tuple(stages.values()))


def language_model(corpora: Path, work: Path) -> LanguageModel:
    """Books and present-day prose. Neither holds Common Voice's transcripts or their sources."""

    def estimate(text: Tokens, cutoffs: tuple[int, ...]) -> LanguageModel:
        counts = zip(text.words, text.counts, strict=True)
        words = {word for word, count in counts if count >= LEAST_COUNT or lexicon.find(word)}
        lm = estimate_lm(text, 4, cutoffs, vocabulary=words)
        return LanguageModel([word.lower() for word in lm.words], lm.automaton, lm.counts)

    if not (path := work / "lm.bin").exists():
        lexicon = load_lexicon("cmudict")
        books = estimate(read_tokens(sorted(corpora.glob("libri/lm-text/*.xz"))), (0, 0, 0, 1))
        modern = estimate(read_prose(sorted(corpora.glob("modern-text/*.xz"))), (0, 0, 0, 1))
        mixed = interpolate_lms([books, modern], [1 - MODERN_SHARE, MODERN_SHARE])
        save_lm(prune_lm(mixed, NGRAMS), path)
    return load_lm(path)


def as_wav(utterance: Utterance, work: Path, effects: str = "") -> Utterance:
    name = f"{utterance.id}{effects}"
    if not (path := work / "wav" / f"{name}.wav").exists():
        samples, rate, _ = read_audio(utterance)
        samples = augment(samples, rate, effects, utterance.speaker)
        with writing(path) as file:
            soundfile.write(file, samples.clip(-1, 1), rate, format="WAV")
    speaker = utterance.speaker + effects
    return replace(utterance, id=name, speaker=speaker, recording=Recording(name, path))


def training_speech(corpora: Path, work: Path, workers: Workers) -> Corpus:
    """As WAV, since each altered copy would decode the Opus again."""
    lines = read_lines(corpora / "libri" / "pool-reference.txt")
    texts = dict(line.split(maxsplit=1) for _, line in lines)
    utterances = [
        replace(each, text=(each.text or texts[each.id]).lower())
        for part in SPEECH
        for each in read_corpus(corpora / part).utterances
    ]
    utterances.sort(key=lambda each: each.id)
    return Corpus(tuple(workers.map(lambda each: as_wav(each, work), utterances)))


def tuning_speech(corpora: Path, work: Path) -> list[Utterance]:
    """Whole speakers, single files, home recordings, and speech in which the model gets lost."""
    read = read_corpus(corpora / "libri" / "dev").utterances
    return [
        *(replace(each, speaker=each.id) if n % 3 == 0 else each for n, each in enumerate(read)),
        *read_corpus(corpora / "commonvoice" / "dev").utterances,
        *(as_wav(each, work, "room+noise+channel") for each in read[1::4]),
    ]


def rounded(acoustics: Acoustics) -> Acoustics:
    """Drop the digits that are only noise, so that the archive is small."""

    def coarse(values: np.ndarray, bits: int) -> np.ndarray:
        fraction, exponent = np.frexp(values)
        return np.ldexp(np.rint(fraction * 2**bits), exponent - bits)

    def stepped(values: np.ndarray, spread: np.ndarray | float) -> np.ndarray:
        step = 2 ** np.floor(np.log2(spread))
        return (np.rint(values / step) * step + 0.0).astype(np.float32)

    def mixtures(old: Mixtures) -> Mixtures:
        mean = stepped(old.mean, np.median(np.sqrt(old.variance), axis=0) / 8)
        return Mixtures.of(old.first, coarse(old.weight, 6), mean, coarse(old.variance, 4))

    sgmm, tdnn, basis = acoustics.sgmm, acoustics.tdnn, acoustics.fmllr_basis
    assert sgmm and tdnn and basis
    shared = "whitening", "basis", "weight_basis", "vector"
    matrices = "input_weight", "down", "up", "embedding_weight", "output_weight"
    return replace(
        acoustics,
        model=acoustics.model.with_mixtures(mixtures(acoustics.model.mixtures)),
        unadapted=mixtures(acoustics.first_pass.mixtures),
        sgmm=replace(sgmm, **{name: coarse(getattr(sgmm, name), 8) for name in shared}),
        tdnn=replace(tdnn, **{name: coarse(getattr(tdnn, name), 6) for name in matrices}),
        fmllr_basis=basis._replace(matrices=coarse(basis.matrices, 5)),
    )


def with_origin(model: Model, band: Band) -> Model:
    """Training goes on from a model by its recipe, so that one has sizes that suit any corpus."""
    recipe = replace(load_recipe("network"), mfcc=model.acoustics.front_end.mfcc)
    changes = (
        f"no stage sat; copies {', '.join(band.copies)}; {GAUSSIANS} Gaussians; "
        f"{band.epochs} epochs of {band.units} units, with recorded noises and rooms"
    )
    data = {**model.training_data, "corpora": list(SPEECH), "changes_to_recipe": changes}
    return replace(model, recipe=recorded_recipe(recipe, model), training_data=data)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("bands", nargs="*")
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    corpora, work, workers = arguments.corpora.resolve(), arguments.work, Workers(arguments.jobs)
    lm, speech = language_model(corpora, work), training_speech(corpora, work, workers)

    def trained(band: str) -> Model:
        if not ((folder := work / f"{band}-model") / MANIFEST).exists():
            inputs = speech, load_lexicon("cmudict"), work / band
            recipe = recipe_for(BANDS[band], corpora)
            save_model(train_model(*inputs, lm=lm, recipe=recipe, workers=workers).model, folder)
        return load_model(folder)

    def tuned(band: str) -> Model:
        if not ((folder := work / f"{band}-tuned") / MANIFEST).exists():
            model = trained(band)
            model = replace(model, acoustics=rounded(model.acoustics), constants=CONSTANTS)
            save_model(tune_model(model, tuning_speech(corpora, work), workers)[0], folder)
        return with_origin(replace(load_model(folder), constants=CONSTANTS), BANDS[band])

    for band in arguments.bands:
        tuned(band)
    if not arguments.bands:
        wide, narrow = map(tuned, BANDS)
        save_model(wide, work / "model")
        shared = "lexicon", "vocabulary", "pause_probability"
        words = {name: getattr(wide, name) for name in shared}
        save_model(replace(narrow, **words), work / "model" / NARROWBAND)
        pack(work / "model", ARCHIVE)
        print(f"{ARCHIVE.stat().st_size / 1e6:.1f} MB")
    print(f"{time.process_time():.0f} CPU s")


if __name__ == "__main__":
    main()
