"""Table 6.14 of the thesis, and the gain from adapting to a few seconds of each speaker."""

from functools import partial
from pathlib import Path

from asr.cli.options import show_table
from asr.recognize.model import Model
from recipes.adaptation.speakers import StudyRecognizer
from recipes.experiment import UNADAPTED, Experiment, adapting

MLLR = adapting(method="mllr")
ROWS = {  # the name of the decode, its settings, its use of the reference, and the thesis's WER
    "none": ("lda", UNADAPTED, None, 24.6),
    "without confidence": ("mllr-all", adapting(selection="all", method="mllr"), None, 22.6),
    "with confidence": ("mllr-graph", MLLR, None, 21.5),
    "correct words only": ("mllr-oracle", MLLR, "oracle", 21.0),
    "supervised": ("mllr-supervised", MLLR, "supervised", 18.3),
}
SECONDS = (2, 10, 60)


def compare_selections(experiment: Experiment, model: Model, parts: list[Path]) -> None:
    """Print the WER on each part for each choice of the frames that MLLR learns from."""
    rows = []
    for label, (name, settings, method, thesis) in ROWS.items():
        recognizer = partial(StudyRecognizer, method=method)
        scores = [experiment.decode(name, model, part, settings, recognizer) for part in parts]
        rows.append([label, *(score["wer"] for score in scores), thesis])
    show_table(["MLLR", *(part.name for part in parts), "thesis"], rows)


def compare_amounts(experiment: Experiment, model: Model, part: Path) -> None:
    """Print the WER of the default adaptation on the first seconds of each speaker."""
    rows = [["0", experiment.decode("sat-0s", model, part, UNADAPTED)["wer"]]]
    for seconds in SECONDS:
        recognizer = partial(StudyRecognizer, most_speech=seconds)
        score = experiment.decode(f"sat-{seconds}s", model, part, adapting(), recognizer)
        rows.append([str(seconds), score["wer"]])
    show_table(["seconds", part.name], rows)


def main(experiment: Experiment) -> None:
    parts = [experiment.part("test"), experiment.part("test-other")]
    compare_selections(experiment, experiment.trained("lda"), parts)
    compare_amounts(experiment, experiment.trained("sat"), parts[1])


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
