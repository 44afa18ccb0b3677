"""Everything that turns audio into state likelihoods, and its file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from asr.acoustic.fmllr_basis import FmllrBasis
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import MOST_HMM_STATES, MOST_PHONES, POSITIONS, PhoneSet, Topology
from asr.acoustic.sgmm import Sgmm
from asr.acoustic.sgmm_estimation import MAX_UBM_GAUSSIANS
from asr.acoustic.tdnn import Tdnn
from asr.acoustic.tying import LEAF, Transitions, Tying
from asr.base.checks import checked, in_range, is_offsets, refusing_damage, require
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Floats, StrPath
from asr.frontend.filters import rounded
from asr.frontend.mfcc import MfccSettings
from asr.frontend.projection import FrontEnd

FORMAT = Format("acoustic model", 2)
_SGMM_ARRAYS = "whitening", "basis", "weight_basis", "first", "weight", "vector"


@dataclass(frozen=True, eq=False)
class Acoustics:
    front_end: FrontEnd
    model: AcousticModel
    unadapted: Mixtures | None = None  # for a first pass, if the model expects fMLLR features
    sgmm: Sgmm | None = None  # for rescoring, on the same states and features
    groups: Mapping[str, "Acoustics"] = field(default_factory=dict)  # such as genders
    tdnn: Tdnn | None = None  # a neural network for the same states, which then does the search
    fmllr_basis: FmllrBasis | None = None  # for speakers with little speech

    @cached_property
    def first_pass(self) -> AcousticModel:
        return self.model.with_mixtures(self.unadapted) if self.unadapted else self.model


def save_acoustics(acoustics: Acoustics, path: StrPath) -> None:
    front_end, model, tying = acoustics.front_end, acoustics.model, acoustics.model.tying
    arrays: dict[str, NDArray[Any]] = {"quiet": front_end.silence_mean, "matrix": front_end.matrix}
    arrays |= {} if front_end.cmn_prior is None else {"usual": front_end.cmn_prior}
    arrays |= {name: getattr(tying, name) for name in ("root", "subject", "members", "child")}
    if front_end.mfcc.filter_shape != "triangle":
        arrays["filter_bank"] = front_end.mfcc.filter_bank
    if tying.owner is not None:
        arrays["owner"] = tying.owner
    if tying.transitions is not None:
        arrays["transition_keys"], arrays["transition_cost"] = tying.transitions
    arrays |= {"loop": model.loop, "occupancy": model.occupancy}
    if acoustics.tdnn:
        arrays |= {f"tdnn_{name}": array for name, array in acoustics.tdnn.arrays.items()}
    if acoustics.fmllr_basis:
        arrays["fmllr_basis"], arrays["fmllr_curvature"] = acoustics.fmllr_basis
    sets = {"": acoustics} | {f"{n}_": each for n, each in enumerate(acoustics.groups.values())}
    for group, each in sets.items():
        for prefix, mixtures in (
            (group, each.model.mixtures),
            (f"{group}unadapted_", each.unadapted),
            (f"{group}regions_", each.sgmm and each.sgmm.ubm),
        ):
            if mixtures:
                arrays |= {prefix + f.name: getattr(mixtures, f.name) for f in fields(Mixtures)}
        for name in _SGMM_ARRAYS if each.sgmm else ():
            arrays[f"{group}subspace_{name}"] = getattr(each.sgmm, name)
    save_arrays(
        path,
        FORMAT,
        arrays,
        analysis=asdict(front_end.mfcc),
        phones=tying.phones.names,
        topologies=tying.phones.topologies,
        positional=tying.phones.positional,
        neighbours=tying.phones.neighbours,
        cross_word=tying.cross_word,
        groups=list(acoustics.groups),
    )


def load_acoustics(path: StrPath) -> Acoustics:
    arrays, facts, _ = load_arrays(path, FORMAT)
    with refusing_damage(path):
        front_end = _front_end(arrays, MfccSettings(**facts["analysis"]))
        tying = _tying(arrays, _phones(facts), facts["cross_word"])
        shape = tying.states, front_end.matrix.shape[1]
        loop, occupancy = (checked(arrays[name], "f4", shape[0]) for name in ("loop", "occupancy"))
        require(((loop > 0) & (loop < 1)).all() and occupancy.min() >= 0 and occupancy.any())
        basis = _fmllr_basis(arrays, shape[1]) if "fmllr_basis" in arrays else None

        def acoustics(prefix: str) -> Acoustics:
            model = AcousticModel(tying, loop, _mixtures(arrays, prefix, *shape), occupancy)
            unadapted = sgmm = None
            if f"{prefix}unadapted_first" in arrays:
                unadapted = _mixtures(arrays, f"{prefix}unadapted_", *shape)
            if f"{prefix}subspace_first" in arrays:
                sgmm = _sgmm(arrays, prefix, *shape)
            return Acoustics(front_end, model, unadapted, sgmm, fmllr_basis=basis)

        groups = {str(name): acoustics(f"{n}_") for n, name in enumerate(facts.get("groups", ()))}
        weights = {name[5:]: array for name, array in arrays.items() if name.startswith("tdnn_")}
        tdnn = Tdnn.checked(weights, len(front_end.silence_mean), shape[0]) if weights else None
        return replace(acoustics(""), groups=groups, tdnn=tdnn)


def _front_end(arrays: dict[str, Floats], mfcc: MfccSettings) -> FrontEnd:
    if "filter_bank" in arrays:
        shape = mfcc.fft_size // 2 + 1, mfcc.filters
        mfcc = mfcc.with_filter_bank(checked(arrays["filter_bank"], np.float32, *shape))
    elif mfcc.filter_shape == "cosine":  # version 1 made them from Kaldi's triangles
        mfcc = mfcc.with_filter_bank(rounded(replace(mfcc, filter_shape="triangle").filter_bank))
    matrix, size = checked(arrays["matrix"], np.float32, None, None), mfcc.dimensions
    require(len(matrix) % (2 * size) == size)
    cmn_prior = checked(arrays["usual"], np.float32, size) if "usual" in arrays else None
    return FrontEnd(mfcc, checked(arrays["quiet"], np.float32, size), matrix, cmn_prior)


def _phones(facts: dict[str, Any]) -> PhoneSet:
    names, neighbours = tuple(facts["phones"]), facts.get("neighbours")
    topologies = tuple(
        Topology(tuple(emission), tuple(map(tuple, leave)), *map(tuple, no_loop))
        for emission, leave, *no_loop in facts["topologies"]
    )
    require(2 <= len(names) == len(topologies) <= MOST_PHONES)
    require(
        all(0 < len(t.emission) <= MOST_HMM_STATES and min(t.emission) >= 0 for t in topologies)
    )
    positional = bool(facts.get("positional"))
    require(not positional or len(names) % POSITIONS == 2)
    phones = PhoneSet(names, topologies, positional, neighbours and tuple(neighbours))
    require((phones.tables.cost >= 0).all() and phones.base[0] == phones.across[0] == 0)
    require(phones.across.shape == (len(names),) and in_range(phones.across, 0, len(names)))
    require((phones.across[phones.across] == phones.across).all())
    return phones


def _tying(arrays: dict[str, Floats], phones: PhoneSet, cross_word: bool) -> Tying:
    count, emission = len(phones.names), phones.tables.emission
    subject = checked(arrays["subject"], np.int32, None)
    child, nodes = checked(arrays["child"], np.int32, len(subject)), len(subject)
    members = checked(arrays["members"], bool, nodes, max(count, POSITIONS))
    root = checked(arrays["root"], np.int32, count, emission.max() + 1)
    asks = np.flatnonzero(subject != LEAF)
    require(in_range(subject, LEAF, 4) and child.min() >= 0)
    require((child[asks] > asks).all() and in_range(child[asks], 0, nodes - 1))
    require(in_range(np.take_along_axis(root, emission, axis=1)[emission >= 0], 0, nodes))
    require(in_range(root, -1, nodes) and members.view(np.uint8).max() <= 1)
    tying = Tying(phones, bool(cross_word), root, subject, members, child)
    if "owner" in arrays:
        tying = replace(tying, owner=checked(arrays["owner"], np.int32, None))
        require(in_range(tying.state_phone, 0, count))
        require(in_range(child[subject == LEAF], 0, tying.states))
    else:
        require(child.max() < nodes)
    if "transition_keys" in arrays:
        keys = checked(arrays["transition_keys"], np.int64, None)
        cost = arrays["transition_cost"]  # infinite where there is no transition
        require(cost.dtype == np.float32 and cost.shape == (len(keys), emission.shape[1] + 1))
        require(len(keys) and (np.diff(keys) > 0).all() and (cost >= 0).all())
        tying = replace(tying, transitions=Transitions(keys, cost))
    require(len(tying.state_phone) == tying.states)
    return tying


def _mixtures(arrays: dict[str, Floats], prefix: str, states: int, dimensions: int) -> Mixtures:
    weight = checked(arrays[prefix + "weight"], np.float32, None)
    first = checked(arrays[prefix + "first"], np.int32, states + 1)
    mean = checked(arrays[prefix + "mean"], np.float32, len(weight), dimensions)
    variance = checked(arrays[prefix + "variance"], np.float32, len(weight), dimensions)
    require(is_offsets(first, len(weight)) and np.diff(first).all())
    require(weight.min() > 0 and variance.min() > 0)
    return Mixtures(first, weight, mean, variance)


def _fmllr_basis(arrays: dict[str, Floats], size: int) -> FmllrBasis:
    curvature = checked(arrays["fmllr_curvature"], np.float32, None)
    require(curvature.min() > 0)
    matrices = checked(arrays["fmllr_basis"], np.float32, len(curvature), size, size + 1)
    return FmllrBasis(matrices, curvature)


def _sgmm(arrays: dict[str, Floats], prefix: str, states: int, size: int) -> Sgmm:
    ubm = _mixtures(arrays, f"{prefix}regions_", 1, size)
    stored = {name: arrays[f"{prefix}subspace_{name}"] for name in _SGMM_ARRAYS}
    count, substates = len(ubm.weight), len(stored["weight"])
    sgmm = Sgmm(
        ubm,
        checked(stored["whitening"], np.float32, count, size, size),
        checked(stored["basis"], np.float32, count, size, size),
        checked(stored["weight_basis"], np.float32, count, size),
        checked(stored["first"], np.int32, states + 1),
        checked(stored["weight"], np.float32, substates),
        checked(stored["vector"], np.float32, substates, size),
    )
    require(is_offsets(sgmm.first, substates) and np.diff(sgmm.first).all())
    require(sgmm.weight.min() > 0 and np.diagonal(sgmm.whitening, 0, 1, 2).min() > 0)
    require(count <= MAX_UBM_GAUSSIANS)
    return sgmm
