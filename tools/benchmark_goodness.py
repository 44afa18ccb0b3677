"""Measure phone goodness on substitutions that are planted in the transcripts.

python -m tools.benchmark_goodness CORPUS... [--model MODEL] [--fit]

In one word of five, one phone is replaced by another vowel or another consonant. `--fit` prints
the constants that suit these corpora, which should be dev sets.
"""

import argparse
import random
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from asr.align import goodness
from asr.align.aligner import Aligner
from asr.align.alignment import AlignedPhone, Alignment
from asr.align.tools import Check
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus
from asr.lexicon.lexicon import Pronunciation
from asr.lexicon.phones import unstressed
from asr.recognize.model import Model, load_model
from asr.recognize.model.model import Constants

_PLANTED = 0.2  # of the words


def planted_phones(
    path: Path, model: Model, check: Check = "suspect"
) -> list[tuple[AlignedPhone, str]]:
    """Each aligned phone, with the phone that it replaced if it is a planted one."""
    draw, lexicon, utterances = random.Random(0), model.lexicon(), []
    entries, truth = {}, {}
    for each in read_corpus(path).utterances:
        words = each.text.lower().split()
        for place, word in enumerate(words):
            if draw.random() < _PLANTED and (variants := lexicon.lookup(word)):
                phones = list(max(variants, key=lambda variant: variant.probability).phones)
                said = phones[at := draw.randrange(len(phones))]
                stress = said.removeprefix(unstressed(said))
                alike = [p for p in lexicon.phones if p.removeprefix(unstressed(p)) == stress]
                phones[at] = draw.choice([phone for phone in alike if phone != said])
                name = words[place] = "qq" + "".join(chr(97 + int(d)) for d in str(len(entries)))
                entries[name], truth[name] = (Pronunciation(tuple(phones)),), {at: said}
        utterances.append(replace(each, text=" ".join(words)))
    results = Aligner(model, words=entries, check=check, jobs=1).align_corpus(
        Corpus(tuple(utterances))
    )
    return [
        (phone, truth.get(word.text, {}).get(at, ""))
        for result in results
        if isinstance(result, Alignment)
        for word in result.words
        for at, phone in enumerate(word.phones)
    ]


def fitted(paths: list[Path], model: Model) -> Constants:
    evidence, original = [], goodness.phone_evidence

    def recording(*arguments: Any) -> Any:
        evidence.append(original(*arguments))
        return evidence[-1]

    # One thread keeps the order, and with no check each phone is judged once.
    with patch.object(goodness, "phone_evidence", recording):
        is_right = [not said for path in paths for _, said in planted_phones(path, model, "none")]
    fit = LogisticRegression().fit(np.vstack([each[0] for each in evidence]), is_right)
    names = [name for name in Constants._fields if name.startswith("goodness_")]
    values = dict(zip(names, np.append(fit.intercept_, fit.coef_).round(2).tolist(), strict=True))
    print(values)
    return model.constants._replace(**values)


def report(phones: list[tuple[AlignedPhone, str]]) -> str:
    scores = np.array([phone.goodness for phone, _ in phones])
    is_right = np.array([not said for _, said in phones])
    named = [unstressed(phone.rival) == unstressed(said) for phone, said in phones if said]
    bins = np.minimum(scores * 10, 9).astype(int)
    error = np.abs(np.bincount(bins, scores - is_right)).sum() / len(phones)
    return (
        f"{len(named)} of {len(phones)} phones planted; "
        f"area under the ROC curve {roc_auc_score(is_right, scores):.3f}; "
        f"calibration error {100 * error:.1f} points; {100 * np.mean(named):.0f}% of rivals right"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, nargs="+")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    model = load_model(arguments.model)
    if arguments.fit:
        model = replace(model, constants=fitted(arguments.corpora, model))
    for path in arguments.corpora:
        print(f"{path}: {report(planted_phones(path, model))}")


if __name__ == "__main__":
    main()
