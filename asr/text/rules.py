"""A language's rules for reading text aloud, from the data under `lm/`."""

import re
import tomllib
from functools import cache
from typing import Any, NamedTuple

from asr.base.errors import InputError
from asr.base.files import data_path
from asr.text.numbers import number_forms

_CONTEXT = 32  # characters that a rule can look back
_NAME = re.compile(r"%([a-z_]+)%")
_SLOT = re.compile(r"\{(\d)(?::(\w+))?(?::(\d))?\}")
# A match may not end inside a word or a number.
_BOUNDARY = r"(?:(?![^\W_])|(?<![^\W_]))"
# Marks between digits differ by language, so only plain integers are read without rules.
_GENERIC_RULES = [
    {"match": r"(\d++(?:[.,:]\d++)++)", "say": "{1}"},
    {"match": r"(\d++)", "say": "{1:integer}"},
]


@cache
def language_data(language: str) -> dict[str, Any]:
    """The rules for a code such as `en` or `en-GB`; none for a language that has no file."""
    if not (code := re.fullmatch(r"([a-z]{2,3})([-_]\w+)?", language.lower())):
        raise InputError(f"{language!r} is not a language code such as en or de")
    path = data_path(f"lm/{code[1]}.toml")
    return {"code": code[1]} | (tomllib.loads(path.read_text("utf-8")) if path.is_file() else {})


class _Rule(NamedTuple):
    match: re.Pattern[str]
    say: str
    after: re.Pattern[str] | None
    not_after: re.Pattern[str] | None


class Rules:
    """The first rule that matches at a place decides how it is read."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.openers = frozenset(data.get("openers", "").split())
        self.leaders = frozenset(data.get("leaders", "").split())
        self._tables: dict[str, dict[str, str]] = data.get("tables", {})
        self._keys = set().union(*self._tables.values())
        self._forms = number_forms(data["code"], data.get("unspoken_in_numbers", ()))
        self._patterns = dict(data.get("patterns", {}))
        for name, keys in [*self._tables.items(), ("opener", self.openers)]:
            self._patterns[name] = "|".join(map(re.escape, sorted(keys, key=len, reverse=True)))
        self._rules = [
            _Rule(
                self._compile(rule["match"], _BOUNDARY),
                rule["say"],
                self._compile(rule["after"], "$") if "after" in rule else None,
                self._compile(rule["not_after"], "$") if "not_after" in rule else None,
            )
            for rule in data.get("rules", _GENERIC_RULES)
        ]
        self._any = re.compile("|".join(rule.match.pattern for rule in self._rules), re.IGNORECASE)

    def may_concern(self, word: str) -> bool:
        """Rules for a word of letters alone look it up in a table, or need nothing after it."""
        return word.lower() in self._keys or bool(self._any.match(word))

    def read(self, text: str, at: int) -> tuple[str, int] | None:
        """The spoken form of what starts at text[at], and where it ends."""
        if not self._any.match(text, at):
            return None
        before = text[max(at - _CONTEXT, 0) : at]
        for rule in self._rules:
            if (
                (found := rule.match.match(text, at))
                and found.end() > at
                and (not rule.after or rule.after.search(before))
                and not (rule.not_after and rule.not_after.search(before))
            ):
                return self._say(rule.say, found), found.end()
        return None

    def _say(self, template: str, found: re.Match[str]) -> str:
        def fill(slot: re.Match[str]) -> str:
            text, form = found[int(slot[1])], slot[2] or ""
            if form not in self._tables:
                return self._forms[form](text)
            choices = self._tables[form].get(text.lower(), text).split("|")
            is_one = slot[3] and found[int(slot[3])].lstrip("0") == "1"
            return choices[0 if is_one else -1]

        return _SLOT.sub(fill, template)

    def _compile(self, pattern: str, ending: str) -> re.Pattern[str]:
        while _NAME.search(pattern):
            pattern = _NAME.sub(lambda name: f"(?:{self._patterns[name[1]]})", pattern)
        return re.compile(f"(?:{pattern}){ending}", re.IGNORECASE)
