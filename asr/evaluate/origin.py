"""A decode folder's report.json, which records what made the results and where each one belongs.

Version 1 had only the run's figures. Version 2 adds a `DecodeRecord` under the key `origin`.
"""

import hashlib
import json
from pathlib import Path
from typing import Any, Literal, Self

import msgspec

from asr.base.errors import InputError
from asr.base.files import reading, write_text
from asr.base.types import Seconds, StrPath

REPORT, FORMAT, VERSION = "report.json", "asr decode folder", 2


class Source(msgspec.Struct, frozen=True):
    """A model, an LM or a lexicon that a decode read."""

    path: str  # absolute
    digest: str

    @classmethod
    def of_file(cls, path: StrPath) -> Self:
        """A file with the SHA-256 of its bytes."""
        with Path(path).open("rb") as file:
            return cls(str(Path(path).absolute()), hashlib.file_digest(file, "sha256").hexdigest())


class Place(msgspec.Struct, frozen=True):
    """Where an utterance lies in its recording. Its word graph's times count from `start`."""

    file: str  # the first two columns of its lines in words.ctm
    channel: str
    start: Seconds
    end: Seconds


class RecordedDecision(msgspec.Struct, frozen=True):
    """The weights and the rule that chose the words from each graph."""

    lm_weight: float
    word_penalty: float
    posterior_scale: float
    rule: Literal["map", "posterior", "tfer", "consensus"]
    normalisation: float


def _installed_version() -> str:
    from importlib.metadata import version

    return version("wordgraph-asr")


class DecodeRecord(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed to repeat a decode, or to work on its word graphs."""

    asr_version: str = msgspec.field(default_factory=_installed_version)
    model: Source | None  # None for a model that was never stored, and for a combination
    lm: Source | None = None  # None for the model's own
    rescoring_lm: Source | None = None  # the last LM applied to the graphs, if it is not `lm`
    words: Source | None = None  # a lexicon of added words
    is_grammar: bool = False  # whether the graphs' LM allows only some sentences
    settings: dict[str, Any] = {}
    decision: RecordedDecision
    confidence: str = "calibrated"
    steps: tuple[str, ...] = ()  # the `asr lattice` commands that have changed the graphs since
    systems: tuple[str, ...] = ()  # the decodes that a combination was made from
    utterances: dict[str, Place]

    def __repr__(self) -> str:
        model = self.model.path if self.model else None
        return f"<DecodeRecord of {len(self.utterances)} utterances, model {model}>"

    def summary(self) -> dict[str, str]:
        """The facts that tell one result from another, as text by name."""
        sources = {"model": self.model, "lm": self.lm, "rescoring_lm": self.rescoring_lm}
        paths = {name: x.path for name, x in (sources | {"added_words": self.words}).items() if x}
        steps = {"steps": ", ".join(self.steps)} if self.steps else {}
        paths |= {"systems": ", ".join(self.systems)} if self.systems else {}
        return paths | {"decision": self.decision.rule, **steps, "asr_version": self.asr_version}


def write_report(folder: StrPath, record: DecodeRecord, **figures: Any) -> None:
    """Write a folder's report.json. `figures` are the run's, such as `cpu_seconds`."""
    report = {"format": FORMAT, "version": VERSION, **figures, "origin": record}
    content = json.dumps(msgspec.to_builtins(report), indent=2, ensure_ascii=False)
    write_text(Path(folder, REPORT), f"{content}\n")


def read_report(folder: StrPath) -> dict[str, Any]:
    """A decode folder's report.json of any version; empty if the folder has none of ours."""
    if not (path := Path(folder, REPORT)).is_file():
        return {}
    with reading(path) as file:
        content = file.read()
    try:
        report = json.loads(content)
    except (ValueError, RecursionError):
        if FORMAT.encode() in content:
            raise InputError("the file is damaged or truncated", path) from None
        return {}
    if not isinstance(report, dict) or report.get("format") != FORMAT:
        return {}
    if report.get("version") not in range(1, VERSION + 1):
        raise InputError(f"version {report.get('version')} needs a newer release of asr", path)
    return report


def read_record(folder: StrPath) -> DecodeRecord | None:
    """The record of a decode folder; None for version 1, and for other tools' folders."""
    try:
        return msgspec.convert(read_report(folder).get("origin"), DecodeRecord | None)
    except msgspec.ValidationError as error:
        raise InputError(f"its `origin` is damaged: {error}", Path(folder, REPORT)) from None
