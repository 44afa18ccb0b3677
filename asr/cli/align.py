"""`asr align` and `asr score-alignment`: word and phone times, and how right they are."""

import logging
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from asr.cli.commands import command
from asr.cli.options import (
    AllowCommands,
    Channel,
    Encoding,
    Jobs,
    Json,
    OptionalModel,
    Output,
    Scheduler,
    Words,
    exit_if_skipped,
    given,
    open_workers,
    show,
    show_table,
)

log = logging.getLogger(__name__)

_SHOWN = 10
_Format = StrEnum("_Format", "textgrid srt vtt json csv")  # typer takes no list of Literals


@command("Recognise and align", rank=30)
def align(
    path: Annotated[Path, typer.Argument(metavar="CORPUS", help="A corpus, or one recording.")],
    output: Output,
    text: Annotated[
        Path | None,
        typer.Argument(metavar="[TEXT]", help="Its text, subtitles, TextGrid or ELAN file."),
    ] = None,
    formats: Annotated[
        list[_Format] | None,
        typer.Option("--format", case_sensitive=False, help="Also write this. May be repeated."),
    ] = None,
    ipa: Annotated[bool, typer.Option("--ipa", help="Write ARPAbet phones in IPA.")] = False,
    model: OptionalModel = None,
    lexicon: Annotated[
        str | None, typer.Option(help="The dictionary, if --model is an MFA zip or a Kaldi folder.")
    ] = None,
    words: Words = None,
    language: Annotated[str | None, typer.Option(help="For numbers in the text.")] = None,
    check: Annotated[
        Literal["all", "suspect", "none"],
        typer.Option(help="Where to look for faults in the text."),
    ] = "suspect",
    adapt: Annotated[
        Literal["none", "fmllr"] | None,
        typer.Option(help="Default: fmllr, or none with a model of MFA."),
    ] = None,
    refine: Annotated[
        bool | None,
        typer.Option(help="Move boundaries to where the sound changes. Default: unless imported."),
    ] = None,
    scores: Annotated[
        Path | None,
        typer.Option(metavar="FILE.scp", help="Log likelihoods to use in place of the mixtures."),
    ] = None,
    channel: Channel = "auto",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Write word and phone times as CTMs and TextGrids, and list the files that fit worst."""
    from asr.align.aligner import Aligner
    from asr.base.outputs import choose_format
    from asr.corpus.folders import read_audio_with_text
    from asr.corpus.layouts import read_corpus
    from asr.corpus.utterance import Corpus
    from asr.foreign.opening import open_model
    from asr.lexicon.files import load_lexicon
    from asr.recognize.given import read_scores
    from asr.writers.alignments import REPORT, SUFFIXES, align_to_file, align_to_folder

    kinds: list[Any] = [each.value for each in formats or ()]
    endings = {suffix.lower(): kind for kind, suffix in SUFFIXES.items()}
    is_file = output.suffix.lower() in endings and not output.is_dir()
    if is_file:
        kinds = [choose_format(output, kind, endings, "textgrid") for kind in kinds or [None]]
    if text:
        corpus = Corpus(tuple(read_audio_with_text(path, text, encoding, channel)))
    else:
        corpus = read_corpus(path, encoding, allow_commands, channel=channel)
    added = load_lexicon(words, encoding).entries if words else None
    with open_workers(jobs, scheduler, output.parent if is_file else output) as workers:
        aligner = Aligner(
            open_model(model, lexicon, encoding),
            words=added,
            language=language,
            check=check,
            adapt=adapt,
            refine=refine,
            scores=read_scores(scores) if scores else None,
            workers=workers,
        )
        if is_file:
            done, skipped = align_to_file(aligner, corpus, output, kinds[0], ipa)
        else:
            done, skipped = align_to_folder(aligner, corpus, output, kinds, ipa)
    faults = "wrong", "unspoken", "untranscribed"
    rows = [
        [each.utterance.id, each.goodness, *(counts[fault] for fault in faults)]
        for each in done[:_SHOWN]
        for counts in [Counter[str](item.status for item in each.items)]
    ]
    show_table(["utterance", "goodness", *faults], rows)
    if len(done) > _SHOWN and not is_file:
        log.info("These are the worst of %d; all are in %s", len(done), output / REPORT)
    exit_if_skipped(skipped)


@command("Evaluate")
def score_alignment(
    reference: Annotated[
        Path, typer.Argument(metavar="REF", help="A TextGrid with true times, or a folder of them.")
    ],
    hypothesis: Annotated[
        Path, typer.Argument(metavar="HYP", help="The aligned TextGrid, or the folder of them.")
    ],
    word_tier: Annotated[str | None, typer.Option(help="The reference's tier of words.")] = None,
    phone_tier: Annotated[str | None, typer.Option(help="The reference's tier of phones.")] = None,
    as_json: Json = False,
) -> None:
    """Measure how far word and phone boundaries lie from those of reference TextGrids."""
    from asr.evaluate.boundaries import TOLERANCES, score_boundaries

    names = given(words=word_tier, phones=phone_tier)
    tiers, skipped = score_boundaries(reference, hypothesis, names)
    if as_json:
        figures = {
            kind: tier._asdict() | {"errors": {at: e._asdict() for at, e in tier.errors.items()}}
            for kind, tier in tiers.items()
        }
        show(figures | {"skipped": [each._asdict() for each in skipped]}, as_json)
    else:
        header = ["", "boundaries", "mean ms", "median signed ms"]
        rows = [
            [f"{kind}, {place}", *errors[:3], *errors.within.values()]
            for kind, tier in tiers.items()
            for place, errors in tier.errors.items()
        ]
        show_table([*header, *(f"% within {ms}" for ms in TOLERANCES)], rows)
    for kind, tier in tiers.items():
        log.info("%d of the reference's %d %s were paired", tier.paired, tier.intervals, kind)
    exit_if_skipped(skipped)
