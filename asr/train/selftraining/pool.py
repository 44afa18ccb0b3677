"""From recordings of any length to shards of untranscribed pieces of speech."""

import json
import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.progress import track
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.frontend.mfcc import MfccSettings
from asr.recognize.segmentation import LONGEST, segment
from asr.train.extraction import extract_corpus, measure_durations
from asr.train.identity import audio_of, fingerprint
from asr.train.shards import CACHE, Example, Shard

log = logging.getLogger(__name__)


class Pool(NamedTuple):
    shards: list[Shard]
    source: dict[str, str]  # for each piece's id, the id of the utterance that it is cut from
    skipped: list[Skipped]


def prepare_pool(
    corpus: Corpus, taken: Iterable[Utterance], mfcc: MfccSettings, folder: Path, workers: Workers
) -> Pool:
    """Audio that is also among `taken`, the seed and the dev set, is left out."""
    known = set(map(audio_of, taken))
    fresh = [each.anchored() for each in corpus.utterances if audio_of(each) not in known]
    if repeated := len(corpus.utterances) - len(fresh):
        log.info("%d utterances of the pool are left out: they are in the seed or dev", repeated)
    if not fresh:
        raise InputError("the pool has no audio beyond that of the seed and the dev set")
    durations = measure_durations(fresh, folder, workers)
    long = [
        utterance
        for utterance, seconds in zip(fresh, durations, strict=True)
        if not isinstance(seconds, Skipped) and seconds > LONGEST
    ]
    results = track(workers.map(partial(_pieces, folder), long), "finding speech", len(long))
    cut = dict(zip((each.id for each in long), results, strict=True))
    examples, source, skipped = [], dict[str, str](), list(corpus.skipped)
    for utterance in fresh:
        if isinstance(pieces := cut.get(utterance.id, [utterance]), Skipped):
            skipped.append(pieces)
        else:
            examples += [Example(piece, (), ()) for piece in pieces]
            source |= {piece.id: utterance.id for piece in pieces}
    try:
        shards, _, unreadable = extract_corpus(examples, mfcc, folder, workers)
    except InputError as error:
        raise InputError(f"found no speech in the pool: {error}") from None
    return Pool(shards, source, skipped + unreadable)


def _pieces(folder: Path, utterance: Utterance) -> list[Utterance] | Skipped:
    path = folder / "pieces" / fingerprint(CACHE, utterance.id, audio_of(utterance))
    if not path.exists():
        try:
            pieces = segment(utterance)
        except InputError as error:
            return Skipped(utterance.id, str(error))
        write_text(path, json.dumps([[each.id, each.start, each.end] for each in pieces]))
    spans = json.loads(path.read_bytes())
    return [replace(utterance, id=name, start=start, end=end) for name, start, end in spans]
