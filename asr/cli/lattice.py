"""`asr lattice`: word graphs, ours or another recogniser's."""

import functools
import inspect
import json
import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from asr.base.errors import InputError
from asr.cli.options import Encoding, Json, Output, exit_if_skipped, show

if TYPE_CHECKING:
    from asr.lattice.foreign import Lattice

app = typer.Typer(help="Inspect, rescore, search and convert word graphs.", no_args_is_help=True)
log = logging.getLogger(__name__)


def _number(description: str, least: float = 0.0) -> Any:
    def check(value: float | None) -> float | None:
        if value is not None and not least <= value <= 1e6:
            raise typer.BadParameter(f"must lie between {least:g} and a million")
        return value

    return typer.Option(help=description, metavar="NUMBER", callback=check)


Reference = typer.Option("--ref", help="What was said: a corpus, a text file or a trn file.")


@dataclass
class Graphs:
    """The argument and the options that every command here has."""

    path: Annotated[
        Path, typer.Argument(metavar="GRAPHS", help="A decode folder, SLF, or a Kaldi archive.")
    ]
    lm_weight: Annotated[float | None, _number("β. Default: the file's.", 1e-3)] = None
    word_penalty: Annotated[float | None, _number("In LM units. Default: the file's.", -1e6)] = None
    posterior_scale: Annotated[float | None, _number("αβ. Default: the file's.", 1e-3)] = None
    words: Annotated[Path | None, typer.Option(help="The words.txt of a Kaldi archive.")] = None
    node_times: Annotated[
        Literal["end", "start"] | None,
        typer.Option(help="For SLF with words on nodes: HTK has end, PocketSphinx start."),
    ] = None
    skipped: list[tuple[str, str]] = field(default_factory=list, init=False)

    def __iter__(self) -> Iterator["Lattice"]:
        from asr.lattice.folder import read_lattices
        from asr.lattice.graph import Weights

        given = {name: x for name in Weights._fields if (x := getattr(self, name)) is not None}
        options: dict[str, Any] = {"symbols": self.words, "node_times": self.node_times}
        for lattice in read_lattices(self.path, self.skipped, **options):
            yield lattice._replace(weights=lattice.weights._replace(**given))

    def for_posteriors(self) -> Iterator["Lattice"]:
        from asr.lattice.silence import drop_redundant_silence

        return (each._replace(graph=drop_redundant_silence(each.graph)) for each in self)

    def with_references(self, path: Path, encoding: str) -> Iterator[tuple["Lattice", list[str]]]:
        from asr.evaluate.transcripts import read_transcripts

        references = read_transcripts(path, encoding)
        for lattice in self:
            if lattice.utterance in references:
                yield lattice, references.pop(lattice.utterance)
            else:
                self.skipped.append((lattice.utterance, f"it is not in {path}"))
        if references:
            log.warning("%d references have no graph and are left out", len(references))


def _command(function: Callable[..., None]) -> Callable[..., None]:
    """Register a command whose first parameter is Graphs, spread out as its fields."""
    argument, *options = inspect.signature(Graphs).parameters.values()
    _, *own = inspect.signature(function).parameters.values()

    @functools.wraps(function)
    def run(**given: Any) -> None:
        graphs = Graphs(**{each.name: given.pop(each.name) for each in fields(Graphs) if each.init})
        function(graphs, **given)
        exit_if_skipped(graphs.skipped)

    parameters = [argument, *own, *options]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return app.command()(run)


