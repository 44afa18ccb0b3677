"""Changing a model that has a narrowband variant: each variant gets the audio of its own rates."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import median

from asr.base.errors import InputError
from asr.base.lazy import Lazy
from asr.corpus.audio import probe
from asr.corpus.utterance import Skipped, Utterance
from asr.frontend.extraction import covers
from asr.recognize.model import Model

log = logging.getLogger(__name__)

Change = Callable[[Model, list[Utterance]], tuple[Model, list[Skipped]]]

_RATE_SAMPLE = 50  # utterances


def usual_rate(utterances: Sequence[Utterance]) -> int | None:
    """The median sample rate of some of the utterances; None if none can be read."""
    rates = [
        rate for each in utterances[:: len(utterances) // _RATE_SAMPLE + 1] if (rate := _rate(each))
    ]
    return int(median(rates)) if rates else None


def change_by_band(
    model: Model, utterances: Sequence[Utterance], change: Change
) -> tuple[Model, list[Skipped]]:
    """Apply `change` to each variant with its audio. A variant that has none stays as it is."""
    parts = [list(utterances)]
    if model.narrowband:
        mfcc, usual = model.acoustics.front_end.mfcc, usual_rate(utterances)
        parts = [[], []]
        for each in utterances:
            parts[not covers(_rate(each) or usual or mfcc.rate, mfcc)].append(each)
    main, skipped = max(parts, key=len), []
    for part, is_narrow in zip(parts, (False, True), strict=False):
        if part or part is main:
            try:
                changed, more = change(variant(model, is_narrow), part)
            except InputError as error:
                if part is main:
                    raise
                skipped += [Skipped(each.id, str(error)) for each in part]
            else:
                model, skipped = with_variant(model, is_narrow, changed), skipped + more
        else:
            band = "narrowband" if is_narrow else "wideband"
            log.info("none of the audio is %s, so that part of the model stays as it was", band)
    return model, skipped


def is_for_narrowband(model: Model, utterances: Sequence[Utterance]) -> bool:
    """Whether most of the audio goes to the model's narrowband variant."""
    rate = usual_rate(utterances) if model.narrowband else None
    return bool(rate and not covers(rate, model.acoustics.front_end.mfcc))


def variant(model: Model, is_narrow: bool) -> Model:
    """One band's model, by itself."""
    chosen = model.narrowband() if is_narrow and model.narrowband else model
    return replace(chosen, narrowband=None, folder=None)


def with_variant(model: Model, is_narrow: bool, changed: Model) -> Model:
    if is_narrow:
        return replace(model, narrowband=Lazy(lambda: changed), folder=None)
    return replace(changed, narrowband=model.narrowband, folder=None)


def _rate(utterance: Utterance) -> int | None:
    with suppress(InputError):  # it is reported when its features are made
        return probe(utterance).rate
    return None
