"""The parts of a recipe, which are only data."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

from msgspec import Meta

from asr.acoustic.phones import TOPOLOGIES
from asr.acoustic.tdnn import MOST_BLOCKS
from asr.base.errors import InputError
from asr.frontend.augmentation import EFFECTS
from asr.lexicon.phones import is_among, read_phone_classes
from asr.train.settings import check_fields

StepName = Literal[
    "flat", "align", "tie", "grow", "update", "lda", "mllt", "fmllr", "unadapted",
    "pronunciations", "augment", "mmi", "subspace", "network",
]  # fmt: skip
Amount = Annotated[float, Meta(ge=0, le=1e12)]
Frames = Annotated[float, Meta(ge=1, le=1e12)]


@dataclass(frozen=True)
class Size:
    """A number that grows as a power of the hours of speech, up to a limit."""

    at_one_hour: Amount
    power: Amount = 0.0
    most: Annotated[int, Meta(ge=1)] = 1_000_000

    def __post_init__(self) -> None:
        check_fields(self)

    def __call__(self, hours: float) -> int:
        return max(1, min(round(self.at_one_hour * hours ** min(self.power, 1)), self.most))


@dataclass(frozen=True)
class HmmSettings:
    """How a flat start begins."""

    topology: str = "three-state"
    silence_topology: str = "mesh"
    derivatives: Annotated[int, Meta(ge=0, le=3)] = 2  # of the features before any LDA

    def __post_init__(self) -> None:
        check_fields(self)
        if not {self.topology, self.silence_topology} <= TOPOLOGIES.keys():
            raise InputError(f"a topology is one of: {', '.join(TOPOLOGIES)}")


@dataclass(frozen=True, repr=False)
class Stage:
    """Steps, and the settings that they share. docs/training.md explains each."""

    name: str
    steps: tuple[StepName, ...]
    hours: Amount | None = None  # train on only this much, in short utterances
    skip_above_hours: Amount | None = None  # for a stage that gives a large corpus little
    states: Size = Size(1280, 0.4, 10_000)
    gaussians: Size = Size(8000, 0.7, 300_000)
    contexts: Literal["cross-word", "within-word"] = "cross-word"
    tying: Literal["tree", "count"] = "tree"
    phone_classes: str | dict[str, list[str]] | None = None  # by default, found by clustering
    state_frames: Frames = 100.0  # the fewest for a leaf of the tree
    context_count: Frames = 50.0  # the fewest occurrences for a context chosen by count
    gaussian_frames: Frames = 20.0
    occupancy_power: Annotated[float, Meta(ge=0, le=2)] = 0.3
    variances: Literal["own", "pooled"] = "own"
    variance_smoothing: Amount = 10.0
    splice: Annotated[int, Meta(ge=0, le=30)] = 4  # frames on each side
    dimensions: Annotated[int, Meta(ge=1)] = 40
    regions: Size = Size(64, 0.6, 500)  # the Gaussians of the SGMM's UBM
    substates: Size = Size(2000, 0.7, 50_000)
    mmi_iterations: Annotated[int, Meta(ge=0, le=1000)] = 4
    mmi_smoothing: Amount = 100.0
    augmentations: tuple[str, ...] = ()
    network_epochs: Annotated[int, Meta(ge=1, le=1000)] = 8
    network_units: Annotated[int, Meta(ge=16, le=4096)] = 384
    network_blocks: Annotated[int, Meta(ge=1, le=MOST_BLOCKS)] = 8
    network_noises: str | None = None  # a folder of recordings without speech
    network_rooms: str | None = None  # a folder of impulse responses
    network_seed: Annotated[int, Meta(ge=0, le=2**32)] = 0

    def __post_init__(self) -> None:
        check_fields(self)
        effects = {effect for each in self.augmentations for effect in each.split("+")}
        if others := effects - set(EFFECTS):
            raise InputError(f"unknown effect {min(others)!r}; effects are: {', '.join(EFFECTS)}")

    def __repr__(self) -> str:
        return f"<Stage {self.name}: {len(self.steps)} steps>"

    def classes_among(self, phones: Iterable[str]) -> dict[str, list[str]]:
        """Each phone class that has members among `phones`, with those members."""
        given, phones = self.phone_classes or {}, sorted(phones)
        classes: Any = read_phone_classes(given, phones) if isinstance(given, str) else given
        members = {name: [p for p in phones if is_among(p, classes[name])] for name in classes}
        return {name: listed for name, listed in members.items() if listed}

    def self_contained(self, phones: Iterable[str]) -> "Stage":
        """The same stage, with the contents of its file of phone classes, and with no paths."""
        classes = self.classes_among(phones) or None
        return replace(self, phone_classes=classes, network_noises=None, network_rooms=None)
