"""Turning a shard's audio into normalised cepstra, cached by what they depend on."""

from pathlib import Path

import numpy as np

from asr.base.errors import InputError
from asr.base.ragged import offsets_of
from asr.base.store import load_arrays, save_arrays
from asr.base.types import Floats
from asr.corpus.utterance import Skipped, Utterance
from asr.frontend.analysis import BLANK, Analysis, Cepstra
from asr.frontend.extraction import read_cepstra
from asr.frontend.normalisation import estimate_normalisation
from asr.train.shards import CACHE, Example, Shard, fingerprint

_QUIET_SHARE = 0.05


def plan_shard(
    speakers: tuple[tuple[Example, ...], ...], analysis: Analysis, augmentation: str, folder: Path
) -> Shard:
    audio = [[_identity(example.utterance) for example in speaker] for speaker in speakers]
    name = fingerprint(CACHE, audio, analysis, augmentation)
    return Shard(speakers, folder / "cepstra" / name, augmentation)


def _identity(utterance: Utterance) -> tuple[object, ...]:
    source = utterance.recording.source
    if isinstance(source, Path):
        status = source.stat()
        source = f"{source.resolve()} {status.st_size} {status.st_mtime_ns}"
    return (
        utterance.id,
        utterance.speaker,
        source,
        utterance.start,
        utterance.end,
        utterance.channel,
    )


def extract(analysis: Analysis, shard: Shard) -> tuple[Floats, list[Skipped]]:
    """Returns the sum of the quietest frames followed by their count, and what was unreadable."""
    if not shard.cepstra.exists():
        _extract(analysis, shard)
    arrays, facts, _ = load_arrays(shard.cepstra, CACHE)
    return arrays["quiet"].copy(), [Skipped(*entry) for entry in facts["skipped"]]


def _extract(analysis: Analysis, shard: Shard) -> None:
    parts: list[Cepstra] = []
    skipped, quiet = [], np.zeros(analysis.cepstra + 1)
    for speaker in shard.speakers:
        speech = []
        for utterance, *_ in speaker:
            try:
                speech.append(read_cepstra(utterance, analysis, shard.augmentation)[0])
            except InputError as error:
                skipped.append(Skipped(utterance.id, str(error)))
                speech.append(analysis(np.zeros(0)))
        parts += map(estimate_normalisation(analysis, speech), speech)
    for values, loudness in parts:
        sounding = np.flatnonzero(loudness > BLANK)
        quietest = sounding[np.argsort(loudness[sounding])[: int(_QUIET_SHARE * len(sounding)) + 1]]
        quiet += np.append(values[quietest].sum(axis=0), len(quietest))
    values, loudness = map(np.concatenate, zip(*parts, strict=True))
    first_frame = offsets_of([len(part.loudness) for part in parts])
    arrays = {"values": values, "loudness": loudness, "first_frame": first_frame, "quiet": quiet}
    save_arrays(shard.cepstra, CACHE, arrays, skipped=skipped)
