"""The user's cache folder, and what is kept in it because it takes a second or more to build.

A stored result serves only if it is whole, and if this code built it from these inputs.
"""

import hashlib
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, get_type_hints

import numpy as np

from asr.base.errors import InputError
from asr.base.store import Format, load_arrays, save_arrays
from asr.lexicon.g2p import G2P
from asr.lexicon.lexicon import Lexicon
from asr.recognize.model import Model
from asr.recognize.recognizer import build_decoder
from asr.search.decoder import Decoder
from asr.search.lookahead import Lookahead
from asr.search.network import Network

if TYPE_CHECKING:
    from asr.lexicon.g2p_search import Models

Tables = TypeVar("Tables")  # a NamedTuple of arrays, integers and more such tuples

_FORMAT = Format("cached tables", 1)
_WORTH_STORING = range(5_000, 10_000_000)  # arcs or letters: fewer build at once, more fill disks
_KEPT = 6  # of each kind


class _Search(NamedTuple):
    network: Network
    lookahead: Lookahead


def cache_folder() -> Path:
    """Everything in it can be made again."""
    if folder := os.environ.get("ASR_CACHE"):
        return Path(folder)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or os.path.expanduser("~/.cache"), "wordgraph-asr")  # noqa: PTH111


def cached_decoder(model: Model) -> Decoder:
    acoustic, vocabulary, lm = model.acoustics.model, model.vocabulary, model.lm.automaton
    if len(lm.word) not in _WORTH_STORING:
        return build_decoder(model)

    def build() -> _Search:
        decoder = build_decoder(model)
        return _Search(decoder.network, decoder.space.lookahead)

    tying = acoustic.tying
    arrays = [tying.root, tying.subject, tying.members, tying.child, acoustic.loop]
    arrays += [vocabulary.first_variant, vocabulary.first_phone, vocabulary.phone]
    arrays += [lm.first_arc, lm.word, lm.cost]
    facts = tying.phones.names, tying.phones.topologies, tying.cross_word
    key = _fingerprint(("search", "acoustic"), facts, arrays)
    network, lookahead = _cached("decoders", key, _Search, build)
    step = model.acoustics.front_end.analysis.step
    return Decoder(network, vocabulary, lm, acoustic, step, lookahead)


def with_cached_g2p(model: Model) -> Model:
    """Without this, one unlisted word costs each run the estimation of the G2P's n-grams."""

    @cache
    def lexicon() -> Lexicon:
        plain = model.lexicon()
        if plain.g2p is None or len(plain.g2p.text) not in _WORTH_STORING:
            return plain
        return replace(plain, g2p=_CachedG2P(plain.g2p.graphones, plain.g2p.text))

    return replace(model, lexicon=lexicon)


class _CachedG2P(G2P):
    @cached_property
    def models(self) -> "Models":
        from asr.lexicon.g2p_search import Models, estimate_models

        key = _fingerprint(("lexicon", "lm"), self.graphones, [self.text])
        return _cached("g2p", key, Models, lambda: estimate_models(self.graphones, self.text))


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


def _fingerprint(layers: Sequence[str], facts: object, arrays: Sequence[Any]) -> str:
    digest = hashlib.sha256(repr((facts, [*map(np.shape, arrays)])).encode())
    for layer in layers:
        digest.update(_code(layer))
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


@cache
def _code(layer: str) -> bytes:
    return b"".join(map(Path.read_bytes, sorted(Path(__file__).parents[1].glob(f"{layer}/*.py"))))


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
