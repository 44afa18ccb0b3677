"""The folder that stores a model.

`model.json` names one sub-folder with the other files. It is replaced last, so a folder holds
either the old model or the new one, whenever writing stops.
"""

import hashlib
import json
import math
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from asr.acoustic.files import load_acoustics, save_acoustics
from asr.base import interrupts
from asr.base.checks import refusing_damage, require
from asr.base.errors import InputError
from asr.base.files import reading, writing
from asr.base.lazy import Lazy
from asr.base.types import StrPath
from asr.confidence.calibration import Calibration
from asr.confidence.coverage import Coverage
from asr.confidence.tree import WordTree
from asr.lattice.decide import RULES
from asr.lattice.graph import Weights
from asr.lexicon.files import load_lexicon, store_lexicon
from asr.lm.files import load_lm, save_lm
from asr.recognize.model.bundle import NARROWBAND, bundled_model
from asr.recognize.model.cache import with_cached_g2p
from asr.recognize.model.model import Constants, Decision, Model
from asr.search.vocabulary import load_vocabulary, save_vocabulary

FORMAT, VERSION, MANIFEST = "asr model", 2, "model.json"
_PARTS = re.compile(r"parts-[0-9a-f]{12}")
_PART_NAMES = "acoustics lm vocabulary lexicon g2p calibration mixture_calibration coverage tree"


def load_model(folder: StrPath | Model | None = None) -> Model:
    """Open a model folder, by default or as "bundled" the bundled one.

    A `Model` is returned as it is.
    """
    if isinstance(folder, Model):
        return folder
    if folder is None or (str(folder) == "bundled" and not Path(folder, MANIFEST).exists()):
        folder = bundled_model()
    folder = Path(folder)
    manifest = _read_manifest(folder)
    with refusing_damage(folder / MANIFEST):
        require(_PARTS.fullmatch(manifest["parts"]))
        settings, calibrated = _settings(manifest), manifest["calibrated"]
    folder = folder.absolute()
    parts, narrow = folder / manifest["parts"], folder / NARROWBAND
    acoustics, lm = load_acoustics(parts / "acoustics.bin"), load_lm(parts / "lm.bin")
    second = parts / "mixture_calibration.bin"
    return Model(
        acoustics,
        Lazy(lambda: with_cached_g2p(load_lexicon(parts))),
        lm,
        load_vocabulary(parts / "vocabulary.bin", lm.words, acoustics.model.phones),
        calibration=Calibration.load(parts / "calibration.bin") if calibrated else None,
        mixture_calibration=Calibration.load(second) if second.exists() else None,
        coverage=Coverage.load(path) if (path := parts / "coverage.bin").exists() else None,
        tree=WordTree.load(path) if (path := parts / "tree.bin").exists() else None,
        narrowband=Lazy(lambda: load_model(narrow)) if (narrow / MANIFEST).is_file() else None,
        folder=folder,
        **settings,
    )


def save_model(model: Model, folder: StrPath) -> None:
    """Write a model into a folder, in place of any model there. Other files are left alone."""
    if not isinstance(model, Model):
        raise InputError("only a Model can be saved; training returns one as `.model`")
    folder = Path(folder)
    check_destination(folder)
    had_narrowband = (folder / MANIFEST).exists() and _read_manifest(folder).get("narrowband")
    parts = _save_parts(model, folder)
    if model.narrowband:
        save_model(replace(model.narrowband(), narrowband=None), folder / NARROWBAND)
    weights, rule, normalisation = model.decision
    manifest = {
        "format": FORMAT,
        "version": VERSION,
        "parts": parts.name,
        **weights._asdict(),
        "decision": rule,
        "normalisation": normalisation,
        "pause_probability": model.pause_probability,
        "calibrated": bool(model.calibration),
        "narrowband": bool(model.narrowband),
        "constants": model.constants._asdict(),
        "language": model.language,
        "training_data": dict(model.training_data),
        "recipe": dict(model.recipe),
    }
    with writing(folder / MANIFEST, keep_links=False) as file:  # a linked copy has its own parts
        file.write(f"{json.dumps(manifest, indent=2)}\n".encode())
    _delete_parts(folder, keep=parts)
    if had_narrowband and not model.narrowband:  # it would be read as the new model's
        (folder / NARROWBAND / MANIFEST).unlink(missing_ok=True)
        _delete_parts(folder / NARROWBAND)


