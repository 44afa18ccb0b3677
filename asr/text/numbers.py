"""Numbers as words."""

import re
from collections.abc import Callable, Collection
from functools import lru_cache

_LONGEST = 15  # digits; longer numbers are read one digit at a time
_ROMAN = {"i": 1, "v": 5, "x": 10, "l": 50, "c": 100}


@lru_cache(maxsize=1 << 14)
def _spell(number: int, language: str, form: str) -> tuple[str, ...]:
    from num2words import num2words

    try:
        words = num2words(number, lang=language, to=form)
    except (NotImplementedError, OverflowError, KeyError):  # it lacks the language or the size
        return (str(number),)
    return tuple(re.split(r"[\s,-]+", words))


def number_forms(language: str, unspoken: Collection[str]) -> dict[str, Callable[[str], str]]:
    """The ways in which a rule may read what it matches, by name."""

    def spell(number: int, form: str = "cardinal") -> str:
        return " ".join(word for word in _spell(number, language, form) if word not in unspoken)

    def digits(text: str) -> str:
        return " ".join(spell(int(digit)) for digit in text if digit.isdecimal())

    def whole(text: str, form: str = "cardinal") -> str:
        text = text.replace(",", "")
        return digits(text) if len(text) > _LONGEST else spell(int(text), form)

    def number(text: str) -> str:
        integer, _, fraction = text.partition(".")
        return f"{whole(integer)} point {digits(fraction)}" if fraction else whole(integer)

    def roman(text: str) -> int:
        values = [_ROMAN[letter] for letter in text.lower()]
        return sum(
            -v if v < after else v for v, after in zip(values, [*values[1:], 0], strict=True)
        )

    return {
        "": str,
        "letters": lambda text: text.replace(".", " "),
        "digits": digits,
        "integer": whole,
        "ordinal": lambda text: whole(text, "ordinal"),
        "year": lambda text: whole(text, "year"),
        "roman": lambda text: spell(roman(text)),
        "roman_ordinal": lambda text: spell(roman(text), "ordinal"),
        # These hold English words.
        "number": number,
        "amount": number,
        "pair": lambda text: "oh " * text.startswith("0") + whole(text),
        "decade": lambda text: re.sub("y$", "ie", whole(text, "year")) + "s",
    }
