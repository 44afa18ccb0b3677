"""Recognising the pool from its cached cepstra. Each shard's words go into a file of their own."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.acoustic.files import load_acoustics
from asr.base.fingerprint import fingerprint
from asr.base.progress import track
from asr.base.ragged import offsets_of
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.confidence.beams import calibrated_confidence, confidence_pruning
from asr.confidence.calibration import UNTUNED
from asr.confidence.phones import phone_confidences
from asr.corpus.utterance import Utterance
from asr.recognize.model import MANIFEST, Model, load_model
from asr.recognize.passes import run_passes
from asr.recognize.settings import Settings
from asr.recognize.speaker import Hypothesis, Speaker
from asr.recognize.words import Decided
from asr.train.selftraining.pool import Pool
from asr.train.shards import Shard, read, write

# Of the logit. The tree, the LDA and the pronunciations have still seen a part that is left out,
# which made its words 2 to 6 points too sure on 20 minutes of LibriSpeech.
_SHIFT = -0.25

# Inside its block, a file of acoustics for each shard of the pool, which leave that shard out.
LeftOut = Callable[[], AbstractContextManager[Sequence[Path]]]


class LabelledWord(NamedTuple):
    text: str
    start: Seconds  # within the piece
    end: Seconds
    confidence: float
    phones: list[float]  # the confidence in each
    ratio: float  # of the word's likelihood to a free phone loop's: its log, for each frame


class PoolLabel(NamedTuple):
    """What the recogniser makes of one piece of the pool."""

    utterance: Utterance  # the piece
    duration: Seconds
    words: list[LabelledWord]
    source: str = ""  # the id of the pool's utterance that the piece is, or was cut from

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    def __repr__(self) -> str:
        return f"<PoolLabel of {self.utterance.id}: {self.text!r:.60}>"


class LabelledShard(NamedTuple):
    shard: Shard
    path: Path
    sources: tuple[str, ...]  # by piece

    def labels(self) -> Iterator[PoolLabel]:
        for number, example in enumerate(self.shard.examples):
            yield self.label(number, example.utterance)

    def label(self, number: int, utterance: Utterance) -> PoolLabel:
        arrays = read(self.path)
        low, high = arrays["first_byte"][number : number + 2]
        duration, words = json.loads(arrays["json"][low:high].tobytes())
        words = [LabelledWord(*word) for word in words]
        return PoolLabel(utterance, duration, words, self.sources[number])

    @property
    def cpu_seconds(self) -> Seconds:
        return float(read(self.path)["cpu_seconds"][0])


def all_labels(labelled: Sequence[LabelledShard]) -> Iterator[PoolLabel]:
    return (label for shard in labelled for label in shard.labels())


def label_pool(
    model_folder: Path,
    settings: Settings,
    pool: Pool,
    folder: Path,
    workers: Workers,
    left_out: LeftOut | None = None,
) -> list[LabelledShard]:
    """Recognise the shards that this model has not recognised before.

    `left_out` is for a model that was trained on the pool.
    """
    key = fingerprint((model_folder / MANIFEST).read_bytes(), settings, bool(left_out) and _SHIFT)
    labelled = [
        LabelledShard(shard, folder / "labels" / fingerprint(key, shard.identity), sources)
        for shard, sources in zip(pool.shards, pool.sources, strict=True)
    ]
    if todo := [number for number, each in enumerate(labelled) if not each.path.exists()]:
        model = load_model(model_folder)
        if left_out:
            model = model.without_network()
            model = replace(model, calibration=(model.calibration or UNTUNED).shifted(_SHIFT))
        _ = model.decoder  # built here, so that the workers share it
        with left_out() if left_out else nullcontext([None] * len(labelled)) as acoustics:
            items = [(labelled[number], acoustics[number]) for number in todo]
            done = workers.map(partial(_label_shard, model, settings), items)
            list(track(done, "recognising the pool", len(todo)))
    return labelled


def _label_shard(model: Model, settings: Settings, item: tuple[LabelledShard, Path | None]) -> None:
    (labelled, acoustics), started, rows = item, time.thread_time(), []
    if acoustics:
        model = model.with_mixtures(load_acoustics(acoustics))
    step = model.acoustics.front_end.mfcc.step
    for speech in labelled.shard.speaker_cepstra():
        readable = [each for each in speech if len(each.values)]
        found = iter(run_passes(Speaker(model, settings), readable) if readable else ())
        for frames in (len(each.values) for each in speech):
            words = _words(next(found), model, settings) if frames else []
            rows.append(json.dumps([round(frames * step, 3), words]).encode())
    write(
        labelled.path,
        json=np.frombuffer(b"".join(rows), np.uint8),
        first_byte=offsets_of([len(row) for row in rows]),
        cpu_seconds=np.array([time.thread_time() - started]),
    )


def _words(hypothesis: Hypothesis, model: Model, settings: Settings) -> list[LabelledWord]:
    graph, evidence = hypothesis
    if not (graph and (decided := Decided(graph, evidence, model)).words):
        return []
    words, features = decided.words, decided.features()
    pruning = confidence_pruning(settings.pruning)
    confidences = calibrated_confidence(model.calibration, features, pruning)
    by_phone = phone_confidences(decided.posteriors, words, confidences, evidence, model.vocabulary)
    times = np.array([(word.start, word.end) for word in words]) * graph.frame_step
    columns = *times.T, confidences, by_phone, features["ratio"]
    return [
        LabelledWord(word.text, *(np.round(value, 3).tolist() for value in values))
        for word, *values in zip(words, *columns, strict=True)
    ]
