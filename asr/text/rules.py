"""A language's rules for reading text aloud, from the data under `lm/`."""

import re
import tomllib
from functools import cache
from typing import Any, NamedTuple

from asr.base.errors import InputError
from asr.base.files import data_path
from asr.text.numbers import number_forms
from asr.text.readings import Reading, costlier, in_sequence, likeliest, said
from asr.text.variants import EnglishVariants, NumberVariants

_CONTEXT = 32  # characters that a rule can look back
_NAME = re.compile(r"%([a-z_]+)%")
_SLOT = re.compile(r"\{(\d)(?::(\w+))?(?::(\d))?\}")
_CHOICE = re.compile(r"\(([^()]*)\)")
_STEP = 0.5  # nats by which each further way to say something is less likely
_OUTRANKED = 3.0  # nats for a rule that matches, but comes after the one that decides
# A match may not end inside a word or a number.
_BOUNDARY = r"(?:(?![^\W_])|(?<![^\W_]))"
# Marks between digits differ by language, so only plain integers are read without rules.
_GENERIC_RULES = [
    {"match": r"(\d++(?:[.,:]\d++)++)", "say": "{1}"},
    {"match": r"(\d++)", "say": "{1:integer}"},
    {"match": r"(\d++)[.,:](\d++)", "also": ["{1:integer} {2:integer}"]},
    {"match": r"(\d\d?)", "also": ["{1:ordinal}"], "cost": 2},
]


@cache
def language_data(language: str) -> dict[str, Any]:
    """The rules for a code such as `en` or `en-GB`; none for a language that has no file."""
    if not (code := re.fullmatch(r"([a-z]{2,3})([-_]\w+)?", language.lower())):
        raise InputError(f"{language!r} is not a language code such as en or de")
    path = data_path(f"lm/{code[1]}.toml")
    return {"code": code[1]} | (tomllib.loads(path.read_text("utf-8")) if path.is_file() else {})


class _Rule(NamedTuple):
    match: str  # patterns are compiled when first needed, as most texts need few
    say: str  # the usual reading; empty if the rule only adds others
    also: list[str]
    cost: float
    after: str
    not_after: str


class Rules:
    """The first rule that matches at a place decides how it is read."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.openers = frozenset(data.get("openers", "").split())
        self.leaders = frozenset(data.get("leaders", "").split())
        self._tables: dict[str, dict[str, str]] = data.get("tables", {})
        self._keys = set().union(*self._tables.values())
        self._forms = number_forms(data["code"], data.get("unspoken_in_numbers", ()))
        self.numbers = (EnglishVariants if data["code"] == "en" else NumberVariants)(self._forms)
        self._patterns = dict(data.get("patterns", {}))
        for name, keys in [*self._tables.items(), ("opener", self.openers)]:
            self._patterns[name] = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
        self._all_rules = [
            _Rule(
                self._filled(rule["match"], _BOUNDARY),
                rule.get("say", ""),
                rule.get("also", []),
                rule.get("cost", 0),
                self._filled(rule["after"], "$") if "after" in rule else "",
                self._filled(rule["not_after"], "$") if "not_after" in rule else "",
            )
            for rule in data.get("rules", _GENERIC_RULES)
        ]
        self._rules = [rule for rule in self._all_rules if rule.say]
        self._any = _compiled("|".join(rule.match for rule in self._rules))

    def may_concern(self, word: str) -> bool:
        """Whether a rule may read a word of letters alone, here or with what follows it."""
        return word.lower() in self._keys or bool(self._any.match(word))

    def read(self, text: str, at: int) -> tuple[str, int] | None:
        """The spoken form of what starts at text[at], and where it ends."""
        if not self._any.match(text, at):
            return None
        before = text[max(at - _CONTEXT, 0) : at]
        for rule in self._rules:
            if (
                (found := _compiled(rule.match).match(text, at))
                and found.end() > at
                and (not rule.after or _compiled(rule.after).search(before))
                and not (rule.not_after and _compiled(rule.not_after).search(before))
            ):
                return self._say(rule.say, found), found.end()
        return None

    def readings(self, item: str) -> list[Reading]:
        """Every way in which a rule that needs no context reads the whole of `item`."""
        readings, is_outranked = [], False
        for rule in self._all_rules:
            if not rule.after and (found := _compiled(rule.match).fullmatch(item)):
                cost = rule.cost + (_OUTRANKED if rule.say and is_outranked else 0)
                is_outranked |= bool(rule.say)
                for rank, template in enumerate(filter(None, [rule.say, *rule.also])):
                    readings += costlier(self._expand(template, found), cost + _STEP * rank)
        return likeliest(readings)

    def _expand(self, template: str, found: re.Match[str]) -> list[Reading]:
        if choice := _CHOICE.search(template):
            before, after = template[: choice.start()], template[choice.end() :]
            return likeliest(
                reading
                for rank, option in enumerate(choice[1].split("|"))
                for reading in costlier(self._expand(before + option + after, found), _STEP * rank)
            )
        slots = ((_SLOT.fullmatch(part), part) for part in template.split())
        return in_sequence(
            self._ways(slot, found) if slot else [said(part)] for slot, part in slots
        )

    def _ways(self, slot: re.Match[str], found: re.Match[str]) -> list[Reading]:
        text, form = found[int(slot[1])], slot[2] or ""
        if form not in self._tables:
            return self.numbers(form, text)
        if text.lower() not in self._tables[form]:
            return []
        others = self._tables[form][text.lower()].split("|")  # a five dollar bill
        return likeliest([said(self._slot(slot, found)), *(said(each, 2) for each in others)])

    def _say(self, template: str, found: re.Match[str]) -> str:
        return _SLOT.sub(lambda slot: self._slot(slot, found), template)

    def _slot(self, slot: re.Match[str], found: re.Match[str]) -> str:
        text, form = found[int(slot[1])], slot[2] or ""
        if form not in self._tables:
            return self._forms[form](text)
        choices = self._tables[form].get(text.lower(), text).split("|")
        is_one = slot[3] and found[int(slot[3])].lstrip("0") == "1"
        return choices[0 if is_one else -1]

    def _filled(self, pattern: str, ending: str) -> str:
        while _NAME.search(pattern):
            pattern = _NAME.sub(lambda name: f"(?:{self._patterns[name[1]]})", pattern)
        return f"(?:{pattern}){ending}"


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)
