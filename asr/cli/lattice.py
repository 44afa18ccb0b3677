"""`asr lattice`: word graphs, ours or another recogniser's."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from asr.base.errors import InputError
from asr.cli.commands import command_group
from asr.cli.graphs import number, with_graphs, write_graphs
from asr.cli.options import Encoding, Json, Measure, Output, Rule, show

if TYPE_CHECKING:
    from asr.lattice.foreign import Lattice
    from asr.results.graphs import GraphSet

app = command_group("Evaluate", "lattice", "Inspect, rescore, search and convert word graphs.", 30)

Reference = typer.Option("--ref", help="What was said: a corpus, a table, or a text or trn file.")


@app.command()
@with_graphs
def stats(
    graphs: "GraphSet",
    ref: Annotated[Path | None, Reference] = None,
    as_json: Json = False,
    encoding: Encoding = "utf-8",
) -> None:
    """Densities, the number of paths and, with --ref, the graph error rate."""
    from asr.lattice.stats import count_graph, summarize

    pairs = graphs.with_references(ref, encoding) if ref else ((each, None) for each in graphs)
    counts = [count_graph(each.graph, each.weights, said) for each, said in pairs]
    if not counts:
        raise InputError("no graph is usable; {}: {}".format(*graphs.skipped[0]), graphs.path)
    show(summarize(counts), as_json)


@app.command()
@with_graphs
def oracle(
    graphs: "GraphSet", ref: Annotated[Path, Reference], encoding: Encoding = "utf-8"
) -> None:
    """Print the sentence of each graph that is closest to the reference."""
    from asr.lattice.oracle import oracle_path

    for (utterance, graph, weights), said in graphs.with_references(ref, encoding):
        print(utterance, *oracle_path(graph, said, weights).words)


@app.command()
@with_graphs
def best(
    graphs: "GraphSet",
    decision: Annotated[Rule | None, typer.Option(help="Default: the decode's, else map.")] = None,
    normalisation: Annotated[
        float | None, number("λ of the tfer rule. Default: the decode's, else 0.05.")
    ] = None,
    form: Annotated[
        Literal["txt", "ctm", "json"], typer.Option("--format", help="JSON is an object a line.")
    ] = "txt",
    confidence: Annotated[
        Literal["calibrated", Measure] | None,
        typer.Option(help="For CTM and JSON. Default: the decode's, else calibrated."),
    ] = None,
    threshold: Annotated[float, number("JSON tags words below it as false.")] = 0.5,
) -> None:
    """Print each graph's sentence; as CTM or JSON lines, with times and confidence."""
    import numpy as np

    from asr.confidence.measures import tag
    from asr.evaluate.ctm import format_ctm
    from asr.results.sentences import sentences

    found = sentences(graphs, decision, normalisation, confidence)
    if form == "ctm":
        print(format_ctm(word for words in found.values() for word in words), end="")
        return
    for utterance, words in found.items():
        if form == "txt":
            print(utterance, *(word.word for word in words))
            continue
        place = graphs.record and graphs.record.utterances.get(utterance)
        zero = place.start if place else 0.0  # as in the other commands, JSON times are the graph's
        tags = tag(np.array([word.confidence for word in words], float), threshold)
        rows = [
            {
                "word": word,
                "start": round(start - zero, 3),
                "end": round(start + duration - zero, 3),
                "confidence": value,
                "tag": verdict,
            }
            for (_, _, start, duration, word, value), verdict in zip(words, tags, strict=True)
        ]
        _print_json(utterance, words=rows)


@app.command()
@with_graphs
def confusion(
    graphs: "GraphSet", least: Annotated[float, number("Leave out less likely words.")] = 0.01
) -> None:
    """Print confusion networks, a JSON object a line."""
    from asr.lattice.confusion import confusion_network
    from asr.lattice.posteriors import Posteriors

    for utterance, graph, weights in graphs.for_posteriors():
        slots = confusion_network(Posteriors(graph, weights)).slots(graph, least)
        _print_json(utterance, slots=[[rival._asdict() for rival in slot] for slot in slots])


@app.command()
@with_graphs
def search(
    graphs: "GraphSet",
    phrases: Annotated[
        list[str], typer.Argument(metavar="PHRASE...", help="Quote a phrase of several words.")
    ],
    least: Annotated[float, number("Leave out less likely hits.")] = 0.05,
    as_json: Json = False,
) -> None:
    """Find words or phrases: id, start, end, probability and phrase, the likeliest first."""
    from asr.lattice.keywords import find_phrases

    hits = [
        (utterance, hit)
        for utterance, graph, weights in graphs.for_posteriors()
        if utterance not in graphs.rejected
        for hit in find_phrases(graph, weights, phrases, least)
    ]
    hits.sort(key=lambda each: -each[1].probability)
    if as_json:
        show({"hits": [{"id": utterance, **hit._asdict()} for utterance, hit in hits]}, as_json)
        return
    for utterance, (phrase, start, end, probability) in hits:
        print(f"{utterance}\t{start:.2f}\t{end:.2f}\t{probability:.3f}\t{phrase}")


