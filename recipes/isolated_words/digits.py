"""Train and test on spoken digits, leaving out one speaker at a time."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asr.base.workers import Workers
from asr.cli.options import show_table
from asr.corpus.utterance import Corpus, Recording, Utterance
from asr.diagnose.distances import read_distances
from asr.diagnose.isolated import corpus_distances
from asr.lexicon.files import load_lexicon
from asr.lm.grammar import phrase_lm
from asr.recognize.recognizer import Recognizer, Request
from asr.recognize.settings import Adaptation, Settings
from asr.recognize.transcript import Transcript
from asr.train.pipeline import train_model
from asr.train.recipe import load_recipe

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
ADAPTED = Settings(least_match=0)  # every recording is a digit, so none is rejected
UNADAPTED = replace(ADAPTED, adaptation=Adaptation(method="none"))


def read_digits(folder: Path) -> list[Utterance]:
    """From files named DIGIT_SPEAKER_TAKE, take by take, as a user would say them."""
    named = [(path.stem.split("_"), path) for path in folder.rglob("[0-9]_*_*.*")]
    return [
        Utterance(path.stem, Recording(path.stem, path), speaker, DIGITS[int(digit)])
        for (digit, speaker, _), path in sorted(named, key=lambda each: each[0][::-1])
    ]


def errors(recognizer: Recognizer, utterances: Sequence[Utterance], workers: Workers) -> int:
    """How many of the utterances are not recognised as their transcript."""
    results = recognizer.recognize(Corpus(tuple(utterances)), workers, Request(cut=False))
    right = sum(isinstance(x, Transcript) and x.text == x.utterance.text for x in results)
    return len(utterances) - right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    utterances, workers = read_digits(options.corpus), Workers(options.jobs)
    recipe = load_recipe(Path(__file__).with_name("digits.toml"))
    lexicon, lm = load_lexicon("cmudict"), phrase_lm([digit] for digit in DIGITS)
    rows, matrices = [], []
    for speaker in sorted({each.speaker for each in utterances}):
        held = [each for each in utterances if each.speaker == speaker]
        others = Corpus(tuple(each for each in utterances if each.speaker != speaker))
        model = train_model(
            others, lexicon, options.work, lm=lm, recipe=recipe, workers=workers
        ).model
        counts = (errors(Recognizer(model, each), held, workers) for each in (UNADAPTED, ADAPTED))
        rows.append([speaker, len(held), *counts])
        matrices.append(options.work / f"distances-{speaker}.csv")
        corpus_distances(model, held, DIGITS, workers)[0].write_csv(matrices[-1])
    tokens, *wrong = (sum(column) for column in list(zip(*rows, strict=True))[1:])
    rows.append(["all", tokens, *(f"{each} ({each / tokens:.1%})" for each in wrong)])
    show_table(["left out", "tokens", "errors, unadapted", "errors, adapted"], rows)
    print()
    show_table(["spoken", "rival", "rate", "margin"], read_distances(matrices).most_confusable(5))


if __name__ == "__main__":
    main()
