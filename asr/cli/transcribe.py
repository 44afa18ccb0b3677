"""`asr transcribe` and `asr bundled-model`."""

import logging
import os
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from asr.cli.options import AllowCommands, Encoding, Jobs, LeastMatch, exit_if_skipped

if TYPE_CHECKING:
    from asr.recognize.words import TimedWord
    from asr.transcribe.transcriber import Transcriber
    from asr.transcribe.transcript import Transcript
    from asr.writers.transcripts import OutputFormat

log = logging.getLogger(__name__)

OptionalModel = Annotated[Path | None, typer.Option(help="Default: the bundled US English one.")]
_DOUBTS = ((0.4, "red"), (0.7, "yellow"))


def bundled_model() -> None:
    """Print the bundled model's folder, for the commands that take a MODEL."""
    from asr.recognize.model import bundle

    print(bundle.bundled_model())


def transcribe(
    audio: Annotated[
        list[Path], typer.Argument(metavar="AUDIO...", help="Files, corpora, or - for a pipe.")
    ],
    model: OptionalModel = None,
    kind: Annotated[
        Literal["txt", "json", "ctm", "srt", "vtt", "textgrid"], typer.Option("--format")
    ] = "txt",
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A file; a folder for several subtitles or TextGrids."),
    ] = None,
    lm: Annotated[Path | None, typer.Option(help="Another LM, or a JSGF grammar.")] = None,
    phrases: Annotated[Path | None, typer.Option(help="Accept only this file's lines.")] = None,
    words: Annotated[Path | None, typer.Option(help="A lexicon of words to add or change.")] = None,
    word: Annotated[list[str] | None, typer.Option(help="A word to add. Repeatable.")] = None,
    least_match: LeastMatch = 0.5,
    one_speaker: Annotated[
        bool, typer.Option("--one-speaker", help="Adapt to all the files as one voice.")
    ] = False,
    fast: Annotated[bool, typer.Option("--fast", help="Trade some accuracy for speed.")] = False,
    graphs: Annotated[Path | None, typer.Option(help="A folder to store word graphs in.")] = None,
    rate: Annotated[
        int | None, typer.Option(min=2000, max=768000, help="Of raw 16-bit samples in a pipe.")
    ] = None,
    pause: Annotated[float, typer.Option(help="Seconds that end a segment in a pipe.")] = 0.5,
    jobs: Jobs = None,
    encoding: Encoding = "utf-8",
    allow_commands: AllowCommands = False,
) -> None:
    """Turn recordings of any length into words with times and confidence."""
    from asr.base.errors import InputError
    from asr.base.files import read_lines, write_text
    from asr.base.outputs import OutputFolder, file_name
    from asr.corpus.utterance import Skipped
    from asr.lexicon.files import load_lexicon
    from asr.lm.files import load_lm
    from asr.recognize.recognizer import FAST
    from asr.transcribe.inputs import gather
    from asr.transcribe.transcriber import Transcriber
    from asr.writers.transcripts import ONE_RECORDING, format_transcripts

    piped = Path("-") in audio
    if piped and (len(audio) > 1 or graphs):
        raise InputError("a pipe is read alone, and without --graphs")
    if rate and not piped:
        raise InputError("--rate is for raw samples in a pipe; a file states its own rate")
    corpus = None if piped else gather(audio, one_speaker, encoding, allow_commands)
    transcriber = Transcriber(
        model,
        lm=lm and load_lm(lm, encoding),
        phrases=[line for _, line in read_lines(phrases, encoding)] if phrases else None,
        words={
            **dict.fromkeys(word or (), ()),
            **(load_lexicon(words, encoding).entries if words else {}),
        },
        least_match=least_match,
        settings=FAST if fast else None,
        jobs=jobs,
    )
    if corpus is None:
        _transcribe_pipe(transcriber, rate, pause, kind, output)
        return
    recordings, folder = {each.recording.id for each in corpus.utterances}, None
    if kind in ONE_RECORDING and (len(recordings) > 1 or (output and output.is_dir())):
        if output is None:
            raise InputError(f"each recording needs its own {kind} file; name a folder with -o")
        folder = OutputFolder(output, (file_name(id_, ONE_RECORDING[kind]) for id_ in recordings))
    elif output and output.is_dir():
        raise InputError(f"is a folder; {kind} output is one file", output)

    results = list(transcriber.transcribe_corpus(corpus, graphs))
    skipped = sorted(each for each in results if isinstance(each, Skipped))
    done = [each for each in results if not isinstance(each, Skipped)]
    done.sort(key=lambda each: each.utterance.id)
    if not done:
        raise InputError("\n".join(reason for _, reason in skipped))
    if folder:
        by_recording = defaultdict(list)
        for each in done:
            by_recording[each.utterance.recording.id].append(each)
        for id_, parts in by_recording.items():
            folder.write(file_name(id_, ONE_RECORDING[kind]), format_transcripts(parts, kind))
    elif output:
        write_text(
            output, format_transcripts(done, kind, len(recordings) + len(corpus.skipped) > 1)
        )
    else:
        _print(done, kind, len(recordings) + len(corpus.skipped) > 1)
    for each in done:
        for segment in each.segments:
            if segment.rejected:
                log.info(
                    "%s: no match from %.2f to %.2f s",
                    each.utterance.id,
                    segment.start,
                    segment.end,
                )
    exit_if_skipped(skipped)


def _print(transcripts: Sequence["Transcript"], kind: "OutputFormat", with_ids: bool) -> None:
    from asr.writers.transcripts import format_transcripts, text_lines

    if kind == "txt":
        for name, words in text_lines(transcripts, with_ids):
            print(*name, *_coloured(words))
    else:  # these formats are UTF-8, whatever the terminal's encoding
        sys.stdout.buffer.write(format_transcripts(transcripts, kind).encode())


def _coloured(words: Iterable["TimedWord"]) -> Iterable[str]:
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR")
    for word in words:
        colour = next((colour for limit, colour in _DOUBTS if word.confidence < limit), None)
        yield word.text if plain or not colour else typer.style(word.text, fg=colour)


def _transcribe_pipe(
    transcriber: "Transcriber",
    rate: int | None,
    pause: float,
    kind: "OutputFormat",
    output: Path | None,
) -> None:
    """Each segment is printed as it ends, and a terminal shows the words under way."""
    from shutil import get_terminal_size

    from asr.base.errors import InputError
    from asr.transcribe.inputs import read_pipe
    from asr.writers.transcripts import LiveFormat

    if output or kind == "textgrid":
        raise InputError("a pipe's words go to stdout as they come, in any format but textgrid")
    if sys.stdin.isatty():
        raise InputError("- reads audio from a pipe, but the input is a terminal")
    live, is_watched = LiveFormat(kind), sys.stderr.isatty()
    with read_pipe(sys.stdin.fileno(), rate) as (rate, chunks):
        stream = transcriber.stream(rate, pause)
        sys.stdout.write(live.header)
        for segments in stream.run(chunks):
            if is_watched:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            for segment in segments:
                if segment.rejected:
                    log.info("no match from %.2f to %.2f s", segment.start, segment.end)
                if kind == "txt" and segment.words:
                    print(*_coloured(segment.words), flush=True)
                else:
                    sys.stdout.buffer.write(live(segment).encode())
                    sys.stdout.buffer.flush()
            if is_watched:
                tail = stream.partial[1 - get_terminal_size().columns :]
                print(typer.style(tail, dim=True), end="", file=sys.stderr, flush=True)
