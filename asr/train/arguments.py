"""Checks of the arguments that the public training functions share."""

from asr.base.errors import InputError
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.recognize.model import Model
from asr.train.recipe import Recipe

_KINDS = {
    "lexicon": (Lexicon, "load_lexicon"),
    "lm": (LanguageModel, "load_lm"),
    "dev": (Corpus, "read_corpus"),
    "pool": (Corpus, "read_corpus"),
    "model": (Model, "load_model"),
    "start": (Model, "load_model"),
    "recipe": (Recipe, "load_recipe"),
    "workers": (Workers, "Workers(jobs)"),
}


def check_arguments(*required: str, **given: object) -> None:
    """Each must be of the kind that its name stands for, or None unless it is `required`."""
    for name, value in given.items():
        kind, maker = _KINDS[name]
        if not isinstance(value, kind) and (value is not None or name in required):
            wrong = type(value).__name__
            raise InputError(f"`{name}` must be a {kind.__name__} from `{maker}`, not a {wrong}")


def check_dev(dev: Corpus) -> None:
    if not any(each.text for each in dev.utterances):
        raise InputError("the dev corpus has no transcripts")
