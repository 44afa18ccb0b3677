"""From a corpus with long recordings to one of clips that match their texts."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.types import Seconds
from asr.base.workers import Workers
from asr.corpus.utterance import Skipped
from asr.recognize.model import Model
from asr.recognize.transcripts import speller
from asr.train.corpora import distinct_names
from asr.train.extraction import measure_durations
from asr.train.long.aligning import AlignedText, align_cached, model_identity
from asr.train.long.clips import LONGEST_CLIP, Clip, LeftOut, cut_words, left_out_stretch
from asr.train.long.first_models import LONG, NO_MATCH, FirstModels, Timed
from asr.train.shards import Example

log = logging.getLogger(__name__)

_BY_CHANCE = 0.1  # of both its words and its audio; so little may match in a wrong text


class Cuts(NamedTuple):
    """The clips of some recordings, and what was left out."""

    clips: list[Clip]
    left_out: list[LeftOut]
    skipped: list[Skipped]  # recordings that gave no clip
    durations: dict[str, Seconds]  # of the recordings that were aligned

    def __repr__(self) -> str:
        return f"<Cuts: {len(self.clips):,} clips of {len(self.durations):,} recordings>"

    def figures(self) -> dict[str, Any]:
        """How much there was, and how much is in clips. Audio counts with its pauses."""
        kept = sum(len(clip.words) for clip in self.clips)
        return {
            "recordings": len(self.durations),
            "clips": len(self.clips),
            "hours": round(sum(self.durations.values()) / 3600, 4),
            "hours_kept": round(_seconds(self.clips) / 3600, 4),
            "words": kept + sum(len(each.words) for each in self.left_out),
            "words_kept": kept,
        }

    def report(self) -> str:
        """As JSON: the figures, and each stretch and each recording that was left out."""
        stretches = [dict(zip(each._fields[:-1], each, strict=False)) for each in self.left_out]
        lists = {"left_out": stretches, "skipped": [each._asdict() for each in self.skipped]}
        report = {"format": "asr cuts", "version": 1, **self.figures(), **lists}
        return json.dumps(report, indent=1, ensure_ascii=False) + "\n"


class CutExamples(NamedTuple):
    examples: list[Example]
    skipped: list[Skipped]
    cuts: Cuts | None = None  # None if no utterance was long

    def sentences(self) -> list[tuple[str, ...]]:
        """The transcripts for an LM, with the text that was left out."""
        left_out = [each.words for each in self.cuts.left_out if each.words] if self.cuts else []
        return [each.words for each in self.examples] + left_out


def cut_long_examples(
    examples: Sequence[Example], aligning: Model | FirstModels, work: Path, workers: Workers
) -> CutExamples:
    """Put clips in the place of each long example. The caller holds `work`, an absolute path."""
    corpus, _ = timed_examples(examples, work, workers)
    long = [e for e in corpus if e.duration > LONG and not e.example.utterance.features]
    if not long:
        return CutExamples(list(examples), [])
    cuts = cut_texts(align_texts(long, corpus, aligning, work, workers))
    gone = {each.example.utterance.id for each in long}
    short = [each for each in examples if each.utterance.id not in gone]
    if not (cuts.clips or short):
        raise no_clips(cuts)
    lexicon = aligning.lexicon() if isinstance(aligning, Model) else aligning.lexicon
    spell = speller([each.words for each in examples], lexicon)
    name = distinct_names((c.utterance.id for c in cuts.clips), {e.utterance.id for e in short})
    cuts = cuts._replace(
        clips=[
            Clip(replace(each, id=name[each.id]), tuple(map(spell, words)), source)
            for each, words, source in cuts.clips
        ],
        left_out=[each._replace(words=tuple(map(spell, each.words))) for each in cuts.left_out],
    )
    say_kept(cuts)
    clips = [Example(utterance, words) for utterance, words, _ in cuts.clips]
    return CutExamples(sorted(short + clips, key=lambda e: e.utterance.id), cuts.skipped, cuts)


def write_cuts_report(cuts: Cuts | None, work: Path) -> None:
    if cuts:
        write_text(path := work / "long" / "report.json", cuts.report())
        log.info("what was left out is listed in %s", path)


def timed_examples(
    examples: Sequence[Example], work: Path, workers: Workers
) -> tuple[list[Timed], list[Skipped]]:
    """The examples with their durations, and those whose audio cannot be opened."""
    durations = measure_durations([each.utterance.anchored() for each in examples], work, workers)
    pairs = zip(examples, durations, strict=True)
    timed = [Timed(each, seconds) for each, seconds in pairs if not isinstance(seconds, Skipped)]
    return timed, [each for each in durations if isinstance(each, Skipped)]


def align_texts(
    todo: Sequence[Timed],
    corpus: Sequence[Timed],
    aligning: Model | FirstModels,
    work: Path,
    workers: Workers,
) -> list[AlignedText | Skipped]:
    """Align some of the corpus with a model, or with models that are trained on the corpus."""
    if isinstance(aligning, FirstModels):
        return aligning.align(todo, corpus)
    folder = work / "long" / model_identity(aligning, [each.example for each in todo])
    utterances = [each.example.utterance for each in todo]
    return list(align_cached(utterances, lambda: aligning, folder, workers))


def cut_texts(
    results: Sequence[AlignedText | Skipped],
    longest: Seconds = LONGEST_CLIP,
    only_at_pauses: bool = False,
) -> Cuts:
    """`cut_words` for each recording that could be aligned."""
    cuts = Cuts([], [], sorted(each for each in results if isinstance(each, Skipped)), {})
    texts = (each for each in results if isinstance(each, AlignedText))
    for utterance, duration, words in sorted(texts, key=lambda each: each.utterance.id):
        clips, left_out = cut_words(utterance, duration, words, longest, only_at_pauses)
        kept, seconds = sum(len(clip.words) for clip in clips), _seconds(clips)
        if kept < _BY_CHANCE * len(words) and seconds < _BY_CHANCE * duration:
            clips, left_out = [], [left_out_stretch(utterance, words)]
            cuts.skipped.append(Skipped(utterance.id, "its text does not match its audio"))
        cuts.clips.extend(clips)
        cuts.left_out.extend(left_out)
        cuts.durations[utterance.id] = duration
    return cuts


def _seconds(clips: Sequence[Clip]) -> Seconds:
    return sum((each.end or 0) - each.start for each, _, _ in clips)


def no_clips(cuts: Cuts) -> InputError:
    """The error for recordings of which nothing is left."""
    if cuts.durations or not cuts.skipped:
        return InputError(NO_MATCH)
    return InputError("no recording is usable; {}: {}".format(*cuts.skipped[0]))


def say_kept(cuts: Cuts) -> None:
    figures = cuts.figures()
    log.info(
        "cut %d recordings into %d clips, keeping %.2f of %.2f hours and %.1f%% of the words",
        *(figures[name] for name in ("recordings", "clips", "hours_kept", "hours")),
        100 * figures["words_kept"] / max(figures["words"], 1),
    )
