"""How much of each corpus self-training would keep: of music it should be none, of speech all."""

import argparse
from dataclasses import replace
from pathlib import Path

from asr.base.workers import Workers
from asr.corpus.audio import probe
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus
from asr.recognize.model import load_model
from asr.recognize.settings import FAST
from asr.train.selftraining.labels import label_pool
from asr.train.selftraining.pool import prepare_pool
from asr.train.selftraining.selection import is_speech

FIRST_SECONDS = 36.0  # of each file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("corpora", type=Path, nargs="+")
    options = parser.parse_args()
    mfcc = load_model(options.model).acoustics.front_end.mfcc
    work, workers = options.work.resolve(), Workers(1)
    for path in options.corpora:
        sides = (each for each in read_corpus(path).utterances if not each.channel)
        heads = tuple(replace(u, end=min(probe(u).duration, FIRST_SECONDS)) for u in sides)
        pool = prepare_pool(Corpus(heads), (), mfcc, work, workers)
        labelled = label_pool(options.model, FAST, pool, work, workers)
        labels = [label for each in labelled for label in each.labels()]
        words = [word for label in labels for word in label.words]
        print(
            f"{path.name}: {sum(each.end or 0 for each in heads):.0f} s,"
            f" {sum(each.duration for each in labels):.0f} s active,"
            f" {sum(w.end - w.start for w in words if w.confidence >= 0.7):.0f} s of sure words,"
            f" {sum(each.duration for each in labels if is_speech(each)):.0f} s kept"
        )


if __name__ == "__main__":
    main()
