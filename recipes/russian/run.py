"""From Debian's festvox-ru, with its punctuated text and no pronunciations, to a scored model."""

import re
from pathlib import Path

from asr.base.files import read_lines
from asr.cli.options import show
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Recording, Utterance
from asr.lexicon.files import load_lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.lm.interpolate import fit_weights, interpolate_lms
from asr.recognize.model import Model
from asr.results.scoring import score_files
from asr.text.normalize import Normalizer
from asr.train.pipeline import train_model
from recipes.experiment import Experiment

PROMPT, ENTRY = re.compile(r'\( (\S+) "(.*)" \)'), re.compile(r'\("(\w+)"')


def recordings(voice: Path) -> list[Utterance]:
    normalizer, spoken = Normalizer("ru"), []
    for _, line in read_lines(voice / "etc" / "txt.done.data"):
        if prompt := PROMPT.fullmatch(line):
            name, text = prompt.groups()
            words = " ".join(token.word for token in normalizer.tokens(text))
            spoken.append(
                Utterance(name, Recording(name, voice / "wav" / f"{name}.wav"), "nsh", words)
            )
    return spoken


def language_model(voice: Path, corpus: Corpus, dev: Corpus) -> LanguageModel:
    """The transcripts lack half the words of new sentences, so the voice's word list joins in."""
    entries = read_lines(voice / "dict" / "msu_ru_nsh_dict.scm")
    words = sorted({word for _, line in entries for word in ENTRY.findall(line)})
    said, held_out = (
        [str(each.text).split() for each in part.utterances] for part in (corpus, dev)
    )
    lms = [estimate_lm(said), estimate_lm([words], order=1)]
    return interpolate_lms(lms, fit_weights(lms, held_out))


def main(experiment: Experiment) -> None:
    spoken = recordings(experiment.data)
    test = experiment.copy("russian-test", lambda: spoken[::10])
    dev = read_corpus(experiment.copy("russian-dev", lambda: spoken[1::10]))
    rest = [each for number, each in enumerate(spoken) if number % 10 > 1]
    corpus = read_corpus(experiment.copy("russian-train", lambda: rest))

    def trained() -> Model:
        inputs = corpus, load_lexicon("graphemes"), experiment.work / "training"
        lm = language_model(experiment.data, corpus, dev)
        return train_model(*inputs, lm=lm, dev=dev, language="ru", workers=experiment.workers).model

    model, said = experiment.model("russian", trained), list(read_corpus(test).tokens())
    figures = {"words": len(said), "wer": experiment.decode("russian", model, test)["wer"]}
    figures["cer"] = score_files(
        test, experiment.output("russian", test), unit="character"
    ).figures()["cer"]
    figures["unknown"] = 100 * sum(word not in model.lm.index for word in said) / len(said)
    show(figures, as_json=False)


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
