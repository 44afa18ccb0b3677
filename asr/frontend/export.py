"""Adding cepstra and each speaker's statistics to a Kaldi data directory, as binary archives."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from typing import IO

import numpy as np

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.outputs import OutputFolder
from asr.base.progress import track
from asr.base.types import Floats
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.frontend.extraction import read_cepstra
from asr.frontend.mfcc import MfccSettings


def export_features(
    out: OutputFolder,
    utterances: Sequence[Utterance],
    mfcc: MfccSettings,
    workers: Workers | None = None,
) -> list[Skipped]:
    """Frames are placed as with Kaldi's `--snip-edges=false`. Returns what could not be read."""

    def analyse(utterance: Utterance) -> Floats | Skipped:
        try:
            return read_cepstra(utterance, mfcc)[0].values
        except InputError as error:
            return Skipped(utterance.id, str(error))

    skipped = []
    results = track((workers or Workers()).map(analyse, utterances), "Features", len(utterances))
    tables: dict[str, list[str]] = defaultdict(list)
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros((2, mfcc.cepstra + 1)))
    path = out.folder / "feats.ark"
    with writing(out.path(path.name)) as archive:
        for each, values in zip(utterances, results, strict=True):
            if isinstance(values, Skipped):
                skipped.append(values)
                continue
            tables["feats.scp"].append(f"{each.id} {path}:{_append(archive, each.id, values)}\n")
            tables["utt2num_frames"].append(f"{each.id} {len(values)}\n")
            sums[each.speaker][0] += [*values.sum(axis=0, dtype=float), len(values)]
            sums[each.speaker][1, :-1] += np.square(values, dtype=float).sum(axis=0)
        if not sums:
            raise InputError(f"no features can be made; {skipped[0].id}: {skipped[0].reason}")
    path = out.folder / "cmvn.ark"
    with writing(out.path(path.name)) as archive:
        for name in sorted(sums):
            tables["cmvn.scp"].append(f"{name} {path}:{_append(archive, name, sums[name])}\n")
    for name, lines in tables.items():
        out.write(name, "".join(lines))
    return skipped


def _append(archive: IO[bytes], key: str, matrix: Floats) -> int:
    """Returns the offset that a script file gives."""
    archive.write(f"{key} ".encode())
    offset, (rows, columns) = archive.tell(), matrix.shape
    archive.write(b"\0B" + (b"FM " if matrix.itemsize == 4 else b"DM "))
    archive.write(struct.pack("<bibi", 4, rows, 4, columns))
    archive.write(matrix.astype(f"<f{matrix.itemsize}").tobytes())
    return offset
