"""The default decoding with many more Gaussians, with many more words, and on hard speech.

python -m tools.benchmark_scale ../shared/corpora/libri WORK --jobs 1
"""

from dataclasses import replace

from asr.acoustic.estimation import share_gaussians, split_mixtures
from asr.cli.options import show_table
from asr.recognize.model import Model
from recipes.experiment import Experiment

GAUSSIANS, WORDS = 150_000, 200_000


def with_more_gaussians(model: Model) -> Model:
    """Split but not trained again, since five hours are too few for so many."""
    old = model.acoustics
    sizes = share_gaussians(old.model.occupancy, GAUSSIANS, frames_each=1, power=0.3)
    adapted, plain = (split_mixtures(each.mixtures, sizes) for each in (old.model, old.first_pass))
    new = replace(old, model=old.model.with_mixtures(adapted), unadapted=plain)
    return replace(model, acoustics=new)


def with_more_words(model: Model) -> Model:
    """From the lexicon, as the text has no more."""
    unseen = sorted(word for word in model.lexicon().entries if not model.lm.spellings.find(word))
    return model.with_words({word.upper(): () for word in unseen[: WORDS - len(model.lm.words)]})


def main(experiment: Experiment) -> None:
    default, rows = experiment.tuned(None, "full4"), []
    for name, part, change in (
        ("default", "test", None),
        ("default", "test-other", None),
        ("many-gaussians", "test", with_more_gaussians),
        ("many-words", "test", with_more_words),
    ):
        model = change(default) if change else default
        figures = experiment.decode(name, model, experiment.part(part))
        size = len(model.acoustics.model.mixtures.weight), len(model.lm.words)
        speed = f"{figures['cpu_seconds'] / figures['audio_seconds']:.3f}"
        rows.append([part, *size, figures["wer"], figures["cpu_seconds"], speed])
    show_table(["part", "Gaussians", "words", "WER", "CPU s", "real-time factor"], rows)


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
