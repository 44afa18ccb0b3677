"""What the recipes share: LMs, models and decodes that are made once and kept by name.

Recipes that are given the same work folder reuse each other's results. Delete a result to redo it.
"""

import argparse
import json
import logging
import time
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import soundfile

from asr.base.files import write_text
from asr.base.workers import Workers
from asr.corpus.audio import read_audio
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Utterance
from asr.frontend.augmentation import augment
from asr.lexicon.files import load_lexicon
from asr.lm.automaton import LanguageModel
from asr.lm.estimate import estimate_lm
from asr.lm.files import load_lm, save_lm
from asr.lm.tokens import Tokens, read_tokens
from asr.recognize.model import MANIFEST, Model, load_model, save_model
from asr.recognize.recognizer import Recognizer
from asr.recognize.settings import Adaptation, Settings
from asr.results.scoring import score_files
from asr.train.pipeline import train_model
from asr.train.recipe import load_recipe
from asr.train.tuning import tune_model
from asr.writers.decode_folder import decode_corpus

UNADAPTED = Settings(adaptation=Adaptation(method="none"), cache=False)
_PUBLIC_PARTS = {
    "train": ("train-clean-5", "train-clean-100"),
    "dev": ("dev-clean-2", "dev-clean"),
    "test": ("test-clean",),
}
_LMS = {  # order, cut-offs, and whether the words are only CMUdict's
    "small": (3, (0, 2, 3), True),
    "big": (3, (), True),
    "full4": (4, (), False),
}


class Experiment:
    """Reads corpora from the folder `data`, and keeps all that it makes in the folder `work`."""

    def __init__(self, data: Path, work: Path, jobs: int | None = None) -> None:
        self.data, self.work, self.workers = data, work, Workers(jobs)

    @classmethod
    def from_command_line(cls, description: str | None) -> "Experiment":
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("data", type=Path)
        parser.add_argument("work", type=Path)
        parser.add_argument("--jobs", type=int)
        logging.basicConfig(format="%(message)s")
        logging.getLogger("asr").setLevel(logging.INFO)
        return cls(**vars(parser.parse_args()))

    def kept(self, name: str, measure: Callable[[], Any]) -> Any:
        """The result of `measure`, which is called only if none is kept under this name."""
        path = self.work / "results" / f"{name}.json"
        if not path.exists():
            write_text(path, json.dumps(measure()))
        return json.loads(path.read_bytes())

    def part(self, name: str) -> Path:
        """A part of LibriSpeech as WAV files, so that no time includes unpacking audio."""
        sources = [self.data / each for each in (name, *_PUBLIC_PARTS.get(name, ()))]
        source = next(filter(Path.exists, sources), sources[0])
        return self.copy(name, lambda: read_corpus(source).utterances)

    def copy(
        self, name: str, utterances: Callable[[], Iterable[Utterance]], effects: str = ""
    ) -> Path:
        """A folder of the utterances as WAV files with texts, after any augmentation `effects`."""
        folder = self.work / "audio" / name

        def write() -> None:
            for utterance in utterances():
                path, audio = folder / utterance.speaker / utterance.id, read_audio(utterance)
                write_text(f"{path}.txt", utterance.text or "")
                samples = augment(audio.samples, audio.rate, effects, utterance.speaker)
                soundfile.write(f"{path}.wav", samples.clip(-1, 1), audio.rate)

        self.kept(f"audio-{name}", write)
        return folder

    @cached_property
    def text(self) -> Tokens:
        files = [*self.data.glob("lm-text/*.xz"), *self.data.glob("librispeech-lm-norm.txt.gz")]
        return read_tokens(sorted(files))

    def lm(self, name: str, estimate: Callable[[], LanguageModel] | None = None) -> LanguageModel:
        """The LM that `estimate` makes, or else the standard one of this name."""

        def standard() -> LanguageModel:
            order, cutoffs, listed = _LMS[name]
            words = set(filter(load_lexicon("cmudict").find, self.text.words)) if listed else None
            return estimate_lm(self.text, order, cutoffs, vocabulary=words)

        path = self.work / f"{name}.bin"
        if not path.exists():
            save_lm((estimate or standard)(), path)
        return load_lm(path)

    def model(self, name: str, make: Callable[[], Model]) -> Model:
        """The model of this name. `make` is called, and timed, only if it is not stored."""
        folder = self.work / "models" / name
        if not (folder / MANIFEST).exists():
            started = time.process_time()
            save_model(make(), folder)
            self.kept(f"cpu-{name}", lambda: time.process_time() - started)
        return load_model(folder)

    def trained(self, until: str | None = None, recipe: Path | None = None) -> Model:
        """A recipe's model up to the stage `until`, with the full trigram and untuned weights."""
        corpus, lm, stages = self.part("train"), self.lm("big"), load_recipe(recipe).until(until)
        inputs = read_corpus(corpus), load_lexicon("cmudict"), self.work / "training"
        return self.model(
            "-".join(filter(None, [recipe.stem if recipe else "", stages.stages[-1].name])),
            lambda: train_model(*inputs, lm=lm, recipe=stages, workers=self.workers).model,
        )

    def tuned(self, until: str | None, lm: str, settings: Settings | None = None) -> Model:
        """The default recipe's model up to `until`, with a standard LM, tuned on `dev`."""
        model, dev = self.trained(until), read_corpus(self.part("dev")).utterances
        return self.model(
            f"{until or 'default'}-{lm}-tuned",
            lambda: tune_model(model.with_language(self.lm(lm)), dev, self.workers, settings)[0],
        )

    def output(self, name: str, corpus: Path) -> Path:
        return self.work / "decoded" / name / corpus.name

    def decode(
        self,
        name: str,
        model: Model,
        corpus: Path,
        settings: Settings | None = None,
        make_recognizer: Callable[[Model, Settings | None], Recognizer] = Recognizer,
    ) -> dict[str, Any]:
        """Decode once. Returns the figures of `asr score`, and the seconds of audio and CPU."""

        def measure() -> dict[str, Any]:
            out, recognizer = self.output(name, corpus), make_recognizer(model, settings)
            report = decode_corpus(recognizer, read_corpus(corpus), out, self.workers)
            seconds = {"audio_seconds": report.audio_seconds, "cpu_seconds": report.cpu_seconds}
            return score_files(corpus, out).figures() | seconds

        return self.kept(f"{name}-{corpus.name}", measure)


def adapting(**choices: Any) -> Settings:
    """Settings with this `Adaptation`, and without the LM's cache."""
    return replace(UNADAPTED, adaptation=Adaptation(**choices))
