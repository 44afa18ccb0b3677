"""Time training and decoding on one and two threads, and on one and two Dask workers."""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from asr.base.cluster import Cluster
from asr.base.fingerprint import fingerprint
from asr.base.workers import Workers
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus
from asr.lexicon.files import load_lexicon
from asr.recognize.model import load_model
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import FAST
from asr.train.corpora import transcribed_examples
from asr.train.loop import train_acoustics
from asr.train.recipe import load_recipe
from asr.writers.decode_folder import decode_corpus
from tools.local_cluster import local_cluster

WARM_UP = 8  # utterances, which make each process import and load its kernels


def cpu_seconds() -> float:
    """Of this process, the scheduler and the workers."""
    processes = psutil.Process(), *psutil.Process().children()
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="transcribed English, of several speakers")
    parser.add_argument("model", type=Path, help="to decode it with")
    options = parser.parse_args()
    whole, lexicon = read_corpus(options.corpus), load_lexicon("cmudict")
    recognizer = Recognizer(load_model(options.model), FAST)

    def train(corpus: Corpus, folder: Path, workers: Workers) -> object:
        examples = transcribed_examples(corpus, lexicon)[0]
        run = train_acoustics(examples, lexicon, load_recipe().until("sat"), folder, workers)
        return fingerprint(run.acoustics)

    def decode(corpus: Corpus, folder: Path, workers: Workers) -> object:
        decode_corpus(recognizer, corpus, folder, workers)
        return (folder / "words.ctm").read_text()

    for kind, count in ("threads", 1), ("threads", 2), ("Dask", 1), ("Dask", 2):
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            workers = Workers(count)
            if kind == "Dask":
                workers = Cluster(stack.enter_context(local_cluster(count, folder)).client, folder)
            few = Corpus(whole.utterances[:: len(whole.utterances) // WARM_UP + 1])
            for job in train, decode:
                job(few, folder / f"warm-{job.__name__}", workers)
                wall, cpu = time.perf_counter(), cpu_seconds()
                result = job(whole, folder / job.__name__, workers)
                print(
                    f"{job.__name__:6} {kind:7} {count}: {time.perf_counter() - wall:5.1f} s,"
                    f" {cpu_seconds() - cpu:5.1f} CPU s, load {os.getloadavg()[0]:.1f},"
                    f" result {fingerprint(result)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
