"""An HMM/GMM speech recogniser with word graphs, confidence and adaptation.

Each name is imported when it is first used, so that `import asr` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asr.align.aligner import Aligner
    from asr.align.alignment import AlignedPhone, AlignedWord, Alignment
    from asr.base.errors import InputError
    from asr.base.workers import Workers
    from asr.corpus.layouts import read_corpus
    from asr.corpus.utterance import Corpus, Skipped, Utterance
    from asr.evaluate.alignment import align_words
    from asr.evaluate.score import Score
    from asr.evaluate.scoring import score_files
    from asr.lattice.confusion import confusion_network
    from asr.lattice.decide import decide
    from asr.lattice.folder import read_lattices
    from asr.lattice.graph import Weights, WordGraph
    from asr.lattice.keywords import find_phrases
    from asr.lattice.nbest import n_best
    from asr.lattice.posteriors import Posteriors
    from asr.lattice.rescore import apply_lm
    from asr.lattice.slf import read_slf
    from asr.lattice.slf_writer import write_slf
    from asr.lexicon.files import load_lexicon
    from asr.lexicon.lexicon import Lexicon, Pronunciation
    from asr.lm.automaton import LanguageModel
    from asr.lm.estimate import estimate_lm
    from asr.lm.files import load_lm, save_lm
    from asr.recognize.model import Model, load_model, save_model
    from asr.recognize.model.bundle import bundled_model
    from asr.recognize.recognizer import Recognizer
    from asr.recognize.settings import FAST, Adaptation, Settings
    from asr.recognize.stream import Stream
    from asr.recognize.transcript import Segment, TimedWord, Transcript
    from asr.search.decoder import Pruning
    from asr.train.adapt import adapt_model
    from asr.train.pipeline import train_model
    from asr.train.recipe import Recipe, load_recipe
    from asr.train.selftraining.rounds import Plan, self_train
    from asr.train.selftraining.selection import Selection
    from asr.transcriber import Transcriber
    from asr.writers.alignments import align_to_folder, alignment_textgrid
    from asr.writers.decode_folder import decode_corpus
    from asr.writers.transcripts import format_transcripts

_MODULES = {
    "base.errors": "InputError",
    "base.workers": "Workers",
    "corpus.layouts": "read_corpus",
    "corpus.utterance": "Corpus Skipped Utterance",
    "evaluate.alignment": "align_words",
    "evaluate.score": "Score",
    "evaluate.scoring": "score_files",
    "lattice.confusion": "confusion_network",
    "lattice.decide": "decide",
    "lattice.folder": "read_lattices",
    "lattice.graph": "Weights WordGraph",
    "lattice.keywords": "find_phrases",
    "lattice.nbest": "n_best",
    "lattice.posteriors": "Posteriors",
    "lattice.rescore": "apply_lm",
    "lattice.slf": "read_slf",
    "lattice.slf_writer": "write_slf",
    "lexicon.files": "load_lexicon",
    "lexicon.lexicon": "Lexicon Pronunciation",
    "lm.automaton": "LanguageModel",
    "lm.estimate": "estimate_lm",
    "lm.files": "load_lm save_lm",
    "recognize.settings": "FAST Adaptation Settings",
    "writers.decode_folder": "decode_corpus",
    "recognize.model": "Model load_model save_model",
    "recognize.recognizer": "Recognizer",
    "search.decoder": "Pruning",
    "train.adapt": "adapt_model",
    "train.pipeline": "train_model",
    "train.recipe": "Recipe load_recipe",
    "train.selftraining.rounds": "Plan self_train",
    "train.selftraining.selection": "Selection",
    "align.aligner": "Aligner",
    "align.alignment": "AlignedPhone AlignedWord Alignment",
    "writers.alignments": "align_to_folder alignment_textgrid",
    "recognize.model.bundle": "bundled_model",
    "writers.transcripts": "format_transcripts",
    "recognize.stream": "Stream",
    "transcriber": "Transcriber",
    "recognize.transcript": "Segment TimedWord Transcript",
}
__all__ = [
    "FAST", "Adaptation", "AlignedPhone", "AlignedWord", "Aligner", "Alignment", "Corpus",
    "InputError", "LanguageModel", "Lexicon", "Model", "Plan", "Posteriors", "Pronunciation",
    "Pruning", "Recipe", "Recognizer", "Score", "Segment", "Selection", "Settings", "Skipped",
    "Stream", "TimedWord", "Transcriber", "Transcript", "Utterance", "Weights", "WordGraph",
    "Workers", "adapt_model", "align_to_folder", "align_words", "alignment_textgrid", "apply_lm",
    "bundled_model", "confusion_network", "decide", "decode_corpus", "estimate_lm", "find_phrases",
    "format_transcripts", "load_lexicon", "load_lm", "load_model", "load_recipe", "n_best",
    "read_corpus", "read_lattices", "read_slf", "save_lm", "save_model", "score_files",
    "self_train", "train_model", "write_slf",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # a type checker would otherwise accept any misspelled name

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names.split():
                return getattr(import_module(f"asr.{module}"), name)
        raise AttributeError(f"module 'asr' has no attribute {name!r}")
