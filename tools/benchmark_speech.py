"""Speech or not, and who speaks when: the figures of docs/speakers.md."""

import argparse
import resource
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile
import soxr
from scipy.optimize import linear_sum_assignment

import asr
from asr.base.types import Floats
from asr.corpus.audio import read_audio
from asr.corpus.utterance import Corpus, Recording, Utterance
from asr.frontend.mfcc import MfccSettings
from asr.speech.segments import SpeechSegment, find_segments
from asr.speech.sources import open_sources
from asr.speech.spectra import STEP
from tools.measuring import RATE, word_error
from tools.speech_models.material import MUSIC, TUNES, read_sounds
from tools.speech_models.scenes import SPEECH, label_speech


class Sentence(NamedTuple):
    speaker: str
    text: str
    samples: Floats


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("sections", nargs="+", choices=list(SECTIONS))
    parser.add_argument("--part", choices=["dev", "test"], default="test")
    parser.add_argument("--libri", type=Path, help="A copy of libri that is quicker to read.")
    parser.add_argument("--music", type=Path, default=MUSIC)
    parser.add_argument("--hours", type=float, default=10)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    options.libri = (options.libri or options.corpora / "libri") / options.part
    for name in options.sections:
        SECTIONS[name](options)


def sounds(options: argparse.Namespace) -> None:
    """Words where nobody speaks. There is no dev set of noises, so `dev` takes the training set."""
    noises = options.corpora / "noise" / options.part.replace("dev", "train")
    transcriber = asr.Transcriber(jobs=1)
    for name, clips in (
        ("noise", read_sounds(noises.glob("*.opus"), RATE)),
        ("music", _tunes(options)),
    ):
        files = {key: len(transcriber.transcribe(x, RATE).words) for key, x in clips.items()}
        streams = (transcriber.stream(RATE).run([x]) for x in clips.values())
        live = sum(len(each.words) for stream in streams for part in stream for each in part)
        print(f"{name}, {sum(map(len, clips.values())) / RATE:.0f} s:", end=" ")
        print(f"{sum(files.values())} words as files, {live} as streams")
        print("  in", {key: count for key, count in files.items() if count})


def dropped(options: argparse.Namespace) -> None:
    """Speech that no segment holds. Each clip is padded with silence, and cut as if long."""
    random, music = np.random.default_rng(0), np.concatenate([*_tunes(options).values()])
    corpora = [options.corpora / each / options.part for each in ("commonvoice", "commands")]
    for corpus, is_over_music in (
        (options.libri, False),
        (options.libri, True),
        *((c, False) for c in corpora),
    ):
        lost = said = silent = 0
        utterances = asr.read_corpus(corpus).utterances[:: 4 if is_over_music else 1]
        for utterance in utterances:
            clean = read_audio(utterance, RATE).samples
            samples = np.pad(clean, RATE)
            is_speech = label_speech(soxr.resample(samples, RATE, 8000)).labels == SPEECH
            if is_over_music:
                tune = music[random.integers(len(music) - len(samples)) :][: len(samples)]
                samples += tune * clean.std() / tune.std() * 10 ** (-5 / 20)
            said += is_speech.sum()
            for each in (found := _segments(samples, whole=0)):
                is_speech[round(each.start / STEP) : round((each.start + each.duration) / STEP)] = 0
            lost, silent = lost + is_speech.sum(), silent + (not found)
        name = f"{corpus.parent.name}{' over music' * is_over_music}"
        print(
            f"{name}: {lost / said:.2%} dropped; no speech in {silent} of {len(utterances)} clips"
        )


def words(options: argparse.Namespace) -> None:
    """All the readers in one file, with known speakers and without."""
    talk, path = _turns(_readers(options.libri), 3), options.work / "turns.wav"
    soundfile.write(path, _joined(talk), RATE)
    recording, ends = (
        Recording("turns", path),
        np.cumsum([0, *(len(s.samples) for s in talk)]) / RATE,
    )
    known = [
        Utterance(f"{n:04d}", recording, each.speaker, None, ends[n], ends[n + 1])
        for n, each in enumerate(talk)
    ]
    transcriber, said = asr.Transcriber(jobs=1), {"all": " ".join(each.text for each in talk)}
    for name, utterances in ("found", [Utterance("turns", recording, "turns")]), ("known", known):
        started = time.process_time()
        done = sorted(
            transcriber.transcribe_corpus(Corpus((*utterances,))), key=lambda t: t.utterance.id
        )
        error = word_error(said, {"all": " ".join(each.text for each in done)})
        print(f"speakers {name}: {error}, {time.process_time() - started:.0f} CPU s", flush=True)


