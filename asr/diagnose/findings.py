"""The few things that matter most in a decode, in words, with what to try."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from asr.diagnose.breakdowns import errors_by_cause, speaker_rows, unknown_words
from asr.diagnose.examination import Examination
from asr.evaluate.alignment import Counts

_SHOWN = 4
_SIGNIFICANT = 4.0  # standard errors; many splits are tried, and errors come in runs
_MISCALIBRATED = 5.0  # points
_MORE_TEXT = "Add text like this speech to `asr lm train`, or mix in an LM made from it."


class Finding(NamedTuple):
    share: float | None  # the percentage of all errors at stake; findings overlap
    title: str
    evidence: str
    advice: str


class _Factor(NamedTuple):
    feature: str
    low_is_hard: bool
    decimals: int
    title: str
    words: str
    advice: str


_FACTORS = (
    _Factor(
        "snr", True, 0, "Noisy recordings", "with a signal-to-noise ratio of {} dB or less",
        "Train on audio with such noise, or add the `augment` step with `noise` to the recipe.",
    ),
    _Factor(
        "words_per_second", False, 1, "Fast speech", "spoken at {} words a second or more",
        "Add the `augment` step with `fast` to the recipe, and reduced forms to the lexicon.",
    ),
    _Factor(
        "trigram_coverage", True, 0, "Phrases that the LM has hardly seen",
        "with a local trigram coverage of {} or less",
        _MORE_TEXT,
    ),
    _Factor(
        "least_triphone_count", True, 0, "Triphones that training has hardly seen",
        "with a triphone that occurs in training at most {} times",
        "Train on more speech. `asr self-train` can use audio that has no transcripts.",
    ),
)  # fmt: skip


def findings(examination: Examination) -> list[Finding]:
    """Up to four findings, the one with the largest share of the errors first."""
    finders = _missing, _causes, _factors, _speakers, _balance
    found = [finding for finder in finders for finding in finder(examination)]
    found.sort(key=lambda finding: -(finding.share or 0))
    confidence = list(_confidence(examination))
    return found[: _SHOWN - len(confidence)] + confidence


def _missing(examination: Examination) -> Iterator[Finding]:
    score = examination.score
    for names, title, fault, advice in (
        (score.missing, "Utterances that were not decoded", "are not in the decode folder",
         "Look at `skipped` in the decode's report.json, and check that the corpus is the same."),
        (examination.unaligned, "References that do not fit", "cannot be aligned with their audio",
         "Check their transcripts and segment times; `asr validate` finds common faults."),
    ):  # fmt: skip
        chosen = set(names)
        if errors := sum(u.alignment.counts.errors for u in score.utterances if u.id in chosen):
            evidence = f"{len(names):,} utterances {fault}, such as {names[0]}."
            yield Finding(100 * errors / score.counts.errors, title, evidence, advice)


def _causes(examination: Examination) -> Iterator[Finding]:
    causes, unknown = errors_by_cause(examination), unknown_words(examination.table)
    share = {cause: 100 * errors / causes.total() for cause, errors in causes.items()}
    if errors := causes["unknown word"]:
        spoken = unknown.total()
        yield Finding(
            share["unknown word"],
            "Words outside the vocabulary",
            f"{spoken:,} spoken words ({spoken / len(examination.table.correct):.1%})"
            f" are unknown to the recogniser, with {errors / spoken:.1f} errors for each."
            f" The commonest: {', '.join(word for word, _ in unknown.most_common(5))}.",
            "List them for `asr decode --words`, or train the LM with a larger vocabulary.",
        )
    if errors := causes["speech detection"]:
        yield Finding(
            share["speech detection"],
            "Speech is taken for pauses",
            f"For {errors:,} errors the reference lies in audio that was never searched.",
            "Listen for faint speech, or speech under music. A corpus that gives each sentence's"
            " times, as a TextGrid does, is not cut at pauses.",
        )
    if errors := causes["search"]:
        yield Finding(
            share["search"],
            "The search prunes the right words",
            f"For {errors:,} errors the reference scores better than what was recognised,"
            " but is not in the word graph.",
            "Raise `--beam`, and leave out `--fast`. It costs time, but no training.",
        )
    if errors := causes["acoustic model"]:
        yield Finding(
            share["acoustic model"],
            "The acoustic model prefers wrong words",
            f"For {errors:,} errors the reference loses on its acoustic score, not on the LM's.",
            "Train on more speech like this, or `asr adapt` to it. Check the pronunciations"
            " of the most confused words.",
        )
    has_counts = np.isfinite(examination.table.columns["trigram_coverage"]).any()
    if (errors := causes["language model"]) and not has_counts:  # else `_factors` says more
        yield Finding(
            share["language model"],
            "The language model prefers wrong words",
            f"For {errors:,} errors the reference loses on its LM score, not on the acoustic one.",
            _MORE_TEXT,
        )


def _factors(examination: Examination) -> Iterator[Finding]:
    """The split of each feature that best tells errors apart, among the words that are known."""
    table = examination.table
    for factor in _FACTORS:
        values, sign = table.columns[factor.feature], 1 if factor.low_is_hard else -1
        usable = (table.columns["kind"] == "other") & np.isfinite(values)
        values, wrong = sign * values[usable], ~table.correct[usable]
        if not wrong.any() or wrong.all():
            continue
        cuts = np.unique(np.quantile(values, np.linspace(0.05, 0.5, 10)).round(factor.decimals))
        splits = [(_surprise(wrong, values <= cut), cut) for cut in cuts]
        surprise, cut = max(splits)
        if surprise > _SIGNIFICANT:
            hard = values <= cut
            rate, usual = wrong[hard].mean(), wrong[~hard].mean()
            yield Finding(
                100 * (rate - usual) * hard.sum() / (~table.correct).sum(),
                factor.title,
                f"Of the {hard.sum():,} known words {factor.words.format(f'{sign * cut:g}')},"
                f" {rate:.0%} are wrong, against {usual:.0%} of the others.",
                factor.advice,
            )


def _surprise(wrong: np.ndarray, hard: np.ndarray) -> float:
    """By how many standard errors the hard words' error rate passes the others'."""
    if hard.all() or not hard.any():
        return 0.0
    spread = np.sqrt(wrong.var() * (1 / hard.sum() + 1 / (~hard).sum()))
    return float((wrong[hard].mean() - wrong[~hard].mean()) / spread)


def _speakers(examination: Examination) -> Iterator[Finding]:
    rows, total = speaker_rows(examination), examination.score.counts
    usual = float(np.median([row.counts.error_rate for row in rows])) / 100

    def stands_out(counts: Counts) -> bool:
        expected = max(usual * counts.words, 1)
        return counts.errors > max(1.5 * expected, expected + _SIGNIFICANT * expected**0.5)

    if worst := [row for row in rows if stands_out(row.counts)]:
        counts = Counts.total(row.counts for row in worst)
        yield Finding(
            100 * (counts.errors - usual * counts.words) / total.errors,
            "Some speakers are far harder than the rest",
            f"WER is {counts.error_rate:.0f}% for {len(worst):,} of {len(rows):,} speakers, against"
            f" a median of {usual:.0%}: {', '.join(row.name for row in worst[:5])}"
            + (" and others." if len(worst) > 5 else "."),
            "Listen to them for a channel or an accent that training lacks. `asr adapt` can fit"
            " the model to their transcribed speech.",
        )


def _balance(examination: Examination) -> Iterator[Finding]:
    missing = set(examination.score.missing)
    decoded = (each for each in examination.score.utterances if each.id not in missing)
    _, _, deleted, inserted = Counts.total(each.alignment.counts for each in decoded)
    few, many = sorted((deleted, inserted))
    if many > 2 * few + 10:
        yield Finding(
            100 * (many - few) / 2 / examination.score.counts.errors,
            "Too many words are " + ("dropped" if deleted > inserted else "inserted"),
            f"There are {deleted:,} deletions and {inserted:,} insertions.",
            ("Lower" if deleted > inserted else "Raise")
            + " `--word-penalty`, or let `asr train --dev` tune it.",
        )


def _confidence(examination: Examination) -> Iterator[Finding]:
    score = examination.score
    gap = score.figures().get("calibration_error") or 0
    if gap > _MISCALIBRATED and score.counts.words >= 1000:
        values, correct = score.confidences
        yield Finding(
            None,
            "Confidences are not to be taken as probabilities",
            f"They are off by {gap:.0f} points: their mean is {values.mean():.0%},"
            f" and {correct.mean():.0%} of the recognised words are right.",
            "Calibrate on speech like this with `asr train --dev`.",
        )