@_command
def stats(
    graphs: Graphs,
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


@_command
def oracle(graphs: Graphs, ref: Annotated[Path, Reference], encoding: Encoding = "utf-8") -> None:
    """Print the sentence of each graph that is closest to the reference."""
    from asr.lattice.oracle import oracle_path

    for (utterance, graph, weights), said in graphs.with_references(ref, encoding):
        print(utterance, *oracle_path(graph, said, weights).words)


@_command
def best(
    graphs: Graphs,
    decision: Literal["map", "posterior", "tfer", "consensus"] = "map",
    normalisation: Annotated[float, _number("λ of the tfer rule.")] = 0.05,
    form: Annotated[Literal["text", "ctm", "json"], typer.Option("--format")] = "text",
    confidence: Literal[
        "calibrated",
        "maximum",
        "middle",
        "mean",
        "overlap",
        "edge",
        "nbest",
        "stability",
        "density",
    ] = "calibrated",
    threshold: Annotated[float, _number("JSON tags words below it as false.")] = 0.5,
) -> None:
    """Print each graph's sentence; as CTM or JSON lines, with times and confidence."""
    from asr.confidence.calibration import UNTUNED
    from asr.confidence.features import graph_features
    from asr.confidence.measures import measure, tag
    from asr.evaluate.ctm import CtmWord, format_ctm
    from asr.lattice.decide import decide_from
    from asr.lattice.posteriors import Posteriors

    for utterance, graph, weights in graphs.for_posteriors():
        posteriors = Posteriors(graph, weights)
        words = decide_from(posteriors, decision, normalisation)
        if form == "text":
            print(utterance, *(word.text for word in words))
            continue
        if confidence == "calibrated":
            values = UNTUNED.apply(graph_features(posteriors, words))
        else:
            values = measure(confidence, posteriors, words).clip(0, 1)
        timed = [
            (word.text, graph.seconds(word.start), graph.seconds(word.end), value)
            for word, value in zip(words, values.tolist(), strict=True)
        ]
        if form == "ctm":
            rows = (CtmWord(utterance, "1", a, b - a, text, value) for text, a, b, value in timed)
            print(format_ctm(rows), end="")
        else:
            keys = "word", "start", "end", "confidence", "tag"
            tagged = zip(timed, tag(values, threshold), strict=True)
            _print_json(utterance, words=[dict(zip(keys, (*x, y), strict=True)) for x, y in tagged])


@_command
def nbest(graphs: Graphs, n: Annotated[int, typer.Option("-n", min=1, max=100_000)] = 10) -> None:
    """Print the best different sentences: id, rank, cost and words, parted by tabs."""
    from asr.lattice.nbest import n_best

    for utterance, graph, weights in graphs:
        for rank, sentence in enumerate(n_best(graph, weights, n), 1):
            print(utterance, rank, f"{sentence.cost:.3f}", " ".join(sentence.words), sep="\t")


@_command
def confusion(
    graphs: Graphs, least: Annotated[float, _number("Leave out less likely words.")] = 0.01
) -> None:
    """Print confusion networks, a JSON object a line."""
    from asr.lattice.confusion import confusion_network
    from asr.lattice.posteriors import Posteriors

    for utterance, graph, weights in graphs.for_posteriors():
        slots = confusion_network(Posteriors(graph, weights)).slots(graph, least)
        _print_json(utterance, slots=[[rival._asdict() for rival in slot] for slot in slots])


@_command
def search(
    graphs: Graphs,
    phrases: Annotated[list[str], typer.Argument(metavar="PHRASE...")],
    least: Annotated[float, _number("Leave out less likely hits.")] = 0.05,
    as_json: Json = False,
) -> None:
    """Find words or phrases: id, start, end, probability and phrase, the likeliest first."""
    from asr.lattice.keywords import find_phrases

    hits = [
        (utterance, hit)
        for utterance, graph, weights in graphs.for_posteriors()
        for hit in find_phrases(graph, weights, phrases, least)
    ]
    hits.sort(key=lambda each: -each[1].probability)
    if as_json:
        show({"hits": [{"id": utterance, **hit._asdict()} for utterance, hit in hits]}, as_json)
        return
    for utterance, (phrase, start, end, probability) in hits:
        print(f"{utterance}\t{start:.2f}\t{end:.2f}\t{probability:.3f}\t{phrase}")


@_command
def prune(
    graphs: Graphs,
    output: Output,
    beam: Annotated[float | None, _number("Keep paths this near the best, in LM units.")] = None,
    density: Annotated[float | None, _number("Keep this many word edges a word.")] = None,
) -> None:
    """Remove unlikely edges."""
    from asr.lattice import prune as pruning

    if (beam is None) == (density is None):
        raise typer.BadParameter("give either --beam or --density")
    how = pruning.prune if density is None else pruning.prune_to_density
    limit = beam or density or 0.0
    _write(output, (x._replace(graph=how(x.graph, x.weights, limit)) for x in graphs))


@_command
def reduce(
    graphs: Graphs,
    output: Output,
    frames: Annotated[int, typer.Option(min=1, help="Consecutive frames to merge.")] = 3,
) -> None:
    """Merge near times and similar nodes. Rescore the result, for it has lost its LM histories."""
    from asr.lattice.reduce import reduce_graph

    _write(output, (x._replace(graph=reduce_graph(x.graph, x.weights, frames)) for x in graphs))


@_command
def rescore(
    graphs: Graphs,
    output: Output,
    lm: Annotated[Path, typer.Option(help="The LM or grammar to apply.")],
    old_lm: Annotated[
        Path | None, typer.Option(help="Subtract this LM and keep other graph costs, for Kaldi.")
    ] = None,
    beam: Annotated[float, _number("Keep paths this near the best, in LM units.")] = 8.0,
    encoding: Encoding = "utf-8",
) -> None:
    """Replace the LM costs by those of another LM."""
    from asr.lattice.rescore import apply_lm, subtract_lm
    from asr.lm.files import load_lm

    new, old = load_lm(lm, encoding), load_lm(old_lm, encoding) if old_lm else None

    def rescored() -> Iterator["Lattice"]:
        for lattice in graphs:
            graph = subtract_lm(lattice.graph, old) if old else lattice.graph
            if graph := graph and apply_lm(graph, new, lattice.weights, beam):
                yield lattice._replace(graph=graph)
            else:
                graphs.skipped.append((lattice.utterance, "the LM allows none of its paths"))

    _write(output, rescored())


@_command
def convert(
    graphs: Graphs,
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
    from asr.lattice.convert import write_lattices

    write_lattices(output, graphs, to, word_on)


@_command
def plot(
    graphs: Graphs,
    output: Output,
    utterance: Annotated[str | None, typer.Option("--id", help="Default: the first.")] = None,
    audio: Annotated[Path | None, typer.Option(help="Its audio file, or the corpus.")] = None,
    start: Annotated[float, _number("Seconds.")] = 0.0,
    duration: Annotated[float, _number("Seconds.")] = 20.0,
    least: Annotated[float, _number("Leave out less likely words.", 1e-3)] = 0.05,
) -> None:
    """Draw a graph over its spectrogram, and word posteriors over time (PNG, SVG or PDF)."""
    from asr.corpus.audio import read_audio
    from asr.corpus.layouts import read_corpus
    from asr.lattice.pictures import save_picture
    from asr.lattice.posteriors import Posteriors

    lattice = next((x for x in graphs.for_posteriors() if utterance in (None, x.utterance)), None)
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


def _write(output: Path, lattices: Iterable["Lattice"]) -> None:
    from asr.lattice.convert import write_lattices

    write_lattices(output, lattices)


def _print_json(utterance: str, **content: Any) -> None:
    print(json.dumps({"id": utterance, **content}, ensure_ascii=False))
