"""Making examples fit to train on: short, and with the words that were spoken."""

from collections.abc import Sequence
from pathlib import Path

from asr.base.workers import Workers
from asr.recognize.model import Model
from asr.train.long.cutting import CutExamples, cut_long_examples
from asr.train.long.first_models import FirstModels
from asr.train.readings import choose_readings
from asr.train.shards import Example


def prepare_examples(
    examples: Sequence[Example], aligning: Model | FirstModels, work: Path, workers: Workers
) -> CutExamples:
    """Put clips in the place of each long example, and choose the readings of the others.

    The caller holds `work`, which is an absolute path.
    """
    cut = cut_long_examples(examples, aligning, work, workers)
    whole = {each.utterance.id for each in examples}
    whole -= {clip.utterance.id for clip in cut.cuts.clips} if cut.cuts else set()
    return cut._replace(examples=choose_readings(cut.examples, whole, aligning, work, workers))
