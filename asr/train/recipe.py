"""Recipes: a TOML list of stages, each of which is only data."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from asr.acoustic.phones import TOPOLOGIES
from asr.base.errors import InputError
from asr.base.files import data_path, read_toml
from asr.base.types import StrPath
from asr.frontend.augmentation import EFFECTS
from asr.frontend.mfcc import PRESETS, MfccSettings

Step = Literal[
    "flat", "align", "tie", "grow", "update", "lda", "mllt", "fmllr", "unadapted",
    "pronunciations", "augment", "mmi", "subspace",
]  # fmt: skip
_MOST_REPEATS, _WIDEST_SPLICE = 1000, 30


@dataclass(frozen=True)
class Size:
    """A number that grows as a power of the hours of speech."""

    at_one_hour: float
    power: float = 0.0
    most: int = 1_000_000

    def __call__(self, hours: float) -> int:
        return max(1, min(round(self.at_one_hour * hours ** min(self.power, 1)), self.most))


@dataclass(frozen=True)
class Hmms:
    topology: str = "three-state"
    silence_topology: str = "mesh"
    derivatives: int = 2  # of the features before any LDA

    def __post_init__(self) -> None:
        if not {self.topology, self.silence_topology} <= TOPOLOGIES.keys():
            raise InputError(f"a topology is one of: {', '.join(TOPOLOGIES)}")
        if self.derivatives > 3:
            raise InputError("derivatives must be 3 or less")


@dataclass(frozen=True)
class Stage:
    name: str
    steps: tuple[Step, ...]
    hours: float | None = None  # train on only this much, in short utterances
    skip_above_hours: float | None = None  # for a stage that gives a large corpus little
    states: Size = Size(1280, 0.4, 10_000)
    gaussians: Size = Size(8000, 0.7, 300_000)
    contexts: Literal["cross-word", "within-word"] = "cross-word"
    tying: Literal["tree", "count"] = "tree"
    phone_classes: str | None = None  # a file; by default the questions come from clustering
    state_frames: float = 100.0  # the fewest for a leaf of the tree
    context_count: float = 50.0  # the fewest occurrences for a context chosen by count
    gaussian_frames: float = 20.0
    occupancy_power: float = 0.3
    variances: Literal["own", "pooled"] = "own"
    variance_smoothing: float = 10.0
    splice: int = 4  # frames on each side
    dimensions: int = 40
    regions: Size = Size(64, 0.6, 500)
    substates: Size = Size(2000, 0.7, 50_000)
    mmi_iterations: int = 4
    mmi_smoothing: float = 100.0
    augmentations: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("state_frames", "context_count", "gaussian_frames", "dimensions"):
            if getattr(self, name) < 1:
                raise InputError(f"{name} must be 1 or more")
        if self.splice > _WIDEST_SPLICE:
            raise InputError(f"splice must be {_WIDEST_SPLICE} or less")
        effects = {effect for each in self.augmentations for effect in str(each).split("+")}
        if unknown := effects - set(EFFECTS):
            raise InputError(f"unknown effect {min(unknown)!r}; effects are: {', '.join(EFFECTS)}")


@dataclass(frozen=True)
class Recipe:
    mfcc: MfccSettings
    hmms: Hmms
    stages: tuple[Stage, ...]

    def until(self, name: str | None) -> "Recipe":
        names = [stage.name for stage in self.stages]
        if name is None:
            return self
        if name not in names:
            raise InputError(f"the recipe has no stage {name!r}; it has: {', '.join(names)}")
        return replace(self, stages=self.stages[: names.index(name) + 1])


def load_recipe(path: StrPath | None = None) -> Recipe:
    """Read a recipe. The tables that it leaves out are those of the default recipe."""
    tables = read_toml(data_path("recipes/default.toml")) | (read_toml(path) if path else {})
    try:
        if unknown := tables.keys() - {"analysis", "hmms", "stage", "all_stages"}:
            raise InputError(f"unknown table: {', '.join(sorted(unknown))}")
        mfcc = dict(tables.get("analysis", {}))
        if (preset := mfcc.pop("preset", "kaldi")) not in PRESETS:
            raise InputError(f"the preset is one of: {', '.join(PRESETS)}")
        folder = Path(path or ".").parent
        stages = tuple(
            _stage(table | tables.get("all_stages", {}), folder) for table in tables["stage"]
        )
        recipe = Recipe(
            replace(PRESETS[preset], **_settings(MfccSettings, mfcc)),
            Hmms(**_settings(Hmms, tables.get("hmms", {}))),
            stages,
        )
        if not stages or stages[0].steps[:1] != ("flat",):
            raise InputError("the first stage must begin with the step `flat`")
        if stages[0].skip_above_hours:
            raise InputError("the first stage cannot be skipped")
    except (ValueError, TypeError) as error:
        raise InputError(str(error), path) from None
    return recipe


def _stage(table: dict[str, Any], folder: Path) -> Stage:
    if not {"name", "steps"} <= table.keys():
        raise InputError("each stage needs `name` and `steps`")
    special: dict[str, Any] = {"steps": _steps(table.pop("steps"))}
    for key in table.keys() & {"states", "gaussians", "regions", "substates"}:
        size = table.pop(key)
        special[key] = Size(
            **_settings(Size, size if isinstance(size, dict) else {"at_one_hour": size})
        )
    special["augmentations"] = tuple(table.pop("augmentations", ()))
    if "phone_classes" in table and (folder / table["phone_classes"]).is_file():
        special["phone_classes"] = str(folder / table.pop("phone_classes"))
    return Stage(**_settings(Stage, table), **special)


def _steps(lines: list[str] | str) -> tuple[str, ...]:
    """Each line is steps with spaces between, after an optional count such as `3 *`."""
    steps: list[str] = []
    for line in [lines] if isinstance(lines, str) else lines:
        count, _, names = str(line).rpartition("*")
        steps += names.split() * min(int(count or 1), _MOST_REPEATS)
    if unknown := set(steps) - set(get_args(Step)):
        raise InputError(f"unknown step {min(unknown)!r}; steps are: {', '.join(get_args(Step))}")
    return tuple(steps)


def _settings(config: Any, table: dict[str, Any]) -> dict[str, Any]:
    """The table, once its keys and values fit the fields of a dataclass."""
    kinds = {field.name: field.type for field in fields(config)}
    for key, value in dict(table).items():
        if key not in kinds:
            raise InputError(f"unknown setting {key!r}; settings are: {', '.join(kinds)}")
        allowed = get_args(kinds[key]) or (kinds[key],)
        if get_origin(kinds[key]) is Literal:
            if value not in allowed:
                raise InputError(f"{key} is one of: {', '.join(allowed)}")
        elif type(value) not in allowed + (int,) * (float in allowed):
            raise InputError(f"{key} must be of type {allowed[0].__name__}")
        elif isinstance(value, int | float) and not 0 <= value < float("inf"):
            raise InputError(f"{key} must be a number from 0 up")
    return table
