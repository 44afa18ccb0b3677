"""Letting the audio choose how the numbers, acronyms and abbreviations of transcripts were read."""

import logging
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import replace
from pathlib import Path

from asr.base.workers import Workers
from asr.lexicon.lexicon import Lexicon
from asr.lm.estimate import estimate_lm
from asr.recognize.model import Model
from asr.recognize.transcripts import speller, spoken_readings
from asr.train.long.aligning import AlignedText, align_cached, model_identity
from asr.train.long.first_models import FirstModels
from asr.train.loop import train_in_held_folder
from asr.train.shards import Example

log = logging.getLogger(__name__)

_ROUNDS = 3
_SETTLED = 0.02  # a share of the utterances; a model hardly changes if no more of them do
_MARKS = re.compile(r"[\d&+@%#/]|\b[A-Z][a-z]{0,3}\.\s")


def choose_readings(
    examples: Sequence[Example],
    ids: Container[str],
    aligning: Model | FirstModels,
    work: Path,
    workers: Workers,
) -> list[Example]:
    """The examples. Those with these ids get the readings that fit best, not the usual ones.

    Without a model, the recipe's first stage is trained to choose them. If that changes many
    transcripts, it is trained again on those. The caller holds `work`, an absolute path.
    """
    lexicon = aligning.lexicon() if isinstance(aligning, Model) else aligning.lexicon
    asked = [each for each in examples if each.utterance.id in ids]
    if not (unsure := _with_choices(asked, lexicon, aligning.language)):
        return list(examples)
    spell, chosen = speller([each.words for each in examples], lexicon), list(examples)
    for _ in range(_ROUNDS):
        model = aligning if isinstance(aligning, Model) else _first_stage(chosen, unsure, aligning)
        said = _as_said(unsure, model, spell, work, workers)
        before = chosen
        chosen = [e._replace(words=said.get(e.utterance.id) or e.words) for e in examples]
        if model is aligning or _changes(before, chosen) <= _SETTLED * len(examples):
            break
    message = "%d transcripts can be read in several ways; the audio changed %d of them"
    log.info(message, len(unsure), _changes(examples, chosen))
    return chosen


def _with_choices(
    examples: Sequence[Example], lexicon: Lexicon, language: str | None
) -> list[Example]:
    """Notes in brackets, which may be silent, do not count."""
    likely = [each for each in examples if _may_have_choices(each.utterance.text or "")]
    texts = spoken_readings([each.utterance.text or "" for each in likely], lexicon, language)
    return [
        example
        for example, text in zip(likely, texts, strict=True)
        if any(len(word) > 1 and all(reading.words for reading in word) for word in text)
    ]


def _may_have_choices(text: str) -> bool:
    """A quick test, which spares a corpus of plain words a second reading of its transcripts."""
    has_acronym = not text.isupper() and any(len(w) > 1 and w[:2].isupper() for w in text.split())
    return has_acronym or bool(_MARKS.search(text))


def _first_stage(examples: list[Example], unsure: list[Example], first: FirstModels) -> Model:
    """The work folder keeps it, so the run itself trains it again only if a transcript changes."""
    recipe = replace(first.recipe, stages=first.recipe.stages[:1])
    run = train_in_held_folder(examples, first.lexicon, recipe, first.work, first.workers)
    lm = estimate_lm((each.words for each in unsure), order=1)
    return replace(Model.of(run.acoustics, first.lexicon, lm), language=first.language)


def _as_said(
    examples: list[Example], model: Model, spell: Callable[[str], str], work: Path, workers: Workers
) -> dict[str, tuple[str, ...]]:
    """By id. A transcript that does not fit its audio is left for training to judge."""
    folder = work / "readings" / model_identity(model, examples)
    results = align_cached([e.utterance for e in examples], lambda: model, folder, workers, "none")
    return {
        each.utterance.id: tuple(spell(w) for word in each.words for w in word.reading.split())
        for each in results
        if isinstance(each, AlignedText) and each.matching == len(each.words)
    }


def _changes(old: Sequence[Example], new: Sequence[Example]) -> int:
    return sum(a.words != b.words for a, b in zip(old, new, strict=True))
