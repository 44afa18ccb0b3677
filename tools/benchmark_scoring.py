"""Time `asr score` against sclite on the same synthetic files, and check that the counts agree."""

import argparse
import json
import random
import re
import sys
import tempfile
from itertools import accumulate
from pathlib import Path

from tools.measuring import run, run_asr

VOCABULARY = [f"word{rank}" for rank in range(1, 20_001)]
ZIPF = list(accumulate(1 / rank for rank in range(1, 20_001)))


def write_pair(folder: Path, lengths: list[int]) -> tuple[Path, Path]:
    """References, and hypotheses with 12% substitutions, 4% deletions and 4% insertions."""
    rng = random.Random(0)
    ref, hyp = folder / "ref.trn", folder / "hyp.trn"
    with ref.open("w") as said, hyp.open("w") as recognized:
        for number, length in enumerate(lengths):
            words, others = (rng.choices(VOCABULARY, cum_weights=ZIPF, k=length) for _ in "ab")
            changed = []
            for word, other in zip(words, others, strict=True):
                changed += rng.choices([[word], [other], [], [word, other]], [80, 12, 4, 4])[0]
            name = f"(s{number // 500}_{number})"
            print(*words, name, file=said)
            print(*changed, name, file=recognized)
    return ref, hyp


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--utterances", type=int, default=100_000)
    parser.add_argument("--long", type=int, default=10_000, help="words in the long utterance")
    options = parser.parse_args()
    rng = random.Random(0)
    cases = {
        "100 utterances": [20] * 100,
        f"{options.utterances} utterances": [rng.randint(5, 35) for _ in range(options.utterances)],
        f"one of {options.long} words": [options.long],
    }
    with tempfile.TemporaryDirectory() as folder:
        run_asr("score", *write_pair(Path(folder), [5]))  # fills the cache of compiled kernels
        for name, lengths in cases.items():
            ref, hyp = write_pair(Path(folder), lengths)
            ours = run_asr("score", ref, hyp, "--json")
            files = ["-r", ref, "trn", "-h", hyp, "trn", "-i", "spu_id"]
            theirs = run("sctk", "sclite", *files, "-f", 0, "-o", "rsum", "stdout")
            expected = list(map(int, re.findall(r"\d+", theirs.stdout.split("| Sum")[1])[2:6]))
            kinds = ("correct", "substitutions", "deletions", "insertions")
            if (counts := [json.loads(ours.stdout)[kind] for kind in kinds]) != expected:
                sys.exit(f"{name}: asr counts {counts}, sclite {expected}")
            print(f"{name:20} asr {ours}   sclite {theirs}   counts equal", flush=True)


if __name__ == "__main__":
    main()
