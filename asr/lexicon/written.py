"""A transcript's words as they are written, each with the ways in which it may be said."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby, islice, product
from math import exp, prod

from asr.base.subtitles import HIDDEN
from asr.corpus.notes import Bracket, find_brackets
from asr.corpus.script import Script, parse_script
from asr.lexicon.lexicon import TAG, Lexicon, Pronunciation
from asr.lexicon.words import Kind, Written, WrittenWord
from asr.text.normalize import Normalizer, Token
from asr.text.readings import MAX_READINGS, Reading, costlier, in_sequence, likeliest

NOISE_WORD = "[noise]"

_CHUNK = re.compile(r"\S+")
_OPENING = re.compile(r"(?<=\s)\S+$|[(\[“‘«¿¡]+$")
_STOP = re.compile(r"[.!?…。！？؟।]")
# The costs of a bracket or a label as (nothing, noise, its words), by what it most likely is.
_COSTS = {"noise": (1, 0, 0), "nothing": (0, 1, 1), "words": (5, 7, 0)}
_LABEL_COSTS = {"likely": (0, 2), "unlikely": (2, 0)}  # as (nothing, its words)
_SOUND_COST = 5  # more, for a sound's name to be read aloud
_LEAST_PROBABILITY = 0.02  # of a reading that becomes a pronunciation
_MOST_PRONUNCIATIONS = 12


def guess_language(lexicon: Lexicon) -> str:
    """`en` if the lexicon has English number words, and else `und`, for undetermined."""
    return "en" if lexicon.find("twenty") and lexicon.find("hundred") else "und"


class TextReader:
    """Reads transcripts in a lexicon's words. `language` says how numbers are read."""

    def __init__(self, lexicon: Lexicon, language: str | None = None) -> None:
        self._lexicon = lexicon
        self._normalizer = Normalizer(language or guess_language(lexicon), None, lexicon.spellings)
        self._find = lru_cache(maxsize=1 << 17)(lexicon.find)
        self._readings = lru_cache(maxsize=1 << 17)(self._item_readings)

    def read(self, text: str | Script) -> Written:
        """The words of a transcript, with its notes and speaker labels."""
        script = text if isinstance(text, Script) else parse_script(text)
        capitals_count, speakers = _capitals_count(script.text), script.speakers()
        words: list[WrittenWord] = []
        for number in range(len(script.turns)):
            first = words[-1].sentence + 1 if words else 0
            words += self._turn(script, number, first, speakers[number], capitals_count)
        return Written(script, tuple(words))

    def usual_tokens(self, text: str) -> list[Token]:
        """One reading of a transcript, without its notes and labels. A tag stays, as a noise."""
        text = parse_script(text).text
        notes = [bracket for bracket in find_brackets(text) if bracket.guess != "words"]
        tags = [
            Token(word, written, start, end)
            for start, end, written, guess in notes
            if (word := self._find_tag(written) or (written.lower() if guess == "noise" else ""))
        ]
        text = _blanked(text, notes)
        tokens = self._listed(text) or self._normalizer.tokens(text)
        return sorted([*tokens, *tags], key=lambda token: token.start) if tags else tokens

    def pronounce(
        self, tokens: Iterable[str], guesses: int = 1
    ) -> dict[str, tuple[Pronunciation, ...]]:
        """As `Lexicon.pronounce`, but an unlisted number, acronym or phrase has each reading."""
        readings = {token: self._whole(token) for token in dict.fromkeys(tokens)}
        words = (word for each in readings.values() for reading in each for word in reading.words)
        known = self._lexicon.pronounce([*readings, *words], guesses)
        found = {
            token: _joined(ways, known) or known.get(token) for token, ways in readings.items()
        }
        return {token: variants for token, variants in found.items() if variants}

    def _whole(self, token: str) -> list[Reading]:
        """None if the lexicon's own pronunciations serve."""
        if self._find(token) or TAG.fullmatch(token) or len(token) > 100:
            return []
        words = self._words(token, self._normalizer.tokens(token), True)
        readings = in_sequence(ways for _, _, ways in words)
        return (
            []
            if [len(reading.words) for reading in readings] in ([0], [1]) and token.isalpha()
            else readings
        )

    def _turn(
        self, script: Script, number: int, sentence: int, speaker: str | None, capitals_count: bool
    ) -> Iterator[WrittenWord]:
        turn = script.turns[number]
        text, label = script.visible[turn.start : turn.end], turn.label
        places: Sequence[int] = range(turn.start, turn.end)
        if HIDDEN in text:
            places = [place for place in places if script.visible[place] != HIDDEN]
            text = text.replace(HIDDEN, "")
        body = bisect_left(places, label.end) if label else 0
        sentences = self._normalizer.sentences(" " * body + text[body:])
        starts = _sentence_starts(" " * body + text[body:], sentences)

        def words(first: int, last: int, tokens: list[Token] | None = None) -> list[WrittenWord]:
            piece, found = text[first:last], []
            tokens = self._normalizer.tokens(_unmarked(piece)) if tokens is None else tokens
            for start, end, readings in self._words(piece, tokens, capitals_count):
                own = sentence + max(bisect_right(starts, first + start) - 1, 0)
                span = places[first + start], script.character_end(places[first + end - 1])
                written = " ".join(piece[start:end].split())
                found.append(WrittenWord(written, *span, tuple(readings), number, own, speaker))
            return found

        if label and label.certainty != "certain" and (parts := words(0, body)):
            nothing, spoken = _LABEL_COSTS[label.certainty]
            yield _optional(parts, "label", [Reading((), nothing)], spoken)
        for bracket in find_brackets(text, script.format is not None, body):
            yield from words(body, bracket.start)
            if parts := words(bracket.start, bracket.end):
                yield self._bracket(bracket, parts)
            body = bracket.end
        yield from words(body, len(text), None if body else [t for s in sentences for t in s])

    def _bracket(self, bracket: Bracket, parts: list[WrittenWord]) -> WrittenWord:
        tag = self._find_tag(bracket.text)
        nothing, noise, spoken = _COSTS["noise" if tag else bracket.guess]
        spoken += _SOUND_COST * bool(tag or bracket.names_a_sound)
        word = tag or (bracket.text.lower() if bracket.guess == "noise" else NOISE_WORD)
        return _optional(parts, "note", [Reading((), nothing), Reading((word,), noise)], spoken)

    def _find_tag(self, bracket: str) -> str | None:
        """The lexicon's own entry for a bracket, such as `<sil>` or `{breath}`."""
        word = self._find(bracket)
        return word if word and word[0] == bracket[0] else None

    def _listed(self, text: str) -> list[Token]:
        """The text as the lexicon's own words, such as `c++`; nothing unless it has them all."""
        tokens = []
        for chunk in _CHUNK.finditer(text):
            if not (word := self._find(chunk[0])):
                return []
            tokens.append(Token(word, chunk[0], *chunk.span()))
        return tokens

    def _words(
        self, text: str, tokens: list[Token], capitals_count: bool
    ) -> list[tuple[int, int, Sequence[Reading]]]:
        """Each written word's place, with the punctuation around it, and its readings."""
        starts: list[int] = []
        parts: list[list[Sequence[Reading]]] = []
        reached = 0
        for (start, end), item in groupby(tokens, key=lambda token: token[2:]):
            usual = tuple(token.word for token in item)
            readings = self._readings(text[start:end], usual, capitals_count)
            gap = text[reached:start]
            is_mark = bool(starts) and len(gap) == 1 and not gap.isspace()
            has_digit = is_mark and (text[reached - 1].isdigit() or text[start].isdigit())
            if is_mark and (has_digit or not _is_hyphen(gap)):
                parts[-1].append(self._speakable(self._normalizer.mark_readings(gap), ""))
            if starts and (not gap or has_digit or _is_hyphen(gap)):
                parts[-1].append(readings)
            else:
                opening = _OPENING.search(gap) if len(gap) > 1 or is_mark else None
                first = reached + opening.start() if opening else start
                starts.append(first if starts else len(text) - len(text.lstrip()))
                parts.append([readings])
            reached = end
        words = [
            (start, _end(text, start, limit), each[0] if len(each) == 1 else in_sequence(each))
            for start, limit, each in zip(starts, [*starts[1:], len(text)], parts, strict=False)
        ]
        if not (listed := self._listed(text)):
            return words
        ruled = {(start, end): readings for start, end, readings in words}
        return [
            (start, end, self._with_listed(word, ruled.get((start, end), ())))
            for word, _, start, end in listed
        ]

    def _item_readings(
        self, item: str, usual: tuple[str, ...], capitals_count: bool
    ) -> tuple[Reading, ...]:
        readings: Sequence[Reading] = self._normalizer.readings(item, usual, capitals_count)
        if not any(map(str.isdigit, item)) and (word := self._find(item)):  # as `St.` may be
            readings = self._with_listed(word, readings)
        speakable = self._speakable(readings, " ".join([item.lower(), *usual]))
        return tuple(speakable or [Reading(usual)])

    def _with_listed(self, word: str, readings: Sequence[Reading]) -> Sequence[Reading]:
        """Add the lexicon's own entry. It comes first if the rules give words that are unlisted."""
        if readings and readings[0].words == (word,):
            return readings
        if readings and all(map(self._find, readings[0].words)):
            return likeliest([*readings, Reading((word,), 1)])
        return likeliest([Reading((word,)), *costlier(readings, 1)])

    def _speakable(self, readings: Iterable[Reading], written: str) -> list[Reading]:
        """In the lexicon's spelling. A word that it cannot say would match any noise."""
        can_guess = self._lexicon.graphemes or self._lexicon.g2p is not None
        spelled = likeliest(
            Reading(tuple(self._find(word) or word for word in words), cost)
            for words, cost in readings
            if can_guess or all(self._find(word) or word in written for word in words)
        )
        return [Reading(words, cost - spelled[0].cost) for words, cost in spelled]


