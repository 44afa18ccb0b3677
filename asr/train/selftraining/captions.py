"""Loose captions as a filter: they confirm a word where they share a run of words with it."""

import html
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from asr.base.files import read_lines
from asr.base.types import Bools
from asr.corpus.utterance import Corpus
from asr.evaluate.plain import plain_parts, plain_words

_RUN = 3  # words; shorter runs agree by chance
_MARKUP = re.compile(r"<[^<>]*>|\{\\[^{}]*\}")


def read_captions(pool: Corpus, encoding: str = "utf-8") -> dict[str, str]:
    """By utterance: the corpus's own text, or else a subtitle file named like the audio."""
    captions, subtitles = {}, dict[Path | str, str]()
    for utterance in pool.utterances:
        source = utterance.recording.source
        if not utterance.text and isinstance(source, Path) and source not in subtitles:
            files = filter(Path.is_file, map(source.with_suffix, (".srt", ".vtt")))
            subtitles[source] = " ".join(_cue_text(path, encoding) for path in files)
        if text := utterance.text or subtitles.get(source):
            captions[utterance.id] = text
    return captions


def _cue_text(path: Path, encoding: str) -> str:
    """The lines from each line of times to the next blank one."""
    lines, expected = [], 0
    for number, line in read_lines(path, encoding):
        if "-->" in line:
            expected = number + 1
        elif number == expected:
            lines.append(html.unescape(_MARKUP.sub("", line)))
            expected += 1
    return " ".join(lines)


class Caption:
    """Neither its times nor its order need be right, and it may leave out or add anything."""

    def __init__(self, text: str) -> None:
        words = tuple(plain_words(text))
        self._length = max(1, min(_RUN, len(words)))
        self._runs = {words[first : first + self._length] for first in range(len(words))}

    def confirms(self, words: Sequence[str]) -> Bools:
        parts = [plain_parts(word) for word in words]
        owner = np.repeat(np.arange(len(parts)), [len(each) for each in parts] or 0)
        plain = tuple(part for each in parts for part in each)
        agreed = np.zeros(len(plain), bool)
        for first in range(len(plain) - self._length + 1):
            if plain[first : first + self._length] in self._runs:
                agreed[first : first + self._length] = True
        return np.bincount(owner[~agreed], minlength=len(parts)) == 0
