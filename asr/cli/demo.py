"""`asr demo`: the whole path on a small synthetic corpus."""

from pathlib import Path
from typing import Annotated

import typer

from asr.cli.commands import command
from asr.cli.messages import work_log
from asr.cli.options import Jobs

Folder = Annotated[Path, typer.Option("--output", "-o", help="Where to work.")]


@command("Recognise and align", rank=90)
def demo(output: Folder = Path("work/demo"), jobs: Jobs = None) -> None:
    """Train on 13 minutes of synthetic speech, then decode and score three other voices."""
    from asr.base.files import data_path
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.lexicon.files import load_lexicon
    from asr.recognize.model import save_model
    from asr.recognize.recognizer import Recognizer
    from asr.results.scoring import score_files
    from asr.train.pipeline import train_model
    from asr.writers.decode_folder import decode_corpus

    corpus, workers = data_path("recipes/demo/corpus"), Workers(jobs)
    speech, held_out = read_corpus(corpus / "train"), read_corpus(corpus / "test")
    with work_log(work := output / "model.work"):
        model = train_model(speech, load_lexicon("cmudict"), work, workers=workers).model
    save_model(model, output / "model")
    for each in decode_corpus(Recognizer(model), held_out, output / "decoded", workers).decoded:
        print(each.utterance.id, *(f"{word.text}({word.confidence:.2f})" for word in each.words))
    figures = score_files(corpus / "test", output / "decoded").figures()
    print(f"WER {figures['wer']:.1f}% on {figures['words']} words of synthetic speech")
    print(f"The word graphs are in {output / 'decoded' / 'lattices'}")
