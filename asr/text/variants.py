"""Other ways to say what `numbers.py` says in one way: digit by digit, in pairs, with "oh"."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby

from asr.text.readings import Reading, costlier, in_sequence, likeliest, said

Forms = Mapping[str, Callable[[str], str]]

_LONGEST = 24  # digits; a longer number has only its usual reading


class NumberVariants:
    """For any language: a number as a whole, digit by digit, in pairs or as a year."""

    def __init__(self, forms: Forms) -> None:
        self._forms = forms

    def __call__(self, form: str, text: str) -> list[Reading]:
        """The readings of a rule's slot, such as `{1:year}`. The form's own comes first."""
        usual = [said(self._forms[form](text))] if form in self._forms else []
        if len(text) > _LONGEST:
            return usual
        return likeliest([*usual, *self._others(form, text)])

    def _others(self, form: str, text: str) -> Iterator[Reading]:
        if form in ("integer", "digits", "year") and text.isdecimal():
            yield said(self._forms["integer"](text), 1)
            yield said(self._forms["digits"](text), 2)
            yield from costlier(self._in_pairs(text), 3)
            if len(text) == 4:
                yield said(self._forms["year"](text), 1)

    def _in_pairs(self, digits: str) -> list[Reading]:
        """Of an odd number of digits, the first or the last stands alone."""
        readings = in_sequence(map(self._pair, re.findall("..?", digits)))
        if len(digits) % 2 and len(digits) > 1:
            groups = [digits[0], *re.findall("..", digits[1:])]
            readings = [*in_sequence(map(self._pair, groups)), *costlier(readings, 1)]
        return readings

    def _pair(self, digits: str) -> list[Reading]:
        return [said(self._forms["digits" if digits[0] == "0" else "integer"](digits))]


class EnglishVariants(NumberVariants):
    def _others(self, form: str, text: str) -> Iterator[Reading]:
        match form:
            case "number" | "integer":
                yield from self._number(text)
            case "amount":  # of money or of a unit, which nobody reads digit by digit
                yield from self._number(text) if "." in text else self._quantity(text)
                yield from [said("a", 1)] * (text == "1")
            case "year":
                yield from costlier(self._number(text), 0.5)
            case "digits":
                yield from self._code("".join(filter(str.isdecimal, text)))
            case "pair":
                yield from costlier(self._pair(text), 0.5)
                yield said(self._forms["integer"](text), 2)
            case "ordinal":
                yield from _styled(self._forms["ordinal"](text))
            case "clock":
                yield from self._clock(*map(int, re.findall(r"\d+", text)[:2]))

    def _number(self, text: str) -> list[Reading]:
        whole, _, fraction = text.partition(".")
        if fraction:
            zero = [said("zero"), said("", 0.5), said("oh", 1), said("naught", 2)]
            before = zero if whole == "0" else self._quantity(whole)
            readings = in_sequence([before, [said("point")], self._code(fraction)])
            if fraction == "5" and whole != "0":
                readings += in_sequence([before, [said("and a half", 2)]])
            if len(fraction) == 2:  # a price or a time
                readings += costlier(in_sequence([before, self._pair(fraction)]), 2)
            return readings
        if "," in whole:
            return self._quantity(whole)
        is_code = whole.startswith("0") and len(whole) > 1
        code = costlier(self._code(whole), 0 if is_code else 1.5)
        return [*costlier(self._quantity(whole), 2 * is_code), *code]

    def _quantity(self, text: str) -> list[Reading]:
        digits = text.replace(",", "")
        readings = list(_styled(self._forms["integer"](digits)))
        if len(digits) == 4 and "0" not in digits[:2]:  # fifteen hundred and ten
            hundreds, rest = self._forms["integer"](digits[:2]), digits[2:].lstrip("0")
            rest = rest and self._forms["integer"](rest)
            readings += costlier(_styled(f"{hundreds} hundred {rest}"), 1.5 if rest else 0.5)
        if len(digits) in (3, 4) and digits[-2:] != "00":
            readings += costlier(self._in_pairs(digits), 1.5)
        return readings

    def _code(self, digits: str) -> list[Reading]:
        """As in a telephone number."""
        single = self._forms["digits"](digits)
        readings = [said(single), said(single.replace("zero", "oh"), 0.3)]
        if len(digits) < 2:
            return readings
        if 1 < digits.count("0") <= 4:
            mixed = (
                [said("zero"), said("oh")] if w == "zero" else [said(w)] for w in single.split()
            )
            readings += costlier(in_sequence(mixed), 3)
        runs = [(word, len(list(run))) for word, run in groupby(single.split())]
        repeats = {2: "double", 3: "triple"}
        doubled = " ".join(f"{repeats[n]} {w}" if n in repeats else f"{w} " * n for w, n in runs)
        readings += [said(doubled.replace("zero", "oh"), 2), said(doubled, 2.3)]
        readings += costlier(self._in_pairs(digits), 1.2)
        if zeros := re.fullmatch(r"(.*[1-9])(000?)", digits):
            scale = [said("hundred" if len(zeros[2]) == 2 else "thousand", 0.8)]
            readings += in_sequence([self._code(zeros[1]), scale])
        for tail in (2, 4):  # single digits, and then pairs
            if len(digits) > tail:
                parts = self._ones(digits[:-tail]), self._in_pairs(digits[-tail:])
                readings += costlier(in_sequence(parts), 2.5)
        if len(digits) <= 4 and digits[0] != "0":
            readings += costlier(_styled(self._forms["integer"](digits)), 2.5)
        return readings

    def _ones(self, digits: str) -> list[Reading]:
        single = self._forms["digits"](digits)
        return likeliest([said(single.replace("zero", "oh")), said(single, 0.5)])

    def _pair(self, digits: str) -> list[Reading]:
        if digits == "00":
            return [said("hundred"), *costlier(self._ones(digits), 1)]
        return self._ones(digits) if digits[0] == "0" else super()._pair(digits)

    def _clock(self, hour: int, minute: int = 0) -> Iterator[Reading]:
        def number(value: int) -> str:
            return self._forms["integer"](str(value))

        this, following = (number((hour + step - 1) % 12 + 1) for step in (0, 1))
        written = [said(this), said(number(hour), 0.5), said(self._forms["pair"](f"{hour:02}"), 2)]
        if not minute:
            yield from (said(this), said(f"{this} o'clock"))
            yield from in_sequence([written[1:], [said("hundred", 1), said("hundred hours", 2)]])
            if hour % 12 == 0:
                yield from (said("noon", 1 + (hour != 12)), said("midnight", 1 + (hour == 12)))
            return
        yield from in_sequence([written, self._pair(f"{minute:02}")])
        minutes = min(minute, 60 - minute)
        names = {15: ["quarter", "a quarter"], 30: ["half"]}
        for name in names.get(minutes, [number(minutes), f"{number(minutes)} minutes"]):
            if minute <= 30:
                yield from (said(f"{name} past {this}", 1), said(f"{name} after {this}", 3))
            else:
                yield from (said(f"{name} to {following}", 1), said(f"{name} till {following}", 3))


def _styled(number: str) -> Iterator[Reading]:
    """With and without "and", and with "a" or nothing for a first "one"."""
    tens = r"(?!(?:hundred|thousand|[a-z]+illion)(?:th)?\b)"
    with_and = re.sub(rf"\bhundred (?={tens}\w)", "hundred and ", number)
    with_and = re.sub(r"(thousand|illion) (?!.*(?:hundred|thousand|illion))", r"\1 and ", with_and)
    for text, cost in ((number, 0.0), (with_and.removesuffix("and "), 0.5)):
        yield said(text, cost)
        if re.match(r"one (hundred|thousand|\w+illion)", text):
            yield from (said(f"a {text[4:]}", cost + 0.7), said(text[4:], cost + 2.5))
