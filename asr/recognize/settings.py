"""How to recognise: the settings of each pass."""

from dataclasses import dataclass, field, replace
from typing import Literal, get_args

from asr.acoustic.files import Acoustics
from asr.acoustic.mllr import Classes
from asr.base.errors import InputError
from asr.base.types import Seconds
from asr.confidence.measures import MEASURES
from asr.lattice.graph import Weights
from asr.lm.automaton import LanguageModel
from asr.lm.ngrams import is_ngram
from asr.search.decoder import Pruning

Method = Literal["none", "fmllr", "mllr", "both"]
Weighting = Literal["graph", "all", "threshold", "soft", "tree"]

LEAST_MATCH = 0.5
_GRAMMAR_BEAM = 25.0  # a grammar has few paths, and none to fall back on if the right one is lost


@dataclass(frozen=True)
class Adaptation:
    """How to adapt to each speaker."""

    method: Method = "both"
    selection: Weighting = "graph"  # which frames count, and how much
    threshold: float = 0.7  # the least confidence, for the selections `threshold` and `tree`
    classes: Classes = "tree"  # of MLLR
    searches: int = 2  # of all the speech, at most
    least_speech: Seconds | None = None  # a speaker with less is not adapted to; see `least_for`
    first_pass_speech: Seconds = 40.0  # how much the unadapted pass recognises

    def __post_init__(self) -> None:
        for name, choices in ("method", Method), ("selection", Weighting), ("classes", Classes):
            _check_choice(name, getattr(self, name), get_args(choices))
        if not (isinstance(self.searches, int) and self.searches >= 1):
            raise InputError("searches must be a whole number from 1 up")
        least = 1 if self.least_speech is None else self.least_speech
        if not (0 <= self.threshold <= 1 and least > 0 < self.first_pass_speech):
            raise InputError("the threshold is from 0 to 1, and amounts of speech are above 0")

    def least_for(self, acoustics: Acoustics) -> Seconds:
        """`least_speech`, or by default 1 s where an fMLLR basis serves, and else 3 s."""
        has_basis = acoustics.fmllr_basis and self.method != "mllr"
        return self.least_speech or (1.0 if has_basis else 3.0)


@dataclass(frozen=True)
class Settings:
    pruning: Pruning = field(default_factory=Pruning)
    adaptation: Adaptation = field(default_factory=Adaptation)
    cache: bool = True  # whether the LM favours the words that the speaker has used
    rescoring_lm: LanguageModel | None = None  # replaces the search's LM in the word graphs
    search_weights: Weights | None = None  # by default the model's, which tuning leaves alone
    confidence: str = "calibrated"  # or "tree", or one of the thesis's measures
    least_match: float = LEAST_MATCH  # under a grammar, speech that matches less is rejected

    def __post_init__(self) -> None:
        if not (isinstance(self.pruning, Pruning) and isinstance(self.adaptation, Adaptation)):
            raise InputError("Settings take a Pruning and then an Adaptation")
        _check_choice("confidence", self.confidence, ("calibrated", "tree", *MEASURES))
        if not 0 <= self.least_match <= 1:
            raise InputError("least_match is a probability, from 0 to 1")

    def suited_to(self, lm: LanguageModel) -> "Settings":
        """Under a grammar the beam widens. Adapting stops, as it would make other speech fit."""
        if is_ngram(lm):
            return self
        pruning = replace(self.pruning, beam=max(self.pruning.beam, _GRAMMAR_BEAM))
        return replace(self, pruning=pruning, adaptation=replace(self.adaptation, method="none"))


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is one of: {', '.join(choices)}; not {value!r}")


FAST = Settings(Pruning(beam=9.5, graph_beam=6.0), Adaptation(first_pass_speech=25, searches=1))
