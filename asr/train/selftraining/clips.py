"""Writing pieces of the pool as clips and TextGrids, for a person to correct."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import chain, count, filterfalse
from pathlib import Path

import soundfile

from asr.base.errors import InputError
from asr.base.outputs import OutputFolder
from asr.corpus.audio import read_audio
from asr.train.corrections import TEXTGRID, clip_name, is_as_written
from asr.train.selftraining.labels import PoolLabel

log = logging.getLogger(__name__)


def write_clips(labels: Sequence[PoolLabel], folder: Path) -> Path:
    """Write into `folder`, or beside it if it holds corrections. Returns the folder used."""
    with _free_folder(folder) as out:
        for rank, label in enumerate(labels, 1):
            try:
                _write_clip(label, rank, out)
            except InputError as error:
                log.warning("%s has no clip: %s", label.utterance.id, error)
        return out.folder


@contextmanager
def _free_folder(folder: Path) -> Iterator[OutputFolder]:
    """The first of `folder`, `folder-2` and so on in which there is nothing to lose."""
    paths = chain([folder], (folder.with_name(f"{folder.name}-{number}") for number in count(2)))
    with ExitStack() as stack:
        for path in filterfalse(_holds_work, paths):
            try:
                out = stack.enter_context(OutputFolder(path, "clips"))
                break
            except InputError:  # such as for a folder that is among this run's inputs
                if not path.exists():
                    raise
        yield out


def _holds_work(folder: Path) -> bool:
    """A correction, in whatever file, is of no use without the clip beside it."""
    files = (path for path in folder.glob("[!.]*") if path.suffix != ".wav")
    return not all(map(is_as_written, files))


def _write_clip(label: PoolLabel, rank: int, out: OutputFolder) -> None:
    """Praat saves the long TextGrid format, so with the short one any save counts as a check."""
    from praatio import textgrid

    audio, grid = read_audio(label.utterance), textgrid.Textgrid()
    duration = len(audio.samples) / audio.rate
    said = [(0, duration, label.text)]
    grid.addTier(textgrid.IntervalTier(label.utterance.speaker, said, 0, duration))
    grid.save(str(draft := out.path(f"draft{TEXTGRID}")), "short_textgrid", includeBlankSpaces=True)
    name = f"{rank:04d}-{clip_name(label.utterance, draft.read_bytes())}"
    draft.rename(out.path(name + TEXTGRID))
    soundfile.write(out.path(f"{name}.wav"), audio.samples.clip(-1, 1), audio.rate, "PCM_16")
