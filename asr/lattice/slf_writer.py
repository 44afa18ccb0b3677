"""Writing HTK's Standard Lattice Format. It runs for every utterance, so a kernel prints it."""

import math
import re
from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints, StrPath
from asr.lattice.graph import NO_WORD, Weights, WordGraph, build_graph, check_arguments

WordPlace = Literal["link", "end", "start"]

FORMAT_VERSION = 1
NULL = "!NULL"
_TEXT = -1  # in place of a count of decimals: the column holds indices of texts
_SPECIAL = re.compile(r"""^['"!]|[\x00-\x20\x7f\\=]""")
_EQUALS, _MINUS, _POINT, _ZERO, _TAB, _NEWLINE = b"=-.0\t\n"

_Columns = dict[str, tuple[Floats | Ints, int]]  # by field: the values, and decimals or _TEXT


def write_slf(
    path: StrPath,
    graph: WordGraph,
    weights: Weights,
    utterance: str = "",
    word_on: WordPlace = "link",
    base: float = math.e,
) -> None:
    """Write a graph, compressed if the name ends in .gz, with logarithms to `base`.

    Words go on links, or on nodes at their ends as in HTK, or at their starts as in PocketSphinx.
    """
    check_arguments(graph, weights)
    if word_on not in get_args(WordPlace) or not 1 < base < math.inf:
        raise InputError("`word_on` must be link, end or start, and `base` above 1")
    if word_on != "link":
        graph, owner = _node_for_each_edge(graph, word_on)
    scale, unit, edges = float(weights.lm_weight), -1 / math.log(base), len(graph.word)
    header = (
        "VERSION=1.0\n"
        + (f"UTTERANCE={escape(utterance)}\n" if utterance else "")
        + f"asrformat={FORMAT_VERSION} framestep={graph.frame_step}"
        + f" postscale={weights.posterior_scale}"
        + (" nodetimes=start\n" if word_on == "start" else "\n")
        + ("" if base == math.e else f"base={base} ")
        + f"lmscale={scale} prscale={scale} wdpenalty={unit * scale * weights.word_penalty + 0.0}\n"
        + f"N={len(graph.time)} L={edges}\n"
    )
    nodes: _Columns = {
        "I": (np.arange(len(graph.time)), 0),
        "t": (graph.time * graph.frame_step, 5),
    }
    links: _Columns = {"J": (np.arange(edges), 0), "S": (graph.source, 0), "E": (graph.target, 0)}
    word, variant = graph.word + 1, graph.variant + 1
    if word_on == "link":
        links |= {"W": (word, _TEXT), "v": (variant, 0)}
    else:
        on_node = np.zeros((2, len(graph.time)))
        on_node[:, owner] = word, variant
        nodes |= {"W": (on_node[0], _TEXT), "v": (on_node[1].clip(1), 0)}
    links["a"] = unit * graph.acoustic, 2
    links |= {"l": (unit * graph.language, 3), "r": (unit * graph.pronunciation, 3)}
    texts = [NULL, *map(escape, graph.words)]
    with writing(path) as file:
        file.write(header.encode() + _table(nodes, texts) + _table(links, texts))


def _node_for_each_edge(graph: WordGraph, word_on: WordPlace) -> tuple[WordGraph, Ints]:
    """Put a node that can hold its word at one end of each edge, joined on by a null link."""
    own = len(graph.time) + np.arange(len(graph.word))
    at_end = word_on == "end"
    into, out_of = (graph.source, own), (own, graph.target)
    spoken, null = (into, out_of) if at_end else (out_of, into)
    padded = {
        name: np.pad(getattr(graph, name), (0, len(own)))
        for name in ("variant", "acoustic", "pronunciation", "language")
    }
    split = build_graph(
        graph.words,
        np.append(graph.time, graph.end if at_end else graph.start),
        np.append(spoken[0], null[0]),
        np.append(spoken[1], null[1]),
        np.append(graph.word, np.full(len(own), NO_WORD)),
        last=len(graph.time) - 1,
        frame_step=graph.frame_step,
        first=0,
        **padded,
    )
    graph = split or graph
    return graph, graph.target if at_end else graph.source


def escape(text: str) -> str:
    """Protect what a reader would take for a quote, a separator or one of HTK's own words."""
    return _SPECIAL.sub(_escape_match, text)


def _escape_match(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match[0] in "'\"!\\" else f"\\{ord(match[0]):03o}"


def _table(columns: _Columns, texts: Sequence[str]) -> bytes:
    decimals = np.array([places for _, places in columns.values()])
    values = np.array([column for column, _ in columns.values()], np.float64)
    values *= 10.0 ** decimals.clip(0)[:, None]
    encoded = [text.encode() for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)])
    text_bytes = np.diff(offsets)[values[decimals == _TEXT].astype(int)].sum()
    out = np.empty(24 * values.size + text_bytes, np.uint8)
    names = np.frombuffer("".join(columns).encode(), np.uint8)
    letters = np.frombuffer(b"".join(encoded), np.uint8)
    numbers = np.rint(values.clip(-1e18, 1e18)).astype(np.int64)
    return out[: _print(names, numbers, decimals, letters, offsets, out)].tobytes()


@leaf_kernel
def _print(
    names: Ints, numbers: Ints, decimals: Ints, letters: Ints, offsets: Ints, out: Ints
) -> int:
    at = 0
    for row in range(numbers.shape[1]):
        for column in range(len(names)):
            out[at], out[at + 1] = names[column], _EQUALS
            at += 2
            number, places = numbers[column, row], decimals[column]
            if places == _TEXT:
                for letter in range(offsets[number], offsets[number + 1]):
                    out[at] = letters[letter]
                    at += 1
            else:
                if number < 0:
                    out[at], number = _MINUS, -number
                    at += 1
                while places > 0 and number % 10 == 0:
                    number, places = number // 10, places - 1
                digits, rest = 1, number // 10
                while rest > 0 or digits <= places:
                    digits, rest = digits + 1, rest // 10
                at += digits + (places > 0)
                back = at - 1
                for digit in range(digits):
                    if digit == places and places > 0:
                        out[back] = _POINT
                        back -= 1
                    out[back], number = _ZERO + number % 10, number // 10
                    back -= 1
            out[at] = _TAB
            at += 1
        out[at - 1] = _NEWLINE
    return at
