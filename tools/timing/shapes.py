"""The shapes of input, each with its small, usual and tenfold size."""

from typing import NamedTuple


class Shape(NamedTuple):
    description: str
    sizes: tuple[int, ...]

    def __str__(self) -> str:
        return self.description.format(" / ".join(f"{size:,}" for size in self.sizes))


def shape(description: str, small: int, usual: int) -> Shape:
    return Shape(description, (small, usual, 10 * usual))


def fixed(description: str) -> Shape:
    return Shape(description, (1,))


UTTERANCES = shape("{} utterances", 2, 15)
DECODED = shape("{} decoded utterances", 2, 100)
MANY_DECODED = shape("{} decoded utterances", 2, 2000)
WORD_CLIPS = shape("{} one-word files of one speaker", 2, 100)
SPEAKERS = shape("{} speakers of two words", 20, 200)
MANY_SPEAKERS = shape("{} speakers of two words", 2, 1000)
SENTENCE_SPEAKERS = shape("{} speakers of ten words", 1, 15)
RECORDING = shape("one recording of {} s", 5, 60)
LONG_RECORDING = shape("one recording of {} s", 5, 180)
GRAPH = shape("one graph of {} utterances", 1, 45)
TEXT = shape("{} words of text", 1000, 300_000)
LM = shape("the trigram of {} words of text", 1000, 300_000)
PROSE = shape("{} words of prose on one line", 100, 50_000)
LEXICON = shape("a lexicon of {} words", 100, 20_000)
HUGE_LEXICON = shape("a lexicon of {} words", 100, 40_000)
