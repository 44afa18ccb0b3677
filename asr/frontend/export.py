"""Adding cepstra and each speaker's statistics to a Kaldi data directory, as binary archives."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.kaldi_archives import ArchiveWriter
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

    skipped, lengths = [], []
    results = track((workers or Workers()).map(analyse, utterances), "Features", len(utterances))
    sums: dict[str, Floats] = defaultdict(lambda: np.zeros((2, mfcc.dimensions + 1)))
    with writing(out.path("feats.ark")) as file:
        features = ArchiveWriter(file, out.folder / "feats.ark")
        for each, values in zip(utterances, results, strict=True):
            if isinstance(values, Skipped):
                skipped.append(values)
                continue
            features.write(each.id, values)
            lengths.append(f"{each.id} {len(values)}\n")
            sums[each.speaker][0] += [*values.sum(axis=0, dtype=float), len(values)]
            sums[each.speaker][1, :-1] += np.square(values, dtype=float).sum(axis=0)
        if not sums:
            raise InputError(f"no features can be made; {skipped[0].id}: {skipped[0].reason}")
    with writing(out.path("cmvn.ark")) as file:
        statistics = ArchiveWriter(file, out.folder / "cmvn.ark")
        for name in sorted(sums):
            statistics.write(name, sums[name])
    out.write("feats.scp", features.script())
    out.write("utt2num_frames", "".join(lengths))
    out.write("cmvn.scp", statistics.script())
    return skipped
