"""Tuning a model on the word graphs of a decode folder."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.confidence.tuning import Tuning
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Skipped, Utterance
from asr.evaluate.transcripts import load_transcripts
from asr.lattice.folder import read_lattices
from asr.lattice.foreign import Lattice
from asr.recognize.model import Decision, Model
from asr.recognize.origin import decoded_with, recorded_pruning
from asr.search.decoder import Pruning
from asr.train.bands import change_by_band
from asr.train.tuning import tune_on_graphs

log = logging.getLogger(__name__)


class GraphTuning(NamedTuple):
    model: Model
    decision: Decision  # these two are of the band that has the most graphs
    tuning: Tuning
    skipped: list[Skipped]


def tune_on_decode(
    model: Model,
    folder: Path,
    dev: Path,
    lm: Path | None = None,
    encoding: str = "utf-8",
    allow_commands: bool = False,
) -> GraphTuning:
    """`dev` is a corpus or a file of references. The result has the LM and words that decoded.

    `lm` says where that LM is now, if it has moved or the folder has no record of it.
    """
    tdnn = model.acoustics.tdnn
    model, unread = decoded_with(model, folder, lm, encoding), list[tuple[str, str]]()
    if tdnn and not model.acoustics.tdnn:
        raise InputError("was decoded without the model's neural network; decode with it", folder)
    references, lattices = load_transcripts(dev, encoding), list(read_lattices(folder, unread))
    texts = {each.id: each.text for each in references.utterances}
    pruning, results = recorded_pruning(folder), {}
    if not pruning:
        _check_words(folder, model, lattices)

    def tune(old: Model, own: dict[str, str]) -> Model:
        new, tuning = tune_on_graphs(old, lattices, own, pruning or Pruning())
        results[len(own)] = new.decision, tuning
        return new

    def change(old: Model, utterances: list[Utterance]) -> tuple[Model, list[Skipped]]:
        return tune(old, {each.id: texts[each.id] for each in utterances}), []

    skipped = [Skipped(*each) for each in unread]
    if model.narrowband and references.layout == "corpus":
        spoken = read_corpus(dev, encoding, allow_commands).utterances
        model, unused = change_by_band(model, [each for each in spoken if each.id in texts], change)
        skipped += unused
    else:
        model = tune(model, texts)
    return GraphTuning(model, *results[max(results)], skipped)


def _check_words(folder: Path, model: Model, lattices: Sequence[Lattice]) -> None:
    """For a folder without a record, this is all that can be checked of its LM."""
    words = {word for each in lattices for word in each.graph.words}
    if others := sorted(word for word in words if not model.lm.spellings.find(word)):
        message = f"was decoded with another LM, which has the word {others[0]}; give it with --lm"
        raise InputError(message, folder)
    log.warning("%s does not record its LM; if it is not the model's, give it with --lm", folder)
