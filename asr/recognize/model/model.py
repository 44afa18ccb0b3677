"""Everything that a recogniser knows: acoustics, pronunciations, LM and fitted constants."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from asr.acoustic.files import Acoustics
from asr.acoustic.tdnn import OutputLayer
from asr.base.errors import InputError
from asr.base.lazy import Lazy, locked_property
from asr.base.spelling import as_field
from asr.confidence.calibration import Calibration
from asr.confidence.coverage import Coverage
from asr.confidence.tree import WordTree
from asr.frontend.extraction import covers
from asr.frontend.mfcc import MfccSettings
from asr.lattice.decide import NORMALISATION, Rule
from asr.lattice.graph import Weights
from asr.lattice.weights import LM_WEIGHT
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.written import TextReader
from asr.lm.additions import add_words
from asr.lm.automaton import MARKERS, LanguageModel
from asr.lm.ngrams import is_ngram
from asr.recognize.model.cache import cached_decoder
from asr.search.decoder import Decoder
from asr.search.vocabulary import Vocabulary, speakable

NewWords = Iterable[str] | Mapping[str, tuple[Pronunciation, ...]]


class Decision(NamedTuple):
    """How a word graph becomes a sentence. Tuning sets it."""

    weights: Weights = Weights(LM_WEIGHT, 0.5, 0.8)
    rule: Rule = "consensus"
    normalisation: float = NORMALISATION


class Constants(NamedTuple):
    """Numbers that were fitted to speech. A stored model keeps those that it was tuned with."""

    search_lm_weight: float = LM_WEIGHT  # apart from the tuned one, which would move the beam
    sgmm_scale: float = 1.33  # SGMM scores are flatter, and the same LM weight should serve
    sgmm_floor: float = -2.5  # full covariances are too sure on speech unlike their training
    network_scale: float = 1.6  # on a neural network's scores, so that the same LM weight serves
    network_weight: float = 0.5  # of those scaled scores, when the mixtures rescore a graph
    mixture_weight: float = 0.5  # of the mixtures' scores beside them
    # The logistic regression of `recognize.rejection`, from tools/benchmark_rejection.py --fit.
    match_bias: float = 9.7
    match_mean_weight: float = -0.72
    match_worst_weight: float = -1.3
    network_match_bias: float = 7.5  # the same for a neural network's scores
    network_match_mean_weight: float = -0.81
    network_match_worst_weight: float = -0.44
    boundary_lateness: float = 0.0125  # seconds; expected until the aligner has measured it
    # The logistic regression of `align.goodness`, from tools/benchmark_goodness.py --fit.
    goodness_bias: float = 3.46
    goodness_best_weight: float = 0.44
    goodness_rivals_weight: float = 0.17
    goodness_rough_weight: float = 0.3
    goodness_duration_weight: float = 0.84


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A whole recogniser. It never changes; the `with_` methods give new ones."""

    acoustics: Acoustics
    lexicon: Callable[[], Lexicon]  # loaded only when new words need it
    lm: LanguageModel
    vocabulary: Vocabulary  # the pronunciations of the LM's words
    pause_probability: float = 0.5
    decision: Decision = Decision()  # noqa: RUF009
    calibration: Calibration | None = None
    mixture_calibration: Calibration | None = None  # for `without_network`
    coverage: Coverage | None = None  # of the acoustic training data, for diagnostic trees
    tree: WordTree | None = None  # a second confidence measure
    constants: Constants = Constants()  # noqa: RUF009
    language: str | None = None  # a code such as "en", which says how numbers are read
    recipe: Mapping[str, Any] = field(default_factory=dict)  # as its TOML tables; empty if unknown
    training_data: Mapping[str, Any] = field(default_factory=dict)  # such as hours and speakers
    narrowband: Callable[[], "Model"] | None = None  # for audio at rates too low for this one
    folder: Path | None = None  # that it was loaded from

    @classmethod
    def of(
        cls,
        acoustics: Acoustics,
        lexicon: Lexicon,
        lm: LanguageModel,
        pause_probability: float = 0.5,
    ) -> "Model":
        vocabulary = speakable(lm, lexicon, acoustics.model.phones, pause_probability)
        return cls(acoustics, lambda: lexicon, lm, vocabulary, pause_probability)

    def __repr__(self) -> str:
        mixtures, words = self.acoustics.model.mixtures, len(self.lm.words) - len(MARKERS)
        sizes = f"{mixtures.states} states, {len(mixtures.weight)} Gaussians, {words} words"
        return f"<Model: {self.acoustics.front_end.mfcc.rate} Hz, {sizes}>"

    @locked_property
    def decoder(self) -> Decoder:
        """The search network with the LM. Large ones are kept in the user's cache folder."""
        step = self.acoustics.front_end.mfcc.step
        return cached_decoder(self.acoustics.model, self.vocabulary, self.lm.automaton, step)

    @locked_property
    def output_layer(self) -> OutputLayer | None:
        """The last layer of the neural network, if the model has one, as a search takes it."""
        tdnn, hmms, scale = self.acoustics.tdnn, self.acoustics.model, self.constants.network_scale
        return tdnn.output_layer(hmms.tying, hmms.loop, scale) if tdnn else None

    @property
    def decision_in_use(self) -> Decision:
        """Consensus mixes paths and so could leave a grammar; `tfer` then takes its place."""
        if self.decision.rule == "consensus" and not is_ngram(self.lm):
            return self.decision._replace(rule="tfer")
        return self.decision

    def with_mixtures(self, acoustics: Acoustics) -> "Model":
        """With acoustics that differ only in their mixtures, so that the decoder still serves."""
        changed = replace(self, acoustics=acoustics)
        vars(changed)["decoder"] = self.decoder
        return changed

    def without_network(self) -> "Model":
        """With mixtures alone. It takes the calibration that was fitted for those, if any."""

        def change(old: Model) -> Model:
            if not old.acoustics.tdnn:
                return old
            alone = replace(old, calibration=old.mixture_calibration, mixture_calibration=None)
            return replace(alone, acoustics=replace(old.acoustics, tdnn=None))

        return self.in_each_band(change)

    def for_rate(self, rate: int) -> "Model":
        """The variant for audio sampled at this rate: the narrowband one if needed, else this."""
        if self.narrowband and not covers(rate, self.acoustics.front_end.mfcc):
            return self.narrowband()
        return self

    def mfcc_for(self, rate: int) -> MfccSettings:
        """The front end's settings in that variant."""
        return self.for_rate(rate).acoustics.front_end.mfcc

    def in_each_band(self, change: Callable[["Model"], "Model"]) -> "Model":
        """Apply `change` to this model now, and to its narrowband variant on first use."""
        narrow = self.narrowband
        changed = change(replace(self, narrowband=None))
        return replace(changed, narrowband=narrow and Lazy(lambda: change(narrow())))

    def with_language(self, lm: LanguageModel | None, lexicon: Lexicon | None = None) -> "Model":
        """The same acoustics and tuning with another LM or grammar, or another lexicon."""
        if not isinstance(lm, LanguageModel | None):
            raise InputError("`lm` must be a LanguageModel; `load_lm` reads one from a file")

        def change(old: Model) -> Model:
            new = Model.of(
                old.acoustics, lexicon or old.lexicon(), lm or old.lm, old.pause_probability
            )
            return replace(old, lexicon=new.lexicon, lm=new.lm, vocabulary=new.vocabulary)

        return self.in_each_band(change)

    def with_words(self, words: NewWords) -> "Model":
        """Add words or phrases to the LM. Those without pronunciations get guessed ones."""
        if isinstance(words, str):
            raise InputError("words are a list of strings, not one string")
        listed = words if isinstance(words, Mapping) else dict.fromkeys(words, ())
        joined = {as_field(word): variants for word, variants in listed.items()}
        return self.in_each_band(lambda old: _add_words(old, joined)) if joined else self


def _add_words(model: Model, words: Mapping[str, tuple[Pronunciation, ...]]) -> Model:
    lexicon = model.lexicon()
    listed = {lexicon.find(word) or word: words[word] for word in words if words[word]}
    lm, phones = add_words(model.lm, words), model.acoustics.model.phones
    given = {known: words[word] for word in words if (known := lm.spellings.find(word))}
    guessed = TextReader(lexicon, model.language).pronounce([w for w in given if not given[w]])
    few = Lexicon({w: given[w] or guessed[w] for w in given if given[w] or w in guessed})
    if not few.entries:
        raise InputError(f"the model cannot pronounce {' '.join(words)}; give the phones")
    changed = speakable(replace(lm, words=[*MARKERS, *given]), few, phones, model.pause_probability)
    vocabulary = model.vocabulary.revised(lm.words, changed)
    extended = Lazy(lambda: lexicon.extended(listed))
    return replace(model, lexicon=extended, lm=lm, vocabulary=vocabulary)