@app.command()
@with_graphs
def prune(
    graphs: "GraphSet",
    output: Output,
    beam: Annotated[float | None, number("Keep paths this near the best, in LM units.")] = None,
    density: Annotated[float | None, number("Keep this many word edges a word.")] = None,
) -> None:
    """Remove unlikely edges."""
    from asr.lattice import prune as pruning

    if (beam is None) == (density is None):
        raise typer.BadParameter("give either --beam or --density")
    how = pruning.prune if density is None else pruning.prune_to_density
    limit = beam or density or 0.0
    pruned = (x._replace(graph=how(x.graph, x.weights, limit)) for x in graphs)
    write_graphs(graphs, output, pruned, "prune")


@app.command()
@with_graphs
def reduce(
    graphs: "GraphSet",
    output: Output,
    frames: Annotated[int, typer.Option(min=1, help="Consecutive frames to merge.")] = 3,
) -> None:
    """Merge near times and similar nodes. Rescore the result, for it has lost its LM histories."""
    from asr.lattice.reduce import reduce_graph

    reduced = (x._replace(graph=reduce_graph(x.graph, x.weights, frames)) for x in graphs)
    write_graphs(graphs, output, reduced, "reduce")


@app.command()
@with_graphs
def rescore(
    graphs: "GraphSet",
    output: Output,
    lm: Annotated[Path, typer.Option(help="The LM or grammar to apply.")],
    old_lm: Annotated[
        Path | None, typer.Option(help="Subtract this LM and keep other graph costs, for Kaldi.")
    ] = None,
    beam: Annotated[float, number("Keep paths this near the best, in LM units.")] = 8.0,
    encoding: Encoding = "utf-8",
) -> None:
    """Replace the LM costs by those of another LM."""
    from asr.evaluate.origin import Source
    from asr.lattice.rescore import apply_lm, subtract_lm
    from asr.lm.files import load_lm
    from asr.lm.ngrams import is_ngram

    new, old = load_lm(lm, encoding), load_lm(old_lm, encoding) if old_lm else None

    def rescored() -> Iterator["Lattice"]:
        for lattice in graphs:
            graph = subtract_lm(lattice.graph, old) if old else lattice.graph
            if graph := graph and apply_lm(graph, new, lattice.weights, beam):
                yield lattice._replace(graph=graph)
            else:
                graphs.skipped.append((lattice.utterance, "the LM allows none of its paths"))

    source = Source.of_file(lm)
    write_graphs(
        graphs, output, rescored(), "rescore", rescoring_lm=source, is_grammar=not is_ngram(new)
    )


@app.command()
@with_graphs
def convert(
    graphs: "GraphSet",
    output: Output,
    to: Annotated[
        Literal["slf", "kaldi", "openfst", "graphviz"] | None,
        typer.Option(help="Default: by the output's suffix, else slf."),
    ] = None,
    word_on: Annotated[
        Literal["link", "end", "start"],
        typer.Option(help="In SLF: on links, or on the node at the word's end or start."),
    ] = "link",
) -> None:
    """Write another format: one file if OUTPUT has that format's suffix, else a folder."""
    write_graphs(graphs, output, graphs, "convert", to, word_on)


@app.command()
@with_graphs
def plot(
    graphs: "GraphSet",
    output: Output,
    utterance: Annotated[str | None, typer.Option("--id", help="Default: the first.")] = None,
    audio: Annotated[Path | None, typer.Option(help="Its audio file, or the corpus.")] = None,
    start: Annotated[float, number("Seconds.")] = 0.0,
    duration: Annotated[float, number("Seconds.")] = 20.0,
    least: Annotated[float, number("Leave out less likely words.", 1e-3)] = 0.05,
) -> None:
    """Draw a graph over its spectrogram, and word posteriors over time (PNG, SVG or PDF)."""
    from asr.corpus.audio import read_audio
    from asr.corpus.layouts import read_corpus
    from asr.lattice.pictures import save_picture
    from asr.lattice.posteriors import Posteriors

    graphs.only = utterance
    lattice = next(graphs.for_posteriors(), None)
    if lattice is None:
        raise InputError(f"has no usable graph for {utterance or 'any utterance'}", graphs.path)
    sound = None
    if audio:
        corpus = read_corpus(audio).utterances
        found = [each for each in corpus if each.id == lattice.utterance or len(corpus) == 1]
        if not found:
            raise InputError(f"has no utterance {lattice.utterance}", audio)
        sound = read_audio(found[0])
    posteriors = Posteriors(lattice.graph, lattice.weights)
    save_picture(output, posteriors, sound, (start, start + duration), least)


def _print_json(utterance: str, **content: Any) -> None:
    print(json.dumps({"id": utterance, **content}, ensure_ascii=False))
