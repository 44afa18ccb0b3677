"""Opening any model for aligning: ours as it is, and a foreign one through a cached import."""

import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from asr.base.errors import InputError
from asr.base.fingerprint import fingerprint
from asr.base.types import StrPath
from asr.evaluate.origin import Source
from asr.lexicon.files import load_lexicon
from asr.lexicon.lexicon import Lexicon
from asr.recognize.model import MANIFEST, Model, load_model, save_model
from asr.recognize.model.cache import cache_folder, code_digest

log = logging.getLogger(__name__)

_KEPT = 6  # imports


def open_model(
    source: StrPath | Model | None,
    lexicon: Lexicon | StrPath | None = None,
    encoding: str = "utf-8",
) -> Model:
    """As `load_model`, but `source` may be an MFA zip or a Kaldi folder, which needs `lexicon`.

    For a model of ours, `lexicon` replaces its own.
    """

    def words() -> Lexicon:
        return lexicon if isinstance(lexicon, Lexicon) else load_lexicon(lexicon or "", encoding)

    if source is None or isinstance(source, Model) or not _is_foreign(Path(source)):
        model = load_model(source)
        return model.with_language(None, words()) if lexicon else model
    from asr.foreign.importing import import_model

    if not lexicon:
        raise InputError("is not our own model, so it needs its dictionary: give --lexicon", source)
    if not (folder := _cached_place(Path(source), lexicon, encoding)):
        return import_model(source, words())
    with suppress(InputError):
        return load_model(folder)
    log.info("Importing %s", source)
    model = import_model(source, words())
    with suppress(OSError, InputError):  # without a cache, only the next start is slower
        (folder / MANIFEST).unlink(missing_ok=True)  # it may be what was damaged
        save_model(model, folder)
        for old in sorted(folder.parent.iterdir(), key=os.path.getmtime)[:-_KEPT]:
            shutil.rmtree(old)
        return load_model(folder)  # so that workers get its name, and not all its arrays
    return model


def _is_foreign(path: Path) -> bool:
    return path.is_file() or ((path / "final.mdl").exists() and not (path / MANIFEST).exists())


def _cached_place(source: Path, lexicon: Lexicon | StrPath, encoding: str) -> Path | None:
    """Only an archive is cached: a Kaldi folder's meaning also depends on files around it."""
    if isinstance(lexicon, Lexicon) or not source.is_file() or source.name == "final.mdl":
        return None
    if lexicon in ("cmudict", "graphemes"):
        words = str(lexicon)
    elif Path(lexicon).is_file():
        words = Source.of_file(lexicon).digest
    else:
        return None
    archive = Source.of_file(source).digest
    code = [code_digest(layer) for layer in ("foreign", "acoustic", "lexicon")]
    return cache_folder() / "imported" / fingerprint(archive, words, encoding, code)
