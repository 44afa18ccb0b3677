"""The bytes of a recording: a file, an entry of a Kaldi archive, or what a command wrote."""

import io
import re
import stat
import subprocess
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from asr.base.errors import InputError
from asr.base.inputs import note_input
from asr.base.types import Seconds
from asr.corpus.utterance import Recording

Splice: TypeAlias = Sequence[range | bytes]  # ranges of a file's bytes, and new bytes among them
Binary: TypeAlias = io.BufferedIOBase | io.RawIOBase

_SEARCHED = 1 << 20  # bytes at once


class ByteSource(NamedTuple):
    """It changes when the file does, so it is the key for what is cached about a recording."""

    place: Path | str
    offset: int | None = None
    stamp: tuple[int, ...] = ()

    @classmethod
    def of(cls, recording: Recording) -> "ByteSource":
        if isinstance(place := recording.source, str):
            return cls(place)
        try:
            facts = place.stat()
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"cannot be read: {reason}", place) from None
        if not stat.S_ISREG(facts.st_mode):
            raise InputError("is no regular file; `asr transcribe -` reads a pipe", place)
        note_input(facts)
        stamp = facts.st_dev, facts.st_ino, facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns
        return cls(place, recording.offset, stamp)

    @property
    def suffix(self) -> str:
        return self.place.suffix.lower() if isinstance(self.place, Path) else ""

    @contextmanager
    def open(self) -> Iterator[Binary]:
        if isinstance(self.place, str):
            yield io.BytesIO(_output_of(self.place))
            return
        try:
            with self.place.open("rb") as file:
                if self.offset is None:
                    yield file
                else:
                    size = 8 + int.from_bytes(read_at(file, self.offset + 4, 4), "little")
                    end = min(self.offset + size, size_of(file))
                    yield Spliced(file, [range(self.offset, end)])
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror or error}", self.place) from None

    def damage(self, state: str, read: Seconds, stated: Seconds | None) -> InputError:
        """The error for audio that is "truncated" or "damaged"."""
        amount = f"{max(read, 0):.2f} s{f' of {stated:.2f} s' if stated else ''} can be read"
        return InputError(f"the audio is {state}: only {amount}", self.place)


class Spliced(io.RawIOBase):
    """A read-only file made of parts of another, so that a repair copies nothing."""

    def __init__(self, file: Binary, splice: Splice, name: str = "") -> None:
        self._file, self._splice, self._position = file, splice, 0
        self._starts = [0, *accumulate(map(len, splice))]
        self.name = name

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max((0, self._position, self._starts[-1])[whence] + offset, 0)
        return self._position

    def readinto(self, buffer: Any) -> int:
        view, done = memoryview(buffer), 0
        while done < len(view) and self._position < self._starts[-1]:
            number = bisect_right(self._starts, self._position) - 1
            part = self._splice[number][self._position - self._starts[number] :][: len(view) - done]
            data = part if isinstance(part, bytes) else read_at(self._file, part.start, len(part))
            if not data:
                break
            view[done : done + len(data)] = data
            done, self._position = done + len(data), self._position + len(data)
        return done


def read_at(file: Binary, position: int, size: int) -> bytes:
    file.seek(position)
    return file.read(size) or b""


def search(file: Binary, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, re.Match[bytes]]]:
    """Yield (place in the file, match) for a pattern of up to 32 bytes."""
    for base in range(0, size_of(file), _SEARCHED):
        matches = pattern.finditer(read_at(file, base, _SEARCHED + 32))
        yield from ((base + each.start(), each) for each in matches if each.start() < _SEARCHED)


def size_of(file: Binary) -> int:
    return file.seek(0, io.SEEK_END)


@lru_cache(maxsize=4)  # the segments of a recording come one after another
def _output_of(command: str) -> bytes:
    done = subprocess.run(command, shell=True, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        stderr = " ".join(done.stderr.decode(errors="replace").split())[-500:]
        raise InputError(f"the command `{command}` failed with status {done.returncode}: {stderr}")
    return done.stdout
