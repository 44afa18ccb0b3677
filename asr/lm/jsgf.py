"""The JSpeech Grammar Format (W3C note, 5 June 2000). Tags are read and ignored."""

import re
from contextlib import suppress
from pathlib import Path

from asr.base.errors import InputError
from asr.base.files import peek, read_text
from asr.base.types import StrPath
from asr.lm.automaton import LanguageModel
from asr.lm.grammar import Choice, Expansion, Reference, Repeat, compile_grammar

SUFFIXES = (".gram", ".jsgf")
_MAX_DEPTH = 100
_HEADER_ENCODING = re.compile(rb"#JSGF[ \t]+[^\s;]+[ \t]+([\w-]+)")
# Headers use Java's names for encodings, and Python knows all but a few of those.
_JAVA_ENCODINGS = {"jis": "iso2022_jp", "windows-31j": "cp932", "ms874": "cp874"}
_TOKEN = re.compile(
    r"""(?P<skip> \s+ | //[^\n]* | /\*.*?\*/ | \#JSGF[^;\n]*;? | \{(?:[^\\}]|\\.)*+\} )
    | <(?P<rule> [^<>\s]+ )>
    | /(?P<weight> [^/\n*]* )/
    | "(?P<quoted> (?:[^\\"\n]|\\.)*+ )"
    | (?P<word> [^\s;=|*+<>()\[\]{}/"]+ )
    | (?P<mark> [;=|*+()\[\]] )
    | (?P<stray> . )""",
    re.VERBOSE | re.DOTALL,
)
_WEIGHT = re.compile(r"\s*((?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)[fFdD]?\s*")
_SPECIAL: dict[str, Expansion] = {"NULL": (), "VOID": Choice((), ())}


def read_jsgf(path: StrPath, encoding: str = "utf-8", rule: str | None = None) -> LanguageModel:
    """Accept what `rule` does, or by default any public rule. Imports are found beside the file."""
    main = _Grammar(Path(path), encoding)
    rules, grammars, waiting = dict(_SPECIAL), {main.name: main}, [main]
    for grammar in waiting:
        for name in sorted(grammar.needs() - grammars.keys()):
            file = _locate(name, grammar.path)
            grammars[name] = _Grammar(file, encoding, name)
            waiting.append(grammars[name])
    for grammar in waiting:
        rules |= grammar.linked(grammars)
    if rule is not None and rule not in main.rules:
        raise InputError(f"there is no rule <{rule}>", path)
    roots = [Reference(f"{main.name}.{name}") for name in ([rule] if rule else main.public)]
    if not roots:
        raise InputError("the grammar has no public rule", path)
    try:
        return compile_grammar(Choice(roots, [1] * len(roots)), rules)
    except InputError as error:
        raise InputError(str(error), path) from None


def _locate(name: str, importer: Path) -> Path:
    if re.fullmatch(r"[\w$-]{1,99}(\.[\w$-]{1,99}){0,9}", name):
        for stem in (name.replace(".", "/"), name, name.rpartition(".")[2]):
            for suffix in SUFFIXES:
                if (path := importer.parent / (stem + suffix)).is_file():
                    return path
    raise InputError(f"needs the grammar {name}, which is not beside it", importer)


def _read_text(path: Path, encoding: str) -> str:
    """Read the file in the encoding that its header names, or failing that in `encoding`."""
    if declared := _HEADER_ENCODING.match(peek(path, 200)):
        name = declared[1].decode().lower()
        with suppress(LookupError, InputError):
            return read_text(path, _JAVA_ENCODINGS.get(name, name))
    return read_text(path, encoding)


