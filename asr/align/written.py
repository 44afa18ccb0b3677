"""A text's words as they are written, punctuation and all, and as they are spoken."""

import re
import unicodedata
from typing import NamedTuple

from asr.lexicon.lexicon import TAG, Lexicon
from asr.text.normalize import Normalizer, Token

_CHUNK = re.compile(r"\S+")
_OPENING = re.compile(r"(?<=\s)\S+$|[(\[“‘«¿¡]+$")
_SENTENCE_MARK = re.compile(r"(?<!\S)</?s>(?!\S)")


class Written(NamedTuple):
    labels: list[str]  # such as `"Well,`, `twenty-one` or `$5 million.`
    spoken: list[str]
    owner: list[int]  # the label of each spoken word


def read_written(text: str, lexicon: Lexicon, normalizer: Normalizer) -> Written:
    text = " ".join(_SENTENCE_MARK.sub("", text).split())
    tokens = _tokens(text, lexicon, normalizer)
    starts, owner = [0], [0] * bool(tokens)
    for before, token in zip(tokens, tokens[1:], strict=False):  # noqa: RUF007
        gap = text[before.end : token.start]
        if token.start >= before.end and not _joins(gap):
            opening = _OPENING.search(gap)
            starts.append(before.end + opening.start() if opening else token.start)
        owner.append(len(starts) - 1)
    labels = [
        text[start:end].strip() for start, end in zip(starts, [*starts[1:], None], strict=True)
    ]
    return Written(labels if tokens else [], [token.word for token in tokens], owner)


def _tokens(text: str, lexicon: Lexicon, normalizer: Normalizer) -> list[Token]:
    """The lexicon's own spellings come first, and a tag such as `[cough]` is a noise."""
    chunks = list(_CHUNK.finditer(text))
    listed = [lexicon.find(chunk[0]) for chunk in chunks]
    if all(listed):
        return [Token(w or "", c[0], *c.span()) for w, c in zip(listed, chunks, strict=True)]
    tags = [Token(c[0], c[0], *c.span()) for c in chunks if TAG.fullmatch(c[0])]
    rest = _CHUNK.sub(lambda c: " " * len(c[0]) if TAG.fullmatch(c[0]) else c[0], text)
    words = (t._replace(word=lexicon.find(t.word) or t.word) for t in normalizer.tokens(rest))
    return sorted([*words, *tags], key=lambda token: token.start)


def _joins(gap: str) -> bool:
    return not gap or (len(gap) == 1 and unicodedata.name(gap, "").count("HYPHEN") > 0)
