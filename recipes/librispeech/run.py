"""Train the default recipe on LibriSpeech, and measure what each stage and pass is worth."""

from dataclasses import replace
from pathlib import Path

from asr.cli.options import show_table
from asr.corpus.layouts import read_corpus
from asr.recognize.model import Model
from asr.recognize.settings import FAST, Settings
from asr.train.adapt import adapt_model, read_groups
from asr.train.recipe import load_recipe
from recipes.experiment import UNADAPTED, Experiment, adapting

HERE = Path(__file__).parent


def main(experiment: Experiment) -> None:
    test, rows = experiment.part("test"), []

    def row(name: str, model: Model, settings: Settings | None = None) -> None:
        figures = experiment.decode(name, model, test, settings)
        rows.append([name, figures["wer"], figures["cpu_seconds"]])

    for stage in load_recipe().stages[1:]:  # monophones serve only to align
        unadapted = stage.name in ("tri", "lda")
        row(stage.name, experiment.trained(stage.name), UNADAPTED if unadapted else adapting())

    for name in ("limsi-front-end", "limsi-contexts"):
        row(name, experiment.trained("lda", HERE / f"{name}.toml"), UNADAPTED)
    if (genders := experiment.data / "spk2gender").exists():
        inputs = (
            experiment.trained("lda"),
            read_corpus(experiment.part("train")),
            read_groups(genders),
        )
        gendered = experiment.model(
            "genders", lambda: adapt_model(*inputs, workers=experiment.workers)[0]
        )
        row("genders", gendered, UNADAPTED)

    final = experiment.tuned(None, "full4")
    most_likely = replace(final, decision=final.decision._replace(rule="map"))
    row("one-pass", most_likely, UNADAPTED)
    row("fmllr", most_likely, adapting(method="fmllr"))
    row("fmllr-mllr", most_likely, adapting())
    row("default", final)
    row("fast", final, FAST)
    show_table(["system", "WER", "CPU s"], rows)


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
