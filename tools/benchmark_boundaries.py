"""Measure word and phone boundaries on speech whose true times are known.

python -m tools.benchmark_boundaries ../shared/corpora WORK_FOLDER [dev|test] [--model MODEL]

The references are synthetic sentences with the synthesiser's own segment times, and real words
set into silence. Beside a pause, a true boundary is where the clean sound is no longer audible,
as a phonetician would place it. Each example is also put in noise and in a room.
It needs Debian's festival, festvox-kallpc16k, festvox-kdlpc16k and festvox-us-slt-hts.
"""

import argparse
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile
from scipy.ndimage import uniform_filter1d
from scipy.signal import oaconvolve

from asr.align.aligner import Aligner
from asr.base.types import Floats
from asr.corpus.audio import as_audio, read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.textgrid import Interval, Tier
from asr.evaluate.boundaries import score_boundaries
from asr.writers.alignments import align_to_folder
from asr.writers.textgrid import format_textgrid
from tools.measuring import RATE

VOICES = "kal_diphone", "ked_diphone", "cmu_us_slt_arctic_hts"
CONDITIONS = {"quiet": 45.0, "noise": 15.0, "room": 35.0}  # decibels of speech over the noise

_SENTENCES = 64  # of each voice
_PER_SPEAKER = 8  # sentences that are adapted to together, as in a small corpus
_WORDS = 120
_AUDIBLE = {"synthetic": 40.0, "real": 33.0}  # decibels below the loudest sound
_CLEAN = 45.0  # decibels by which a real word must rise above its clip's first and last 50 ms
_TAIL = 9.0  # decibels of a room's first 3 ms over the rest
_SCRIPT = """(voice_{voice})
(define (say text)
  (let ((u (utt.synth (eval (list 'Utterance 'Text text)))))
    (utt.save.wave u (format nil "%d.wav" (set! n (+ n 1))) 'riff)
    (mapcar (lambda (s)
              (format t "%d %s %s %f\\n" n (item.name s)
                      (item.feat s "R:SylStructure.parent.parent.id") (item.feat s "end")))
            (utt.relation.items u 'Segment))))
(set! n -1)
"""

Example = tuple[str, Floats, list[Tier]]  # a path without a suffix, samples, and true times


def synthetic(corpora: Path, part: str, voice: str, folder: Path) -> Iterator[Example]:
    texts = (each.text.lower() for each in read_corpus(corpora / "commonvoice" / part).utterances)
    plain = [text for text in texts if "'" not in text and len(text.split()) > 5]
    chosen = plain[VOICES.index(voice) :: len(VOICES)][:_SENTENCES]
    folder.mkdir(parents=True, exist_ok=True)
    script = _SCRIPT.format(voice=voice) + "".join(f'(say "{t}")\n' for t in chosen)
    done = subprocess.run(
        ["festival", "--pipe"], input=script, text=True, capture_output=True, check=True, cwd=folder
    )
    rows = [line.split() for line in done.stdout.splitlines()]
    for number, text in enumerate(chosen):
        own = [row for row in rows if row[0] == str(number)]
        for n in reversed(range(1, len(own))):  # one voice splits the phone ER in two
            if own[n][1:3] == ["r", "0"]:
                own[n - 1][3] = own.pop(n)[3]
        samples = as_audio(*soundfile.read(folder / f"{number}.wav"), RATE).samples
        audible = np.flatnonzero(levels(samples) > -_AUDIBLE["synthetic"]) / 1000
        phones, words = [], {}
        for before, (_, phone, word, until), after in zip(own, own[1:], own[2:], strict=False):
            start, end = float(before[3]), float(until)
            if phone != "pau":
                if before[1] == "pau":
                    start = min(audible[audible >= start].min(initial=end), end - 0.005)
                if after[1] == "pau":
                    end = max(audible[audible <= end].max(initial=start), start + 0.005)
                phones.append(Interval(start, end, phone.replace("ax", "ah")))
                words[word] = words.get(word, (start,))[0], end
        if len(words) == len(text.split()):
            timed = [Interval(*t, w) for t, w in zip(words.values(), text.split(), strict=True)]
            name = f"{voice}-{number // _PER_SPEAKER}/{voice}-{number}"
            yield name, samples, [Tier("words", timed), Tier("phones", phones)]


