"""Writing long recordings as a corpus of clips."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

import soundfile

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.interrupts import scratch
from asr.base.outputs import OutputFolder, file_name
from asr.base.progress import track
from asr.base.types import Seconds, StrPath
from asr.base.workers import Workers
from asr.corpus.audio import read_audio
from asr.corpus.utterance import Corpus, Skipped
from asr.lexicon.lexicon import Lexicon
from asr.recognize.model import Model, load_model
from asr.speech.groups import or_skipped
from asr.train.arguments import check_arguments
from asr.train.corpora import (
    Corpora,
    complete_lexicon,
    merge_corpora,
    transcribed_examples,
    transcript_language,
)
from asr.train.long.clips import LONGEST_CLIP, Clip
from asr.train.long.cutting import Cuts, align_texts, cut_texts, no_clips, timed_examples
from asr.train.long.first_models import FirstModels
from asr.train.loop import holding_work_folder
from asr.train.recipe import load_recipe
from asr.train.suiting import fit_to_corpus

_TABLE, _REPORT = "clips.tsv", "report.json"
_COLUMNS = "path", "speaker", "sentence", "spoken", "recording", "start", "end"
_LONGEST_RANGE = 2, 60


def cut_corpus(
    corpus: Corpora,
    output: StrPath,
    model: Model | None = None,
    *,
    lexicon: Lexicon | None = None,
    language: str | None = None,
    longest: Seconds = LONGEST_CLIP,
    work: StrPath | None = None,
    workers: Workers | None = None,
) -> Cuts:
    """Cut recordings at pauses into clips that match their texts, and write them as a corpus.

    `model` aligns them, by default the bundled one. With a `lexicon` and no model, one is trained
    on the recordings themselves. `work` keeps the alignments, so that a run can be resumed.
    """
    check_arguments(model=model, lexicon=lexicon, workers=workers)
    if not (isinstance(longest, int | float) and _LONGEST_RANGE[0] <= longest <= _LONGEST_RANGE[1]):
        raise InputError("`longest` must be from {} to {} seconds".format(*_LONGEST_RANGE))
    merged, workers = merge_corpora(corpus), workers or Workers()
    if any(each.features for each in merged.utterances):
        raise InputError("clips are cut from audio, but this corpus holds features")
    sources = {each.recording.source for each in merged.utterances}
    inputs = [each for each in sources if isinstance(each, Path)]
    with ExitStack() as stack:
        out = stack.enter_context(OutputFolder(output, "cut", [_TABLE, _REPORT], inputs=inputs))
        folder = Path(work).resolve() if work else stack.enter_context(scratch())
        stack.enter_context(holding_work_folder(folder))
        cuts = _cut(merged, model, lexicon, language, longest, folder, workers)
        cuts = _write_clips(cuts, out, Workers(workers.jobs))
        if not cuts.clips:
            raise no_clips(cuts)
        out.write(_TABLE, "".join("\t".join(row) + "\n" for row in _rows(cuts.clips)))
        out.write(_REPORT, cuts.report())
    return cuts


def _cut(
    corpus: Corpus,
    model: Model | None,
    lexicon: Lexicon | None,
    language: str | None,
    longest: Seconds,
    work: Path,
    workers: Workers,
) -> Cuts:
    if model or not lexicon:
        model = load_model(model).with_language(None, lexicon) if lexicon else load_model(model)
        language = language or model.language
    lexicon = model.lexicon() if model else lexicon
    assert lexicon
    language = transcript_language(lexicon, language)
    examples, skipped = transcribed_examples(corpus, lexicon, language)
    aligning: Model | FirstModels
    if model:
        aligning = model.in_each_band(lambda each: replace(each, language=language))
    else:
        lexicon, recipe = complete_lexicon(lexicon, examples, work), load_recipe()
        aligning = FirstModels(lexicon, language, fit_to_corpus(recipe, examples), work, workers)
    timed, unread = timed_examples(examples, work, workers)
    results = align_texts(timed, timed, aligning, work, workers) if timed else []
    return cut_texts([*skipped, *unread, *results], longest, only_at_pauses=True)


def _write_clips(cuts: Cuts, out: OutputFolder, workers: Workers) -> Cuts:
    """Returns the cuts without the clips whose audio could not be read."""

    def write(clip: Clip) -> Clip:
        audio = read_audio(clip.utterance)
        with writing(out.path(f"clips/{_name(clip)}")) as file:
            soundfile.write(file, audio.samples.clip(-1, 1), audio.rate, "PCM_16", format="WAV")
        return clip

    written = workers.map(lambda clip: or_skipped(clip.utterance, partial(write, clip)), cuts.clips)
    results = list(track(written, "clips", len(cuts.clips)))
    return cuts._replace(
        clips=[each for each in results if isinstance(each, Clip)],
        skipped=cuts.skipped + [each for each in results if isinstance(each, Skipped)],
    )


def _name(clip: Clip) -> str:
    """A name that begins with a letter or a digit is neither hidden nor a formula."""
    name = file_name(clip.utterance.id, ".wav")
    return name if name[0].isalnum() else f"_{name}"


def _rows(clips: Sequence[Clip]) -> Iterator[Sequence[str]]:
    """A space keeps a spreadsheet from taking a text for a formula, and `read_corpus` drops it."""
    yield _COLUMNS
    for clip in clips:
        part = clip.utterance
        texts = part.speaker, part.text or "", " ".join(clip.words), part.recording.id
        cells = (" " * text.startswith((*'=+-@"',)) + text for text in texts)
        yield _name(clip), *cells, f"{part.start:.3f}", f"{part.end:.3f}"
