"""Text as a stream of word numbers, of any length."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice, pairwise

import numpy as np

from asr.base.errors import InputError
from asr.base.files import read_blocks
from asr.base.forms import text_blocks
from asr.base.kernel import leaf_kernel
from asr.base.types import Int64s, Ints, StrPath
from asr.lm.automaton import MARKERS, SENTENCE_END, SENTENCE_START, UNKNOWN
from asr.lm.spill import Spill
from asr.lm.tidy import tidy
from asr.lm.wordtable import (
    NEWLINE,
    HashedWords,
    as_bytes,
    new_table,
    read_word,
    skip_blanks,
    table_words,
    with_room,
)

_BLOCK = 1 << 20  # tokens


@dataclass(frozen=True, eq=False)
class Tokens:
    """Sentences, each between SENTENCE_START and SENTENCE_END."""

    words: list[str]  # MARKERS, then the most frequent first
    counts: Int64s  # [words]
    _stream: Spill

    def blocks(self) -> Iterator[Ints]:
        """The text in int32 arrays of whole sentences."""
        return self._stream.read()

    def sentences(self) -> Iterator[list[str]]:
        words = np.array(self.words, object)
        for block in self.blocks():
            spelled, ends = words[block].tolist(), np.flatnonzero(block == SENTENCE_END).tolist()
            yield from (spelled[before + 2 : end] for before, end in pairwise([-1, *ends]))

    def limited(self, vocabulary: Collection[str]) -> "Tokens":
        """The same text with <unk> for the words outside the vocabulary."""
        kept = [w if w in MARKERS or w in vocabulary else MARKERS[UNKNOWN] for w in self.words]
        return _renumber(self._stream, self.counts, [[word] for word in kept])


def number_sentences(sentences: Iterable[Sequence[str]]) -> Tokens:
    """Take sentences as lists of words or as strings, and words as they are spelled.

    Empty sentences and sentence markers are left out.
    """
    sentences = sentences.splitlines() if isinstance(sentences, str) else sentences
    index: dict[object, int] = defaultdict(count().__next__)
    start, end = index[object()], index[object()]
    stream, sentences = Spill(), iter(sentences)
    while batch := list(islice(sentences, _BLOCK // 32)):
        numbers = []
        for sentence in batch:
            words = sentence.split() if isinstance(sentence, str) else sentence
            numbers += [start, *map(index.__getitem__, words), end]
        stream.append(np.array(numbers, np.int32))
    kinds = [word for word in index if isinstance(word, str)]
    if len(kinds) + 2 < len(index):
        raise InputError("a sentence is a string or a list of strings")
    return _finish(stream, kinds, _verbatim)


def read_tokens(
    paths: Iterable[StrPath],
    vocabulary: Collection[str] | None = None,
    encoding: str = "utf-8",
    verbatim: bool = False,
) -> Tokens:
    """Read files with a sentence a line. Words that match none in `vocabulary` become <unk>.

    Unless `verbatim`, only the words of a table, a list or subtitles count, punctuation around
    words goes, and words that differ only in case become one, in the most frequent spelling.
    """
    read = read_blocks if verbatim else text_blocks
    blocks = (block for path in paths for _, block in read(path, encoding))
    return number_text(blocks, vocabulary, verbatim)


def number_text(
    blocks: Iterable[str], vocabulary: Collection[str] | None = None, verbatim: bool = False
) -> Tokens:
    """`read_tokens` for text in memory, in blocks of lines that each end in a newline."""
    table, stream = new_table(), Spill()
    for block in blocks:
        text = as_bytes(block)
        table = with_room(table, len(text))
        numbers = np.empty(2 * len(text), np.int32)
        stream.append(numbers[: _number_lines(table, text, 0, numbers)])
    if verbatim:
        tokens = _finish(stream, table_words(table), _verbatim)
        return tokens if vocabulary is None else tokens.limited(vocabulary)
    return _finish(stream, table_words(table), lambda counts: tidy(counts, vocabulary))


@leaf_kernel
def _number_lines(table: HashedWords, text: Ints, at: int, numbers: Ints) -> int:
    """Fill `numbers` and return how many there are. Words count from 2, after the markers."""
    used = 0
    while at < len(text):
        numbers[used] = SENTENCE_START
        used += 1
        at = skip_blanks(text, at)
        while text[at] != NEWLINE:
            number, at = read_word(table, text, at)
            numbers[used] = number + 2
            used += 1
            at = skip_blanks(text, at)
        numbers[used] = SENTENCE_END
        used += 1
        at += 1
    return used


Spelled = list[Sequence[str]]  # for each kind of token, the words that it stands for


def _verbatim(counts: dict[str, int]) -> Spelled:
    return [[unicodedata.normalize("NFC", token)] for token in counts]


def _finish(stream: Spill, kinds: list[str], spell: Callable[[dict[str, int]], Spelled]) -> Tokens:
    counts = np.zeros(len(kinds) + 2, np.int64)
    for block in _joined(stream):
        counts += np.bincount(block, minlength=len(counts))
    spelled: Spelled = [MARKERS[:1], MARKERS[1:2]]
    for words in spell(dict(zip(kinds, counts[2:].tolist(), strict=True))):
        words = [word.lower() if word.lower() in MARKERS else word for word in words]
        spelled.append([word for word in words if word not in MARKERS[:UNKNOWN]])
    return _renumber(stream, counts, spelled)


def _joined(stream: Spill) -> Iterator[Ints]:
    waiting: list[Ints] = []
    for block in stream.read():
        waiting.append(block)
        if sum(map(len, waiting)) >= _BLOCK:
            yield np.concatenate(waiting)
            waiting = []
    if waiting:
        yield np.concatenate(waiting)


def _renumber(stream: Spill, counts: Ints, spelled: Spelled) -> Tokens:
    uses = Counter(dict.fromkeys(MARKERS, 0))
    for words, number in zip(spelled, counts.tolist(), strict=True):
        for word in words:
            uses[word] += number
    words = [
        *MARKERS,
        *sorted(sorted(list(uses)[len(MARKERS) :]), key=uses.__getitem__, reverse=True),
    ]
    index = {word: number for number, word in enumerate(words)}
    numbers = np.array([index[word] for group in spelled for word in group], np.int32)
    sizes = np.array(list(map(len, spelled)))
    new_counts, new_stream = np.array([uses[word] for word in words], np.int64), Spill()
    for block in _joined(stream):
        if (sizes != 1).any():
            repeats = sizes[block]
            shift = np.cumsum(sizes)[block] - np.cumsum(repeats)
            block = np.repeat(shift, repeats) + np.arange(repeats.sum())
        block = numbers[block]
        empty = np.flatnonzero((block[:-1] == SENTENCE_START) & (block[1:] == SENTENCE_END))
        new_counts[:UNKNOWN] -= len(empty)
        new_stream.append(np.delete(block, np.r_[empty, empty + 1]) if len(empty) else block)
    return Tokens(words, new_counts, new_stream)
