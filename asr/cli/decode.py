"""`asr decode`: from a corpus to transcripts and word graphs."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from asr.cli.options import (
    AllowCommands,
    Encoding,
    Jobs,
    LeastMatch,
    Measure,
    ModelPath,
    Output,
    Rule,
    Scheduler,
    exit_if_skipped,
    given,
    open_workers,
)

log = logging.getLogger(__name__)


def decode(
    model: ModelPath,
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="Audio in any layout.")],
    output: Output,
    lm: Annotated[Path | None, typer.Option(help="Another LM, grammar or phrase list.")] = None,
    rescore: Annotated[Path | None, typer.Option(help="An LM for the word graphs only.")] = None,
    words: Annotated[Path | None, typer.Option(help="A lexicon of words to add or change.")] = None,
    beam: Annotated[float | None, typer.Option(min=4, max=100, help="Wider is slower.")] = None,
    graph_beam: Annotated[
        float | None, typer.Option(min=0.1, max=30, help="Wider gives denser word graphs.")
    ] = None,
    fast: Annotated[bool, typer.Option("--fast", help="Trade some accuracy for speed.")] = False,
    adapt: Annotated[
        Literal["none", "fmllr", "mllr", "both"] | None,
        typer.Option(help="Default: both, or none under a grammar."),
    ] = None,
    adapt_on: Annotated[
        Literal["all", "threshold", "soft", "graph", "tree", "oracle", "supervised"] | None,
        typer.Option(help="Which frames to adapt on. The last two read the transcripts."),
    ] = None,
    cache: Annotated[bool, typer.Option(help="Favour words that the speaker has used.")] = True,
    decision: Annotated[Rule | None, typer.Option(help="Default: the model's.")] = None,
    confidence: Annotated[
        Literal["calibrated", "tree", Measure],
        typer.Option(help="What words.ctm gives for each word."),
    ] = "calibrated",
    graphs: Annotated[
        Path | None, typer.Option(help="A decode folder to rescore with this model; no search.")
    ] = None,
    lm_weight: Annotated[
        float | None, typer.Option(min=1, max=100, help="Default: the model's.")
    ] = None,
    word_penalty: Annotated[
        float | None, typer.Option(min=-100, max=100, help="In LM units. Default: the model's.")
    ] = None,
    least_match: LeastMatch = 0.5,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Recognise a corpus into text, a CTM with confidence, and word graphs."""
    from asr.base.locks import exclusively
    from asr.corpus.layouts import read_corpus
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.recognize.decode import decode_corpus
    from asr.recognize.model import load_model
    from asr.recognize.recognizer import FAST, Recognizer, Settings

    listed, loaded = read_corpus(corpus, encoding, allow_commands), load_model(model)
    if lm:
        loaded = loaded.with_language(load_lm(lm, encoding))
    if words:
        loaded = loaded.with_words(load_lexicon(words, encoding).entries)
    chosen = given(lm_weight=lm_weight, word_penalty=word_penalty)
    weights = loaded.decision.weights._replace(**chosen)
    loaded = replace(
        loaded, decision=loaded.decision._replace(**given(weights=weights, rule=decision))
    )
    preset = (FAST if fast else Settings()).suited_to(loaded.lm)
    settings = Settings(
        replace(preset.pruning, **given(beam=beam, graph_beam=graph_beam)),
        replace(preset.adaptation, **given(method=adapt, selection=adapt_on)),
        cache and adapt != "none",
        load_lm(rescore, encoding) if rescore else None,
        preset.search_weights._replace(**chosen),
    )
    with open_workers(jobs, scheduler, output) as workers, exclusively(output, "lattices"):
        report = decode_corpus(
            Recognizer(loaded, settings), listed, output, workers, confidence, graphs, least_match
        )
    log.info("%.0f s of audio in %.1f s of CPU", report.audio_seconds, report.cpu_seconds)
    exit_if_skipped(report.skipped)
