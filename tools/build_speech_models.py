"""Train models/speech.npz (speech, music or noise) and then models/voices.npz (who speaks).

It needs espeak-ng, and the music of Debian's fillets-ng-data. It takes about eight CPU minutes.
"""

import argparse
from pathlib import Path

import numpy as np

from asr.base.files import data_path
from asr.base.types import Floats
from asr.speech import classifier, embeddings
from tools.speech_models import synthesis
from tools.speech_models.detector import train_classifier
from tools.speech_models.material import MUSIC, TUNES, WIDE_RATE, read_sounds, read_speech
from tools.speech_models.scenes import Labelled, Material, label_speech
from tools.speech_models.voices import train_embeddings, voices


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--music", type=Path, default=MUSIC)
    parser.add_argument("--only", choices=["speech", "voices"])
    parser.add_argument("--rounds", type=int, default=50)
    options = parser.parse_args()
    inputs = options.corpora, options.work, [options.music / f"{n}.ogg" for n in TUNES["train"]]
    if options.only != "voices":
        np.savez(data_path(classifier.FILE), **build_classifier(*inputs, options.rounds))
    if options.only != "speech":
        np.savez(data_path(embeddings.FILE), **build_embeddings(*inputs))


def build_classifier(
    corpora: Path, work: Path, tunes: list[Path], rounds: int
) -> dict[str, Floats]:
    def labelled(corpus: Path, every: int) -> list[Labelled]:
        return [*map(label_speech, read_speech(corpus, work, every).values())]

    speech = [  # a corpus is drawn from as often as it is listed
        *3 * [labelled(corpora / "libri/train", 3)],
        *6 * [labelled(corpora / "commonvoice/train", 1)],
        *2 * [labelled(corpora / "amharic/train", 2)],
        labelled(data_path("recipes/demo/corpus/train"), 1),
    ]
    words = [*map(label_speech, synthesis.words(np.random.default_rng(0), 400))]
    noises = read_speech(corpora / "noise/train", work)
    rooms = read_sounds((corpora / "noise/rooms").glob("*.flac"))
    sounds = ([*each.values()] for each in (read_sounds(tunes), noises, rooms))
    return train_classifier(Material(speech, words, *sounds), rounds)


def build_embeddings(corpora: Path, work: Path, tunes: list[Path]) -> dict[str, Floats]:
    parts = {"libri/train": 3, "libri/pool": 3, "amharic/train": 2}
    parts |= {"commonvoice/train": 2, "noise/train": 1}
    *named, home, noises = (read_speech(corpora / n, work, parts[n], WIDE_RATE) for n in parts)
    heard = voices(named, home, [*read_sounds(tunes, WIDE_RATE).values()] * 10 + [*noises.values()])
    return {
        f"{band}_{name}": array
        for band in ("narrow", "wide")
        for name, array in train_embeddings(heard, band)._asdict().items()
    }


if __name__ == "__main__":
    main()
