"""Whether the pool's confidence is honest in every round, with a 10-minute seed."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np

import asr
from asr.cli.options import show_table
from asr.corpus.audio import probe
from asr.evaluate.transcripts import read_transcripts
from recipes.experiment import Experiment
from recipes.self_training.study import study_labels

ROUNDS = 3
PARTS = {"train": (10, 28), "pool": (20, 12), "dev": (12, 12)}  # minutes and speakers


def in_turns(
    utterances: Sequence[asr.Utterance], minutes: float, speakers: int | None = None
) -> list[asr.Utterance]:
    """An utterance of each of the first speakers in turn, until there is this much speech."""
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance)
    turns = list(filter(None, chain(*zip_longest(*list(by_speaker.values())[:speakers]))))
    return turns[: np.cumsum([probe(each).duration for each in turns]).searchsorted(60 * minutes)]


def main() -> None:
    experiment = Experiment.from_command_line(__doc__)

    def part(name: str) -> asr.Corpus:
        whole = asr.read_corpus(experiment.data / name).utterances
        return asr.read_corpus(
            experiment.copy(f"little-{name}", lambda: in_turns(whole, *PARTS[name]))
        )

    seed, pool, dev = map(part, PARTS)
    lexicon, work = asr.load_lexicon("cmudict"), experiment.work / "little-self-training"
    shared = {"lm": asr.load_model().lm, "dev": dev, "workers": experiment.workers}
    result = asr.self_train(
        seed, pool, lexicon, work, plan=asr.Plan(ROUNDS, patience=ROUNDS), **shared
    )
    references = read_transcripts(experiment.data / "pool-reference.txt")
    rows = [["0", *[None] * 5, result.rounds[0].model.dev_wer]]
    for number, each in enumerate(result.rounds[1:], 1):
        wer, _, accuracy, error, nce = study_labels(each.labels(), references, lexicon)
        rows.append(
            [str(number), wer, accuracy, each.mean_confidence, error, nce, each.model.dev_wer]
        )
    show_table(
        ["round", "pool WER", "right", "confidence", "calibration error", "NCE", "dev WER"], rows
    )


if __name__ == "__main__":
    main()
