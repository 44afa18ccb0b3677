"""Reading files of prose."""

from collections.abc import Collection, Iterable, Iterator

from asr.base.forms import text_lines
from asr.base.spelling import Spellings
from asr.base.types import StrPath
from asr.lm.tokens import Tokens, number_sentences
from asr.text.normalize import Normalizer

_LONGEST_PARAGRAPH = 1 << 20  # characters


def read_sentences(
    paths: Iterable[StrPath], normalizer: Normalizer, encoding: str = "utf-8", by_line: bool = False
) -> Iterator[list[str]]:
    """The spoken words of each sentence, in memory that does not grow with the files."""
    for path in paths:
        for paragraph in _paragraphs(path, encoding, by_line):
            for sentence in normalizer.sentences(paragraph):
                yield [token.word for token in sentence]


def read_prose(
    paths: Iterable[StrPath],
    language: str = "en",
    vocabulary: Collection[str] | None = None,
    encoding: str = "utf-8",
) -> Tokens:
    """Prose that is ready for estimation. Words that match none in `vocabulary` become <unk>."""
    known = None if vocabulary is None else Spellings(vocabulary)
    tokens = number_sentences(read_sentences(paths, Normalizer(language, None, known), encoding))
    return tokens if known is None else tokens.limited(set(filter(known.find, tokens.words)))


def _paragraphs(path: StrPath, encoding: str, by_line: bool) -> Iterator[str]:
    lines: list[str] = []
    previous, length = 0, 0
    for number, line in text_lines(path, encoding):
        if lines and (by_line or number > previous + 1 or length > _LONGEST_PARAGRAPH):
            yield "\n".join(lines)
            lines, length = [], 0
        lines.append(line)
        previous, length = number, length + len(line)
    yield "\n".join(lines)
