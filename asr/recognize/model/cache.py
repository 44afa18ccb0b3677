"""The user's cache folder, and what is kept in it because it takes a second or more to build.

A stored result serves only if it is whole, and if this code built it from these inputs.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_type_hints

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.base.errors import InputError
from asr.base.fingerprint import fingerprint
from asr.base.lazy import locked_property
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Seconds
from asr.lexicon.g2p import G2P
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import Automaton
from asr.search.decoder import Decoder
from asr.search.lm_lookahead import LmLookahead, build_lm_lookahead
from asr.search.network import Network, build_network
from asr.search.vocabulary import Vocabulary

if TYPE_CHECKING:
    from asr.lexicon.g2p_search import GraphoneModels

Tables = TypeVar("Tables")  # a NamedTuple of arrays, integers and more such tuples

_FORMAT = Format("cached tables", 1)
_WORTH_STORING = range(5_000, 10_000_000)  # arcs or letters: fewer build at once, more fill disks
_KEPT = 6  # of each kind


class _Search(NamedTuple):
    network: Network
    lookahead: LmLookahead


def cache_folder() -> Path:
    """Everything in it can be made again."""
    if folder := os.environ.get("ASR_CACHE"):
        return Path(folder)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or os.path.expanduser("~/.cache"), "wordgraph-asr")  # noqa: PTH111


def cached_decoder(
    acoustic: AcousticModel, vocabulary: Vocabulary, lm: Automaton, frame_step: Seconds
) -> Decoder:
    def build() -> _Search:
        network = build_network(vocabulary, acoustic)
        return _Search(network, build_lm_lookahead(lm, vocabulary, network))

    if len(lm.word) in _WORTH_STORING:
        inputs = acoustic.tying, acoustic.loop, lm.first_arc, lm.word, lm.cost
        words = vocabulary.first_variant, vocabulary.first_phone, vocabulary.phone
        key = fingerprint(code_digest("search"), code_digest("acoustic"), inputs, words)
        network, lookahead = _cached("decoders", key, _Search, build)
    else:
        network, lookahead = build()
    return Decoder(network, vocabulary, lm, acoustic, frame_step, lookahead)


def with_cached_g2p(lexicon: Lexicon) -> Lexicon:
    """Without this, one unlisted word costs each run the estimation of the G2P's n-grams."""
    if lexicon.g2p is None or len(lexicon.g2p.text) not in _WORTH_STORING:
        return lexicon
    return replace(lexicon, g2p=_CachedG2P(lexicon.g2p.graphones, lexicon.g2p.text))


class _CachedG2P(G2P):
    @locked_property
    def models(self) -> "GraphoneModels":
        from asr.lexicon.g2p_search import GraphoneModels, estimate_models

        key = fingerprint(code_digest("lexicon"), code_digest("lm"), self.graphones, self.text)
        return _cached(
            "g2p", key, GraphoneModels, lambda: estimate_models(self.graphones, self.text)
        )


def _cached(folder: str, key: str, kind: type[Tables], build: Callable[[], Tables]) -> Tables:
    path = cache_folder() / folder / f"{key}.bin"
    with suppress(InputError):
        return _load(path, kind)
    tables = build()
    with suppress(OSError):  # without a cache, only the start is slower
        _save(path, tables)
        for old in sorted(path.parent.glob("*.bin"), key=lambda p: p.stat().st_atime)[:-_KEPT]:
            old.unlink()
    return tables


@cache
def code_digest(layer: str) -> str:
    """A digest of a package's source files."""
    paths = sorted(Path(__file__).parents[2].glob(f"{layer}/*.py"))
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


def _save(path: Path, tables: Any) -> None:
    arrays, plain = {}, dict[str, Any]()
    # the store holds no records, so those go as bytes and a description
    for name, value in _leaves(tables, ""):
        if not isinstance(value, np.ndarray):
            plain[name] = int(value)
        elif value.dtype.names:
            arrays[name], plain[name] = value.view(np.uint8), dict(value.dtype.descr)
        else:
            arrays[name] = value
    save_arrays(path, _FORMAT, arrays, plain=plain)


def _leaves(tables: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in tables._asdict().items():
        if isinstance(value, tuple):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _load(path: Path, kind: type[Tables]) -> Tables:
    arrays, facts, _ = load_arrays(path, _FORMAT)
    plain = facts["plain"]
    records = {name: arrays[name].view([*plain[name].items()]) for name in arrays.keys() & plain}
    leaves = plain | arrays | records

    def restore(kind: Any, prefix: str) -> Any:
        return kind._make(
            leaves[key] if (key := prefix + name) in leaves else restore(inner, f"{key}.")
            for name, inner in get_type_hints(kind).items()
        )

    return restore(kind, "")
