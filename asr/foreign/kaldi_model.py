"""Reading Kaldi's final.mdl: HMM topologies, transition probabilities and Gaussian mixtures."""

from typing import NamedTuple

import numpy as np

from asr.acoustic.mixtures import Mixtures
from asr.acoustic.phones import MOST_HMM_STATES, MOST_PHONES
from asr.base.kaldi_objects import KaldiReader
from asr.base.ragged import offsets_of
from asr.base.types import Floats, Ints
from asr.foreign.source import unsupported

MAX_STATES, MAX_TRANSITION_STATES, MAX_DIMENSIONS = 50_000, 1_000_000, 256

_OTHER_MODELS = {
    "<Nnet3>": "a neural network (nnet3 or chain)",
    "<Nnet>": "a neural network (nnet1 or nnet2)",
    "<SGMM>": "a subspace mixture model (SGMM)",
    "<FullGMM>": "a model with full covariances",
}
_CHAIN = "a chain topology, whose self-loops have states of their own,"
_NO_EMISSION = -1


class HmmState(NamedTuple):
    emission: int  # Kaldi's pdf class
    arcs: tuple[tuple[int, float], ...]  # targets, with their probabilities before training


Hmm = tuple[HmmState, ...]  # the emitting states; the number after the last is the exit


class KaldiModel(NamedTuple):
    hmms: dict[int, Hmm]  # by Kaldi's number of the phone
    triples: Ints  # [transition states, 3]: phone, place in its HMM, tied state
    log_probabilities: Floats  # of each triple's arcs, end to end
    mixtures: Mixtures


def read_kaldi_model(reader: KaldiReader) -> KaldiModel:
    _refuse_other_models(reader)
    reader.expect("<TransitionModel>")
    hmms = _topology(reader)
    triples = _triples(reader)
    reader.expect("<LogProbs>")
    log_probabilities = reader.vector()[1:]  # Kaldi numbers transitions from 1
    reader.expect("</LogProbs>")
    reader.expect("</TransitionModel>")
    mixtures = _mixtures(reader)
    arcs = {(p, place): len(s.arcs) for p, hmm in hmms.items() for place, s in enumerate(hmm)}
    counts = [arcs.get((phone, place), 0) for phone, place, _ in triples.tolist()]
    is_whole = all(counts) and sum(counts) == len(log_probabilities)
    if not (is_whole and 0 <= triples[:, 2].min() <= triples[:, 2].max() < mixtures.states):
        raise reader.error("has transitions that do not fit its HMMs or mixtures")
    if not (log_probabilities < 1e-3).all():
        raise reader.error("has a transition probability that is out of range")
    return KaldiModel(hmms, triples, log_probabilities, mixtures)


def _refuse_other_models(reader: KaldiReader) -> None:
    if kind := _OTHER_MODELS.get(reader.peek()):
        raise unsupported(kind, reader.path)


def _count(reader: KaldiReader, what: str, limit: int, least: int = 1) -> int:
    if not least <= (count := reader.integer()) <= limit:
        raise reader.error(f"has {count:,} {what}, where the limit is {least} to {limit:,},")
    return count


def _topology(reader: KaldiReader) -> dict[int, Hmm]:
    reader.expect("<Topology>")
    hmms = _binary_topology(reader) if reader.binary else _text_topology(reader)
    reader.expect("</Topology>")
    if not 0 < len(hmms) <= MOST_PHONES:
        raise reader.error(f"has {len(hmms):,} phones, where the limit is {MOST_PHONES:,},")
    return hmms


def _binary_topology(reader: KaldiReader) -> dict[int, Hmm]:
    phones, entry_of = reader.integers()[: MOST_PHONES + 1].tolist(), reader.integers()
    if (count := _count(reader, "topologies", MOST_PHONES, least=-1)) < 0:
        raise unsupported(_CHAIN, reader.path)

    def state() -> HmmState:
        emission, arcs = reader.integer(), _count(reader, "arcs", MOST_HMM_STATES + 1, least=0)
        return HmmState(emission, tuple((reader.integer(), reader.real()) for _ in range(arcs)))

    entries = [
        _hmm([state() for _ in range(_count(reader, "HMM states", MOST_HMM_STATES + 1))], reader)
        for _ in range(count)
    ]
    if not all(0 < phone < len(entry_of) and 0 <= entry_of[phone] < count for phone in phones):
        raise reader.error("has a phone without a topology")
    return {phone: entries[entry_of[phone]] for phone in phones}


