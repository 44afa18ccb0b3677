"""From a transcript as people type it to the words that were spoken, and their frames."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from asr.acoustic.model import AcousticModel
from asr.acoustic.statistics import Frames
from asr.base.spelling import fold, strip_punctuation
from asr.base.types import Floats
from asr.lexicon.lexicon import Lexicon
from asr.recognize.forced import force
from asr.search.vocabulary import transcript_vocabulary
from asr.text.normalize import Normalizer

_SENTENCE_MARKS = ("<s>", "</s>")


def normalizer_for(lexicon: Lexicon, language: str | None = None) -> Normalizer:
    """The language defaults to English if the lexicon has English number words."""
    language = language or ("en" if lexicon.find("twenty") and lexicon.find("hundred") else "und")
    return Normalizer(language, vocabulary=lexicon.spellings)


def spoken_words(
    texts: Sequence[str], lexicon: Lexicon, language: str | None = None
) -> list[tuple[str, ...]]:
    """Drop punctuation and spell out numbers. Each word takes its commonest spelling in `texts`."""
    normalizer = normalizer_for(lexicon, language)
    sentences = [_words(text, lexicon, normalizer) for text in texts]
    spelling: dict[str, str] = {}
    for word, _ in Counter(word for words in sentences for word in words).most_common():
        spelling.setdefault(lexicon.find(word) or fold(word), word)
    return [tuple(spelling[lexicon.find(w) or fold(w)] for w in words) for words in sentences]


def _words(text: str, lexicon: Lexicon, normalizer: Normalizer) -> list[str]:
    tokens = [token for token in text.split() if token not in _SENTENCE_MARKS]
    listed = [lexicon.find(token) for token in tokens]
    if all(listed):
        pairs: Iterable[tuple[str, str]] = zip(filter(None, listed), tokens, strict=True)
    else:
        pairs = (token[:2] for token in normalizer.tokens(" ".join(tokens)))
    typed = ((word, strip_punctuation(original, keep="'")) for word, original in pairs)
    return [
        original if original.casefold() == word.casefold() else word for word, original in typed
    ]


def align_transcript(
    text: str, features: Floats, model: AcousticModel, lexicon: Lexicon
) -> Frames | None:
    (words,) = spoken_words([text], lexicon)
    vocabulary = transcript_vocabulary(words, lexicon, model.phones)
    forced = force(words, features, model, vocabulary)
    return forced and Frames(features, forced.states, np.ones(len(features), np.float32))
