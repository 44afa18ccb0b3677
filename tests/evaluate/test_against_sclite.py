import os
import random
import re
import shutil
import subprocess

import pytest

from asr.results.scoring import score_files


@pytest.fixture
def sclite():
    """Runs sclite; returns the steps of each utterance in its order, and the overall NCE."""
    if not shutil.which("sctk"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("sctk is not installed")

    def run(ref, hyp, *options):
        command = ["sctk", "sclite", "-r", ref, ref.suffix[1:], "-h", hyp, hyp.suffix[1:]]
        command += ["-i", "spu_id", "-f", "0", "-o", "sgml", "sum", "stdout", *options]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        paths = re.findall(r"<PATH [^>]*>\n(.*)", output)
        steps = ["".join(re.findall(r"(?:^|:)([CSDI]),", path)) for path in paths]
        return steps, float(re.search(r"Sum/Avg.*?(\S+) *\|$", output, re.MULTILINE)[1])

    return run


def steps(score):
    return [each.alignment.steps for each in score.utterances]


def sentence(rng, marks, depth=0):
    words = []
    for _ in range(rng.randint(1, 2) if depth else rng.randint(0, 12)):
        chance = rng.random() if marks else 1
        if chance < 0.15 and depth < 2:
            branches = [sentence(rng, marks, depth + 1) for _ in range(rng.randint(1, 3))]
            branches += ["@"] * rng.randint(0, 1)
            rng.shuffle(branches)
            words.append("{ " + " / ".join(branches) + " }")
        else:
            word = rng.choice(["a", "A", "b", "cab", "d", "bad"])
            words.append(f"({word})" if chance < 0.3 else word)
    return " ".join(words)


def trn_pair(write, count, marked):
    rng = random.Random(count)
    return [
        write(name, "".join(f"{sentence(rng, marks)} (s_{n:04})\n" for n in range(count)))
        for name, marks in (("ref.trn", marked > 0), ("hyp.trn", marked > 1))
    ]


def test_nist_pair(shared):
    folder = shared / "formats/nist"
    score = score_files(folder / "lvc_ref.stm", folder / "lvc_hypc.ctm")
    assert score.counts == (1013, 540, 226, 171)
    assert score.figures()["nce"] == pytest.approx(0.205, abs=5e-4)


@pytest.mark.parametrize("marked", [0, 1, 2], ids=["plain", "marked reference", "both marked"])
@pytest.mark.parametrize("optional", [False, True])
def test_every_step_of_random_pairs(sclite, write, marked, optional):
    ref, hyp = trn_pair(write, 1000, marked)
    expected, _ = sclite(ref, hyp, *["-D"] * optional)
    assert steps(score_files(ref, hyp, optional_words=optional)) == expected


def test_characters(sclite, write):
    ref, hyp = trn_pair(write, 300, 0)
    assert steps(score_files(ref, hyp, unit="character")) == sclite(ref, hyp, "-c")[0]


def test_odd_tokens(sclite, write):
    said = ["a {b/c} d", "and/or / @ e", "b* c;tag \\x", "{ a / } b É", "a ;b c", "Hi, there."]
    heard = ["a c d", "and/or / e", "b c x", "b é", "a c", "hi there"]
    ref, hyp = (
        write(name, ";; note\n" + "".join(f"{text} (s_{n})\n" for n, text in enumerate(texts)))
        for name, texts in (("ref.trn", said), ("hyp.trn", heard))
    )
    assert steps(score_files(ref, hyp)) == sclite(ref, hyp)[0]


def test_random_segments_with_gaps_overlaps_and_ignored_spans(sclite, write):
    rng = random.Random(1)
    stm, ctm = [], []
    for name in (f"rec{n:02} {channel}" for n in range(30) for channel in "AB"):
        for start in range(1, 20, 3):
            text = "IGNORE_TIME_SEGMENT_IN_SCORING" if rng.random() < 0.1 else sentence(rng, True)
            stm.append(f"{name} s {start:.2f} {start + rng.randint(10, 35) / 10:.2f} {text}\n")
        for tenths in sorted(rng.sample(range(240), 50)):  # many midpoints fall on an end
            length, word, confidence = rng.choice([0.2, 0.4]), rng.choice("abd"), rng.random()
            ctm.append(f"{name} {tenths / 10} {length} {word} {confidence:.3f}\n")
    ref, hyp = write("ref.stm", "".join(stm)), write("hyp.ctm", "".join(ctm))
    expected, nce = sclite(ref, hyp)
    score = score_files(ref, hyp)
    assert steps(score) == expected
    assert score.figures()["nce"] == pytest.approx(nce, abs=6e-4)