def real_words(corpora: Path, part: str) -> Iterator[Example]:
    """Those clips of single words that are clean enough to show where the word is."""
    found, pause = 0, np.zeros(RATE // 2, np.float32)
    clips = read_corpus(corpora / "commands" / part).utterances
    for each in (clips[n] for n in np.random.default_rng(0).permutation(len(clips))):
        level = levels(samples := read_audio(each, RATE).samples)
        audible = np.flatnonzero(level > -_AUDIBLE["real"]) / 1000
        is_clean = max(level[:50].mean(), level[-50:].mean()) < -_CLEAN
        is_whole = 0.2 < np.ptp(audible) < 0.7 and np.diff(audible).max() < 0.12
        if is_clean and is_whole and (found := found + 1) <= _WORDS:
            word = Interval(0.5 + audible[0], 0.5 + audible[-1], each.id.split("_")[0])
            yield (
                f"{each.id}/{each.id}",
                np.hstack([pause, samples, pause]),
                [Tier("words", [word])],
            )


def levels(samples: Floats) -> Floats:
    """Decibels below the loudest, each millisecond: with or without pre-emphasis, the higher."""
    power = np.square([samples - samples.mean(), np.diff(samples, prepend=0)])
    power = uniform_filter1d(power, RATE // 125)[:, :: RATE // 1000].clip(1e-14)
    return 10 * np.log10((power / power.max(axis=1, keepdims=True)).max(axis=0))


def altered(samples: Floats, condition: str, rooms: list[Floats], number: int) -> Floats:
    if condition == "room":
        samples = oaconvolve(samples, rooms[number % len(rooms)])[: len(samples)]
    white = np.random.default_rng(number).standard_normal(len(samples))
    noise = oaconvolve(white, 0.8 ** np.arange(40))[: len(samples)]
    level = samples[np.abs(samples) > 0.01 * np.abs(samples).max()].std()
    samples = samples + noise * level / noise.std() * 10 ** (-CONDITIONS[condition] / 20)
    return samples * 0.5 / np.abs(samples).max()


def read_rooms(corpora: Path) -> list[Floats]:
    """Impulse responses that begin at their direct sound, so that they delay nothing."""
    rooms = []
    for each in read_corpus(corpora / "noise" / "rooms", channel=0).utterances:
        response = read_audio(each, RATE).samples.copy()
        response = response[max(np.argmax(np.abs(response) > np.abs(response).max() / 2) - 8, 0) :]
        direct, tail = np.split(response, [RATE * 3 // 1000])
        tail *= min(np.linalg.norm(direct) / np.linalg.norm(tail) * 10 ** (-_TAIL / 20), 1)
        rooms.append(response)
    return rooms


def write_references(corpora: Path, part: str, work: Path) -> None:
    """WORK/audio/KIND-CONDITION is a corpus, and WORK/true/KIND-CONDITION has its TextGrids."""
    kinds = {voice: synthetic(corpora, part, voice, work / "festival") for voice in VOICES}
    rooms = read_rooms(corpora)
    for kind, examples in (kinds | {"real": real_words(corpora, part)}).items():
        for number, (name, samples, tiers) in enumerate(examples):
            for condition in CONDITIONS:
                audio, true = (
                    work / top / f"{kind}-{condition}" / name for top in ("audio", "true")
                )
                for path in audio, true:
                    path.parent.mkdir(parents=True, exist_ok=True)
                changed = altered(samples, condition, rooms, number // _PER_SPEAKER)
                soundfile.write(f"{audio}.wav", changed, RATE)
                Path(f"{audio}.txt").write_text(" ".join(word.text for word in tiers[0].intervals))
                Path(f"{true}.TextGrid").write_text(format_textgrid(tiers, len(samples) / RATE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("part", nargs="?", choices=["dev", "test"], default="dev")
    parser.add_argument("--model", type=Path)
    arguments = parser.parse_args()
    work = arguments.work / arguments.part
    if not (work / "true").exists():
        write_references(arguments.corpora, arguments.part, work)
    print("Mean absolute error in ms, then the median signed error by place")
    for refine in False, True:
        aligner = Aligner(arguments.model, refine=refine, jobs=1)
        for corpus in sorted((work / "audio").iterdir()):
            align_to_folder(aligner, read_corpus(corpus), aligned := work / "aligned" / corpus.name)
            for kind, tier in score_boundaries(work / "true" / corpus.name, aligned).tiers.items():
                (_, whole), *places = tier.errors.items()
                signed = ", ".join(f"{errors.median_signed:+.0f} {at}" for at, errors in places)
                name = f"{'refined' if refine else 'plain':8}{corpus.name:28} {kind:6}"
                print(f"{name} {whole.mean:5.1f} of {whole.boundaries}; {signed}", flush=True)


if __name__ == "__main__":
    main()
