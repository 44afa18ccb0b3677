"""Recognising the pool from its cached cepstra. Each shard's words go into a file of their own."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.progress import track
from asr.base.ragged import offsets_of
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.confidence.calibration import UNTUNED
from asr.confidence.phones import phone_confidences
from asr.corpus.utterance import Utterance
from asr.lattice.posteriors import Posteriors
from asr.recognize.model import MANIFEST, Model, load_model
from asr.recognize.recognizer import Hypothesis, Recognizer, Settings
from asr.recognize.words import decide_words
from asr.train.identity import contents, fingerprint
from asr.train.shards import Shard, read, write


class LabelledWord(NamedTuple):
    text: str
    start: Seconds  # within the piece
    end: Seconds
    confidence: float
    phones: list[float]  # the confidence in each
    ratio: float  # of the word's likelihood to a free phone loop's: its log, for each frame


class Label(NamedTuple):
    """What the recogniser makes of one piece of the pool."""

    utterance: Utterance
    duration: Seconds
    words: list[LabelledWord]


class LabelledShard(NamedTuple):
    shard: Shard
    path: Path

    def labels(self) -> Iterator[Label]:
        for number, example in enumerate(self.shard.examples):
            yield self.label(number, example.utterance)

    def label(self, number: int, utterance: Utterance) -> Label:
        arrays = read(self.path)
        low, high = arrays["first_byte"][number : number + 2]
        duration, words = json.loads(arrays["json"][low:high].tobytes())
        return Label(utterance, duration, [LabelledWord(*word) for word in words])

    @property
    def cpu_seconds(self) -> Seconds:
        return float(read(self.path)["cpu_seconds"][0])


def label_pool(
    model_folder: Path, settings: Settings, shards: list[Shard], folder: Path, workers: Workers
) -> list[LabelledShard]:
    """Shards that this model has recognised before are not recognised again."""
    key = fingerprint((model_folder / MANIFEST).read_bytes(), contents(settings))
    labelled = [LabelledShard(s, folder / "labels" / fingerprint(key, s.identity)) for s in shards]
    if todo := [each for each in labelled if not each.path.exists()]:
        model = load_model(model_folder)
        front_end = replace(
            model.acoustics.front_end, cmn_prior=None
        )  # shards are already normalised
        model = replace(model, acoustics=replace(model.acoustics, front_end=front_end))
        task = partial(_label_shard, Recognizer(model, settings))
        list(track(workers.map(task, todo), "recognising the pool", len(todo)))
    return labelled


def _label_shard(recognizer: Recognizer, labelled: LabelledShard) -> None:
    started, rows, cepstra = time.thread_time(), [], labelled.shard.utterance_cepstra()
    step = recognizer.model.acoustics.front_end.mfcc.step
    for speaker in labelled.shard.speakers:
        speech = list(islice(cepstra, len(speaker)))
        readable = [each for each in speech if len(each.values)]
        found = iter(recognizer.recognize_speaker(readable) if readable else ())
        for frames in (len(each.values) for each in speech):
            words = _words(next(found), recognizer.model) if frames else []
            rows.append(json.dumps([round(frames * step, 3), words]).encode())
    write(
        labelled.path,
        json=np.frombuffer(b"".join(rows), np.uint8),
        first_byte=offsets_of([len(row) for row in rows]),
        cpu_seconds=np.array([time.thread_time() - started]),
    )


def _words(hypothesis: Hypothesis, model: Model) -> list[LabelledWord]:
    words, features = decide_words(hypothesis, model)
    if not (words and hypothesis.graph):
        return []
    confidences = (model.calibration or UNTUNED).apply(features)
    posteriors = Posteriors(hypothesis.graph, model.decision.weights)
    by_phone = phone_confidences(
        posteriors, words, confidences, hypothesis.evidence, model.vocabulary
    )
    times = np.array([(word.start, word.end) for word in words]) * hypothesis.graph.frame_step
    columns = *times.T, confidences, by_phone, features["ratio"]
    return [
        LabelledWord(word.text, *(np.round(value, 3).tolist() for value in values))
        for word, *values in zip(words, *columns, strict=True)
    ]
