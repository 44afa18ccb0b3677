"""Imported models beside the tools that trained them: likelihoods, WER, CPU and phone boundaries.

    export KALDI_PREFIX=... MFA_PREFIX=...   # see ../shared/peers/README.md
    python -m tools.benchmark_import ../shared/corpora/libri WORK --jobs 1

Kaldi and MFA take about 30 CPU minutes, once. WORK may be that of tools.benchmark_kaldi.
"""

import time
from pathlib import Path

import numpy as np

from asr.align.aligner import Aligner
from asr.base.kaldi_archives import read_index
from asr.cli.options import show_table
from asr.corpus.layouts import read_corpus
from asr.evaluate.boundaries import score_boundaries
from asr.foreign.importing import import_model
from asr.recognize.model import Model
from asr.train.tuning import tune_model
from asr.writers.alignments import align_to_folder
from recipes.experiment import Experiment
from tools.benchmark_kaldi import peer
from tools.kaldi_peer import Kaldi, run_kaldi
from tools.measuring import run_asr
from tools.mfa_peer import Mfa, training_data


def compare_likelihoods(experiment: Experiment, kaldi: Kaldi, model: Model) -> None:
    """Of every tied state, on Kaldi's own features of one utterance of each dev speaker."""
    (work := experiment.work / "likelihoods").mkdir(exist_ok=True)
    paths = [min(folder.glob("*.wav")) for folder in sorted(experiment.part("dev").iterdir())]
    (work / "wav.scp").write_text("".join(f"{path.stem} {path.absolute()}\n" for path in paths))
    source = Path("..", kaldi.folder("sat").name)
    run_kaldi(
        work,
        f"compute-mfcc-feats --config={source}/mfcc.conf scp:wav.scp ark:raw.ark",
        "compute-cmvn-stats ark:raw.ark ark:- | apply-cmvn ark:- ark:raw.ark ark:- |"
        " splice-feats --left-context=3 --right-context=3 ark:- ark:- |"
        f" transform-feats {source}/final.mat ark:- ark:features.ark",
        f"gmm-compute-likes {source}/final.mdl ark:features.ark ark:likelihoods.ark",
    )
    features, differences = read_index(work / "features.ark"), []
    for key, entry in read_index(work / "likelihoods.ark").items():
        frame, state = np.indices((theirs := entry.matrix()).shape, np.int32).reshape(2, -1)
        ours = model.acoustics.model.score_pairs(features[key].matrix(), frame, state)
        differences.append(abs(ours - theirs.ravel()))
    found = np.concatenate(differences)
    row = [len(found), f"{found.mean():.1e}", f"{found.max():.1e}"]
    show_table(["log likelihoods", "mean difference", "largest"], [row])


def check_export(experiment: Experiment, kaldi: Kaldi) -> None:
    """Kaldi's programs read what `asr export` writes, and must find the same numbers."""
    work, dev = experiment.work / "exported", read_corpus(experiment.part("dev")).utterances
    speaker = experiment.copy(
        "one-speaker", lambda: (u for u in dev if u.speaker == dev[0].speaker)
    )
    run_asr("export", experiment.work / "models" / "imported", speaker, "-o", work, "--loglikes")
    run_kaldi(
        experiment.work,
        f"gmm-compute-likes {kaldi.folder('sat').name}/final.mdl scp:{work}/feats.scp ark:own.ark",
        f"copy-matrix scp:{work}/loglikes.scp ark:copied.ark",
        f"copy-int-vector scp:{work}/ali.scp ark,t:states.txt",
        f"copy-vector scp:{work}/weights.scp ark,t:weights.txt",
    )
    own, copied = (read_index(experiment.work / f"{name}.ark") for name in ("own", "copied"))
    largest = max(abs(own[key].matrix() - copied[key].matrix()).max() for key in own)
    frames = sum(len(each.matrix()) for each in own.values())
    states, weights = (
        sum(len(line.strip("] ").split()) - skip for line in path.read_text().splitlines())
        for path, skip in (
            (experiment.work / "states.txt", 1),
            (experiment.work / "weights.txt", 2),
        )
    )
    row = [frames, states, weights, f"{largest:.1e}"]
    show_table(["exported frames", "states", "weights", "largest difference"], [row])


def compare_decoding(experiment: Experiment, kaldi: Kaldi, model: Model) -> None:
    """Both use the full trigram, and weights that were chosen on dev."""
    dev, test = read_corpus(experiment.part("dev")), experiment.part("test")
    tuned = experiment.model(
        "imported-tuned", lambda: tune_model(model, dev, experiment.workers)[0]
    )
    ours, theirs = experiment.decode("imported", tuned, test), kaldi.decode("sat", "test")
    rows = [
        ["asr, imported", ours["wer"], ours["cpu_seconds"]],
        ["Kaldi", min(theirs["wer"], theirs["mbr_wer"]), sum(theirs["cpu_seconds"].values())],
    ]
    show_table(["decoding test", "WER", "CPU s"], rows)


def compare_alignment(experiment: Experiment) -> None:
    mfa = Mfa(experiment.work)
    mfa.train(*training_data(experiment))
    test, rows = experiment.part("test"), []
    reference = mfa.align(test)
    for adapt in None, "fmllr":
        started, out = time.process_time(), experiment.work / f"aligned-{adapt}"
        aligner = Aligner(
            mfa.model, lexicon=mfa.dictionary, adapt=adapt, workers=experiment.workers
        )
        align_to_folder(aligner, read_corpus(test), out)
        seconds = time.process_time() - started
        phones = score_boundaries(reference, out).tiers["phones"]
        within, paired = phones.errors["all"].within[10], 100 * phones.paired / phones.intervals
        rows.append([f"--adapt {adapt}" if adapt else "default", paired, within, seconds])
    show_table(["against mfa align", "% of phones the same", "% within 10 ms", "CPU s"], rows)


def main(experiment: Experiment) -> None:
    kaldi = peer(experiment)
    model = experiment.model(
        "imported",
        lambda: import_model(
            kaldi.folder("sat"), kaldi.work / "cmudict.dict", experiment.lm("big")
        ),
    )
    compare_likelihoods(experiment, kaldi, model)
    check_export(experiment, kaldi)
    compare_alignment(experiment)
    compare_decoding(experiment, kaldi, model)


if __name__ == "__main__":
    main(Experiment.from_command_line(__doc__))
