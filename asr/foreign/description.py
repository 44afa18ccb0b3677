"""What must be known about a foreign model besides its parameters."""

import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from asr.base.errors import InputError
from asr.frontend.mfcc import MfccSettings


class Features(NamedTuple):
    """One way in which the model's frames may have been made."""

    mfcc: MfccSettings
    columns: tuple[int, ...]  # those of our frames that it had


class Description(NamedTuple):
    tool: str  # such as "MFA 3.3.9"
    phones: Mapping[str, int]  # with their suffixes for word position
    silence: str  # the phone of optional pauses
    noise: str  # the phone of unknown words
    features: tuple[Features, ...]  # the first that fits the model's sizes is taken
    matrix_file: str  # of the LDA matrix, if the model has one
    splice: tuple[int, int] | None = None  # frames before and after; by default as many as fit
    derivative_reach: int = 2
    pause_probability: float = 0.5
    language: str | None = None
    training_data: Mapping[str, Any] = {}


def kaldi_mfcc(rate: float, step_ms: float, window_ms: float, **others: Any) -> MfccSettings:
    """Settings whose step and window are whole samples, rounded down as Kaldi rounds them.

    `high` may be 0 or less, which counts down from half the rate.
    """
    if not (1000 <= rate <= 192000 and rate % 1 == 0 and 1 <= step_ms <= window_ms <= 200):
        raise InputError("the features need 1,000 to 192,000 Hz, and step <= window <= 200 ms")
    step, window = (int(rate * each / 1000 + 1e-6) / rate for each in (step_ms, window_ms))
    high = others.pop("high")
    high = high if high > 0 else rate / 2 + high
    return MfccSettings(int(rate), step, window, high=high, normalise_over="all", **others)


def parse_symbols(text: str, path: Path) -> dict[str, int]:
    """A table such as phones.txt, without epsilon and disambiguation symbols."""
    symbols = {}
    for number, line in enumerate(unicodedata.normalize("NFC", text).splitlines(), 1):
        match line.split():
            case [name, value] if value.isdecimal() and len(value) < 9:
                symbols[name] = int(value)
            case [_, *_]:
                raise InputError("a line needs a phone and its number", path, number)
    return {name: value for name, value in symbols.items() if value and name[0] != "#"}
