"""Showing words as they are recognised."""

import logging
import os
import sys
from collections.abc import Iterable
from shutil import get_terminal_size
from typing import TYPE_CHECKING

import typer

from asr.base.errors import InputError

if TYPE_CHECKING:
    from asr.corpus.utterance import ChannelPolicy
    from asr.recognize.transcript import TimedWord
    from asr.transcriber import Transcriber
    from asr.writers.transcripts import OutputFormat

log = logging.getLogger(__name__)

_DOUBTS = ((0.4, "red"), (0.7, "yellow"))


def coloured(words: Iterable["TimedWord"]) -> Iterable[str]:
    """In a terminal, doubtful words stand out."""
    plain = not sys.stdout.isatty() or os.environ.get("NO_COLOR")
    for word in words:
        colour = next((colour for limit, colour in _DOUBTS if word.confidence < limit), None)
        yield word.text if plain or not colour else typer.style(word.text, fg=colour)


def transcribe_pipe(
    transcriber: "Transcriber",
    raw_rate: int | None,
    channel: "ChannelPolicy",
    pause: float,
    kind: "OutputFormat",
) -> None:
    """Each segment is printed as it ends, and a terminal shows the words under way."""
    from asr.corpus.pipe import read_pipe
    from asr.writers.transcripts import LiveFormat

    if kind == "textgrid":
        raise InputError("a pipe's words go to stdout as they come, in any format but textgrid")
    if sys.stdin.isatty():
        raise InputError("- reads audio from a pipe, but the input is a terminal")
    live, is_watched = LiveFormat(kind), sys.stderr.isatty()
    with read_pipe(sys.stdin.fileno(), raw_rate, channel) as (rate, chunks):
        stream = transcriber.stream(rate, pause)
        sys.stdout.buffer.write(live.header.encode())
        for segments in stream.run(chunks):
            if is_watched:
                print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            for segment in segments:
                if segment.rejected:
                    log.info("no match from %.2f to %.2f s", segment.start, segment.end)
                if kind == "txt" and segment.words:
                    print(*coloured(segment.words), flush=True)
                else:
                    sys.stdout.buffer.write(live(segment).encode())
                    sys.stdout.buffer.flush()
            if is_watched:
                tail = stream.partial[1 - get_terminal_size().columns :]
                print(typer.style(tail, dim=True), end="", file=sys.stderr, flush=True)
