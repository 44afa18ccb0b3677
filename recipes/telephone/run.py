"""LIMSI's table 3 on a simulated telephone channel, and MAP on real 8 kHz prompts."""

from pathlib import Path

from asr.base.files import read_lines
from asr.cli.options import show_table
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Recording, Utterance
from asr.recognize.model import Model
from asr.text.normalize import Normalizer
from asr.train.adapt import adapt_model
from recipes.experiment import UNADAPTED, Experiment

SOUNDS = Path("/usr/share/asterisk/sounds/en")
SCRIPT = Path("/usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz")


def prompts() -> list[Utterance]:
    """Debian's Asterisk prompts, without the tones and other sounds that are in brackets."""
    spoken, normalizer = [], Normalizer("en")
    for _, line in read_lines(SCRIPT):
        name, _, text = line.partition(":")
        path, name = SOUNDS / f"{name}.wav", name.replace("/", "-")
        words = " ".join(token.word for token in normalizer.tokens(text))
        if words and path.exists() and not set("[(<") & set(text):
            spoken.append(Utterance(name, Recording(name, path), "prompter", words))
    return spoken


def main(experiment: Experiment) -> None:
    def adapted(model: Model, corpus: Path) -> Model:
        inputs = model, read_corpus(corpus)
        return experiment.model(
            corpus.name, lambda: adapt_model(*inputs, workers=experiment.workers)[0]
        )

    def table(models: dict[str, Model], corpora: list[Path]) -> None:
        rows = [
            [name, *(experiment.decode(name, model, each, UNADAPTED)["wer"] for each in corpora)]
            for name, model in models.items()
        ]
        show_table(["model", *(corpus.name for corpus in corpora)], rows)

    test, dev = (read_corpus(experiment.part(name)).utterances for name in ("test", "dev"))
    clean = experiment.copy("clean", lambda: test[::4])
    telephone = experiment.copy("telephone", lambda: test[::4], "telephone")
    narrow = experiment.trained("lda", Path(__file__).with_name("narrowband.toml"))
    on_the_line = adapted(narrow, experiment.copy("telephone-dev", lambda: dev, "telephone"))
    models = {"wideband": experiment.trained("lda"), "narrowband": narrow}
    table(models | {"narrowband-map": on_the_line}, [clean, telephone])

    on_prompts = adapted(narrow, experiment.copy("prompts-adapt", lambda: prompts()[::2]))
    held_out = experiment.copy("prompts", lambda: prompts()[1::2])
    table({"narrowband": narrow, "prompts-map": on_prompts}, [held_out])


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
