"""`asr lexicon`: pronunciations."""

import logging
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from asr.base.errors import InputError
from asr.base.spelling import strip_punctuation
from asr.cli.commands import command_group
from asr.cli.options import SOME_SKIPPED, Encoding, Json, Output, exit_if_skipped, show

app = command_group("Prepare data", "lexicon", "Convert, check and extend pronunciation lexicons.")
log = logging.getLogger(__name__)

Source = Annotated[
    str, typer.Argument(metavar="LEXICON", help="A file, a stored folder, cmudict or graphemes.")
]
Dialect = Annotated[
    Literal["plain", "weighted", "graph", "limsi"] | None,
    typer.Option(help="Default: decided from the file."),
]
Texts = Annotated[list[Path] | None, typer.Option("--text", help="A file of words. Repeatable.")]


@app.command()
def pronounce(
    source: Source,
    words: Annotated[
        list[str] | None, typer.Argument(metavar="[WORD]...", help="Or give --text.")
    ] = None,
    texts: Texts = None,
    guesses: Annotated[int, typer.Option(min=1, max=100, help="Of each unlisted word.")] = 1,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Default: stdout.")] = None,
    dialect: Dialect = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write a dictionary for some words, guessing those that are not listed."""
    from asr.lexicon.dialects import format_entries
    from asr.lexicon.files import load_lexicon, save_lexicon
    from asr.lexicon.g2p import with_g2p
    from asr.lexicon.lexicon import Lexicon
    from asr.lexicon.written import TextReader

    if not (words or texts):
        raise InputError("give some words, or a file of them with --text")
    lexicon = load_lexicon(source, encoding, dialect)
    typed = dict.fromkeys(_tokens(" ".join(words or ()).split(), texts, encoding))
    bare = (t if t in lexicon.entries else strip_punctuation(t, keep="'[]") for t in typed)
    tokens = dict.fromkeys(filter(None, bare))
    if not all(map(lexicon.find, tokens)):
        lexicon = with_g2p(lexicon)
    found = TextReader(lexicon).pronounce(tokens, guesses)
    if output:
        save_lexicon(Lexicon(found, lower_case_silence=lexicon.lower_case_silence), output)
    else:
        sys.stdout.writelines(format_entries(found, lexicon.lower_case_silence))
    exit_if_skipped([(token, "cannot be pronounced") for token in tokens if token not in found])


@app.command()
def convert(
    source: Source,
    output: Output,
    rules: Annotated[str | None, typer.Option(help="Add variants: english or a TOML file.")] = None,
    dialect: Dialect = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Write a lexicon in Kaldi's form, with a line for each variant."""
    from asr.lexicon.files import load_lexicon, save_lexicon
    from asr.lexicon.rules import apply_rules, read_rules

    lexicon = load_lexicon(source, encoding, dialect)
    if not lexicon.entries:
        raise InputError("lists no words; `asr lexicon pronounce` writes those of a text", source)
    if rules:
        lexicon = apply_rules(lexicon, read_rules(rules))
    save_lexicon(lexicon, output)
    log.info("%s: %d words", output, len(lexicon.entries))


@app.command("train-g2p")
def train_g2p(
    source: Source,
    output: Output,
    affixes: Annotated[str | None, typer.Option(help="Rules: english or a TOML file.")] = None,
    dialect: Dialect = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Store a lexicon with a G2P trained on it, as a folder that serves as a LEXICON."""
    from asr.base.outputs import OutputFolder
    from asr.lexicon import g2p
    from asr.lexicon.affixes import read_affixes
    from asr.lexicon.files import ENTRIES_FILE, G2P_FILE, load_lexicon, store_lexicon

    lexicon = load_lexicon(source, encoding, dialect)
    if affixes:
        lexicon = replace(lexicon, affixes=read_affixes(affixes))
    with OutputFolder(output, "lexicon", [ENTRIES_FILE, G2P_FILE]) as out:
        model = g2p.train_g2p(lexicon)
        store_lexicon(replace(lexicon, g2p=model), out.staging)
    log.info("%s: %d words, %d graphones", output, len(lexicon.entries), len(model.graphones))


@app.command()
def check(
    source: Source,
    corpus: Annotated[Path | None, typer.Option(help="List its words that are missing.")] = None,
    texts: Texts = None,
    phones: Annotated[
        str | None, typer.Option(help="List phones unknown to this model, lexicon or phone list.")
    ] = None,
    as_json: Json = False,
    dialect: Dialect = None,
    encoding: Encoding = "utf-8",
) -> None:
    """List missing words and unknown phones. Exits with 3 if there are any."""
    from asr.corpus.layouts import read_corpus
    from asr.lexicon.check import coverage, unknown_phones
    from asr.lexicon.files import load_lexicon

    lexicon = load_lexicon(source, encoding, dialect)
    # Only the transcripts are used, so no command of the corpus is ever run.
    spoken = read_corpus(corpus, encoding, allow_commands=True).tokens() if corpus else ()
    covered = coverage(lexicon, _tokens(spoken, texts, encoding))
    unknown = unknown_phones(lexicon, _phones_of(phones, encoding)) if phones else {}
    figures: dict[str, Any] = {"words": len(lexicon.entries), "phones": len(lexicon.phones)}
    if corpus or texts:
        figures |= {"tokens": covered.tokens, "missing_rate": covered.missing_rate}
    if as_json:
        figures |= {"missing_words": covered.missing, "unknown_phones": unknown}
    else:
        for word, count in covered.missing.items():
            print(f"missing word {word} ({count})")
        for phone, users in unknown.items():
            print(f"unknown phone {phone} ({len(users)}): {' '.join(users[:5])}")
    show(figures, as_json)
    if covered.missing or unknown:
        raise typer.Exit(SOME_SKIPPED)


def _tokens(given: Iterable[str], texts: list[Path] | None, encoding: str) -> Iterator[str]:
    from asr.base.forms import text_lines

    yield from given
    for path in texts or ():
        for _, line in text_lines(path, encoding):
            yield from line.split()


def _phones_of(source: str, encoding: str) -> Collection[str]:
    from asr.lexicon.files import load_phones
    from asr.recognize.model import MANIFEST, load_model

    if Path(source, MANIFEST).exists() or (source == "bundled" and not Path(source).is_file()):
        return load_model(source).acoustics.model.phones.names
    return load_phones(source, encoding)