def confusion(options: argparse.Namespace) -> None:
    readers = _readers(options.libri)
    pairs = [readers[n : n + 2] for n in range(0, len(readers) - 1, 2)]
    brief = [[[s._replace(samples=s.samples[: 2 * RATE]) for s in r] for r in p] for p in pairs]
    cases = {
        "all readers, turns of 1 to 3 sentences": [_turns(readers, 3)],
        "two readers, turns of 1 to 3 sentences": [_turns(pair, 3) for pair in pairs],
        "two readers, turns of 2 s": [_turns(pair, 1) for pair in brief],
        "one reader": readers,
    }
    for name, talks in cases.items():
        for is_given in (False, True) if talks is not readers else (False,):
            wrong, seconds, found, true = np.array([_confusion(t, is_given) for t in talks]).T
            print(f"{name}{', number given' * is_given}: {wrong.sum() / seconds.sum():.1%}", end="")
            print(f" confused; {found.sum():.0f} voices for {true.sum():.0f};", end=" ")
            print(f"the right number in {(found == true).sum()} of {len(talks)}", flush=True)


def scale(options: argparse.Namespace) -> None:
    """From a file to segments with speakers, the cepstra included. Run this section alone."""
    path, samples = options.work / "long.wav", _joined(_turns(_readers(options.libri), 3))
    for hours in options.hours / 10, options.hours:
        with soundfile.SoundFile(path, "w", RATE, 1) as file:
            while (left := round(hours * 3600 * RATE) - file.frames) > 0:
                file.write(samples[:left])
        started = time.process_time()
        found = find_segments(open_sources(path, None)[0], MfccSettings(), speakers="auto")
        cpu, peak = (
            time.process_time() - started,
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
        )
        voices = len({each.voice for each in found})
        print(f"{hours:g} h: {cpu:.1f} CPU s, {peak / 2**20:.2f} GiB at most, {voices} voices")
    path.unlink()


def _tunes(options: argparse.Namespace) -> dict[str, Floats]:
    return read_sounds((options.music / f"{name}.ogg" for name in TUNES[options.part]), RATE)


def _segments(samples: Floats, **options: float | str) -> list[SpeechSegment]:
    return find_segments(open_sources(samples, RATE)[0], MfccSettings(), **options)


def _readers(corpus: Path) -> list[list[Sentence]]:
    """Each sentence keeps from 0.05 to 0.2 s of the pause at either end."""
    random, readers = np.random.default_rng(0), defaultdict(list)
    for each in asr.read_corpus(corpus).utterances:
        samples = read_audio(each, RATE).samples
        power = np.square(samples[: len(samples) // 320 * 320]).reshape(-1, 320).mean(axis=1)
        loud = 320 * np.flatnonzero(power > np.percentile(power, 95) / 1000)
        before, after = random.integers(RATE // 20, RATE // 5, 2)
        samples = samples[max(loud[0] - before, 0) : loud[-1] + 320 + after]
        readers[each.speaker].append(Sentence(each.speaker, each.text or "", samples))
    return list(readers.values())


def _turns(readers: Sequence[list[Sentence]], most: int) -> list[Sentence]:
    def talk(left: list[list[Sentence]]) -> Iterator[Sentence]:
        last = None
        while any(left):
            last = random.choice([n for n, own in enumerate(left) if own and n != last] or [last])
            count = random.integers(1, most + 1)
            yield from left[last][:count]
            del left[last][:count]

    random = np.random.default_rng(0)
    return list(talk([list(each) for each in readers]))


def _joined(talk: Sequence[Sentence]) -> Floats:
    return np.concatenate([each.samples for each in talk])


def _confusion(talk: Sequence[Sentence], is_given: bool) -> tuple[float, float, int, int]:
    """Seconds that go to the wrong voice, all seconds, and the numbers of voices found and true."""
    names, who = np.unique([each.speaker for each in talk], return_inverse=True)
    ends = np.cumsum([0, *(len(each.samples) for each in talk)]) / RATE
    found = _segments(_joined(talk), speakers=len(names) if is_given else "auto")
    shared = np.zeros((max(each.voice for each in found) + 1, len(names)))
    for each in found:
        overlaps = np.diff(ends.clip(each.start, each.start + each.duration))
        shared[each.voice] += np.bincount(who, overlaps)
    right = shared[linear_sum_assignment(shared, maximize=True)].sum()
    return shared.sum() - right, shared.sum(), len({each.voice for each in found}), len(names)


SECTIONS = {each.__name__: each for each in (sounds, dropped, words, confusion, scale)}

if __name__ == "__main__":
    main()
