"""The words of each utterance, from a corpus, a decode folder, a text file or a trn file."""

import re
from pathlib import Path

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.base.types import StrPath
from asr.evaluate.plain import plain_words

_TRN_ID = re.compile(r"\(([^()]+)\)$")


def read_transcripts(path: StrPath, encoding: str = "utf-8") -> dict[str, list[str]]:
    """Map each utterance's id to its words, made comparable by `plain_words`."""
    path = Path(path)
    if (path / "text").is_file():
        path /= "text"
    if path.is_dir() or {".fileids", ".tsv", ".jsonl", ".json"}.intersection(path.suffixes):
        from asr.corpus.layouts import read_corpus

        utterances = read_corpus(path, encoding=encoding).utterances
        return {each.id: plain_words(each.text) for each in utterances if each.text is not None}
    lines = list(read_lines(path, encoding))
    is_trn = all(_TRN_ID.search(line) for _, line in lines)
    transcripts = {}
    for number, line in lines:
        if is_trn:
            text, _, name = line[:-1].rpartition("(")
        else:
            name = line.split()[0]
            text = line.removeprefix(name)
        if name in transcripts:
            raise InputError(f"the id {name} occurs twice", path, number)
        transcripts[name] = plain_words(text)
    return transcripts
