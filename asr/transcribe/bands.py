"""Choosing between a model and its narrowband companion."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar

from asr.base.types import StrPath
from asr.recognize.model import MANIFEST, Model, load_model
from asr.recognize.model.bundle import NARROWBAND, bundled_model

Tool = TypeVar("Tool")

_WIDEBAND_RATE = 14_400  # what a model of 16 kHz audio accepts


class Bands(Generic[Tool]):
    """What `prepare` makes of the model for each bandwidth, made once and only when needed."""

    def __init__(self, model: StrPath | Model | None, prepare: Callable[[Model], Tool]) -> None:
        self._prepare, self._lock = prepare, threading.Lock()
        self._tools: dict[bool, Tool] = {}
        self._narrow: Path | None = None
        if not isinstance(model, Model):
            folder = bundled_model() if model is None else Path(model)
            model = load_model(folder)
            if (folder / NARROWBAND / MANIFEST).is_file():
                self._narrow = folder / NARROWBAND
        self._tools[False] = prepare(model)

    def is_narrow(self, rate: int) -> bool:
        return self._narrow is not None and rate < _WIDEBAND_RATE

    def __getitem__(self, rate: int) -> Tool:
        narrow = self.is_narrow(rate)
        with self._lock:
            if narrow not in self._tools and self._narrow:
                self._tools[narrow] = self._prepare(load_model(self._narrow))
            return self._tools[narrow]
