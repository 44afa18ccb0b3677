"""The page that explains a decode's errors."""

from collections.abc import Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.confidence.tree import WordTree
from asr.corpus.utterance import Corpus
from asr.diagnose import breakdowns
from asr.diagnose.examination import OPTIONAL_FEATURES, Examination, Examined
from asr.diagnose.findings import Finding
from asr.diagnose.page import clip, picture, write_page
from asr.diagnose.rules import draw_tree, importances, rules, tree_size
from asr.diagnose.table import WordTable
from asr.evaluate import plots
from asr.evaluate.score import ScoredUtterance

# The page holds the worst of everything, so its size does not grow with the corpus.
_UTTERANCES, _STEPS, _STEPS_EACH, _CLIPS, _SPEAKERS, _LISTED = 1000, 30_000, 3000, 10, 500, 12
_SHORT = 5  # words added to each length, so that one wrong word is not the worst utterance


class _Cell(NamedTuple):
    step: str
    said: str | None
    recognized: str | None
    confidence: float | None
    cause: str | None
    start: float | None


class _Shown(NamedTuple):
    scored: ScoredUtterance
    cells: list[_Cell]
    audio: str | None


def tree_table(
    table: WordTable,
    include: Collection[str] = (),
    exclude: Collection[str] = (),
    add: Sequence[StrPath] = (),
    categories: Collection[str] = (),
    encoding: str = "utf-8",
) -> WordTable:
    """An examination's table with the user's own columns and choice of features."""
    if unknown := set(include) - OPTIONAL_FEATURES.keys():
        choices = " and ".join(OPTIONAL_FEATURES)
        raise InputError(f"the optional features are {choices}, not {min(unknown)}")
    for path in add:
        table = table.joined(path, categories, encoding)
    unwanted = (names for key, names in OPTIONAL_FEATURES.items() if key not in include)
    return table.without([*exclude, *(name for names in unwanted for name in names)])


def write_report(
    path: StrPath,
    title: str,
    corpus: Corpus,
    examination: Examination,
    findings: Sequence[Finding],
    tree: WordTree,
) -> None:
    """Write the page as one HTML file, with clips from `corpus` for the worst utterances."""
    score, table = examination.score, examination.table
    confusions, speakers = score.confusions(), breakdowns.speaker_rows(examination)
    measures = {"confidence": score.confidences}
    drawings = {
        "DET curve": plots.draw_det,
        "Reliability diagram": plots.draw_reliability,
        "Tagging errors": plots.draw_prediction_errors,
    }
    write_page(
        path,
        "diagnosis.html",
        title=title,
        figures=score.figures(),
        interval=score.interval(),
        examined=len(examination.examined),
        examined_words=len(table.correct),
        findings=findings,
        causes=breakdowns.errors_by_cause(examination),
        unknown=breakdowns.unknown_words(table),
        speakers=speakers[:_SPEAKERS],
        speaker_count=len(speakers),
        breakdowns=breakdowns.breakdowns(table),
        substituted=[each for each in confusions if None not in each][:_LISTED],
        deleted=[each for each in confusions if each[1] is None][:_LISTED],
        inserted=[each for each in confusions if each[0] is None][:_LISTED],
        tree=picture(partial(draw_tree, tree=tree), *tree_size(tree)),
        rules=rules(tree),
        importances=importances(tree),
        plots={
            name: picture(partial(draw, measures=measures), 4, 4)
            for name, draw in drawings.items()
            if len(score.confidences[0])
        },
        utterances=list(_worst(corpus, examination)),
        origin=_origin(examination),
        skipped=[*score.skipped, *examination.skipped],
    )


def _origin(examination: Examination) -> dict[str, str]:
    """What the decode folder records of its making, as text by name."""
    if not (record := examination.score.origin):
        return {}
    weights, pruning = record.decision, record.settings.get("pruning", {})
    facts = {"model": "not stored", "lm": "the model's own"} | record.summary()
    facts |= {"adaptation": examination.adaptation.method, "confidence": record.confidence}
    facts |= {"lm_weight": f"{weights.lm_weight:g}", "word_penalty": f"{weights.word_penalty:g}"}
    facts |= {name: str(value) for name, value in pruning.items()}
    return {name.replace("_", " ").replace("lm", "LM"): value for name, value in facts.items()}


def _worst(corpus: Corpus, examination: Examination) -> Iterator[_Shown]:
    def badness(each: ScoredUtterance) -> float:
        counts = each.alignment.counts
        return counts.errors / (counts.words + _SHORT)

    by_id, steps = {each.id: each for each in corpus.utterances}, 0
    ranked = sorted(examination.score.utterances, key=badness, reverse=True)
    for rank, scored in enumerate(ranked[:_UTTERANCES]):
        cells = _cells(scored, examination.examined.get(scored.id))[:_STEPS_EACH]
        if (steps := steps + len(cells)) > _STEPS:
            return
        yield _Shown(scored, cells, clip(by_id[scored.id]) if rank < _CLIPS else None)


def _cells(scored: ScoredUtterance, examined: Examined | None) -> list[_Cell]:
    causes = {each.step: each.cause for each in examined.stretches} if examined else {}
    return [
        _Cell(
            *row,
            scored.confidences[recognized]
            if scored.confidences and recognized is not None
            else None,
            causes.get(step),
            examined.starts[said] if examined and said is not None else None,
        )
        for step, (row, (said, recognized)) in enumerate(
            zip(scored.alignment.rows, scored.alignment.pairs, strict=True)
        )
    ]