class _Grammar:
    """One file, parsed by recursive descent."""

    def __init__(self, path: Path, encoding: str, name: str | None = None) -> None:
        self.path, self.name = path, name or path.stem
        self.rules: dict[str, Expansion] = {}
        self.public: list[str] = []
        self._imports: list[tuple[str, str]] = []  # (grammar, rule or *)
        self._references: dict[str, int] = {}  # as written, with an offset for messages
        self._source = _read_text(path, encoding)
        self._tokens = (t for t in _TOKEN.finditer(self._source) if t.lastgroup != "skip")
        self._kind, self._text, self._offset = "", "", 0
        self._next()
        if self._accept("grammar", "word"):
            declared = self._expect("word", "the grammar's name")
            self.name = name or declared
            self._end()
        while self._kind != "end":
            self._statement()

    def needs(self) -> set[str]:
        """The other grammars that this one names."""
        imported = {grammar for grammar, _ in self._imports}
        short = {grammar.rpartition(".")[2] for grammar in (self.name, *imported)}
        return imported | {name.rpartition(".")[0] for name in self._references} - {"", *short}

    def linked(self, grammars: dict[str, "_Grammar"]) -> dict[str, Expansion]:
        """The rules under their full names, and what each reference to another name stands for."""
        rules = {f"{self.name}.{name}": body for name, body in self.rules.items()}
        for name, offset in self._references.items():
            if name not in self.rules:
                rules[f"{self.name}.{name}"] = Reference(self._resolve(name, offset, grammars))
        return rules

    def _resolve(self, name: str, offset: int, grammars: dict[str, "_Grammar"]) -> str:
        owner, _, rule = name.rpartition(".")
        if owner:
            sources = {g for g in grammars if owner in (g, g.rpartition(".")[2])}
        else:
            sources = {grammar for grammar, wanted in self._imports if wanted in ("*", rule)}
        found = [
            g for g in sources if rule in (self.rules if g == self.name else grammars[g].public)
        ]
        if len(found) != 1:
            fault = "is in several grammars" if found else "is not defined, or is not public"
            raise self._error(f"<{name}> {fault}", offset)
        return f"{found[0]}.{rule}"

    def _statement(self) -> None:
        if self._accept("import", "word"):
            grammar, _, rule = self._expect("rule", "<grammar.rule>").rpartition(".")
            self._imports.append((grammar, rule))
        else:
            is_public, offset = self._accept("public", "word"), self._offset
            name = self._expect("rule", "a rule such as <name> = words;")
            if name in self.rules or name in _SPECIAL:
                raise self._error(f"<{name}> is already defined", offset)
            self._expect("mark", "=", "=")
            self.rules[name] = self._alternatives(0)
            self.public += [name] * is_public
        self._end()

    def _alternatives(self, depth: int) -> Expansion:
        if depth > _MAX_DEPTH:
            raise self._error(f"brackets are nested more than {_MAX_DEPTH} deep")
        options: list[Expansion] = []
        weights = []
        while not options or self._accept("|"):
            weights.append(self._weight() if self._kind == "weight" else 1.0)
            sequence = [self._item(depth)]
            while self._kind in ("word", "quoted", "rule") or self._text in ("(", "["):
                sequence.append(self._item(depth))
            options.append(sequence)
        return Choice(options, weights)

    def _weight(self) -> float:
        number = _WEIGHT.fullmatch(self._text[:40])
        if not number or float(number[1]) > 1e30:
            raise self._error("a weight is a number of at least 0, such as /2.5/")
        self._next()
        return float(number[1])

    def _item(self, depth: int) -> Expansion:
        item: Expansion
        if self._accept("("):
            item = self._alternatives(depth + 1)
            self._expect("mark", ")", ")")
        elif self._accept("["):
            item = Choice([self._alternatives(depth + 1), ()], [1, 1])
            self._expect("mark", "]", "]")
        elif self._kind == "rule":
            if self._text not in _SPECIAL:
                self._references.setdefault(self._text, self._offset)
            item = Reference(("" if self._text in _SPECIAL else f"{self.name}.") + self._next())
        elif self._kind == "quoted":
            item = re.sub(r"\\(.)", r"\1", self._next()).split()
        else:
            item = self._expect("word", "a word, a <rule> or a bracket")
        while self._kind == "mark" and self._text in "+*":
            item = Repeat(item) if self._next() == "+" else Choice([Repeat(item), ()], [1, 1])
        return item

    def _next(self) -> str:
        """Move on, and return the text of the token that is passed."""
        passed, token = self._text, next(self._tokens, None)
        self._kind, self._text = "end", ""
        if token and token.lastgroup:
            self._kind, self._text = token.lastgroup, token[token.lastgroup]
            self._offset = token.start()
        return passed

    def _accept(self, text: str, kind: str = "mark") -> bool:
        if found := (self._kind, self._text) == (kind, text):
            self._next()
        return found

    def _expect(self, kind: str, description: str, text: str | None = None) -> str:
        if self._kind != kind or text not in (None, self._text):
            found = "the end of the file" if self._kind == "end" else repr(self._text[:40])
            raise self._error(f"expected {description} but found {found}")
        return self._next()

    def _end(self) -> None:
        self._expect("mark", ";", ";")

    def _error(self, message: str, offset: int | None = None) -> InputError:
        line = self._source.count("\n", 0, self._offset if offset is None else offset) + 1
        return InputError(message, self.path, line)