def check_destination(folder: Path) -> None:
    """Refuse, before hours of training, a place where a model would replace something else."""
    if folder.exists() and not folder.is_dir():
        raise InputError("is a file; a model is a folder", folder)
    if (folder / MANIFEST).exists():
        _read_manifest(folder)


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.is_file():
        raise InputError(f"is not a model: it has no {MANIFEST}", folder)
    with reading(path) as file, refusing_damage(path):
        manifest = json.load(file)
        ours, newer = manifest.get("format") == FORMAT, manifest.get("version", 0) > VERSION
    if not ours:
        raise InputError("is not the manifest of an asr model", path)
    if newer:
        raise InputError(f"model format {manifest['version']} needs a newer release of asr", path)
    return manifest


def _settings(manifest: dict[str, Any]) -> dict[str, Any]:
    """The model's fields that the manifest holds. Version 1 lacks the last four."""
    weights = Weights(*(float(manifest[name]) for name in Weights._fields))
    decision = Decision(weights, manifest["decision"], float(manifest["normalisation"]))
    require(decision.rule in RULES and 0 <= decision.normalisation < 1e3)
    require(0.1 < weights.lm_weight < 1e3 and 0 < weights.posterior_scale < 1e3)
    require(abs(weights.word_penalty) < 1e3 and 0 < float(manifest["pause_probability"]) < 1)
    constants = Constants(**{k: float(v) for k, v in manifest.get("constants", {}).items()})
    require(all(map(math.isfinite, constants)) and 0.1 < constants.search_lm_weight < 1e3)
    require(0.01 < constants.network_scale < 100)
    require(isinstance(manifest.get("language"), str | None))
    return {
        "decision": decision,
        "pause_probability": float(manifest["pause_probability"]),
        "constants": constants,
        "language": manifest.get("language"),
        "recipe": dict(manifest.get("recipe", {})),
        "training_data": dict(manifest.get("training_data", {})),
    }


def _save_parts(model: Model, folder: Path) -> Path:
    """Returns their sub-folder. Files that are there already stay, since they may be mapped."""
    with interrupts.draft(folder, is_folder=True) as draft:
        save_acoustics(model.acoustics, draft / "acoustics.bin")
        store_lexicon(model.lexicon(), draft)
        save_lm(model.lm, draft / "lm.bin")
        save_vocabulary(model.vocabulary, draft / "vocabulary.bin")
        for name in ("calibration", "mixture_calibration", "coverage", "tree"):
            if part := getattr(model, name):
                part.save(draft / f"{name}.bin")
        digests = {path: _digest(path) for path in sorted(draft.glob("*.bin"))}
        parts = folder / f"parts-{hashlib.sha256(b''.join(digests.values())).hexdigest()[:12]}"
        parts.mkdir(exist_ok=True)
        for path, digest in digests.items():
            if not (parts / path.name).is_file() or _digest(parts / path.name) != digest:
                path.replace(parts / path.name)
    return parts


def _delete_parts(folder: Path, keep: Path | None = None) -> None:
    """Delete the files of earlier models, and their sub-folders unless the user added to those."""
    for old in folder.glob("parts-*"):
        if _PARTS.fullmatch(old.name) and old != keep:
            with suppress(OSError):
                for name in _PART_NAMES.split():
                    (old / f"{name}.bin").unlink(missing_ok=True)
                old.rmdir()
    with suppress(OSError):
        folder.rmdir()


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
