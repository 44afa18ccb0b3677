"""How confidence and accuracy move with the beams, and what is left for the shifts to correct.

The last column is what to add to the tables in asr/confidence/beams.py, so that confidence is as
far from accuracy as at the default beams. Run it on dev speech.
"""

import argparse
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logit

import asr
from asr.base.types import Bools, Floats
from asr.cli.options import show_table
from asr.evaluate.confidence import calibration_error
from asr.evaluate.plain import recognized_correctly
from asr.recognize.recognizer import Request, sort_results
from asr.train.corpora import reference_words

SETTINGS = {
    "default": asr.Settings(),
    "fast": asr.FAST,
    **{f"beam {beam}": asr.Settings(asr.Pruning(beam)) for beam in (8, 11, 15)},
    **{f"graph beam {beam}": asr.Settings(asr.Pruning(graph_beam=beam)) for beam in (3, 14)},
}


def recognise(
    recognizer: asr.Recognizer, corpus: asr.Corpus, workers: asr.Workers
) -> tuple[Floats, Bools]:
    """Each recognised word's confidence, and whether it is right."""
    done, _ = sort_results(recognizer.recognize(corpus, workers, Request(cut=False)))
    said = reference_words([each.utterance.text or "" for each in done], recognizer.model)
    right = map(recognized_correctly, said, ([word.text for word in each.words] for each in done))
    return np.array([w.confidence for each in done for w in each.words]), np.concatenate([*right])


def bias(confidence: Floats, right: Bools) -> float:
    """The shift of the logits with which the mean confidence would equal the accuracy."""
    return brentq(lambda shift: expit(logit(confidence) + shift).mean() - right.mean(), -9, 9)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--model", type=Path, help="by default the bundled one")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    model, corpus = asr.load_model(options.model), asr.read_corpus(options.corpus)
    results = {
        name: recognise(asr.Recognizer(model, settings), corpus, asr.Workers(options.jobs))
        for name, settings in SETTINGS.items()
    }
    rows = [
        [
            name,
            right.mean(),
            sure.mean(),
            calibration_error(sure, right),
            bias(sure, right) - bias(*results["default"]),
        ]
        for name, (sure, right) in results.items()
    ]
    show_table(["settings", "right", "confidence", "calibration error", "shift left"], rows)


if __name__ == "__main__":
    main()
