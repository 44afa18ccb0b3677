"""Loading and saving language models in every format."""

from pathlib import Path

from asr.base.store import is_store
from asr.base.types import StrPath
from asr.lm.automaton import LanguageModel
from asr.lm.binary import read_binary, write_binary


def load_lm(path: StrPath, encoding: str = "utf-8") -> LanguageModel:
    if is_store(path):
        return read_binary(path)
    from asr.lm.arpa_reader import read_arpa

    return read_arpa(path, encoding)


def save_lm(lm: LanguageModel, path: StrPath) -> None:
    """Write ARPA if the name ends in `.arpa`, compressed or not, and else the binary form."""
    if ".arpa" in Path(str(path).lower()).suffixes[-2:]:
        from asr.lm.arpa_writer import write_arpa

        write_arpa(lm, path)
    else:
        write_binary(lm, path)
