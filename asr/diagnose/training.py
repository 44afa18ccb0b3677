"""The page that a training run writes."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from asr.base.types import StrPath
from asr.corpus.utterance import Skipped
from asr.diagnose.findings import Finding
from asr.diagnose.page import clip, picture, write_page
from asr.train.checkpoints import StepRecord
from asr.train.loop import Trained
from asr.train.summary import UtteranceFit

log = logging.getLogger(__name__)

_LISTED, _CLIPS = 30, 5
_OUTLYING = 4.0  # robust standard deviations
_FEW_FRAMES = 20  # for each Gaussian

_Updates = tuple[range, list[StepRecord]]


def write_training_report(
    path: StrPath, title: str, run: Trained, skipped: Sequence[Skipped]
) -> None:
    """Write one HTML page on a run: likelihoods, sizes, times and suspect transcripts."""
    stages = [list(records) for _, records in groupby(run.history, lambda record: record.stage)]
    steps = defaultdict[str, float](float)
    for record in run.history:
        steps[record.step] += record.seconds
    suspects, updates = _outliers(run.fits), list(_updates(stages))
    write_page(
        path,
        "training.html",
        title=title,
        run=run,
        findings=list(_findings(run, suspects, skipped)),
        stages=stages,
        steps=sorted(steps.items(), key=lambda item: -item[1]),
        likelihood=picture(partial(_draw_likelihood, updates), 12, 2.8, max(len(updates), 1)),
        size=picture(partial(_draw_size, updates), 12, 2.4),
        fits=[
            (fit, rank < len(suspects), clip(fit.example.utterance) if rank < _CLIPS else None)
            for rank, fit in enumerate(run.fits[:_LISTED])
        ],
        skipped=skipped,
    )
    log.info("%d transcripts are suspect; the training report is %s", len(suspects), path)


def _outliers(fits: Sequence[UtteranceFit]) -> list[UtteranceFit]:
    spread = 1.4826 * np.median([abs(fit.excess) for fit in fits] or 0)
    return [fit for fit in fits if fit.excess > _OUTLYING * spread > 0]


def _findings(
    run: Trained, suspects: list[UtteranceFit], skipped: Sequence[Skipped]
) -> Iterator[Finding]:
    if skipped:
        yield Finding(
            None,
            "Utterances were left out",
            f"{len(skipped):,} could not be used, such as {skipped[0].id}: {skipped[0].reason}.",
            "Mend or remove them. They are listed at the end of this page.",
        )
    if suspects:
        yield Finding(
            None,
            "Some transcripts may be wrong",
            f"{len(suspects):,} of {len(run.fits):,} utterances align far worse than is usual for"
            f" their speakers. The worst is {suspects[0].example.utterance.id}.",
            "Listen to them below. Noise, or another voice, can also be the cause.",
        )
    model = run.acoustics.model
    if (frames := model.occupancy.sum() / len(model.mixtures.weight)) < _FEW_FRAMES:
        yield Finding(
            None,
            "The model is large for its data",
            f"Each Gaussian has {frames:.0f} frames on average, so it may not suit new speakers.",
            "Add speech, or lower `gaussians` in the recipe, and compare on a dev set.",
        )


def _updates(stages: list[list[StepRecord]]) -> Iterator[_Updates]:
    """Each stage's steps that update the mixtures, numbered through the whole run."""
    done = 1
    for records in stages:
        if updates := [record for record in records if record.log_likelihood is not None]:
            yield range(done, done + len(updates)), updates
            done += len(updates)


def _draw_likelihood(updates: list[_Updates], panels: Any) -> None:
    """A panel a stage, since a change of features moves the likelihood far more than training."""
    panels = np.atleast_1d(panels)
    for stage, (numbers, records) in enumerate(updates):
        panels[stage].plot(numbers, [each.log_likelihood for each in records], f".-C{stage % 10}")
        panels[stage].set(xlabel="Iteration", title=records[0].stage)
        panels[stage].locator_params("x", integer=True, nbins=6)
        panels[stage].grid()
    panels[0].set_ylabel("Log likelihood per frame")


def _draw_size(updates: list[_Updates], axes: Any) -> None:
    for numbers, records in updates:
        (line,) = axes.plot(numbers, [each.gaussians for each in records], ".-")
        axes.plot(numbers, [each.states for each in records], "--", color=line.get_color())
    axes.set(xlabel="Iteration", ylim=0)
    axes.yaxis.set_major_formatter("{x:,.0f}")
    axes.grid()
    axes.legend(axes.lines[:2], ["Gaussians", "tied states"][: len(axes.lines)])
