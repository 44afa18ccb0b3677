import shutil
import subprocess

import numpy as np
import pytest

import asr
from asr.evaluate.ctm import CtmWord, read_ctm, write_ctm


@pytest.fixture
def ctms(tmp_path):
    """A CTM for each sentence. `word:0.3` has a confidence, and `-` is a word's time unused."""

    def ctms(*sentences):
        paths = [tmp_path / f"{number}.ctm" for number in range(len(sentences))]
        for path, sentence in zip(paths, sentences, strict=True):
            lines = (
                f"talk A {0.3 * i:.2f} 0.30 {token.replace(':', ' ')}\n"
                for i, token in enumerate(sentence.split())
                if token != "-"
            )
            path.write_text("".join(lines))
        return paths

    return ctms


def said(words):
    return " ".join(word.word for word in words)


def noisy_systems(folder, seed, count, words=300):
    """Systems that each garble one text, whose words all differ, at places some way apart."""
    random, paths = np.random.default_rng(seed), []
    for system in range(count):
        heard = []
        for place in range(words):
            options = [[f"w{place}"], [f"x{place}"], [f"y{place}"], []]
            tokens = options[random.integers(4) if place % 3 == 1 else 0]
            start = 0.4 * place + 2 * (place // 30) + random.uniform(0, 0.05)
            heard += [CtmWord("talk", "A", start, 0.3, x, random.uniform(0.1, 1)) for x in tokens]
        write_ctm(path := folder / f"{system}.ctm", heard)
        paths.append(path)
    return paths


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's SCTK")
@pytest.mark.parametrize("method", ["maxconf", "avgconf", "meth1"])
@pytest.mark.parametrize(("count", "alpha", "null"), [(2, 0.5, 0.6), (3, 0.3, 0.4), (5, 0.7, 0.8)])
def test_against_nist(tmp_path, method, count, alpha, null):
    paths = noisy_systems(tmp_path, count, count)
    inputs = [x for path in paths for x in ("-h", path, "ctm")]
    options = ["-m", method, "-a", str(alpha), "-c", str(null), "-o", tmp_path / "nist.ctm"]
    subprocess.run(["sctk", "rover", *inputs, *options], check=True, capture_output=True)
    theirs = read_ctm(tmp_path / "nist.ctm")
    ours = asr.rover(paths, method=method, alpha=alpha, null_confidence=null)
    assert said(ours) == said(theirs)
    numbers = [[(x.start, x.duration, x.confidence) for x in words] for words in (ours, theirs)]
    assert np.allclose(*numbers, atol=1e-3)


def test_votes_weights_and_confidence(ctms):
    plain = ctms("a x c - e", "a b c d e", "- b y - e")
    assert said(words := asr.rover(plain)) == "a b c e" and words[0].confidence is None
    assert said(asr.rover(plain, [1, 3, 1])) == "a b c d e"
    assert said(asr.rover(plain[:2])) == "a x c e"
    assert said(asr.rover(ctms("a:1 x:0.2 z:0.1", "a:1 b:0.9 - c:0.9"))) == "a b c"


def test_other_spellings_channels_and_orders(ctms):
    paths = ctms("a wall known cat", "A WELL-KNOWN - CAP", "a Well known cap. [noise]")
    lines = paths[1].read_text().replace(" A 0", " 1 0").splitlines(keepends=True)
    paths[1].write_text(";; a comment\n" + "".join(reversed(lines)))
    words = asr.rover(paths)
    assert said(words) == "a well known cap" and {word.channel for word in words} == {"A"}


def test_hours_without_a_pause(ctms):
    text = [f"w{number % 97}" for number in range(5000)]
    systems = [["x" if i % 7 == wrong else w for i, w in enumerate(text)] for wrong in (0, 2, 4)]
    assert said(asr.rover(ctms(*map(" ".join, systems)))).split() == text


def test_the_command(ctms, tmp_path, run_asr, caplog):
    paths = ctms("a:0.9 b:0.2", "a:0.7 c:0.9", "")
    (folder := tmp_path / "decoded").mkdir()
    paths[1].rename(folder / "words.ctm")
    (folder / "text").write_text("talk a c\n")
    status, printed, _ = run_asr("rover", paths[0], folder)
    assert (status, printed) == (0, "talk A 0.000 0.300 a 0.8\ntalk A 0.300 0.300 c 0.9\n")
    status, _, _ = run_asr("rover", paths[0], folder, paths[2], "-o", tmp_path / "out.ctm")
    assert status == 0 and "no words in 1 recordings" in caplog.text
    assert said(read_ctm(tmp_path / "out.ctm")) == "a c"
    assert run_asr("rover", paths[0], folder, "-o", paths[0])[0] == 2


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("other A 0.0 0.3 a", "shares no recording"),
        ("talk A 0.0 0.3 a -12.5", "not probabilities"),
        ("talk A * * <ALT_BEGIN>", "alternations"),
        ("talk a b", "expected `recording"),
    ],
)
def test_bad_files_are_refused(ctms, line, message):
    paths = ctms("a", "a")
    paths[1].write_text(line)
    with pytest.raises(asr.InputError, match=message):
        asr.rover(paths)
