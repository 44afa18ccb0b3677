"""`asr decode`: from a corpus to transcripts and word graphs."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Channel,
    Encoding,
    FromGraphs,
    Jobs,
    LeastMatch,
    Measure,
    ModelPath,
    Output,
    Rule,
    Scheduler,
    Words,
    exit_if_skipped,
    given,
    open_workers,
)

if TYPE_CHECKING:
    from asr.recognize.model import Model

log = logging.getLogger(__name__)

Fast = Annotated[bool, typer.Option("--fast", help="Trade some accuracy for speed.")]
OtherLm = Annotated[Path | None, typer.Option("--lm", help="Another LM, grammar or phrase list.")]


@command("Recognise and align", rank=30)
def decode(
    model: ModelPath,
    corpus: Annotated[Path, typer.Argument(metavar="CORPUS", help="Audio in any layout.")],
    output: Output,
    lm: OtherLm = None,
    rescore: Annotated[Path | None, typer.Option(help="An LM for the word graphs only.")] = None,
    words: Words = None,
    beam: Annotated[float | None, typer.Option(min=4, max=100, help="Wider is slower.")] = None,
    graph_beam: Annotated[
        float | None, typer.Option(min=0.1, max=30, help="Wider gives denser word graphs.")
    ] = None,
    fast: Fast = False,
    adapt: Annotated[
        Literal["none", "fmllr", "mllr", "both"] | None,
        typer.Option(help="Default: both, or none under a grammar."),
    ] = None,
    adapt_on: Annotated[
        Literal["graph", "all", "threshold", "soft", "tree"] | None,
        typer.Option(help="Which frames to adapt on. Default: graph."),
    ] = None,
    cache: Annotated[bool, typer.Option(help="Favour words that the speaker has used.")] = True,
    network: Annotated[
        bool, typer.Option(help="Use the model's neural network, if it has one.")
    ] = True,
    decision: Annotated[Rule | None, typer.Option(help="Default: the model's.")] = None,
    confidence: Annotated[
        Literal["calibrated", "tree", Measure],
        typer.Option(help="What words.ctm gives for each word."),
    ] = "calibrated",
    from_graphs: FromGraphs = None,
    scores: Annotated[
        Path | None,
        typer.Option(help="Log likelihoods, frames by tied states: a Kaldi .scp or .ark file."),
    ] = None,
    lm_weight: Annotated[
        float | None, typer.Option(min=1, max=100, help="Default: the model's.")
    ] = None,
    word_penalty: Annotated[
        float | None, typer.Option(min=-100, max=100, help="In LM units. Default: the model's.")
    ] = None,
    least_match: LeastMatch = 0.5,
    channel: Channel = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Recognise a corpus into text, a CTM with confidence, and word graphs."""
    from asr.corpus.layouts import read_corpus
    from asr.lattice.graph import Weights
    from asr.lm.files import load_lm
    from asr.recognize.given import read_scores
    from asr.recognize.model import load_model
    from asr.recognize.origin import LanguageFiles
    from asr.recognize.recognizer import Recognizer
    from asr.recognize.settings import FAST, Settings
    from asr.writers.decode_folder import decode_corpus

    listed = read_corpus(corpus, encoding, allow_commands, channel=channel)
    files = LanguageFiles(lm, words, rescore, encoding)
    chosen = given(lm_weight=lm_weight, word_penalty=word_penalty)

    def with_choices(old: "Model") -> "Model":
        changes = given(weights=old.decision.weights._replace(**chosen), rule=decision)
        return replace(old, decision=old.decision._replace(**changes))

    loaded = files.apply(load_model(model)).in_each_band(with_choices)
    if not network:
        loaded = loaded.without_network()
    preset = (FAST if fast else Settings()).suited_to(loaded.lm)
    settings = Settings(
        replace(preset.pruning, **given(beam=beam, graph_beam=graph_beam)),
        replace(preset.adaptation, **given(method=adapt, selection=adapt_on)),
        cache=cache and adapt != "none" and not scores,
        rescoring_lm=load_lm(rescore, encoding) if rescore else None,
        search_weights=Weights(loaded.constants.search_lm_weight)._replace(**chosen),
        confidence=confidence,
        least_match=least_match,
    )
    inputs = given(graphs=from_graphs, scores=scores and read_scores(scores), files=files)
    with open_workers(jobs, scheduler, output) as workers:
        report = decode_corpus(Recognizer(loaded, settings), listed, output, workers, **inputs)
    log.info("%.0f s of audio in %.1f s of CPU", report.audio_seconds, report.cpu_seconds)
    if (estimate := report.estimated_wer) is not None:
        log.info("estimated from confidence alone, the WER is about %.0f%%", estimate)
    exit_if_skipped(report.skipped)
