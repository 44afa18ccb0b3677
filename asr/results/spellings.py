"""Making several systems spell their words alike, so that votes for a word add up."""

from collections.abc import Collection, Sequence

from asr.base.spelling import phrase_words
from asr.evaluate.plain import plain_parts


def common_spellings(vocabularies: Sequence[Collection[str]]) -> list[dict[str, list[str]]]:
    """For each system, its tokens as the words that they count for.

    Words that differ only in case or punctuation take the spelling of the first system that has
    them. A compound such as `well-known` is split unless all systems have it. Phrases are always
    split, and tags such as `[noise]` count for nothing.
    """
    keys = [set(map(plain_parts, tokens)) for tokens in vocabularies]
    in_all = set.intersection(*filter(None, keys)) if any(keys) else set()
    capitals = next((_is_in_capitals(tokens) for tokens in vocabularies if tokens), False)
    earlier: dict[tuple[str, ...], str] = {}  # by plain parts
    taken: set[str] = set()
    respellings = []
    for tokens in vocabularies:
        recase = str if _is_in_capitals(tokens) == capitals else str.lower
        own = {
            token: [(str.upper if capitals else recase)(word) for word in _words(token, in_all)]
            for token in tokens
        }
        own = {
            token: [x if x in taken else earlier.get(plain_parts(x), x) for x in words]
            for token, words in own.items()
        }
        for word in (word for words in own.values() for word in words):
            earlier.setdefault(plain_parts(word), word)
            taken.add(word)
        respellings.append(own)
    return respellings


def _words(token: str, whole: Collection[tuple[str, ...]]) -> list[str]:
    words: list[str] = []
    for word in phrase_words(token) if plain_parts(token) else ():
        parts = plain_parts(word)
        words += [word] if len(parts) == 1 or (parts and parts in whole) else parts
    return words


def _is_in_capitals(tokens: Collection[str]) -> bool:
    letters = "".join(token for token in tokens if token[:1].isalpha())
    return len(letters) > 1 and letters.isupper()
