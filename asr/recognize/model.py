"""A whole recogniser's knowledge, and the folder that holds it.

`model.json` names one sub-folder with the other files. It is replaced last, so a folder holds
either the old model or the new one, whenever writing stops.
"""

import hashlib
import json
import re
import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from asr.acoustic.files import Acoustics, load_acoustics, save_acoustics
from asr.base import interrupts
from asr.base.checks import refusing_damage, require
from asr.base.errors import InputError
from asr.base.files import reading, write_text
from asr.base.types import StrPath
from asr.confidence.calibration import Calibration
from asr.confidence.coverage import Coverage
from asr.confidence.tree import WordTree
from asr.lattice.decide import NORMALISATION, RULES, Rule
from asr.lattice.graph import Weights
from asr.lexicon.files import load_lexicon, store_lexicon
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lm.additions import add_words
from asr.lm.automaton import MARKERS, LanguageModel
from asr.lm.files import load_lm, save_lm
from asr.search.vocabulary import Vocabulary, load_vocabulary, save_vocabulary, speakable

FORMAT, VERSION, MANIFEST = "asr model", 1, "model.json"
_PARTS = re.compile(r"parts-[0-9a-f]{12}")


class Decision(NamedTuple):
    """How a word graph becomes a sentence: what tuning sets."""

    weights: Weights = Weights(17.0, 0.5, 0.8)
    rule: Rule = "consensus"
    normalisation: float = NORMALISATION


@dataclass(frozen=True, eq=False)
class Model:
    acoustics: Acoustics
    lexicon: Callable[[], Lexicon]  # loaded only when new words need it
    lm: LanguageModel
    vocabulary: Vocabulary  # of the LM's words
    pause_probability: float = 0.5
    decision: Decision = Decision()  # noqa: RUF009
    calibration: Calibration | None = None
    coverage: Coverage | None = None  # of the acoustic training data, for diagnostic trees
    tree: WordTree | None = None  # a second confidence measure

    @classmethod
    def of(
        cls,
        acoustics: Acoustics,
        lexicon: Lexicon,
        lm: LanguageModel,
        pause_probability: float = 0.5,
    ) -> "Model":
        vocabulary = speakable(lm, lexicon, acoustics.model.phones, pause_probability)
        return cls(acoustics, lambda: lexicon, lm, vocabulary, pause_probability)

    def with_language(self, lm: LanguageModel | None, lexicon: Lexicon | None = None) -> "Model":
        """The same acoustics and tuning with another LM or grammar, or another lexicon."""
        lexicon = lexicon or self.lexicon()
        new = Model.of(self.acoustics, lexicon, lm or self.lm, self.pause_probability)
        return replace(self, lexicon=new.lexicon, lm=new.lm, vocabulary=new.vocabulary)

    def with_words(self, words: Mapping[str, tuple[Pronunciation, ...]]) -> "Model":
        """Add words to the LM. Those given without pronunciations get guessed ones."""
        lexicon = self.lexicon()
        listed = {lexicon.find(word) or word: words[word] for word in words if words[word]}
        lm, phones = add_words(self.lm, words), self.acoustics.model.phones
        given = {known: words[word] for word in words if (known := lm.spellings.find(word))}
        guessed = lexicon.pronounce(word for word in given if not given[word])
        few = Lexicon({w: given[w] or guessed[w] for w in given if given[w] or w in guessed})
        if not few.entries:
            raise InputError(f"the model cannot pronounce {' '.join(words)}; give the phones")
        changed = speakable(
            replace(lm, words=[*MARKERS, *given]), few, phones, self.pause_probability
        )
        vocabulary = self.vocabulary.revised(lm.words, changed)
        extended = cache(lambda: lexicon.extended(listed))
        return replace(self, lexicon=extended, lm=lm, vocabulary=vocabulary)


def save_model(model: Model, folder: StrPath) -> None:
    folder = Path(folder)
    check_destination(folder)
    with interrupts.draft(folder, is_folder=True) as draft:
        save_acoustics(model.acoustics, draft / "acoustics.bin")
        store_lexicon(model.lexicon(), draft)
        save_lm(model.lm, draft / "lm.bin")
        save_vocabulary(model.vocabulary, draft / "vocabulary.bin")
        for name in ("calibration", "coverage", "tree"):
            if part := getattr(model, name):
                part.save(draft / f"{name}.bin")
        parts = folder / f"parts-{_digest(draft)}"
        parts.mkdir(exist_ok=True)
        for path in draft.iterdir():
            path.replace(parts / path.name)
    weights, rule, normalisation = model.decision
    manifest = {"format": FORMAT, "version": VERSION, "parts": parts.name, **weights._asdict()}
    manifest |= {"decision": rule, "normalisation": normalisation}
    manifest |= {
        "pause_probability": model.pause_probability,
        "calibrated": bool(model.calibration),
    }
    write_text(folder / MANIFEST, json.dumps(manifest, indent=2) + "\n")
    for old in folder.iterdir():
        if _PARTS.fullmatch(old.name) and old != parts:
            shutil.rmtree(old, ignore_errors=True)


def check_destination(folder: Path) -> None:
    """Refuse, before hours of training, a place where a model would replace something else."""
    if folder.exists() and not folder.is_dir():
        raise InputError("is a file; a model is a folder", folder)
    if (folder / MANIFEST).exists():
        _manifest(folder)


def load_model(folder: StrPath) -> Model:
    manifest = _manifest(Path(folder))
    with refusing_damage(Path(folder, MANIFEST)):
        require(_PARTS.fullmatch(manifest["parts"]) and manifest["decision"] in RULES)
        weights = Weights(*(float(manifest[name]) for name in Weights._fields))
        decision = Decision(weights, manifest["decision"], float(manifest["normalisation"]))
        pause_probability, calibrated = float(manifest["pause_probability"]), manifest["calibrated"]
        require(0 < pause_probability < 1 and 0 <= decision.normalisation < 1e3)
        require(0.1 < weights.lm_weight < 1e3 and 0 < weights.posterior_scale < 1e3)
        require(abs(weights.word_penalty) < 1e3)
    parts = Path(folder, manifest["parts"]).absolute()
    acoustics, lm = load_acoustics(parts / "acoustics.bin"), load_lm(parts / "lm.bin")
    return Model(
        acoustics,
        cache(lambda: load_lexicon(parts)),
        lm,
        load_vocabulary(parts / "vocabulary.bin", lm.words, acoustics.model.phones),
        pause_probability,
        decision,
        Calibration.load(parts / "calibration.bin") if calibrated else None,
        Coverage.load(path) if (path := parts / "coverage.bin").exists() else None,
        WordTree.load(path) if (path := parts / "tree.bin").exists() else None,
    )


def _manifest(folder: Path) -> dict:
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


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
