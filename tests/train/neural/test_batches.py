"""The stretches that the network learns from, and their distortion."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

from asr.corpus.inputs import gather
from asr.frontend.mfcc import MfccSettings
from asr.frontend.projection import FrontEnd
from asr.train.neural import batches, distortion
from asr.train.neural.batches import BATCH, STRETCH, plan_rounds
from asr.train.neural.distortion import Distortion, read_noises, read_rooms
from asr.train.shards import Shard, write

MFCC = MfccSettings()
FRONT_END = FrontEnd(MFCC, np.zeros(13, "f4"), np.eye(13, dtype="f4"))
NO_ROOMS = np.zeros((0, 1))
NO_NOISES = np.zeros((0, 13), "f4")


def numbered_shards(folder, count, frames):
    """A frame's state, and each of its normalised cepstra, is its number in the corpus."""
    shards, mean = [], np.repeat(np.float32([1, 2]), frames // 2)
    for n in range(count):
        state, ones = np.arange(n * frames, (n + 1) * frames), np.ones(frames, "f4")
        values = np.tile((state + mean)[:, None], 13).astype("f4")
        first = np.array([0, frames // 2, frames // 2, frames])
        rows = np.float32([[1, 1], [9, 9], [2, 1]])[..., None].repeat(13, axis=2)
        shards.append(
            Shard(
                folder,
                write(folder / f"c{n}", values=values, loudness=ones, first_frame=first),
                normalisation=write(folder / f"n{n}", rows=rows),
                alignment=write(folder / f"a{n}", state=state, weight=ones * (n > 0)),
            )
        )
    return shards


def test_an_epoch_has_each_aligned_frame_once_in_rounds_of_bounded_size(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "_ROUND_FRAMES", 10 * STRETCH)
    monkeypatch.setattr(batches, "_MIXED_SHARDS", 3)
    shards = numbered_shards(tmp_path, 7, 12 * STRETCH)
    read = [each.read(FRONT_END, 5) for each in plan_rounds(shards, 1, 0)]
    assert max(len(each.state) for each in read) <= 10 + 3
    frames, state, _ = map(np.concatenate, zip(*read, strict=True))
    assert sorted(state.ravel()) == list(range(12 * STRETCH, 7 * 12 * STRETCH))
    np.testing.assert_array_equal(frames[:, 5:-5, 4], state)


def test_the_seed_and_the_epoch_decide_the_stretches(tmp_path):
    shards = numbered_shards(tmp_path, 3, 20 * STRETCH)
    first, second, same, _, other, _ = (
        each.read(FRONT_END, 5) for seed in (0, 0, 1) for each in plan_rounds(shards, 2, seed)
    )
    np.testing.assert_equal(first, same)
    assert set(first.state[:, 0]) not in (set(second.state[:, 0]), set(other.state[:, 0]))
    parts = [batch.state for batch in first.batches(np.random.default_rng(0))]
    assert {len(part) for part in parts} == {BATCH}
    assert set(np.concatenate(parts)[:, 0]) == set(first.state[:, 0])


def test_a_room_adds_a_tail_that_falls_by_60_decibels_in_its_decay_time(monkeypatch):
    monkeypatch.setattr(distortion, "_DECAY_SECONDS", (0.5, 0.5))
    monkeypatch.setattr(distortion, "_DIRECT_DB", (10, 10))
    tail = Distortion(MFCC, np.zeros(13), NO_NOISES, NO_ROOMS)._echoes(
        1, 200, np.random.default_rng(0)
    )[0, :, 20]
    assert not tail[:21].any() and tail.sum() == pytest.approx(0.1, rel=1e-3)
    assert tail[71] / tail[21] == pytest.approx(1e-6, rel=1e-3)


def test_warping_moves_a_peak_either_way_and_keeps_its_height():
    peak = np.exp(-(((np.arange(23) - 11) / 3) ** 2), dtype="f4")
    warped = distortion._warped(np.tile(peak, (200, 1, 1)), np.random.default_rng(0))[:, 0]
    shift = warped @ np.arange(23) / warped.sum(axis=1) - 11
    limit = distortion.LARGEST_WARP * 22
    assert (shift.min(), shift.max()) == pytest.approx((-limit, limit), rel=0.2)
    assert warped.max(axis=1).min() > 0.96


@pytest.mark.parametrize("changes", [{}, {"pitch": "kaldi"}, {"kind": "plp"}, {"energy": True}])
def test_distorted_speech_is_new_but_close_to_the_original(sentences, changes):
    mfcc = replace(MFCC, **changes)
    values = mfcc(sentences[0][1]).values[20:180]
    frames = np.tile(values - values.mean(axis=0), (BATCH, 1, 1))
    changed = Distortion(mfcc, frames[0].min(axis=0) / 2, NO_NOISES, NO_ROOMS)(
        frames, np.random.default_rng(0)
    )
    assert changed.dtype == np.float32 and not np.array_equal(changed[0], changed[1])
    assert 0.6 < np.corrcoef(frames.ravel(), changed.ravel())[0, 1] < 0.99


def test_a_recorded_room_adds_its_own_echo(tmp_path):
    response = np.zeros(8000)
    response[[500, 500 + 1650]] = 0.9, 0.3
    soundfile.write(tmp_path / "room.wav", response, 16000)
    rooms = read_rooms(gather([tmp_path], channel="mix").utterances, MFCC)
    np.testing.assert_allclose(rooms, np.eye(rooms.shape[1])[[10]], atol=1e-6)
    echoes = Distortion(MFCC, np.zeros(13), NO_NOISES, rooms)._echoes(
        99, 30, np.random.default_rng(0)
    )
    delays = [np.flatnonzero(each[:, 0]).tolist() for each in echoes]
    assert 30 < delays.count([10]) < 70


def test_a_gate_silences_only_the_quiet_frames():
    decibels = np.tile(np.repeat([0, -40], 80), (200, 1))
    frames = (decibels[..., None] * np.log(10) / 10 * MFCC.cosines.sum(axis=0)).astype("f4")
    pause = np.full(13, -7, "f4")
    changed = Distortion(MFCC, pause, NO_NOISES, NO_ROOMS)(frames, np.random.default_rng(0))
    is_silenced = (changed == pause).all(axis=2)
    assert 5 < is_silenced.any(axis=1).sum() < 40 and not is_silenced[:, :80].any()


def test_noises_are_read_without_digital_silence_or_broken_files(tmp_path, caplog):
    hiss = np.random.default_rng(0).normal(0, 0.1, 16000)
    soundfile.write(tmp_path / "hiss.wav", np.append(hiss, np.zeros(16000)), 16000)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    noises = read_noises(gather([tmp_path], channel="mix").utterances, MFCC)
    assert 99 <= len(noises) <= 103 and abs(noises.mean(axis=0)).max() < 0.5
    assert "broken" in caplog.text