def _capitals_count(text: str) -> bool:
    """Whether capitals may show an acronym. A text all in capitals just has that style.

    A few words may be all acronyms, but a command such as `GO` sounds too like its letters.
    """
    return text != text.upper() or (len(text) > 2 and text.count(" ") < 3)


def _optional(
    parts: list[WrittenWord], kind: Kind, silent: list[Reading], cost: float
) -> WrittenWord:
    """Words that may well not be said, as one word whose readings include theirs."""
    spoken = in_sequence(part.readings for part in parts)[: MAX_READINGS // 4]
    readings = likeliest([*silent, *(Reading(words, own + cost) for words, own in spoken)])
    return parts[0]._replace(
        text=" ".join(part.text for part in parts),
        end=parts[-1].end,
        readings=tuple(readings),
        kind=kind,
        parts=tuple(parts),
    )


def _joined(
    readings: Sequence[Reading], known: dict[str, tuple[Pronunciation, ...]]
) -> tuple[Pronunciation, ...]:
    """Each reading's words end to end."""
    best: dict[tuple[str, ...], float] = {}
    each = 4 if len(readings) == 1 else 1  # variants of a reading
    for words, cost in readings:
        for variants in islice(product(*(known.get(word, ()) for word in words)), each):
            phones = tuple(phone for variant in variants for phone in variant.phones)
            probability = exp(-cost) * prod(variant.probability for variant in variants)
            best[phones] = max(best.get(phones, 0), probability)
    ranked = sorted(filter(None, best), key=lambda phones: -best[phones])[:_MOST_PRONUNCIATIONS]
    relative = ((phones, round(best[phones] / best[ranked[0]], 3)) for phones in ranked)
    return tuple(Pronunciation(*each) for each in relative if each[1] >= _LEAST_PROBABILITY)


def _sentence_starts(text: str, sentences: list[list[Token]]) -> list[int]:
    """Where sentences begin. In a text with few stops, such as lyrics, each line is one."""
    lines = [line.start() for line in re.finditer(r"(?m)^(?=.*\S)", text)]
    if len(lines) > 1 and 8 * len(_STOP.findall(text)) < len(lines):
        return lines
    ends = [0, *(sentence[-1].end for sentence in sentences)]
    openings = (
        _OPENING.search(text[end : s[0].start]) for end, s in zip(ends, sentences, strict=False)
    )
    return [
        end + opening.start() if opening else sentence[0].start if end else 0
        for end, sentence, opening in zip(ends, sentences, openings, strict=False)
    ]


def _unmarked(text: str) -> str:
    """So that a tag such as `[noise]` is read as the word in it."""
    return re.sub(r"[\[<]|^\+\+|\+\+$", lambda mark: " " * len(mark[0]), text)


def _blanked(text: str, brackets: Sequence[Bracket]) -> str:
    pieces, reached = [], 0
    for start, end, *_ in brackets:
        pieces += [text[reached:start], " " * (end - start)]
        reached = end
    return "".join([*pieces, text[reached:]])


def _end(text: str, start: int, limit: int) -> int:
    return start + len(text[start:limit].rstrip())


def _is_hyphen(gap: str) -> bool:
    return len(gap) == 1 and "HYPHEN" in unicodedata.name(gap, "")