def _text_topology(reader: KaldiReader) -> dict[int, Hmm]:
    hmms: dict[int, Hmm] = {}
    while reader.peek() == "<TopologyEntry>" and len(hmms) <= MOST_PHONES:
        reader.token()
        reader.expect("<ForPhones>")
        phones, states = list[int](), list[HmmState]()
        while reader.peek() != "</ForPhones>" and len(phones) <= MOST_PHONES:
            phones.append(reader.integer())
        reader.expect("</ForPhones>")
        while reader.expect("<State>", "</TopologyEntry>") == "<State>":
            if _count(reader, "HMM states", MOST_HMM_STATES, least=0) != len(states):
                raise reader.error("has HMM states out of order")
            states.append(_text_state(reader))
        hmms |= dict.fromkeys(phones, _hmm(states, reader))
    return hmms


def _text_state(reader: KaldiReader) -> HmmState:
    emission, arcs = _NO_EMISSION, list[tuple[int, float]]()
    while len(arcs) <= MOST_HMM_STATES + 1:
        match reader.expect("</State>", "<PdfClass>", "<Transition>", "<ForwardPdfClass>"):
            case "</State>":
                break
            case "<PdfClass>":
                emission = reader.integer()
            case "<Transition>":
                arcs.append((reader.integer(), reader.real()))
            case _:
                raise unsupported(_CHAIN, reader.path)
    return HmmState(emission, tuple(arcs))


def _hmm(states: list[HmmState], reader: KaldiReader) -> Hmm:
    if len(states) < 2 or states[-1] != (_NO_EMISSION, ()):
        raise reader.error("has an HMM without an exit")
    for place, (emission, arcs) in enumerate(states[:-1]):
        if emission == _NO_EMISSION:
            raise unsupported("an HMM with a state that emits nothing", reader.path)
        targets = {to for to, probability in arcs if 0 <= to < len(states) and 0 < probability <= 1}
        if len(targets) < len(arcs) or targets <= {place} or not 0 <= emission < MOST_HMM_STATES:
            raise reader.error("has a malformed HMM")
    return tuple(states[:-1])


def _triples(reader: KaldiReader) -> Ints:
    if reader.expect("<Triples>", "<Tuples>") == "<Tuples>":
        raise unsupported(_CHAIN, reader.path)
    count = _count(reader, "transition states", MAX_TRANSITION_STATES)
    triples = np.fromiter((reader.integer() for _ in range(3 * count)), np.int32)
    reader.expect("</Triples>")
    return triples.reshape(-1, 3)


def _mixtures(reader: KaldiReader) -> Mixtures:
    _refuse_other_models(reader)
    reader.expect("<DIMENSION>")
    size = _count(reader, "dimensions", MAX_DIMENSIONS)
    reader.expect("<NUMPDFS>")
    parts = [_mixture(reader, size) for _ in range(_count(reader, "tied states", MAX_STATES))]
    first = offsets_of([len(weight) for weight, *_ in parts])
    weight, scaled_mean, precision = map(np.concatenate, zip(*parts, strict=True))
    with np.errstate(all="ignore"):
        mean, variance = scaled_mean / precision, 1 / precision
    is_sound = (abs(mean) < 1e6).all() and ((variance > 1e-12) & (variance < 1e12)).all()
    if not (is_sound and ((weight >= 0) & (weight < 1.001)).all()):
        raise reader.error("has a Gaussian whose weight, mean or variance is out of range")
    return Mixtures.of(first, np.maximum(weight, 1e-30), mean, variance)


def _mixture(reader: KaldiReader, size: int) -> tuple[Floats, Floats, Floats]:
    """The weights, the means over the variances, and the inverse variances."""
    _refuse_other_models(reader)
    reader.expect("<DiagGMM>", "<DiagGMMBegin>")
    if reader.expect("<GCONSTS>", "<WEIGHTS>") == "<GCONSTS>":
        reader.vector()  # they follow from the rest
        reader.expect("<WEIGHTS>")
    weight = reader.vector()
    reader.expect("<MEANS_INVVARS>")
    scaled_mean = reader.matrix()
    reader.expect("<INV_VARS>")
    precision = reader.matrix()
    reader.expect("</DiagGMM>", "<DiagGMMEnd>")
    if not (len(weight) and scaled_mean.shape == precision.shape == (len(weight), size)):
        raise reader.error("has a mixture whose sizes do not agree")
    return weight, scaled_mean, precision
