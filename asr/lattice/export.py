"""Formats that we write and do not read: OpenFst text and Graphviz."""

from collections.abc import Mapping

from asr.base.files import write_text
from asr.base.spelling import as_field
from asr.base.types import StrPath
from asr.lattice.graph import NO_WORD, Weights, WordGraph
from asr.lattice.posteriors import Posteriors

EPSILON = "<eps>"


def write_symbols(path: StrPath, numbers: Mapping[str, int]) -> None:
    write_text(path, "".join(f"{word} {number}\n" for word, number in numbers.items()))


def write_openfst(
    path: StrPath, graph: WordGraph, weights: Weights, numbers: dict[str, int]
) -> None:
    """Write what `fstcompile` reads. Labels come from `numbers`, which gains the words it lacks."""
    numbers.setdefault(EPSILON, 0)
    labels = [*(numbers.setdefault(as_field(word), len(numbers)) for word in graph.words), 0]
    columns = graph.source, graph.target, graph.word, graph.costs(weights)
    arcs = "".join(
        f"{source}\t{target}\t{labels[word]}\t{labels[word]}\t{cost:.7g}\n"
        for source, target, word, cost in zip(*(x.tolist() for x in columns), strict=True)
    )
    write_text(path, f"{arcs}{len(graph.time) - 1}\n")


def write_graphviz(path: StrPath, graph: WordGraph, weights: Weights) -> None:
    """Write a DOT file with times on nodes, posteriors on edges, and silence dashed."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    labels = [*(word.translate(escapes) + " " for word in graph.words), ""]
    lines = ["digraph {", "rankdir=LR;"]
    for node, time in enumerate(graph.time.tolist()):
        lines.append(f'{node} [label="{time * graph.frame_step:.2f}"];')
    columns = graph.source, graph.target, graph.word, Posteriors(graph, weights).edge
    for source, target, word, posterior in zip(*(x.tolist() for x in columns), strict=True):
        style = "dashed" if word == NO_WORD else "solid"
        lines.append(
            f'{source} -> {target} [label="{labels[word]}{posterior:.2f}", style={style},'
            f" penwidth={0.5 + 2.5 * posterior:.1f}];"
        )
    write_text(path, "\n".join(lines) + "\n}\n")
