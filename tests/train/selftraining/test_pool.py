import numpy as np
import soundfile

import asr
from asr.base.workers import Workers
from asr.corpus.audio import read_audio
from asr.frontend.mfcc import MfccSettings
from asr.train.selftraining.pool import prepare_pool


def test_the_pool_loses_its_noise_and_its_voices_are_told_apart(shared, tmp_path):
    (folder := tmp_path / "pool").mkdir()
    readers = (asr.read_corpus(shared / "corpora/libri/dev" / name) for name in ("2428", "2277"))
    pairs = zip(*(each.utterances[:4] for each in readers), strict=True)
    turns = [read_audio(each, 16000).samples for pair in pairs for each in pair]
    gusts = np.random.default_rng(0).normal(size=80000) * np.sin(np.arange(80000) / 3000) / 10
    for name, samples in ("talk", np.concatenate(turns)), ("clip", turns[0]), ("wind", gusts):
        soundfile.write(folder / f"{name}.wav", samples, 16000)
    pool = prepare_pool(asr.read_corpus(folder), (), MfccSettings(), tmp_path / "work", Workers(1))
    pieces = [each.utterance for shard in pool.shards for each in shard.examples]
    assert {each.speaker for each in pieces} == {"clip", "talk-speaker1", "talk-speaker2"}
    assert "clip" in {each.id for each in pieces}
