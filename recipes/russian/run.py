"""From Debian's festvox-ru, with its punctuated text and no dictionary, to a scored model."""

import re

from asr.base.files import read_lines
from asr.cli.options import show
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Recording, Utterance
from asr.evaluate.scoring import score_files
from asr.lexicon.files import load_lexicon
from asr.text.normalize import Normalizer
from asr.train.pipeline import train
from recipes.experiment import Experiment

PROMPT = re.compile(r'\( (\S+) "(.*)" \)')


def main(experiment: Experiment) -> None:
    normalizer, spoken = Normalizer("ru"), []
    for _, line in read_lines(experiment.data / "etc" / "txt.done.data"):
        if prompt := PROMPT.fullmatch(line):
            name, text = prompt.groups()
            recording = Recording(name, experiment.data / "wav" / f"{name}.wav")
            words = " ".join(token.word for token in normalizer.tokens(text))
            spoken.append(Utterance(name, recording, "nsh", words))
    test = experiment.copy("russian-test", lambda: spoken[::10])
    dev = read_corpus(experiment.copy("russian-dev", lambda: spoken[1::10]))
    rest = [each for number, each in enumerate(spoken) if number % 10 > 1]
    corpus = read_corpus(experiment.copy("russian-train", lambda: rest))

    inputs = corpus, load_lexicon("graphemes"), experiment.work / "training"
    model = experiment.model(
        "russian", lambda: train(*inputs, dev=dev, language="ru", workers=experiment.workers).model
    )
    figures, said = experiment.decode("russian", model, test), list(read_corpus(test).tokens())
    characters = score_files(test, experiment.output("russian", test), unit="character").figures()
    unknown = 100 * sum(word not in model.lm.index for word in said) / len(said)
    show(
        {"words": len(said), "unknown": unknown, "wer": figures["wer"], "cer": characters["cer"]},
        False,
    )


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
