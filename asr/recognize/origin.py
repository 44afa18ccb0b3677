"""Recording what made a decode, and getting that recogniser back from the record."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.fingerprint import fingerprint
from asr.base.types import StrPath
from asr.evaluate.origin import DecodeRecord, Place, RecordedDecision, Source, read_record
from asr.lattice.graph import Weights
from asr.lexicon.files import load_lexicon
from asr.lm.files import load_lm
from asr.lm.ngrams import is_ngram
from asr.recognize.model import Decision, Model
from asr.recognize.recognizer import Recognizer
from asr.recognize.transcript import Transcript
from asr.search.decoder import Pruning


class LanguageFiles(NamedTuple):
    """The files that replace or add to a model's LM and words."""

    lm: Path | None = None
    words: Path | None = None
    rescoring_lm: Path | None = None
    encoding: str = "utf-8"

    def apply(self, model: Model) -> Model:
        """The model with `lm` and `words`."""
        if self.lm:
            model = model.with_language(load_lm(self.lm, self.encoding))
        return model.with_words(
            load_lexicon(self.words, self.encoding).entries if self.words else ()
        )


def record_of(
    recognizer: Recognizer,
    transcripts: Sequence[Transcript],
    files: LanguageFiles,
    has_scores: bool = False,
) -> DecodeRecord:
    """`has_scores` says that outside frame scores took the place of the model's."""
    model, settings = recognizer.model, recognizer.settings
    weights, rule, normalisation = model.decision_in_use
    plain = vars(settings) | {"rescoring_lm": settings.rescoring_lm is not None}
    plain |= {"encoding": files.encoding, "language_digest": _language_digest(model)}
    plain |= {"scores": has_scores, "network": model.acoustics.tdnn is not None}
    places = {
        utterance.id: Place(*utterance.file_and_channel, utterance.start, round(end, 6))
        for utterance, end in ((t.utterance, t.utterance.start + t.duration) for t in transcripts)
    }
    return DecodeRecord(
        model=Source(str(model.folder or ""), _acoustic_digest(model)),
        lm=_source(files.lm),
        words=_source(files.words),
        rescoring_lm=_source(files.rescoring_lm),
        is_grammar=not is_ngram(settings.rescoring_lm or model.lm),
        settings=plain,
        decision=RecordedDecision(**weights._asdict(), rule=rule, normalisation=normalisation),
        confidence=settings.confidence,
        utterances=places,
    )


def decoded_with(
    model: Model, folder: StrPath, lm: Path | None = None, encoding: str = "utf-8"
) -> Model:
    """The model as it made a decode folder's graphs: with that LM, those words and those weights.

    `lm` says where the LM is now, if it has moved or the folder has no record. Another model or
    another LM is refused.
    """
    record = read_record(folder)
    if record and record.systems:
        raise InputError(
            "is a combination, which no one model made; use one of its decodes", folder
        )
    if record is None or record.model is None:
        return LanguageFiles(lm, encoding=encoding).apply(model)
    if model.acoustics.tdnn and not record.settings.get("network"):
        model = model.without_network()
    if record.model.digest != _acoustic_digest(model):
        raise InputError(
            f"was decoded with another model: {record.model.path or 'unsaved'}", folder
        )
    encoding = record.settings.get("encoding", encoding)
    searched = (None if record.rescoring_lm else lm) or _path(record.lm, folder)
    model = LanguageFiles(searched, _path(record.words, folder), None, encoding).apply(model)
    if record.settings.get("language_digest") != _language_digest(model):
        hint = "give that LM with --lm, or decode again"
        raise InputError(f"was decoded with another LM or other words; {hint}", folder)
    if rescoring := _path(record.rescoring_lm, folder, lm):
        model = model.with_language(load_lm(rescoring, encoding))
    made = record.decision
    weights = Weights(made.lm_weight, made.word_penalty, made.posterior_scale)
    return replace(model, decision=Decision(weights, made.rule, made.normalisation))


def recorded_pruning(folder: StrPath) -> Pruning | None:
    """The beams with which a decode folder's graphs were made, if it has a record."""
    if not (record := read_record(folder)):
        return None
    try:
        pruning = record.settings.get("pruning", {})
        beam = float(pruning.get("beam", Pruning.beam))
        return Pruning(beam, graph_beam=float(pruning.get("graph_beam", Pruning.graph_beam)))
    except (AttributeError, TypeError, ValueError):
        raise InputError("its record of the beams is damaged", folder) from None


def _source(path: Path | None) -> Source | None:
    """A pipe or a stored lexicon's folder has no digest."""
    if path is None:
        return None
    return Source.of_file(path) if path.is_file() else Source(str(path.absolute()), "")


def _path(source: Source | None, folder: StrPath, moved: Path | None = None) -> Path | None:
    if source is None:
        return None
    path = moved or Path(source.path)
    if not path.exists() or (path.is_file() and Source.of_file(path).digest != source.digest):
        raise InputError(f"was decoded with {source.path}, but {path} is gone or differs", folder)
    return path


def _acoustic_digest(model: Model) -> str:
    """Tuning and calibrating leave it unchanged."""
    network = [tdnn.output_bias] if (tdnn := model.acoustics.tdnn) else []
    return fingerprint(model.acoustics.model.mixtures.mean, *network)


def _language_digest(model: Model) -> str:
    return fingerprint(model.lm.automaton.cost, model.vocabulary.phone)
