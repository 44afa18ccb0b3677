"""Text as a stream of word numbers, of any length."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from asr.base.kernel import leaf_kernel
from asr.base.spelling import Spellings, fold, strip_punctuation
from asr.base.types import Ints, StrPath
from asr.lm.automaton import MARKERS, SENTENCE_END, SENTENCE_START, UNKNOWN
from asr.lm.spill import Spill
from asr.lm.wordtable import (
    NEWLINE,
    WordTable,
    as_bytes,
    new_table,
    read_blocks,
    read_word,
    skip_blanks,
    table_words,
    with_room,
)

_BLOCK = 1 << 20  # tokens

# Unicode's spaces, and the dashes and dots that prose puts between words without a space.
_GAP = re.compile(r"\s+|[—–…]|-{2,}|\.{3,}")
_APOSTROPHES = str.maketrans("’‘", "''")


@dataclass(frozen=True, eq=False)
class Tokens:
    """Sentences, each between SENTENCE_START and SENTENCE_END."""

    words: list[str]  # MARKERS, then the most frequent first
    counts: Ints  # int64[words]
    _stream: Spill

    def blocks(self) -> Iterator[Ints]:
        """The text in int32 arrays of whole sentences."""
        return self._stream.read()

    def rewritten(self, rewrite: Callable[[str], Sequence[str]]) -> "Tokens":
        """Replace each word other than the markers by any number of words."""
        spelled = [[word] if word in MARKERS else rewrite(word) for word in self.words]
        return _renumber(self._stream, self.counts, spelled)

    def limited(self, vocabulary: Collection[str]) -> "Tokens":
        """Words outside the vocabulary become <unk>."""
        return self.rewritten(lambda word: [word if word in vocabulary else MARKERS[UNKNOWN]])


def number_sentences(sentences: Iterable[Sequence[str]]) -> Tokens:
    """Take words as they are spelled. Empty sentences and sentence markers are left out."""
    index: dict[str | int, int] = defaultdict(count().__next__)
    start, end = index[SENTENCE_START], index[SENTENCE_END]
    stream, sentences = Spill(), iter(sentences)
    while batch := list(islice(sentences, _BLOCK // 32)):
        numbers = []
        for sentence in batch:
            numbers += [start, *map(index.__getitem__, sentence), end]
        stream.append(np.array(numbers, np.int32))
    return _finish(stream, [str(word) for word in index][2:], _verbatim)


def read_tokens(
    paths: Iterable[StrPath],
    vocabulary: Collection[str] | None = None,
    encoding: str = "utf-8",
    verbatim: bool = False,
) -> Tokens:
    """Read files with a sentence a line. Words that match none in `vocabulary` become <unk>.

    Unless `verbatim`, punctuation around words goes, and words that differ only in case become
    one, in the text's most frequent spelling.
    """
    table, stream = new_table(), Spill()
    for path in paths:
        for _, block in read_blocks(path, encoding):
            text = as_bytes(block)
            table = with_room(table, len(text))
            numbers = np.empty(2 * len(text), np.int32)
            stream.append(numbers[: _number_lines(table, text, numbers)])
    if verbatim:
        tokens = _finish(stream, table_words(table), _verbatim)
        return tokens if vocabulary is None else tokens.limited(vocabulary)
    return _finish(stream, table_words(table), lambda counts: _tidied(counts, vocabulary))


@leaf_kernel
def _number_lines(table: WordTable, text: Ints, numbers: Ints) -> int:
    """Words are numbered from 2, after the two sentence markers."""
    at, used = np.int64(0), 0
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


def _tidied(counts: dict[str, int], vocabulary: Collection[str] | None) -> Spelled:
    known = Spellings(vocabulary or ())
    # In text without other punctuation, an apostrophe at a word's edge is no quotation mark.
    is_prose = any(token[-1] in ',.?!"”’' for token in counts)

    def split(token: str) -> list[str]:
        token = unicodedata.normalize("NFC", token)
        if token.isalpha() or token in (vocabulary or ()):
            return [token]
        return [word for piece in _GAP.split(token) if (word := trim(piece))]

    def trim(piece: str) -> str:
        piece = piece.translate(_APOSTROPHES)
        quoted, bare = strip_punctuation(piece, keep="'"), strip_punctuation(piece)
        for form in (piece, quoted):
            if (word := known.find(form)) and fold(word) == fold(form):
                return form
        return bare if is_prose or vocabulary is not None else quoted

    pieces = [split(token) for token in counts]
    uses: Counter[str] = Counter()
    for words, number in zip(pieces, counts.values(), strict=True):
        for word in words:
            uses[word] += number
    usual: dict[str | None, str] = {None: MARKERS[UNKNOWN]}
    spelling = {marker: marker for marker in MARKERS}
    # On a tie the lower-case form wins, as capitals also start sentences.
    for word in sorted(uses, key=lambda word: (-uses[word], not word.islower())):
        key = fold(word) if vocabulary is None else known.find(word)
        spelling[word] = spelling.get(word.lower()) if word.lower() in MARKERS else None
        spelling[word] = spelling[word] or usual.setdefault(key, word)
    return [[spelling[word] for word in words] for words in pieces]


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
