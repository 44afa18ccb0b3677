"""The bundled model: one small archive, which first use unpacks into an ordinary model folder.

The archive holds the folder's files, but the LM as plain n-grams, which compress far better than
its automaton. The narrowband model leaves out the files that it shares with the wideband one.
"""

import atexit
import hashlib
import logging
import lzma
import shutil
import threading
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import numpy as np

from asr.base import interrupts
from asr.base.errors import InputError
from asr.base.files import data_path, writing
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import Ints
from asr.lm.automaton import LanguageModel
from asr.lm.files import load_lm, save_lm
from asr.lm.ngrams import Level, Ngrams, find_suffixes, to_lm, to_ngrams
from asr.recognize.model.cache import cache_folder

log = logging.getLogger(__name__)

ARCHIVE = data_path("models/english.zip")
NARROWBAND = "narrowband"  # a model inside a model's folder, for audio at low rates
COST_STEP = 1 / 8  # to which the archive rounds the LM's costs

_FORMAT = Format("packed language model", 1)
_LM, _NGRAMS = "lm.bin", "ngrams.bin"
_SHARED = _LM, "lexicon.bin", "g2p.bin", "vocabulary.bin"
_unpacking = threading.Lock()


def bundled_model() -> Path:
    """The folder of the bundled US English model, which serves wherever a model is asked for."""
    with _unpacking:
        return unpacked(ARCHIVE, cache_folder())


def unpacked(archive: Path, parent: Path) -> Path:
    with _opened(archive) as members:
        listing = [(each.filename, each.CRC) for each in members.infolist()]
    folder = parent / f"{archive.stem}-{hashlib.sha256(repr(listing).encode()).hexdigest()[:12]}"
    try:
        if not folder.is_dir():
            _unpack(archive, folder)
    except OSError as error:
        return _unpacked_for_now(archive, parent, error.strerror)
    return folder


@contextmanager
def _opened(archive: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(archive) as members:
            yield members
    except (FileNotFoundError, EOFError, RuntimeError, zipfile.BadZipFile, lzma.LZMAError):
        raise InputError("the bundled model is missing or damaged; reinstall", archive) from None


@cache
def _unpacked_for_now(archive: Path, parent: Path, reason: str) -> Path:
    log.warning("Cannot write to %s (%s); set ASR_CACHE to start faster", parent, reason)
    atexit.register((until_exit := ExitStack()).close)
    temporary = until_exit.enter_context(interrupts.scratch())
    _unpack(archive, temporary / archive.stem)
    return temporary / archive.stem


def _unpack(archive: Path, folder: Path) -> None:
    """The folder appears whole or not at all, also when two processes race."""
    with interrupts.draft(folder.parent, is_folder=True) as temporary:
        log.info("Unpacking the bundled model into %s", folder)
        draft = Path(temporary, "model")
        with _opened(archive) as members:
            members.extractall(draft)
        parts = _parts(draft)
        save_lm(_read_ngrams(parts / _NGRAMS), parts / _LM)
        (parts / _NGRAMS).unlink()
        for name in _SHARED:
            shutil.copyfile(parts / name, _parts(draft / NARROWBAND) / name)
        try:
            draft.rename(folder)
        except OSError:
            if not folder.is_dir():
                raise


def pack(folder: Path, archive: Path) -> None:
    """Archive a model and the narrowband model inside it. They must have the same words."""
    parts, narrow = _parts(folder), _parts(folder / NARROWBAND)
    with (
        interrupts.scratch() as temporary,
        writing(archive) as file,
        zipfile.ZipFile(file, "w") as members,
    ):
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            if path.parent == narrow and path.name in _SHARED:
                if path.read_bytes() != (parts / path.name).read_bytes():
                    raise InputError("differs from the wideband model's", path)
                continue
            name = path.relative_to(folder)
            if path == parts / _LM:
                _write_ngrams(load_lm(path), path := Path(temporary, _NGRAMS))
                name = name.with_name(_NGRAMS)
            members.writestr(zipfile.ZipInfo(name.as_posix()), path.read_bytes(), zipfile.ZIP_LZMA)


def _parts(folder: Path) -> Path:
    (parts,) = folder.glob("parts-*")
    return parts


def _write_ngrams(lm: LanguageModel, path: Path) -> None:
    """Small differences, with the bytes of each rank together, are what compresses."""
    arrays: dict[str, Ints] = {} if lm.counts is None else {"counts": lm.counts}
    levels = to_ngrams(lm).levels
    for order, (context, word, cost, backoff) in enumerate(levels):
        moves = np.diff(context, prepend=0)
        words = np.where(moves > 0, word, np.diff(word, prepend=0))
        table = np.array([moves, words, np.rint(cost / COST_STEP), np.rint(backoff / COST_STEP)])
        table = table.astype("<i4").view(np.uint8).reshape(4, -1, 4)
        arrays[str(order)] = table.transpose(0, 2, 1)
    save_arrays(path, _FORMAT, arrays, words=list(lm.words), orders=len(levels))


def _read_ngrams(path: Path) -> LanguageModel:
    arrays, facts, _ = load_arrays(path, _FORMAT)
    levels = []
    for order in range(facts["orders"]):
        moves, words, *costs = arrays[str(order)].transpose(0, 2, 1).copy().view("<i4")[..., 0]
        sums = np.cumsum(words, dtype=np.int64)
        word = sums - np.maximum.accumulate(np.where(moves > 0, sums - words, 0))
        cost, backoff = (np.float32(COST_STEP) * column.astype(np.float32) for column in costs)
        levels.append(Level(np.cumsum(moves, dtype=np.int32), word.astype(np.int32), cost, backoff))
    return to_lm(Ngrams(facts["words"], levels, arrays.get("counts")), find_suffixes(levels))
