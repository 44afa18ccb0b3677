"""`asr lm`: language models."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from asr.cli.commands import command_group
from asr.cli.options import Encoding, InputWeights, Json, Output, show, show_table

if TYPE_CHECKING:
    from asr.lm.automaton import LanguageModel

app = command_group("Prepare data", "lm", "Build and measure language models.")
log = logging.getLogger(__name__)

Model = Annotated[Path, typer.Argument(metavar="LM", help="Binary, ARPA, JSGF or a phrase list.")]
Texts = Annotated[
    list[Path], typer.Argument(metavar="TEXT...", help="Files with a sentence on each line.")
]
Dev = Annotated[Path | None, typer.Option(help="A text to fit the weights on.")]
Verbatim = Annotated[
    bool, typer.Option("--verbatim", help="Keep case, punctuation and every column.")
]

_CURVE = (1_000, 5_000, 10_000, 20_000, 40_000, 65_000, 100_000, 200_000, 500_000)


@app.command()
def train(
    texts: Texts,
    output: Output,
    order: Annotated[int, typer.Option(help="The longest n-gram.")] = 3,
    lexicon: Annotated[str | None, typer.Option(help="Words it lacks become <unk>.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(help="The same for a list of words.")] = None,
    cutoffs: Annotated[str, typer.Option(help="Drop n-grams this rare, by order: 0,2,3.")] = "0",
    smoothing: Annotated[
        Literal["kneser-ney", "absolute", "katz"], typer.Option(help="How counts are discounted.")
    ] = "kneser-ney",
    normalize: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Read raw prose, as `asr text` does.")
    ] = None,
    verbatim: Verbatim = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Estimate an n-gram model. It is written as ARPA if the name ends in .arpa or .arpa.gz."""
    from asr.lexicon.files import load_lexicon
    from asr.lm.estimate import estimate_lm
    from asr.lm.tokens import read_tokens
    from asr.lm.vocabulary import read_vocabulary
    from asr.text.prose import read_prose

    limits = _cutoffs(cutoffs)
    words = None if vocabulary is None else read_vocabulary(vocabulary, encoding)
    if lexicon is not None and not (listed := load_lexicon(lexicon, encoding)).graphemes:
        words = dict.fromkeys(listed.entries if words is None else filter(listed.lookup, words))
    if normalize is None:
        tokens = read_tokens(texts, words, encoding, verbatim)
    else:
        tokens = read_prose(texts, normalize, words, encoding)
    _save(estimate_lm(tokens, order, limits, smoothing), output)


@app.command()
def perplexity(
    model: Model,
    texts: Texts,
    lexicon: Annotated[str | None, typer.Option(help="For the perplexity by phone.")] = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Measure how well a model predicts a text."""
    from asr.lexicon.files import load_lexicon
    from asr.lm import scoring
    from asr.lm.files import load_lm
    from asr.lm.tokens import read_tokens

    lm = load_lm(model, encoding)
    tokens = read_tokens(texts, lm.index, encoding)
    spoken = load_lexicon(lexicon, encoding).pronounce(tokens.words) if lexicon else {}
    lengths = {word: len(variants[0].phones) for word, variants in spoken.items()}
    figures = scoring.perplexity(lm, tokens, lengths)._asdict()
    if not as_json:
        figures |= {f"{n}-gram hits": rate for n, rate in enumerate(figures.pop("hit_rates"), 1)}
    show(figures, as_json)


@app.command()
def prune(
    model: Model,
    output: Output,
    ngrams: Annotated[int, typer.Option(min=1, help="How many to keep, of all orders.")],
    encoding: Encoding = "utf-8",
) -> None:
    """Shrink a model with the least loss in relative entropy."""
    from asr.lm.files import load_lm
    from asr.lm.prune import prune_lm

    _save(prune_lm(load_lm(model, encoding), ngrams), output)


@app.command()
def interpolate(
    models: Annotated[list[Path], typer.Argument(metavar="LM...", help="N-gram models.")],
    output: Output,
    dev: Dev = None,
    weights: InputWeights = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Mix n-gram models into one."""
    from asr.lm.files import load_lm
    from asr.lm.interpolate import fit_weights, interpolate_lms
    from asr.lm.tokens import read_tokens

    if (dev is None) == (weights is None):
        raise typer.BadParameter("give either --dev or --weights")
    lms = [load_lm(model, encoding) for model in models]
    if dev is None:
        shares = weights
    else:
        shares = fit_weights(lms, read_tokens([dev], None, encoding)).tolist()
    _save(interpolate_lms(lms, shares), output)
    show_table(["model", "weight"], zip(map(str, models), shares, strict=True))


@app.command()
def convert(
    model: Model,
    output: Output,
    rule: Annotated[str | None, typer.Option(help="The one JSGF rule to accept.")] = None,
    repeat: Annotated[bool, typer.Option("--repeat", help="Accept runs of phrases.")] = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Turn ARPA, a grammar or a phrase list into the binary form, or that into ARPA."""
    from asr.lm.files import load_lm, read_phrases
    from asr.lm.jsgf import read_jsgf

    if rule is not None:
        _save(read_jsgf(model, encoding, rule), output)
    else:
        _save(read_phrases(model, encoding, True) if repeat else load_lm(model, encoding), output)


@app.command()
def vocabulary(
    texts: Texts,
    output: Output,
    size: Annotated[int | None, typer.Option(min=1, help="Default: every word.")] = None,
    dev: Dev = None,
    weights: InputWeights = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Choose the words that leave the fewest unknown, and show coverage by size."""
    from asr.base.files import write_text
    from asr.lm.tokens import read_tokens
    from asr.lm.vocabulary import rank_words, unknown_rates

    sources = [read_tokens([text], None, encoding) for text in texts]
    target = read_tokens([dev], None, encoding) if dev else None
    words, shares = rank_words(sources, target, weights, size)
    write_text(output, "".join(f"{word}\n" for word in words[:size]))
    sizes = sorted({min(point, len(words)) for point in (*_CURVE, len(words), size or len(words))})
    curve = list(zip(sizes, unknown_rates(words, target, sizes), strict=True)) if target else []
    if as_json:
        show({"words": len(words[:size]), "weights": shares.tolist(), "oov_rates": curve}, True)
        return
    show_table(["text", "weight"], zip(map(str, texts), shares.tolist(), strict=True))
    if curve:
        show_table(["words", "unknown in dev, %"], curve)


def _cutoffs(text: str) -> list[int]:
    try:
        return [int(number) for number in text.split(",")]
    except ValueError:
        message = "expected whole numbers between commas"
        raise typer.BadParameter(message, param_hint="--cutoffs") from None


def _save(lm: "LanguageModel", output: Path) -> None:
    from asr.lm.automaton import MARKERS
    from asr.lm.files import save_lm
    from asr.lm.ngrams import is_ngram

    save_lm(lm, output)
    size = f"{len(lm.automaton.word):,} {'n-grams' if is_ngram(lm) else 'arcs'}"
    log.info("%s: %s words, %s", output, f"{len(lm.words) - len(MARKERS):,}", size)
