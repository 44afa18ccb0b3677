"""Writing HTK's Standard Lattice Format. It runs for every utterance, so a kernel prints it."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from asr.base.files import writing
from asr.base.kernel import leaf_kernel
from asr.base.types import Floats, Ints, StrPath
from asr.lattice.graph import Weights, WordGraph

FORMAT_VERSION = 1
NULL = "!NULL"
_TEXT = -1  # in place of a count of decimals: the column holds indices of texts
_SPECIAL = re.compile(r"""^['"!]|[\x00-\x20\x7f\\=]""")
_EQUALS, _MINUS, _POINT, _ZERO, _TAB, _NEWLINE = b"=-.0\t\n"


def write_slf(path: StrPath, graph: WordGraph, weights: Weights, utterance: str = "") -> None:
    """Write words on links, with natural logarithms. A name that ends in .gz is compressed."""
    scale, edges = float(weights.lm_weight), len(graph.word)
    header = (
        "VERSION=1.0\n"
        + (f"UTTERANCE={escape(utterance)}\n" if utterance else "")
        + f"asrformat={FORMAT_VERSION} framestep={graph.frame_step}"
        f" postscale={weights.posterior_scale}\n"
        f"lmscale={scale} prscale={scale} wdpenalty={0.0 - scale * weights.word_penalty}\n"
        f"N={len(graph.time)} L={edges}\n"
    )
    nodes = {"I": (np.arange(len(graph.time)), 0), "t": (graph.time * graph.frame_step, 5)}
    links = {
        "J": (np.arange(edges), 0),
        "S": (graph.source, 0),
        "E": (graph.target, 0),
        "W": (graph.word + 1, _TEXT),
        "v": (graph.variant + 1, 0),
        "a": (-graph.acoustic, 2),
        "l": (-graph.language, 3),
        "r": (-graph.pronunciation, 3),
    }
    with writing(path) as file:
        file.write(header.encode() + _table(nodes, []))
        file.write(_table(links, [NULL, *map(escape, graph.words)]))


def escape(text: str) -> str:
    """Protect what a reader would take for a quote, a separator or one of HTK's own words."""
    return _SPECIAL.sub(_escape_match, text)


def _escape_match(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match[0] in "'\"!\\" else f"\\{ord(match[0]):03o}"


def _table(columns: Mapping[str, tuple[Floats, int]], texts: Sequence[str]) -> bytes:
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
