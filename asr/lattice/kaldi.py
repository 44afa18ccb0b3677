"""Kaldi's lattices. They hold no times: an arc lasts a frame for each transition id."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from asr.base.errors import InputError
from asr.base.files import read_lines, read_text, writing
from asr.base.spelling import as_field
from asr.base.types import Seconds, StrPath
from asr.lattice.export import EPSILON, write_symbols
from asr.lattice.foreign import Lattice, assemble, is_word
from asr.lattice.graph import NO_WORD, Weights, WordGraph, node_depths
from asr.lattice.kaldi_archive import END, Arc, read_entries

log = logging.getLogger(__name__)

_LM_WEIGHT = 10.0  # Kaldi's customary acoustic scale is 0.1
_WEIGHT_SYMBOL = re.compile(r"#lm-weight=(\d{1,9}\.\d+)")  # in the words.txt that we write


def read_kaldi(
    path: StrPath,
    symbols: StrPath | None = None,
    frame_step: Seconds | None = None,
    skipped: list[tuple[str, str]] | None = None,
) -> Iterator[Lattice]:
    """Read an archive of lattices: text or binary, plain or compact.

    `symbols` (words.txt) and `frame_step` default to what the files around the archive say. The
    whole graph cost goes to `language`. Given a list, bad entries go there instead of raising.
    """
    is_named, symbols = symbols is not None, symbols or _symbols_beside(Path(path))
    names = {} if symbols is None else _read_symbols(symbols)
    noted = [float(x[1]) for x in map(_WEIGHT_SYMBOL.fullmatch, names.values()) if x]
    weights = Weights(noted[0] if noted else _LM_WEIGHT)
    frame_step = _frame_step_beside(Path(path)) if frame_step is None else frame_step
    if not 1e-4 <= frame_step <= 1:
        raise InputError(f"a frame step is in seconds, such as 0.03; it cannot be {frame_step:g}")
    for key, arcs in read_entries(path):
        labels = set() if isinstance(arcs, InputError) else {arc.label for arc in arcs} - {"0"}
        is_numbered = is_named or all(map(str.isdigit, labels))
        if not names and labels and is_numbered:
            raise InputError("its words are numbers; give its words.txt with --symbols", path)
        try:
            if isinstance(arcs, InputError):
                raise arcs
            place = f"{path} ({key})"
            if is_numbered and (unknown := labels - names.keys()):
                raise InputError(f"{symbols} has no word {min(unknown)}", place)
            spelled = {label: names[label] if is_numbered else label for label in labels}
            words = {label: word for label, word in spelled.items() if is_word(word, bool(noted))}
            yield Lattice(key, _graph(arcs, words, place, frame_step), weights)
        except InputError as error:
            if skipped is None:
                raise
            skipped.append((key, str(error)))


def write_kaldi(path: StrPath, lattices: Iterable[Lattice], symbols: StrPath) -> None:
    """Write compact text lattices and their words.txt. Transition ids only mark time.

    The word penalty joins the graph cost, and acoustic costs suit the first lattice's LM weight.
    """
    numbers, lm_weight = {EPSILON: 0}, None
    with writing(path) as file:
        for utterance, graph, weights in lattices:
            lm_weight = lm_weight or weights.lm_weight
            labels = [numbers.setdefault(as_field(word), len(numbers)) for word in graph.words]
            penalty = weights.word_penalty * (graph.word != NO_WORD)
            columns = (
                graph.source,
                graph.target,
                np.array([*labels, 0])[graph.word],
                graph.language + graph.pronunciation + penalty,
                graph.acoustic * (lm_weight / weights.lm_weight),
                graph.end - graph.start * (graph.source > 0),  # the first node may be late
            )
            arcs = "".join(
                f"{source} {target} {label} {cost:.7g},{acoustic:.7g},{('1_' * frames)[:-1]}\n"
                for source, target, label, cost, acoustic, frames in zip(
                    *(column.tolist() for column in columns), strict=True
                )
            )
            file.write(f"{as_field(utterance)} \n{arcs}{len(graph.time) - 1}\n\n".encode())
    if lm_weight:
        numbers[f"#lm-weight={lm_weight:.6f}"] = len(numbers)
        log.info("Kaldi finds the same best paths with --acoustic-scale=%.6g", 1 / lm_weight)
    write_symbols(symbols, numbers)


def _symbols_beside(path: Path) -> Path | None:
    """Where `asr lattice convert` writes them, or where Kaldi's recipes keep their one graph's."""
    for file in (path.with_name(f"{path.name}.words.txt"), path.with_name("words.txt")):
        if file.is_file():
            return file
    found = list(path.absolute().parent.parent.glob("graph*/words.txt"))
    return found[0] if len(found) == 1 and path.parent.name.startswith("decode") else None


def _frame_step_beside(path: Path) -> Seconds:
    """Kaldi's recipes note a chain model's frame rate in the folder above its decodes."""
    for folder in path.absolute().parents[:2]:
        for name, unit in (("frame_shift", 1.0), ("frame_subsampling_factor", 0.01)):
            if (file := folder / name).is_file():
                try:
                    return unit * float(read_text(file))
                except ValueError:
                    raise InputError("expected one number", file) from None
    return 0.01


def _read_symbols(path: StrPath) -> dict[str, str]:
    names = {}
    for number, line in read_lines(path):
        fields = line.split()
        if len(fields) != 2 or not fields[1].isdigit():
            raise InputError("expected a word and its number", path, number)
        names[fields[1]] = fields[0]
    return names


def _graph(arcs: list[Arc], names: dict[str, str], place: str, frame_step: Seconds) -> WordGraph:
    """`names` spells the labels that are words."""
    finals = [arc for arc in arcs if arc.target == END]
    if not finals:
        raise InputError("the lattice is empty or truncated: it has no final state", place)
    last = END
    if len(arcs) > len(finals) == 1 and finals[0][3:] == (0, 0, 0):
        arcs.remove(finals[0])
        last = finals[0].source
    nodes: dict[int, int] = {}  # the start comes first
    ends = [nodes.setdefault(state, len(nodes)) for arc in arcs for state in arc[:2]]
    last = nodes.setdefault(last, len(nodes))
    source, target = np.array(ends, np.int32).reshape(-1, 2).T.copy()
    try:
        depth = node_depths(len(nodes), source, target)
    except InputError as error:
        raise InputError(str(error), place) from None
    time = [0] * len(nodes)
    for edge in np.argsort(depth[source]).tolist():
        here, there = ends[2 * edge : 2 * edge + 2]
        time[there] = max(time[there], time[here] + arcs[edge].frames)
    words: dict[str, int] = {}
    word = [
        words.setdefault(names[arc.label], len(words)) if arc.label in names else NO_WORD
        for arc in arcs
    ]
    language, acoustic = np.array([arc[3:5] for arc in arcs]).T
    return assemble(
        place,
        list(words),
        np.array(time),
        source,
        target,
        np.array(word),
        first=0,
        last=last,
        frame_step=frame_step,
        acoustic=acoustic,
        language=language,
    )
