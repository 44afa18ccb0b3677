"""G2P word error and speed on a random tenth of CMUdict, beside Phonetisaurus.

    python -m tools.benchmark_g2p [--peer FOLDER] [--words FILE]

A word is right if its best pronunciation is any of the listed ones, stress ignored. Phonetisaurus
(pip install phonetisaurus) learns from the same words with its wrapper's settings, and without the
stress that it is not scored on. Its model is kept in FOLDER, because training it takes minutes.
"""

import argparse
import json
import os
import random
import subprocess
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr.cli.options import show_table
from asr.lexicon.affixes import read_affixes
from asr.lexicon.files import load_lexicon
from asr.lexicon.g2p import with_g2p
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.phones import unstressed

Phones = tuple[str, ...]
Listed = dict[str, list[Phones]]


def plain(phones: Phones) -> Phones:
    return tuple(map(unstressed, phones))


def without_stress(listed: Listed) -> Listed:
    return {word: list(dict.fromkeys(map(plain, listed[word]))) for word in listed}


def split(listed: Listed) -> tuple[Listed, Listed]:
    held = set(random.Random(0).sample(sorted(listed), len(listed) // 10))
    return {w: listed[w] for w in listed if w not in held}, {w: listed[w] for w in sorted(held)}


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    """A result and its CPU seconds, those of child processes included."""
    before = sum(os.times()[2:4]) + time.process_time()
    return work(), sum(os.times()[2:4]) + time.process_time() - before


def run_peer(train: Listed, test: Listed, folder: Path) -> tuple[dict[str, Phones], float, float]:
    import phonetisaurus

    model, words, record = folder / "phonetisaurus.fst", folder / "words", folder / "training.json"
    if not record.exists():
        _, seconds = timed(lambda: phonetisaurus.train(without_stress(train), model))
        record.write_text(json.dumps({"seconds": seconds}))
    words.write_text("\n".join(test) + "\n")
    # The wrapper does not wait for this program, so its CPU time would go uncounted.
    command = ["phonetisaurus-g2pfst", f"--model={model}", f"--wordlist={words}"]
    environment = phonetisaurus.guess_environment()
    output, seconds = timed(lambda: subprocess.check_output(command, env=environment, text=True))
    guesses = {word: tuple(phones) for word, _, *phones in map(str.split, output.splitlines())}
    return guesses, json.loads(record.read_text())["seconds"], seconds


def run_ours(lexicon: Lexicon, test: Listed) -> tuple[dict[str, Phones], float]:
    """The time includes making the n-grams, as the peer's includes loading its own."""
    fresh = replace(lexicon, g2p=replace(lexicon.g2p))
    guess = fresh.pronounce if fresh.affixes else fresh.g2p.predict
    found, seconds = timed(lambda: guess(test))
    return {word: variants[0].phones for word, variants in found.items()}, seconds


def wrong(guesses: dict[str, Phones], test: Listed) -> set[str]:
    right = without_stress(test)
    return {word for word in test if plain(guesses.get(word, ())) not in right[word]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peer", type=Path, help="where to keep Phonetisaurus's model")
    parser.add_argument("--words", type=Path, help="a word list to time the bundled model on")
    arguments = parser.parse_args()
    peer, words = arguments.peer, arguments.words
    entries = load_lexicon("cmudict").entries
    train, test = split({word: [v.phones for v in entries[word]] for word in entries})
    listed = Lexicon({word: tuple(map(Pronunciation, train[word])) for word in train})
    lexicon, training = timed(lambda: with_g2p(listed))
    lexicon.g2p.predict(["compile"])
    results = {}
    for name, affixes in (("G2P", None), ("G2P and affix rules", read_affixes("english"))):
        guesses, seconds = run_ours(replace(lexicon, affixes=affixes), test)
        results[name] = guesses, training, seconds
    if peer:
        results["Phonetisaurus"] = run_peer(train, test, peer)
    errors = {name: wrong(guesses, test) for name, (guesses, _, _) in results.items()}
    print(f"{len(train)} words to train, {len(test)} to test")
    show_table(
        ("", "word error %", "training CPU s", "words a CPU s"),
        (
            (name, 100 * len(errors[name]) / len(test), training, round(len(test) / seconds))
            for name, (_, training, seconds) in results.items()
        ),
    )
    if words:
        tokens = words.read_text(encoding="utf-8").split()
        bundled = load_lexicon("cmudict")
        unlisted = [token for token in tokens if not bundled.find(token)]
        found, seconds = timed(lambda: bundled.pronounce(unlisted))
        print(f"the bundled model pronounces {len(found)} unlisted words in {seconds:.1f} CPU s")
    if peer:
        ours, theirs = errors["G2P"], errors["Phonetisaurus"]
        print(f"only the G2P is right: {len(theirs - ours)}; only the peer: {len(ours - theirs)}")


if __name__ == "__main__":
    main()
