"""Table 6.14 of the thesis, and the gain from adapting to a few seconds of each speaker."""

from asr.cli.options import show_table
from recipes.experiment import UNADAPTED, Experiment, adapting

ROWS = {  # the name of the decode, its settings, and the thesis's WER
    "none": ("lda", UNADAPTED, 24.6),
    "without confidence": ("mllr-all", adapting(selection="all", method="mllr"), 22.6),
    "with confidence": ("mllr-graph", adapting(method="mllr"), 21.5),
    "correct words only": ("mllr-oracle", adapting(selection="oracle", method="mllr"), 21.0),
    "supervised": ("mllr-supervised", adapting(selection="supervised", method="mllr"), 18.3),
}


def main(experiment: Experiment) -> None:
    parts, model = (
        [experiment.part("test"), experiment.part("test-other")],
        experiment.trained("lda"),
    )
    rows = [
        [label, *(experiment.decode(name, model, part, settings)["wer"] for part in parts), thesis]
        for label, (name, settings, thesis) in ROWS.items()
    ]
    show_table(["MLLR", "test", "test-other", "thesis"], rows)

    model, amounts = experiment.trained("sat"), {"0": UNADAPTED}
    amounts |= {str(seconds): adapting(most_speech=seconds) for seconds in (2, 10, 60)}
    rows = [
        [name, experiment.decode(f"sat-{name}s", model, parts[1], settings)["wer"]]
        for name, settings in amounts.items()
    ]
    show_table(["seconds", "test-other"], rows)


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
