"""`asr text`: from raw prose to a sentence of spoken words a line."""

import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from asr.cli.commands import command_group
from asr.cli.options import Encoding

if TYPE_CHECKING:
    from asr.text.normalize import Normalizer

app = command_group("Prepare data", "text", "Prepare text for language models.")

Files = Annotated[list[Path], typer.Argument(metavar="TEXT...", help="Files, maybe compressed.")]
Destination = Annotated[Path | None, typer.Option("--output", "-o", help="Default: stdout.")]
Language = Annotated[str, typer.Option(help="A code such as en or de.")]
Corrections = Annotated[Path | None, typer.Option(help="Lines of a word and its replacement.")]


@app.command()
def normalize(
    texts: Files,
    output: Destination = None,
    language: Language = "en",
    corrections: Corrections = None,
    lines: Annotated[bool, typer.Option("--lines", help="Each line ends a sentence.")] = False,
    upper: Annotated[bool, typer.Option("--upper", help="Write capitals.")] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Split prose into sentences, and spell out its numbers and abbreviations."""
    from asr.text.prose import read_sentences

    normalizer = _normalizer(language, corrections, encoding)
    sentences = map(" ".join, read_sentences(texts, normalizer, encoding, lines))
    _write_lines(map(str.upper, sentences) if upper else sentences, output)


@app.command()
def tokens(
    text: Annotated[Path, typer.Argument(help="A file of prose.")],
    output: Destination = None,
    language: Language = "en",
    corrections: Corrections = None,
    encoding: Encoding = "utf-8",
) -> None:
    """List each sentence's words with their spelling and character offsets, as JSON lines."""
    from asr.base.files import read_text

    normalizer = _normalizer(language, corrections, encoding)
    sentences = normalizer.sentences(read_text(text, encoding))
    _write_lines((json.dumps([token._asdict() for token in s]) for s in sentences), output)


@app.command()
def reading_style(
    texts: Files,
    output: Destination = None,
    language: Language = "en",
    seed: Annotated[int, typer.Option(help="Of the random choices.")] = 0,
    encoding: Encoding = "utf-8",
) -> None:
    """Rewrite normalised text at random as people read it: `a hundred and five`."""
    from asr.base.forms import text_lines
    from asr.text import style

    sentences = (line.split() for path in texts for _, line in text_lines(path, encoding))
    _write_lines(map(" ".join, style.reading_style(sentences, language, seed)), output)


@app.command()
def phrases(
    texts: Files,
    output: Destination = None,
    number: Annotated[int, typer.Option(min=1, help="Of phrases.")] = 100,
    max_letters: Annotated[int, typer.Option(min=1, help="In either word.")] = 4,
    encoding: Encoding = "utf-8",
) -> None:
    """Join frequent pairs of short words in normalised text: `of_the`."""
    from asr.lm.phrases import find_phrases, join_phrases
    from asr.lm.tokens import read_tokens

    text = read_tokens(texts, encoding=encoding, verbatim=True)
    pairs = set(find_phrases(text, number, max_letters))
    _write_lines((" ".join(join_phrases(words, pairs)) for words in text.sentences()), output)


def _normalizer(language: str, corrections: Path | None, encoding: str) -> "Normalizer":
    from asr.text.normalize import Normalizer, read_corrections

    return Normalizer(language, read_corrections(corrections, encoding) if corrections else None)


def _write_lines(lines: Iterable[str], output: Path | None) -> None:
    from asr.base.files import writing

    if output is None:
        sys.stdout.writelines(f"{line}\n" for line in lines)
        return
    with writing(output) as file:
        file.writelines(f"{line}\n".encode() for line in lines)
