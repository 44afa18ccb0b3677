"""Each round's model: trained, tuned and scored on dev once, then found in the work folder."""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from asr.acoustic.files import Acoustics
from asr.base.files import write_text
from asr.base.interrupts import scratch
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped, Utterance
from asr.evaluate.alignment import Counts
from asr.evaluate.plain import plain_words
from asr.lexicon.files import store_lexicon
from asr.lexicon.lexicon import Lexicon
from asr.lm.automaton import LanguageModel
from asr.recognize.batch import Recognized
from asr.recognize.model import Decision, Model, load_model, save_model
from asr.recognize.recognizer import Settings
from asr.train.assembly import assemble_model
from asr.train.identity import audio_of, contents, fingerprint
from asr.train.loop import applicable, run_stages, stage_identity
from asr.train.shards import CACHE, Shard
from asr.train.stages import Stage
from asr.train.tuning import count_errors, fit_model, recognize_dev

_SCORE = "score.json"  # written last


class Scored(NamedTuple):
    folder: Path
    states: int
    gaussians: int
    dev_wer: float
    cpu_seconds: Seconds  # of training and tuning, in the run that finished them
    unaligned: list[Skipped]
    unread: list[Skipped]  # of dev


class Models:
    """Makes models that share a lexicon, an LM and a dev set. The caller holds `folder`."""

    def __init__(
        self,
        lexicon: Lexicon,
        lm: LanguageModel,
        dev: Sequence[Utterance],
        settings: Settings,
        folder: Path,
        workers: Workers,
    ) -> None:
        self.lexicon, self.lm, self.dev, self.settings = lexicon, lm, dev, settings
        self.folder, self.workers = folder, workers
        listed = [(each.id, each.speaker, each.text, audio_of(each)) for each in dev]
        self._key = fingerprint(CACHE, _stored_form(lexicon), contents([lm, settings]), listed)

    def given(self, model: Model) -> Scored:
        identity = model.acoustics, model.pause_probability, model.decision, model.calibration
        return self._cached(identity, lambda: (model.with_language(self.lm, self.lexicon), []))

    def trained(
        self, start: Acoustics, decision: Decision, shards: list[Shard], stages: Sequence[Stage]
    ) -> Scored:
        """Tuning searches around `decision`."""

        def train() -> tuple[Model, list[Skipped]]:
            run = run_stages(start, shards, self.lexicon, stages, self.folder, self.workers)
            model = assemble_model(run, self.lexicon, self.lm)
            return replace(model, decision=decision), run.skipped

        data = [(shard.identity, shard.listing.name) for shard in shards]
        recipe = [stage_identity(stage, start.model.phones) for stage in stages]
        return self._cached((start, decision, data, recipe), train)

    def retrained(self, earlier: Scored, shards: list[Shard], stages: Sequence[Stage]) -> Scored:
        model = load_model(earlier.folder)
        stages = continuation(applicable(stages, shards, model.acoustics))
        return self.trained(model.acoustics, model.decision, shards, stages)

    def _cached(self, identity: object, make: Callable[[], tuple[Model, list[Skipped]]]) -> Scored:
        folder = self.folder / "models" / fingerprint(self._key, contents(identity))
        if not (folder / _SCORE).exists():
            started = self.workers.cpu_seconds()
            model, unaligned = make()
            results, unread = recognize_dev(model, self.dev, self.workers, self.settings)
            model = fit_model(model, results)
            save_model(model, folder)
            mixtures, error_rate = model.acoustics.model.mixtures, _error_rate(model, results)
            seconds = round(self.workers.cpu_seconds() - started, 1)
            figures = mixtures.states, len(mixtures.weight), error_rate, seconds
            write_text(folder / _SCORE, json.dumps([*figures, unaligned, unread]))
        states, gaussians, error_rate, seconds, *lists = json.loads((folder / _SCORE).read_bytes())
        skipped = ([Skipped(*entry) for entry in entries] for entries in lists)
        return Scored(folder, states, gaussians, error_rate, seconds, *skipped)


def continuation(stages: Sequence[Stage]) -> tuple[Stage, ...]:
    """What remains of a recipe when a trained model gives the first alignment.

    Earlier stages only serve to reach a good alignment, unless they add to the data.
    """

    def having(*steps: str) -> list[int]:
        return [number for number, stage in enumerate(stages) if set(steps) & set(stage.steps)]

    restart = (having("lda") or having("tie") or [0])[-1]
    first, *rest = stages[min([restart, *having("augment", "pronunciations")]) :]
    steps = tuple(step for step in first.steps if step != "flat")
    return replace(first, steps=steps if steps[:1] == ("align",) else ("align", *steps)), *rest


def _error_rate(model: Model, results: Sequence[Recognized]) -> float:
    counts = [
        count_errors(hypothesis.graph, model.decision, plain_words(utterance.text or ""))
        for utterance, _, hypothesis in results
    ]
    return Counts.total(counts).error_rate


def _stored_form(lexicon: Lexicon) -> list[str]:
    with scratch() as folder:
        store_lexicon(lexicon, folder)
        files = sorted(folder.iterdir())
        return [hashlib.sha256(path.read_bytes()).hexdigest() for path in files]
