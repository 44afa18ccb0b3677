"""Aligning utterances with their texts, each only once for a work folder."""

import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from asr.align.aligner import Aligner
from asr.align.tools import Check
from asr.base.checks import refusing_damage
from asr.base.files import write_text
from asr.base.fingerprint import fingerprint
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped, Utterance, script_of
from asr.lexicon.lexicon import Lexicon
from asr.recognize.model import Model
from asr.train.identity import audio_of
from asr.train.long.clips import TextWord
from asr.train.shards import CACHE, Example


class AlignedText(NamedTuple):
    utterance: Utterance
    duration: Seconds
    words: list[TextWord]

    @property
    def matching(self) -> int:
        """How many of its words agree with the audio."""
        return sum(word.status == "ok" for word in self.words)


def identity_of(utterance: Utterance) -> str:
    """Of its audio, and of its text with labels and times."""
    return fingerprint(CACHE, audio_of(utterance), utterance.speaker, script_of(utterance).source)


def lexicon_identity(lexicon: Lexicon, examples: Sequence[Example]) -> str:
    """Of what the lexicon lists for the examples' words."""
    words = {word for each in examples for word in each.words}
    return fingerprint(len(lexicon.entries), [lexicon.lookup(word) for word in sorted(words)])


def model_identity(model: Model, examples: Sequence[Example]) -> str:
    """Of what the examples' alignment takes from the model."""
    acoustics = model.acoustics
    parts = acoustics.front_end, acoustics.model.mixtures, model.language
    return fingerprint(*parts, lexicon_identity(model.lexicon(), examples))


def align_cached(
    utterances: Sequence[Utterance],
    model: Callable[[], Model],
    folder: Path,
    workers: Workers,
    check: Check = "suspect",
) -> Iterator[AlignedText | Skipped]:
    """`folder` is for this model's results alone. A failure is not kept: its cause may pass."""
    by_id = {each.id: (each, folder / identity_of(each)) for each in utterances}
    todo = []
    for utterance, path in by_id.values():
        if path.exists():
            with refusing_damage(path):
                duration, rows = json.loads(path.read_bytes())
                stored = AlignedText(utterance, duration, [TextWord(*row) for row in rows])
            yield stored
        else:
            todo.append(utterance)
    if not todo:
        return
    aligner = Aligner(model(), check=check, refine=False, workers=workers)
    for result in aligner.align_corpus(Corpus(tuple(todo))):
        if isinstance(result, Skipped):
            yield result
        else:
            utterance, path = by_id[result.utterance.id]
            words = [TextWord.of(item) for item in result.items]
            write_text(path, json.dumps([result.duration, words]))
            yield AlignedText(utterance, result.duration, words)
