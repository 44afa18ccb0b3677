"""From recordings of any length to shards of untranscribed pieces of speech."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.fingerprint import fingerprint
from asr.base.progress import track
from asr.base.workers import Workers
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.frontend.mfcc import MfccSettings
from asr.speech.diarization import speakers_to_find
from asr.speech.segments import find_segments
from asr.speech.sources import AudioSource
from asr.train.corrections import without_corrected
from asr.train.extraction import extract_corpus
from asr.train.identity import audio_of
from asr.train.shards import CACHE, Example, Shard

log = logging.getLogger(__name__)


class Pool(NamedTuple):
    shards: list[Shard]
    sources: list[tuple[str, ...]]  # by shard and piece: the id of the utterance that it is from
    skipped: list[Skipped]


def prepare_pool(
    corpus: Corpus, taken: Sequence[Utterance], mfcc: MfccSettings, folder: Path, workers: Workers
) -> Pool:
    """Audio that is also among `taken`, the seed and the dev set, is left out."""
    known = set(map(audio_of, taken))
    fresh = [each.anchored() for each in corpus.utterances if audio_of(each) not in known]
    if repeated := len(corpus.utterances) - len(fresh):
        log.info("%d utterances of the pool are left out: they are in the seed or dev", repeated)
    if not fresh:
        raise InputError("the pool has no audio beyond that of the seed and the dev set")
    heard = [each for each in fresh if not each.features]
    results = workers.map(partial(_pieces, folder, mfcc), heard)
    cut = dict(
        zip((u.id for u in heard), track(results, "finding speech", len(heard)), strict=True)
    )
    kept, source, skipped = list[Utterance](), dict[str, str](), list(corpus.skipped)
    for utterance in fresh:
        if isinstance(pieces := cut.get(utterance.id, [utterance]), Skipped):
            skipped.append(pieces)
        else:
            kept += pieces
            source |= {piece.id: utterance.id for piece in pieces}
    examples = [Example(piece, (), ()) for piece in without_corrected(kept, taken)]
    if corrected := len(kept) - len(examples):
        log.info("%d pieces of the pool are left out: their corrected clips are used", corrected)
    try:
        shards, _, unreadable = extract_corpus(examples, mfcc, folder, workers)
    except InputError as error:
        raise InputError(f"found no speech in the pool: {error}") from None
    sources = [tuple(source[each.utterance.id] for each in shard.examples) for shard in shards]
    return Pool(shards, sources, skipped + unreadable)


def _pieces(folder: Path, mfcc: MfccSettings, utterance: Utterance) -> list[Utterance] | Skipped:
    """Its speech, cut at pauses and by voice. A short utterance of plain speech stays as it is."""
    speakers = speakers_to_find(utterance, "auto")
    path = folder / "pieces" / fingerprint(CACHE, audio_of(utterance), mfcc, speakers)
    if not path.exists():
        try:
            found = find_segments(source := AudioSource.of(utterance), mfcc, speakers=speakers)
        except InputError as error:
            return Skipped(utterance.id, str(error))
        is_whole = [each.duration for each in found] == [source.duration]
        spans = [(round(s.start, 6), round(s.start + s.duration, 6), s.voice) for s in found]
        write_text(path, json.dumps(None if is_whole else spans))
    if (spans := json.loads(path.read_bytes())) is None:
        return [utterance]
    return [
        replace(
            utterance,
            id=f"{utterance.id}-{round(100 * start):08d}",
            speaker=f"{utterance.id}-speaker{voice}" if voice else utterance.speaker,
            start=start,
            end=end,
        )
        for start, end, voice in spans
    ]
