"""The user's cache folder, and the decoders kept in it, which take a second or more to build."""

import hashlib
import os
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from asr.base.checks import refusing_damage, require
from asr.base.errors import InputError
from asr.base.store import Format, load_arrays, save_arrays
from asr.recognize.model import Model
from asr.recognize.recognizer import build_decoder
from asr.search.decoder import Decoder
from asr.search.guide import StateLoop
from asr.search.lookahead import Lookahead
from asr.search.network import ARC, Network

_FORMAT = Format("decoder", 1, summed=False)
_WORTH_STORING = range(5_000, 10_000_000)  # arcs of the LM: fewer build at once, more fill the disk
_KEPT = 6


def cache_folder() -> Path:
    """Everything in it can be made again."""
    if folder := os.environ.get("ASR_CACHE"):
        return Path(folder)
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA")
    return Path(base or os.path.expanduser("~/.cache"), "wordgraph-asr")  # noqa: PTH111


def cached_decoder(model: Model) -> Decoder:
    """A stored decoder serves only if it is whole, and if this code built it from this model."""
    if len(model.lm.automaton.word) not in _WORTH_STORING:
        return build_decoder(model)
    path = cache_folder() / "decoders" / f"{_fingerprint(model)}.bin"
    with suppress(InputError):
        return _load(path, model)
    decoder = build_decoder(model)
    with suppress(OSError):  # without a cache, only the start is slower
        _save(path, decoder)
        for old in sorted(path.parent.glob("*.bin"), key=lambda p: p.stat().st_atime)[:-_KEPT]:
            old.unlink()
    return decoder


def _fingerprint(model: Model) -> str:
    acoustic, vocabulary, lm = model.acoustics.model, model.vocabulary, model.lm.automaton
    tying = acoustic.tying
    arrays = [tying.root, tying.subject, tying.members, tying.child, acoustic.loop]
    arrays += [vocabulary.first_variant, vocabulary.first_phone, vocabulary.phone]
    arrays += [lm.first_arc, lm.word, lm.cost]
    facts = tying.phones.names, tying.phones.topologies, tying.cross_word, [*map(np.shape, arrays)]
    digest = hashlib.sha256(_code() + repr(facts).encode())
    for array in arrays:
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()[:32]


@cache
def _code() -> bytes:
    package = Path(__file__).parents[1]
    sources = (path for layer in ("search", "acoustic") for path in package.glob(f"{layer}/*.py"))
    return b"".join(path.read_bytes() for path in sorted(sources))


def _save(path: Path, decoder: Decoder) -> None:
    parts: tuple[Any, ...] = decoder.network, decoder.network.loop, decoder.space.lookahead
    fields = {
        f"{type(part).__name__}.{name}": value
        for part in parts
        for name, value in part._asdict().items()
    }
    fields["Network.arcs"] = decoder.network.arcs.view(np.uint8)
    arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
    numbers = {name: value for name, value in fields.items() if isinstance(value, int)}
    save_arrays(path, _FORMAT, arrays, numbers=numbers, checksum=_checksum(path, arrays, numbers))


def _load(path: Path, model: Model) -> Decoder:
    arrays, facts, _ = load_arrays(path, _FORMAT)
    with refusing_damage(path):
        require(facts["checksum"] == _checksum(path, arrays, facts["numbers"]))
    fields = arrays | facts["numbers"] | {"Network.arcs": arrays["Network.arcs"].view(ARC)}

    def restore(kind: Any) -> Any:
        return kind._make(fields[f"{kind.__name__}.{name}"] for name in kind._fields)

    fields["Network.loop"] = restore(StateLoop)
    acoustic, step = model.acoustics.model, model.acoustics.front_end.analysis.step
    network, lookahead = restore(Network), restore(Lookahead)
    return Decoder(network, model.vocabulary, model.lm.automaton, acoustic, step, lookahead)


def _checksum(path: Path, arrays: dict[str, Any], numbers: dict[str, int]) -> int:
    layout = [(name, array.dtype.str, array.shape) for name, array in arrays.items()]
    checksum = zlib.crc32(repr((path.name, layout, numbers)).encode())
    for array in arrays.values():
        checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
    return checksum
