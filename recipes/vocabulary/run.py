"""Unknown words and WER against the size of the vocabulary, as in LIMSI's tables 2 and 4."""

from functools import partial

from asr.cli.options import show_table
from asr.corpus.layouts import read_corpus
from asr.lm.automaton import MARKERS, LanguageModel
from asr.lm.estimate import estimate_lm
from recipes.experiment import Experiment

SIZES = (5_000, 20_000, 40_000, 65_000, None)


def main(experiment: Experiment) -> None:
    def trigram(size: int | None) -> LanguageModel:
        commonest = experiment.text.words[len(MARKERS) :][:size]
        return estimate_lm(experiment.text, 3, vocabulary=set(commonest))

    test, final = experiment.part("test"), experiment.tuned(None, "full4")
    said, rows = list(read_corpus(test).tokens()), []
    systems = {"cmudict": experiment.tuned(None, "big"), "default": final}
    for size in SIZES:
        name = f"words-{size or 'all'}"
        lm = experiment.lm(name, partial(trigram, size))
        systems[name] = experiment.model(name, partial(final.with_language, lm))
    for name, model in systems.items():
        figures = experiment.decode(name, model, test)
        unknown = 100 * sum(word not in model.lm.index for word in said) / len(said)
        rows.append(
            [name, len(model.lm.words) - 3, unknown, figures["wer"], figures["cpu_seconds"]]
        )
    fewest_unknown, fewest_errors = rows[-1][2:4]
    for row in rows:
        removed = row[2] - fewest_unknown
        row.append((row[3] - fewest_errors) / removed if removed > 0.3 else None)
    show_table(["LM", "words", "unknown %", "WER", "CPU s", "errors for each unknown word"], rows)


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
