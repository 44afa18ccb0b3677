"""Synthesise recipes/demo/corpus with espeak-ng: python -m tools.build_demo_corpus

Sentences are drawn from the patterns below. The test part has other voices and other sentences than
the training part, but no other words.
"""

import io
import random
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import soundfile

from asr.base.files import data_path, write_text
from asr.corpus.audio import as_audio

RATE = 16_000
OPUS_LEVEL = 0.976  # libsndfile's name for 12 kbit/s
TRAIN_VOICES = ("m1", "m2", "m3", "m4", "m6", "f1", "f2", "f3", "f5", "Andy", "Annie", "quincy")
TEST_VOICES = ("m7", "f4", "Michael")
TRAIN_UTTERANCES, TEST_UTTERANCES = 14, 8  # for each voice, of two sentences each

PATTERNS = {
    "sentence": "{person} {carried} {thing} {place}|{person} {carried} {thing} {when}"
    "|please {carry} {thing} {place}|{when} {person} will {carry} {thing}"
    "|did {person} {carry} {thing} {when}|{person} could not {carry} {thing}"
    "|the {vehicle} to the {town} {leaves} at {number} {minutes}"
    "|how much is a ticket to the {town}|we usually take the {vehicle} {when}"
    "|the weather was {weather} {when}|it should be {weather} and {weather} {when}"
    "|there are {number} {things} {place}|{person} {counted} {number} {things}"
    "|{person} thinks that the {object} is {very} {quality}|where did you {carry} {thing}",
    "person": "the {worker}|our {worker}|my {relative}|your {relative}|she|he",
    "worker": "teacher|doctor|farmer|judge|captain|neighbor|young boy",
    "relative": "mother|father|sister|brother|uncle|daughter",
    "carried": "found|painted|moved|washed|dropped|brought|changed|measured",
    "carry": "find|paint|move|wash|put|bring|choose|leave",
    "counted": "counted|bought|sold|saw|wanted",
    "thing": "the {quality} {object}|a {quality} {object}|this {object}|those {things}",
    "quality": "red|green|yellow|blue|brown|small|large|heavy|round|thin|noisy|beautiful",
    "object": "chair|book|basket|jacket|mirror|toy|cup|shovel|picture|wheel",
    "things": "apples|oranges|boxes|coins|flowers|shoes|eggs|books|chairs",
    "place": "{near} the {room}",
    "near": "in|near|behind|outside",
    "room": "kitchen|garden|garage|church|house|school|library|station",
    "when": "on {day}|this morning|after lunch|before dinner|in the evening|at night",
    "day": "monday|tuesday|wednesday|thursday|friday|saturday|sunday",
    "vehicle": "train|bus|boat|ferry",
    "town": "city|village|harbor|airport|beach|mountains",
    "leaves": "leaves|arrives|stops",
    "number": "two|three|four|five|six|seven|eight|nine|ten|eleven|twelve",
    "minutes": "fifteen|twenty|thirty|forty|fifty",
    "weather": "cold|warm|windy|cloudy|dry|wet|bright|foggy",
    "very": "very|too|rather|quite",
}


def expand(name: str, chance: random.Random) -> str:
    pattern = chance.choice(PATTERNS[name].split("|"))
    return re.sub(r"\{(\w+)\}", lambda slot: expand(slot[1], chance), pattern)


def distinct_sentences(chance: random.Random) -> Iterator[str]:
    seen = set()
    while True:
        sentence = expand("sentence", chance)
        if sentence not in seen and not re.search(r"\b(\w+) and \1\b", sentence):
            seen.add(sentence)
            yield sentence


def speak(text: str, voice: str, chance: random.Random) -> np.ndarray:
    speed, pitch = chance.randint(155, 185), chance.randint(40, 60)
    command = ["espeak-ng", "--stdout", "-v", f"en-us+{voice}", "-s", f"{speed}", "-p", f"{pitch}"]
    wav = subprocess.run([*command, text], capture_output=True, check=True).stdout
    samples, rate = soundfile.read(io.BytesIO(wav))
    speech = as_audio(samples, rate, RATE).samples
    speech = np.pad(speech * chance.uniform(0.3, 0.7) / np.abs(speech).max(), (RATE // 5, 0))
    level = speech.std() * 10 ** (-chance.uniform(28, 38) / 20)
    return speech + np.random.default_rng(chance.getrandbits(32)).normal(0, level, len(speech))


def write_part(
    folder: Path, voices: tuple[str, ...], count: int, sentences: Iterator[str]
) -> set[str]:
    """Returns the words that were spoken."""
    shutil.rmtree(folder, ignore_errors=True)
    words = set()
    for voice in voices:
        chance = random.Random(voice)
        for number in range(count):
            pair = next(sentences), next(sentences)
            path = folder / voice.lower() / f"{voice.lower()}-{number:02d}.opus"
            write_text(path.with_suffix(".txt"), " ".join(pair) + "\n")
            samples = speak(". ".join(pair) + ".", voice, chance)
            soundfile.write(path, samples, RATE, "OPUS", format="OGG", compression_level=OPUS_LEVEL)
            words.update(*map(str.split, pair))
    return words


def main() -> None:
    corpus, sentences = data_path("recipes/demo/corpus"), distinct_sentences(random.Random(0))
    known = write_part(corpus / "train", TRAIN_VOICES, TRAIN_UTTERANCES, sentences)
    covered = (sentence for sentence in sentences if known.issuperset(sentence.split()))
    write_part(corpus / "test", TEST_VOICES, TEST_UTTERANCES, covered)


if __name__ == "__main__":
    main()
