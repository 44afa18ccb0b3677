"""From a transcript as people type it to the words that were spoken."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from asr.base.spelling import fold, strip_punctuation
from asr.lexicon.lexicon import Lexicon
from asr.lexicon.written import TextReader
from asr.text.readings import Reading


def spoken_words(
    texts: Sequence[str], lexicon: Lexicon, language: str | None = None
) -> list[tuple[str, ...]]:
    """Each text's usual reading: no punctuation, notes or labels, and numbers spelled out.

    A word takes its commonest spelling in `texts`.
    """
    reader = TextReader(lexicon, language)
    sentences = [_as_typed(reader, text) for text in texts]
    spell = speller(sentences, lexicon)
    return [tuple(map(spell, words)) for words in sentences]


def spoken_readings(
    texts: Sequence[str], lexicon: Lexicon, language: str | None = None
) -> list[tuple[tuple[Reading, ...], ...]]:
    """For each written word of each text, its readings in the spellings of `spoken_words`."""
    reader = TextReader(lexicon, language)
    spell = speller([_as_typed(reader, text) for text in texts], lexicon)

    @cache
    def respelled(readings: tuple[Reading, ...]) -> tuple[Reading, ...]:
        return tuple(Reading(tuple(map(spell, words)), cost) for words, cost in readings)

    return [tuple(respelled(word.readings) for word in reader.read(text).words) for text in texts]


def _as_typed(reader: TextReader, text: str) -> list[str]:
    tokens = reader.usual_tokens(text)
    typed = ((word, strip_punctuation(original, keep="'")) for word, original, _, _ in tokens)
    return [
        original if original.casefold() == word.casefold() else word for word, original in typed
    ]


def speller(sentences: Sequence[Sequence[str]], lexicon: Lexicon) -> Callable[[str], str]:
    """A function that gives any word its commonest spelling in the sentences."""
    spelling: dict[str, str] = {}
    for word, _ in Counter(word for words in sentences for word in words).most_common():
        spelling.setdefault(lexicon.find(word) or fold(word), word)

    @cache
    def spell(word: str) -> str:
        return spelling.get(lexicon.find(word) or fold(word), word)

    return spell
