"""The recordings that the models learn from."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from asr.base.types import Floats
from asr.corpus.audio import read_audio
from asr.corpus.folders import audio_sides
from asr.corpus.layouts import read_corpus

RATE, WIDE_RATE = 8000, 16000
MUSIC = Path("/usr/share/games/fillets-ng/music")
# The tunes of fillets-ng-data, by their use.
TUNES = {
    "train": ["menu", "rybky01", "rybky03", "rybky06", "rybky09", "rybky11", "rybky14"],
    "dev": ["rybky04", "rybky10", "rybky15"],
    "test": ["kufrik", "rybky02", "rybky05", "rybky07", "rybky13"],
}

Clips = dict[str, Floats]  # by "speaker/id"


def read_speech(corpus: Path, work: Path, every: int = 1, rate: int = RATE) -> Clips:
    """Every so-many-th utterance. They are decoded once, and kept in `work`."""
    path = work / f"{corpus.parent.name}-{corpus.name}-{every}-{rate}.npz"
    if not path.exists():
        chosen = read_corpus(corpus, texts=False).utterances[::every]
        clips = {f"{u.speaker}/{u.id}": read_audio(u, rate).samples.astype("f2") for u in chosen}
        work.mkdir(parents=True, exist_ok=True)
        np.savez(path, **clips)
    with np.load(path) as stored:
        return {name: stored[name].astype(np.float32) for name in stored.files}


def read_sounds(paths: Iterable[Path], rate: int = RATE) -> Clips:
    sides = (audio_sides(path, channel="mix")[0] for path in sorted(paths))
    return {side.id: read_audio(side, rate).samples for side in sides}
