"""Brackets in a transcript: a note such as `(laughs)`, or words that are said like any others."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

# What a bracket most likely stands for. The aligner lets the audio decide.
Guess = Literal["noise", "nothing", "words"]

_LONGEST = 200  # characters; a longer bracket is prose
_INSIDE = f"{{1,{_LONGEST}}}"
_BRACKET = re.compile(
    rf"""(\[[^\[\]]{_INSIDE}\] | \(\([^()]{_INSIDE}\)\) | \{{[^{{}}]{_INSIDE}\}} | \+\+[^\s+]+\+\+
    | <(?=/?[^\W\d])[^<>]{_INSIDE}> | （[^（）]{_INSIDE}） | 【[^【】]{_INSIDE}】
    | (?<!\w)\((?!\d{{3}}\)\s?\d)[^()]{_INSIDE}\)(?!\w)
    | (?<![\w*])\*(?=\w)[^*\n]{{1,40}}(?<=\w)\*(?![\w*]))
    [,.;:!?…"”’»]*""",
    re.VERBOSE,
)
# Words that show a bracket to describe a sound, or to remark on the transcript.
SOUND = re.compile(
    r"""\b(?:applau|beep|breath|cheer|chuckl|cough|crosstalk|cries|crying|exhal|gasp|giggl|groan
    |grunt|inaudible|indistinct|inhal|laugh|music|noise|overlap|pause|ringing|sigh(?!t)|silence
    |sneez|sniff|sobs|sobbing|static|unclear|unintelligible|whisper|sic\b|ph\b|clears\ throat)""",
    re.IGNORECASE | re.VERBOSE,
)
_FEW_WORDS = 4


class Bracket(NamedTuple):
    start: int
    end: int  # after any punctuation that follows
    text: str  # without that punctuation
    guess: Guess

    @property
    def names_a_sound(self) -> bool:
        return self.text[0] in "<+" or _is_sound(self.text)


def find_brackets(text: str, in_cues: bool = False, start: int = 0) -> Iterator[Bracket]:
    """In subtitles, round brackets are for notes. In prose they are mostly read aloud."""
    for found in _BRACKET.finditer(text, start):
        yield Bracket(*found.span(), found[1], _guess(found[1], in_cues))


def _guess(bracket: str, in_cues: bool) -> Guess:
    if re.fullmatch(r"(?:[\[<]|\+\+)[^\W\d][\w-]*(?:[\]>]|\+\+)", bracket):
        return "noise"
    if bracket[0] not in "(*（" or bracket.startswith("(("):
        return "nothing"
    is_pause = re.fullmatch(r"\((?:\d?\.\d|\.+|\?+)\)", bracket)
    return "nothing" if _is_sound(bracket) or is_pause or in_cues else "words"


def _is_sound(bracket: str) -> bool:
    return bool(SOUND.search(bracket)) and len(bracket.split()) <= _FEW_WORDS
