"""Prose as the words that a reader would say, each with its place in the text."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.base.spelling import Spellings, fold
from asr.base.types import StrPath
from asr.text.codes import Speller
from asr.text.readings import Reading, costlier, likeliest, said
from asr.text.rules import Rules, language_data

_CHUNK = re.compile(r"\S+")
_TAG = re.compile(r"<unk>|\[(?:noise|laughter|music|applause|inaudible)\]", re.IGNORECASE)
_APOSTROPHES, _HYPHENS = "'’‘ʼ`´", "-‐‑"
_CLOSING = ',.;:!?)"”»'
_INVISIBLE = "\u00ad\u2060\ufeff"
_LIGATURES = "ﬀﬁﬂﬃﬄﬅﬆ"
# Scripts with their own stops need no space after them.
_STOP = re.compile(r"[.!?…]\S{0,8}\s|[。！？؟।॥።։]")
_PARAGRAPH = re.compile(r"\n[^\S\n]*\n|\u2029")
_LONGEST_SENTENCE = 1000  # words


class Token(NamedTuple):
    """The words of one written item, such as `$5 million`, share its spelling and offsets."""

    word: str  # as spoken, in lower case and NFC
    original: str  # text[start:end]
    start: int
    end: int


class Normalizer:
    """Turns prose into spoken words by a language's rules.

    `corrections` replace whole words. Words in `vocabulary` keep their hyphens and apostrophes.
    """

    def __init__(
        self,
        language: str = "en",
        corrections: Mapping[str, str] | None = None,
        vocabulary: Spellings | None = None,
    ) -> None:
        data = language_data(language)
        self._rules, self._vocabulary = _rules(language), vocabulary
        self._split_hyphens = data.get("split_hyphens", False)
        self._corrections = {fold(wrong): right for wrong, right in (corrections or {}).items()}
        self._words = data.get("words", {}) | self._corrections
        characters = (
            dict.fromkeys(_APOSTROPHES, "'")
            | dict.fromkeys(_HYPHENS, "-")
            | dict.fromkeys(_INVISIBLE, "")
            | {ligature: unicodedata.normalize("NFKC", ligature) for ligature in _LIGATURES}
            | data.get("characters", {})
        )
        self._silent = {char for char, spoken in characters.items() if not spoken}
        self._characters = str.maketrans(characters)
        self._marks: dict[str, str] = data.get("spoken_marks", {})
        self._speller = Speller(self._is_known, self._rules.numbers, data.get("vowels", ""))
        self._plain_word = lru_cache(maxsize=1 << 17)(self._as_plain_word)

    def tokens(self, text: str) -> list[Token]:
        """The spoken words of a text, each item in its usual reading."""
        tokens: list[Token] = []
        at = 0
        for chunk in _CHUNK.finditer(text):
            start, end = chunk.span()
            if start >= at and (plain := self._plain_word(chunk[0])):
                tokens.append(Token(*plain, start, start + len(plain[1])))
                continue
            at = max(at, start)
            while at < end:
                items, at = self._read(text, at)
                tokens += items
        return tokens

    def sentences(self, text: str) -> list[list[Token]]:
        """Sentences end at stops and blank lines, but not at the end of a line."""
        sentences: list[list[Token]] = []
        has_capitals = not text.islower()
        for token in self.tokens(text):
            if not sentences or self._ends(text, sentences[-1], token, has_capitals):
                sentences.append([])
            sentences[-1].append(token)
        return sentences

    def readings(self, item: str, usual: Sequence[str], capitals_count: bool) -> list[Reading]:
        """The plausible readings of a token's `original`, whose words `tokens` gave as `usual`.

        Unless `capitals_count`, the whole text is in capitals, so they show no acronym.
        """
        is_possessive = item[1:][-2:].lower() in ("'s", "’s")
        stem, ending = (item[:-2], "'s") if is_possessive else (item, "")
        spelled = self._speller.readings(stem, capitals_count)
        # Most words need no rule, and a listed word in capitals is no Roman numeral.
        is_word = stem.isalpha() and not (stem.isupper() and capitals_count)
        is_plain = is_word and not self._rules.may_concern(stem) and self._is_known(stem)
        ruled = [] if is_plain or "'" in stem else self._rules.readings(stem)
        # The usual reading of a code leaves its letters as one word, which nobody may say.
        is_guess = bool(spelled) and not all(map(self._is_known, usual))
        is_quantity = stem[0].isdigit() and not is_guess  # such as 21st, which is no code
        others = [
            Reading((*map(self._lower, words[:-1]), self._lower(words[-1]) + ending), cost)
            for words, cost in [*costlier(spelled, 3 * is_quantity), *costlier(ruled, 2 * is_guess)]
            if words
        ]
        return likeliest(others if is_guess else [Reading(tuple(usual)), *costlier(others, 0.1)])

    def mark_readings(self, mark: str) -> list[Reading]:
        """Of a mark inside a code or an address, such as the dot of `example.com`."""
        names = self._marks.get(mark, "").split("|")
        return [said(""), *(said(name, 2) for name in names if name)]

    def _as_plain_word(self, chunk: str) -> tuple[str, str] | None:
        """The shortcut for most of any text: letters that no rule reads, spoken and as written."""
        written = chunk.rstrip(_CLOSING)
        if not written.isalpha() or any(map(self._rules.may_concern, (chunk, written))):
            return None
        words = self._spoken(written)
        return (words[0], written) if len(words) == 1 else None

    def _ends(self, text: str, sentence: list[Token], following: Token, has_capitals: bool) -> bool:
        last = sentence[-1]
        if following.start < last.end:
            return False
        gap = text[last.end : following.start]
        if len(sentence) >= _LONGEST_SENTENCE or (len(gap) > 1 and _PARAGRAPH.search(gap)):
            return True
        if gap == " " and last.original[-1] != ".":
            return False
        is_lower = following.original[0].islower()
        is_initial = len(last.original) == 1 and last.original.isupper() and last.original != "I"
        if (last.original[-1] == "." and gap.isspace()) or (is_initial and gap.rstrip() == "."):
            is_name = text[following.end : following.end + 1] == "." and len(following.word) == 1
            opens = following.word in self._rules.openers and not (is_lower or is_name)
            return opens and last.word not in self._rules.leaders
        return bool(_STOP.search(gap)) and not (is_lower and has_capitals)

    def _read(self, text: str, start: int) -> tuple[list[Token], int]:
        """The tokens that begin at text[start], and where to go on."""

        def tokens(words: list[str], first: int, end: int) -> list[Token]:
            original = text[first:end]
            return [Token(word, original, first, end) for word in words]

        if tag := _TAG.match(text, start):
            return tokens([tag[0].lower()], start, tag.end()), tag.end()
        end = self._word_end(text, start)
        is_corrected = fold(text[start:end]) in self._corrections
        if not is_corrected and (reading := self._rules.read(text, start)):
            spoken, end = reading
            words = self._lower(spoken).split()
            if text[end : end + 2] in ("'s", "’s") and self._word_end(text, end + 1) == end + 2:
                words[-1], end = words[-1] + "'s", end + 2
            return tokens(words, start, end), end
        if end == start:
            return [], start + 1
        for first, last in ((start - 1, end), (start, end + 1)):  # 'em and goin', but not 'quotes'
            form = self._lower(text[max(first, 0) : last])
            if form != form.strip("'") and self._is_known(form):
                return tokens([form], max(first, 0), min(last, len(text))), last
        written = self._lower(text[start:end])
        if self._split_hyphens and "-" in written and not (is_corrected or self._is_known(written)):
            end = self._word_end(text, start, joiners=_APOSTROPHES)
        return tokens(self._spoken(text[start:end]), start, end), end

    def _word_end(self, text: str, start: int, joiners: str = _APOSTROPHES + _HYPHENS) -> int:
        end = start
        while end < len(text):
            if self._in_word(text[end]):
                end += 1
            elif start < end and text[end] in joiners and self._in_word(text[end + 1 : end + 2]):
                end += 2
                if end - start > 100:  # no word: a chain of hyphens must not be scanned repeatedly
                    return end - 2
            else:
                break
        return end

    def _in_word(self, char: str) -> bool:
        """Unlike `\\w`, this takes the combining marks and joiners that many scripts need."""
        return char.isalnum() or char in self._silent or (char > "\x7f" and _is_mark(char))

    def _is_known(self, word: str) -> bool:
        return self._vocabulary is not None and fold(self._vocabulary.find(word) or "") == fold(
            word
        )

    def _spoken(self, written: str) -> list[str]:
        word = self._lower(written)
        if replacement := self._words.get(fold(word)):
            return self._lower(replacement).split()
        return [word] if word and replacement is None else []

    def _lower(self, written: str) -> str:
        composed = unicodedata.normalize("NFC", written)
        return unicodedata.normalize("NFC", composed.translate(self._characters).lower())


def _is_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M" or char in "\u200c\u200d"


@cache
def _rules(language: str) -> Rules:
    return Rules(language_data(language))


def read_corrections(path: StrPath, encoding: str = "utf-8") -> dict[str, str]:
    """Each line holds a word and then what replaces it. Lines that start with # are comments."""
    corrections = {}
    for number, line in read_lines(path, encoding):
        wrong, *right = line.split()
        if not wrong.startswith("#"):
            if not right:
                raise InputError(
                    f"{wrong} needs its replacement, after a space or tab", path, number
                )
            corrections[wrong] = " ".join(right)
    return corrections
