"""Check that `asr diagnose` finds planted causes, and time it.

planted MODEL CORPUS       decodes a part of the corpus as it is, and with each fault
speed MODEL CORPUS OUT     times the report for a decode, and for it copied to 100,000 utterances
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile

from asr.base.workers import Workers
from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.diagnose.breakdowns import errors_by_cause
from asr.diagnose.examination import examine
from asr.diagnose.findings import findings
from asr.diagnose.report import tree_table
from asr.evaluate.plain import plain_words
from asr.lm.scoring import word_numbers
from asr.recognize.model import Model, load_model
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import Settings
from asr.results.scoring import score_files
from asr.writers.decode_folder import decode_corpus
from tools.measuring import run_asr

UTTERANCES = 10  # of each speaker
NOISE_DB, NOISY_EVERY = 10, 4
REMOVED_EVERY = 10
NARROW_BEAM = 6.0
COPIES, COPIES_SAMPLE = 100_000, 100


def write_part(corpus: Path, folder: Path, noisy: bool) -> Path:
    random, voices = np.random.default_rng(0), defaultdict(list)
    for utterance in read_corpus(corpus).utterances:
        voices[utterance.speaker].append(utterance)
    for number, (speaker, spoken) in enumerate(voices.items()):
        (folder / speaker).mkdir(parents=True)
        for utterance in spoken[:UTTERANCES]:
            samples, rate, _ = read_audio(utterance)
            if noisy and number % NOISY_EVERY == 0:
                samples = samples + random.normal(
                    0, samples.std() / 10 ** (NOISE_DB / 20), len(samples)
                )
            soundfile.write(folder / speaker / f"{utterance.id}.wav", samples, rate, "FLOAT")
            (folder / speaker / f"{utterance.id}.txt").write_text(utterance.text or "", "utf-8")
    return folder


def without_words(model: Model, corpus: Path) -> Model:
    """Some spoken words, but none of the 50 commonest, become tags that are never recognised."""
    spoken = Counter(plain_words(" ".join(read_corpus(corpus).tokens())))
    words = list(model.lm.words)
    for number in word_numbers(model.lm, [w for w, _ in spoken.most_common()[50::REMOVED_EVERY]]):
        words[number] = words[number] if words[number] == "<unk>" else f"<removed{number}>"
    return model.with_language(replace(model.lm, words=words))


def explain(name: str, model: Model, corpus: Path, out: Path, settings: Settings) -> None:
    listed = read_corpus(corpus)
    decode_corpus(Recognizer(model, settings), listed, out, Workers())
    examination = examine(model, out, listed, score_files(corpus, out), Workers())
    tree, causes = tree_table(examination.table).fit(), errors_by_cause(examination)
    print(f"\n{name}: WER {examination.score.counts.error_rate:.1f}")
    for level, node in (1, 0), (2, tree.left[0]), (2, tree.left[0] + 1):
        if tree.left[0] > 0 and (low := tree.left[node]) > 0:
            words, wrong = tree.words[low], 1 - tree.right_words[low] / tree.words[low]
            question = f"{list(tree.features)[tree.feature[node]]} <= {tree.threshold[node]:g}"
            print(f"  level {level}: {question}; {wrong:.0%} of {words} words wrong")
    print("  errors:", ", ".join(f"{count} {cause}" for cause, count in causes.most_common()))
    print("  findings:", "; ".join(each.title for each in findings(examination)), flush=True)


def planted(model_path: Path, corpus: Path, folder: Path) -> None:
    model, out, usual = load_model(model_path), folder / "out", Settings()
    clean, noisy = (write_part(corpus, folder / str(each), each) for each in (False, True))
    explain("Nothing planted", model, clean, out, usual)
    explain("Noise on a quarter of the speakers", model, noisy, out, usual)
    explain("Words removed from the LM", without_words(model, clean), clean, out, usual)
    narrow = replace(usual, pruning=replace(usual.pruning, beam=NARROW_BEAM))
    explain("A narrow beam", model, clean, out, narrow)


def write_copies(corpus: Path, out: Path, folder: Path) -> tuple[Path, Path]:
    """A Kaldi data directory and a decode folder that repeat the utterances under new ids."""
    timed, files = defaultdict(list), defaultdict(list)
    for line in (out / "words.ctm").read_text("utf-8").splitlines():
        timed[line.split()[0]].append(line.split()[1:])
    utterances = read_corpus(corpus).utterances
    for number, each in enumerate(islice(cycle(utterances), COPIES)):
        name, words = f"{number:06}", timed[each.id]
        files["corpus/wav.scp"].append(f"{name} {Path(each.recording.source).resolve()}")
        files["corpus/utt2spk"].append(f"{name} {each.speaker}-{number // len(utterances)}")
        files["corpus/text"].append(f"{name} {each.text}")
        files["out/text"].append(" ".join([name, *(word[3] for word in words)]))
        files["out/words.ctm"] += [" ".join([name, *word]) for word in words]
    for name, lines in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("\n".join(lines), "utf-8")
    return folder / "corpus", folder / "out"


def speed(model: Path, corpus: Path, out: Path, folder: Path) -> None:
    def report(name: str, corpus: Path, out: Path, *options: object) -> None:
        page = folder / f"{name}.html"
        command = "diagnose", model, out, "--ref", corpus, "-o", page
        cost = run_asr(*command, "--jobs", 1, "--json", *options)
        print(f"{name:8} {cost}, a page of {page.stat().st_size / 1e6:.1f} MB", flush=True)

    report("warm-up", corpus, out, "--sample", COPIES_SAMPLE)  # fills the cache of kernels
    report("whole", corpus, out)
    report("copies", *write_copies(corpus, out, folder), "--sample", COPIES_SAMPLE)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("task", choices=["planted", "speed"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--keep", type=Path, help="a new folder to leave the files in")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        task = planted if options.task == "planted" else speed
        task(*options.paths, options.keep or Path(folder))


if __name__ == "__main__":
    main()
