"""From a corpus to shards of cepstra, cached by what they depend on."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.fingerprint import fingerprint
from asr.base.progress import track
from asr.base.ragged import offsets_of
from asr.base.store import load_arrays, save_arrays
from asr.base.types import Floats, Seconds
from asr.base.workers import Workers
from asr.corpus.audio import probe
from asr.corpus.utterance import Skipped, Utterance
from asr.frontend.extraction import read_cepstra
from asr.frontend.mfcc import BLANK, Cepstra, MfccSettings
from asr.frontend.normalisation import estimate_normalisation
from asr.frontend.projection import FrontEnd
from asr.train.identity import audio_of
from asr.train.shards import CACHE, Example, Shard, Speakers, group_speakers, write_listing

_QUIET_SHARE = 0.05
_PROBED_TOGETHER = 200


class Extracted(NamedTuple):
    shards: list[Shard]
    front_end: FrontEnd  # of the cepstra themselves
    skipped: list[Skipped]


def extract_corpus(
    examples: Sequence[Example], mfcc: MfccSettings, folder: Path, workers: Workers
) -> Extracted:
    examples = [each._replace(utterance=each.utterance.anchored()) for each in examples]
    probed = measure_durations([example.utterance for example in examples], folder, workers)
    skipped = [result for result in probed if isinstance(result, Skipped)]
    usable = [(e, s) for e, s in zip(examples, probed, strict=True) if not isinstance(s, Skipped)]
    groups = group_speakers([example for example, _ in usable], [seconds for _, seconds in usable])
    shards = [plan_shard(group, mfcc, "", folder) for group in groups]
    total = np.zeros((2, mfcc.dimensions + 1))
    extracted = workers.map(partial(extract, mfcc), shards)
    for sums, unreadable in track(extracted, "features", len(shards)):
        total += sums
        skipped += unreadable
    if not total[0, -1]:
        first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
        raise InputError(f"the corpus has no usable audio{first}")
    silence_mean, cmn_prior = (total[:, :-1] / total[:, -1:]).astype(np.float32)
    unchanged = np.eye(mfcc.dimensions, dtype=np.float32)
    return Extracted(shards, FrontEnd(mfcc, silence_mean, unchanged, cmn_prior), skipped)


def measure_durations(
    utterances: list[Utterance], folder: Path, workers: Workers
) -> list[Seconds | Skipped]:
    starts = range(0, len(utterances), _PROBED_TOGETHER)
    batches = (utterances[first : first + _PROBED_TOGETHER] for first in starts)
    return [each for batch in workers.map(partial(_durations, folder), batches) for each in batch]


def _durations(folder: Path, utterances: list[Utterance]) -> list[Seconds | Skipped]:
    """A failure is never cached, since its cause may pass."""
    path = folder / "durations" / fingerprint(CACHE, [audio_of(each) for each in utterances])
    if path.exists():
        return json.loads(path.read_bytes())
    durations: list[Seconds | Skipped] = []
    for utterance in utterances:
        try:
            durations.append(probe(utterance).duration)
        except InputError as error:
            durations.append(Skipped(utterance.id, str(error)))
    if not any(isinstance(each, Skipped) for each in durations):
        write_text(path, json.dumps(durations))
    return durations


def plan_shard(speakers: Speakers, mfcc: MfccSettings, augmentation: str, folder: Path) -> Shard:
    audio = [
        [(each.id, each.speaker, audio_of(each)) for each, *_ in speaker] for speaker in speakers
    ]
    name = fingerprint(CACHE, audio, mfcc, augmentation)
    return Shard(write_listing(speakers, folder), folder / "cepstra" / name, augmentation)


def extract(mfcc: MfccSettings, shard: Shard) -> tuple[Floats, list[Skipped]]:
    """Analyse a shard's audio unless it is cached. Returns two sums, and what was unreadable.

    The sums give the silence mean and the CMN prior, and each ends in its count of frames.
    """
    if not shard.cepstra.exists() or _has_recovered(mfcc, shard):
        _extract(mfcc, shard)
    arrays, facts, _ = load_arrays(shard.cepstra, CACHE)
    return arrays["sums"].copy(), [Skipped(*entry) for entry in facts["skipped"]]


def _has_recovered(mfcc: MfccSettings, shard: Shard) -> bool:
    """Whether audio that could not be read, as when a file server was down, now can."""
    failed = np.flatnonzero(np.diff(shard.first_frame()) == 0)
    examples = shard.examples if len(failed) else []
    results = (_read(examples[number].utterance, mfcc, shard) for number in failed)
    return any(not isinstance(result, Skipped) for result in results)


def _read(utterance: Utterance, mfcc: MfccSettings, shard: Shard) -> Cepstra | Skipped:
    try:
        return read_cepstra(utterance, mfcc, shard.augmentation)[0]
    except InputError as error:
        return Skipped(utterance.id, str(error))


def _extract(mfcc: MfccSettings, shard: Shard) -> None:
    parts: list[Cepstra] = []
    skipped: list[Skipped] = []
    sums, nothing = np.zeros((2, mfcc.dimensions + 1)), mfcc(np.zeros(0))
    for speaker in shard.speakers:
        results = [_read(example.utterance, mfcc, shard) for example in speaker]
        skipped += (each for each in results if isinstance(each, Skipped))
        speech = [nothing if isinstance(each, Skipped) else each for each in results]
        normalise = estimate_normalisation(mfcc, speech)
        parts += speech
        sums[0] += sum(_quietest_sum(normalise(cepstra)) for cepstra in speech)
        sums[1] += np.append(normalise.mean, 1) * sum(len(each.values) for each in speech)
    values, loudness = map(np.concatenate, zip(*parts, strict=True))
    first_frame = offsets_of([len(part.loudness) for part in parts])
    arrays = {"values": values, "loudness": loudness, "first_frame": first_frame, "sums": sums}
    save_arrays(shard.cepstra, CACHE, arrays, skipped=skipped)


def _quietest_sum(cepstra: Cepstra) -> Floats:
    values, loudness = cepstra
    sounding = np.flatnonzero(loudness > BLANK)
    quietest = sounding[np.argsort(loudness[sounding])[: int(_QUIET_SHARE * len(sounding)) + 1]]
    return np.append(values[quietest].sum(axis=0), len(quietest))
