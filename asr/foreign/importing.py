"""Turning a model of Kaldi or MFA into one of ours."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from asr.acoustic.files import Acoustics
from asr.acoustic.mixtures import Mixtures
from asr.acoustic.model import AcousticModel
from asr.acoustic.phones import SILENCE_PHONE
from asr.base.errors import InputError
from asr.base.types import Floats, StrPath
from asr.foreign.description import Description
from asr.foreign.hmms import convert_hmms
from asr.foreign.kaldi_folder import describe_kaldi
from asr.foreign.kaldi_model import KaldiModel, read_kaldi_model
from asr.foreign.kaldi_tree import read_kaldi_tree
from asr.foreign.mfa import META_FILES, describe_mfa
from asr.foreign.phones import Inventory, take_inventory, within_inventory
from asr.foreign.projection import read_projection
from asr.foreign.source import MODEL_FILE, ModelFiles
from asr.lexicon.files import load_lexicon
from asr.lexicon.lexicon import TAG, Lexicon
from asr.lm.assemble import Listing, assemble
from asr.lm.automaton import MARKERS, SENTENCE_END, LanguageModel
from asr.lm.ngrams import to_cost, to_lm
from asr.recognize.model import Model

log = logging.getLogger(__name__)

_FRAMES_PER_GAUSSIAN = 100  # a guess, for a model that does not say how much speech it saw
_SENTENCE_END = 0.1
_PER_PHONE = 0.2  # by which each phone makes a word less likely, where there is no LM


def import_model(
    source: StrPath,
    lexicon: Lexicon | StrPath,
    lm: LanguageModel | None = None,
    *,
    conf: StrPath | None = None,
    language: str | None = None,
) -> Model:
    """Read an MFA zip or a Kaldi GMM folder. Neither tool need be installed.

    Without `lm` the model has a loop of the lexicon's words, which serves for aligning. `conf` is
    the Kaldi recipe's mfcc.conf or plp.conf, if that is not in or above the folder.
    """
    if not isinstance(lm, LanguageModel | None):
        raise InputError("`lm` must be a LanguageModel; `load_lm` reads one from a file")
    files = ModelFiles(source)
    model = read_kaldi_model(files.reader(MODEL_FILE))
    if files.names.isdisjoint(META_FILES):
        description = describe_kaldi(files, Path(conf) if conf else None)
    elif conf:
        raise InputError("is MFA's, and so has its own feature options; leave out --conf", source)
    else:
        description = describe_mfa(files, len(model.hmms))
    lexicon = lexicon if isinstance(lexicon, Lexicon) else load_lexicon(lexicon)
    inventory = take_inventory(description, model.hmms, lexicon, files.path)
    acoustics = _acoustics(files, description, model, inventory)
    lexicon = within_inventory(lexicon, inventory)
    return replace(
        Model.of(
            acoustics, lexicon, lm or _word_loop(lexicon, inventory), description.pause_probability
        ),
        language=language or description.language,
        training_data={"imported_from": description.tool, **description.training_data},
    )


def _acoustics(
    files: ModelFiles, description: Description, model: KaldiModel, inventory: Inventory
) -> Acoustics:
    occupancy, tree = _occupancy(files, model.mixtures), read_kaldi_tree(files.reader("tree"))
    tying, loop = convert_hmms(model, tree, inventory, occupancy, files.path / "tree")
    projection = read_projection(files, description, model.mixtures.mean.shape[1])
    mixtures, unadapted = projection.shifted(model.mixtures), None
    if "final.alimdl" in files.names:
        twin = read_kaldi_model(files.reader("final.alimdl")).mixtures
        if (twin.states, twin.mean.shape[1]) != (mixtures.states, projection.size):
            raise InputError(f"does not belong to this {MODEL_FILE}", files.path / "final.alimdl")
        unadapted = projection.shifted(twin)
    pause_share = (occupancy + 1) * (tying.state_phone == SILENCE_PHONE)
    front_end = projection.front_end(unadapted or mixtures, pause_share)
    return Acoustics(front_end, AcousticModel(tying, loop, mixtures, occupancy), unadapted)


def _occupancy(files: ModelFiles, mixtures: Mixtures) -> Floats:
    """The frames of each tied state in training."""
    if "final.occs" in files.names:
        counts = files.reader("final.occs").vector()
        if len(counts) == mixtures.states and ((counts >= 0) & (counts < 1e15)).all():
            return np.maximum(counts, 1).astype(np.float32)
    return (np.diff(mixtures.first) * _FRAMES_PER_GAUSSIAN).astype(np.float32)


def _word_loop(lexicon: Lexicon, inventory: Inventory) -> LanguageModel:
    """Short words are the likelier, as in any language. The aligner takes them as common words."""
    spelled = dict.fromkeys(inventory.spellings, 1) if lexicon.graphemes else {}
    lengths = spelled | {
        word: len(variants[0].phones)
        for word, variants in lexicon.entries.items()
        if not TAG.fullmatch(word)
    }
    if not lengths:
        raise InputError("the lexicon has no words")
    weight = _PER_PHONE ** np.minimum([*lengths.values()], 20)
    probability = np.append(np.zeros(len(MARKERS)), weight / weight.sum() * (1 - _SENTENCE_END))
    probability[SENTENCE_END] = _SENTENCE_END
    rows = np.arange(len(probability), dtype=np.int32)[:, None]
    listing = Listing.bare(rows)._replace(cost=to_cost(probability))
    return to_lm(*assemble([*MARKERS, *lengths], [listing]))
