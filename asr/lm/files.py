"""Loading and saving language models in every format."""

import re
from pathlib import Path

from asr.base.compression import plain_name
from asr.base.errors import InputError
from asr.base.files import peek, read_blocks
from asr.base.store import is_store
from asr.base.types import StrPath
from asr.lm.arpa_reader import DATA_LINE, read_arpa
from asr.lm.arpa_writer import write_arpa
from asr.lm.automaton import UNKNOWN, LanguageModel
from asr.lm.binary import read_binary, write_binary
from asr.lm.grammar import phrase_lm
from asr.lm.jsgf import SUFFIXES, read_jsgf
from asr.lm.lists import read_list
from asr.lm.tokens import number_text

MAX_PHRASE_WORDS = 500_000
_PHRASE_SUFFIXES = (".txt", ".list", ".phrases", ".csv", ".tsv", ".md")
_JSGF_START = re.compile(r"\W*(#JSGF|grammar \S+;)")


def load_lm(path: StrPath, encoding: str = "utf-8") -> LanguageModel:
    """Load the binary form, ARPA, JSGF, or a phrase list with a name such as `.txt` or `.csv`."""
    if is_store(path):
        return read_binary(path)
    suffix = Path(plain_name(Path(path))).suffix.lower()
    if suffix in SUFFIXES or peek(path, 5) == b"#JSGF":  # its header may name another encoding
        return read_jsgf(path, encoding)
    _, head = next(read_blocks(path, encoding), (1, ""))
    if _JSGF_START.match(head):
        return read_jsgf(path, encoding)
    if suffix in _PHRASE_SUFFIXES and not DATA_LINE.search(head):
        return read_phrases(path, encoding)
    return read_arpa(path, encoding)


def read_phrases(path: StrPath, encoding: str = "utf-8", repeat: bool = False) -> LanguageModel:
    """A grammar from a file with a phrase a line."""
    tokens = number_text(["\n".join([*read_list(path, encoding), ""])])
    if not 0 < tokens.counts[UNKNOWN:].sum() <= MAX_PHRASE_WORDS:
        hint = "`asr lm train` makes a model from a longer text"
        raise InputError(f"a phrase list has from 1 to {MAX_PHRASE_WORDS:,} words; {hint}", path)
    return phrase_lm(tokens.sentences(), repeat)


def save_lm(lm: LanguageModel, path: StrPath) -> None:
    """Write ARPA if the name ends in `.arpa`, compressed or not, and else the binary form."""
    if not isinstance(lm, LanguageModel):
        raise InputError(f"expected a LanguageModel and then a path, not {type(lm).__name__}")
    name = Path(path).name.lower()
    plain = plain_name(Path(name))
    if plain.endswith(".arpa"):
        write_arpa(lm, path)
    elif plain != name:
        raise InputError("the binary form is not compressed, so that it maps; try .arpa.gz", path)
    else:
        write_binary(lm, path)
