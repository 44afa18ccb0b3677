"""Random rewrites towards the way people read aloud (Gauvain, Lamel and Adda-Decker 1995)."""

import random
from collections.abc import Iterable, Iterator, Sequence

from asr.text.rules import language_data


def reading_style(
    sentences: Iterable[Sequence[str]], language: str = "en", seed: int = 0
) -> Iterator[list[str]]:
    """Apply each of the language's rewrites in turn to normalised sentences, in either case."""
    data = language_data(language).get("reading", {})
    numbers, chance = set(data.get("numbers", "").split()), random.Random(seed)
    rules = [(rule["written"].split(), rule) for rule in data.get("rewrites", ())]
    inside_number = numbers | set(data.get("magnitudes", "").split())
    for sentence in sentences:
        words, lower = list(sentence), [word.lower() for word in sentence]
        for written, rule in rules:
            if written[-1] not in lower:
                continue
            for start in reversed(range(len(words))):  # so that a rewrite moves nothing unseen
                end = start + len(written)
                if (
                    lower[start:end] == written
                    and not (rule.get("before_number") and numbers.isdisjoint(lower[end : end + 1]))
                    and not (
                        rule.get("starts_number") and start and lower[start - 1] in inside_number
                    )
                    and chance.random() < rule["probability"]
                ):
                    spoken = rule["spoken"]
                    words[start:end] = (
                        spoken.upper() if words[start].isupper() else spoken
                    ).split()
                    lower[start:end] = spoken.split()
        yield words
