"""`asr transcribe`: from recordings to words."""

import logging
import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from asr.base.errors import InputError
from asr.cli.commands import command
from asr.cli.decode import Fast, OtherLm
from asr.cli.live import coloured, transcribe_pipe
from asr.cli.options import (
    AllowCommands,
    Channel,
    Encoding,
    GraphFolder,
    Jobs,
    LeastMatch,
    OptionalModel,
    Scheduler,
    Speakers,
    Words,
    exit_if_skipped,
    open_workers,
)

if TYPE_CHECKING:
    from asr.corpus.utterance import Corpus, Skipped
    from asr.recognize.transcript import Transcript
    from asr.writers.transcripts import OutputFormat

log = logging.getLogger(__name__)

Results = Callable[[], Iterable["Transcript | Skipped"]]


@command("Recognise and align", rank=10)
def transcribe(
    audio: Annotated[
        list[Path], typer.Argument(metavar="AUDIO...", help="Files, corpora, or - for a pipe.")
    ],
    model: OptionalModel = None,
    kind: Annotated[
        Literal["txt", "json", "ctm", "srt", "vtt", "textgrid", "rttm"] | None,
        typer.Option("--format", help="Default: by the output's suffix, else txt."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file; a folder for several subtitles or TextGrids."),
    ] = None,
    lm: OtherLm = None,
    phrases: Annotated[Path | None, typer.Option(help="Accept only this file's lines.")] = None,
    words: Words = None,
    word: Annotated[list[str] | None, typer.Option(help="A word to add. Repeatable.")] = None,
    least_match: LeastMatch = 0.5,
    speakers: Speakers = "auto",
    one_speaker: Annotated[
        bool, typer.Option("--one-speaker", help="Adapt to all the files as one voice.")
    ] = False,
    channel: Channel = "auto",
    fast: Fast = False,
    graphs: GraphFolder = None,
    rate: Annotated[
        int | None, typer.Option(min=2000, max=768000, help="Of raw 16-bit samples in a pipe.")
    ] = None,
    pause: Annotated[float, typer.Option(help="Seconds that end a segment in a pipe.")] = 0.5,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Turn recordings of any length into words with times and confidence."""
    from asr.base.outputs import choose_format
    from asr.corpus.inputs import gather
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.lm.lists import read_list
    from asr.recognize.settings import FAST
    from asr.speech.diarization import check_speaker_count
    from asr.transcriber import Transcriber
    from asr.writers.transcripts import SUFFIXES

    piped, corpus = Path("-") in audio, None
    if piped and (len(audio) > 1 or graphs or output or scheduler):
        raise InputError("a pipe is read alone, and its words go to stdout as they come")
    if check_speaker_count(speakers) not in ("auto", 1) and (piped or one_speaker):
        raise InputError("--speakers cannot tell voices apart in a pipe, or with --one-speaker")
    if rate and not piped:
        raise InputError("--rate is for raw samples in a pipe; a file states its own rate")
    chosen = choose_format(output, kind, {end: name for name, end in SUFFIXES.items()}, "txt")
    if not piped:
        corpus = gather(
            audio,
            one_speaker=one_speaker,
            channel=channel,
            encoding=encoding,
            allow_commands=allow_commands,
        )
    listed = load_lexicon(words, encoding).entries if words else {}
    with open_workers(jobs, scheduler, graphs or Path()) as workers:
        transcriber = Transcriber(
            model,
            lm=lm and load_lm(lm, encoding),
            phrases=read_list(phrases, encoding) if phrases else None,
            words={**dict.fromkeys(word or (), ()), **listed},
            least_match=least_match,
            settings=FAST if fast else None,
            workers=workers,
        )
        if corpus is None:
            transcribe_pipe(transcriber, rate, channel, pause, chosen)
        else:
            results = partial(transcriber.transcribe_corpus, corpus, graphs, speakers=speakers)
            exit_if_skipped(_transcribe_files(results, corpus, chosen, output))


def _transcribe_files(
    results: Results,
    corpus: "Corpus",
    kind: "OutputFormat",
    output: Path | None,
) -> list["Skipped"]:
    from asr.base.files import write_text
    from asr.base.outputs import OutputFolder, file_name
    from asr.writers.transcripts import ONE_RECORDING, SUFFIXES, format_transcripts, text_lines

    names = {u.recording.id: file_name(u.recording.id, SUFFIXES[kind]) for u in corpus.utterances}
    if kind in ONE_RECORDING and (len(names) > 1 or (output and output.is_dir())):
        if output is None or output.suffix.lower() == SUFFIXES[kind].lower():
            raise InputError(f"each recording needs its own {kind} file; name a folder with -o")
        with OutputFolder(output, "subtitles", names.values(), replaces=lambda _: False) as folder:
            done, skipped = _run(results)
            by_recording = defaultdict(list)
            for each in done:
                by_recording[names[each.utterance.recording.id]].append(each)
            for name, parts in by_recording.items():
                folder.write(name, format_transcripts(parts, kind))
        return skipped
    if output and output.is_dir():
        raise InputError(f"is a folder; {kind} output is one file", output)
    done, skipped = _run(results)
    with_ids = len(names) + len(corpus.skipped) > 1
    if output:
        write_text(output, format_transcripts(done, kind, with_ids))
    elif kind == "txt":
        for heading, words in text_lines(done, with_ids):
            print(*heading, *coloured(words))
    else:  # these formats are UTF-8, whatever the terminal's encoding
        sys.stdout.buffer.write(format_transcripts(done, kind).encode())
    return skipped


def _run(results: Results) -> tuple[Sequence["Transcript"], list["Skipped"]]:
    from asr.recognize.recognizer import sort_results

    done, skipped = sort_results(results())
    for each in done:
        for segment in (segment for segment in each.segments if segment.rejected):
            where = each.utterance.id, segment.start, segment.end
            log.info("%s: no match from %.2f to %.2f s", *where)
    return done, skipped
