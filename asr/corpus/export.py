"""Writing a corpus as a Kaldi data directory."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.inputs import is_within
from asr.base.outputs import OutputFolder
from asr.base.progress import track
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.audio import probe, read_blocks
from asr.corpus.headers import is_plain_wav
from asr.corpus.listing import Entry
from asr.corpus.source import ByteSource
from asr.corpus.utterance import Corpus, Recording, Skipped, Utterance, channel_name

_TABLES = "wav.scp", "reco2file_and_channel", "segments", "text", "utt2spk", "spk2utt"
_BANNED_WORDS = {"<s>", "</s>", "#0"}
_PLAIN_PATH = re.compile(r"[^\s|]+(?<!\d)")  # Kaldi reads others as commands or offsets


# Adds files to the data directory, given its utterances. Returns those that it had to leave out.
Addition = Callable[[OutputFolder, Sequence[Utterance]], list[Skipped]]


def export_kaldi(
    corpus: Corpus, folder: StrPath, workers: Workers | None = None, add: Addition | None = None
) -> list[Skipped]:
    """Returns what was left out. Audio that Kaldi cannot read is converted into `folder/wav`.

    Ids gain their speaker as a prefix if Kaldi's sorting rule needs it.
    """
    transcribed = any(utterance.text is not None for utterance in corpus.utterances)
    skipped, sides = list(corpus.skipped), defaultdict(list)
    for utterance in corpus.utterances:
        if transcribed and utterance.text is None:
            skipped.append(Skipped(utterance.id, "the transcript is missing"))
        else:
            sides[_side(utterance)].append(utterance)
    folder = Path(folder).absolute()
    files = {each.recording.source for each in corpus.utterances}
    inputs = {each.parent for each in files if isinstance(each, Path)}
    inputs = {each for each in inputs if is_within(each, folder / "wav")}
    with OutputFolder(folder, "export-kaldi", _TABLES, inputs=inputs) as out:
        results = (workers or Workers()).map(lambda side: _prepare(side, out), list(sides.values()))
        entries = [each for result in track(results, "Audio", len(sides)) for each in result]
        skipped += [each for each in entries if isinstance(each, Skipped)]
        if not (utterances := _sortable([each for each in entries if isinstance(each, Utterance)])):
            first = "; {}: {}".format(*skipped[0]) if skipped else ""
            raise InputError(f"no utterance can be exported{first}")
        for name, rows in _tables(utterances, out).items():
            if name != "text" or transcribed:
                out.write(name, "".join(f"{key} {rows[key]}\n" for key in sorted(rows)))
        return sorted(skipped + (add(out, utterances) if add else []))


def _side(utterance: Utterance) -> str:
    """Kaldi's recordings have one channel each."""
    suffix = "" if utterance.channel is None else f"-{channel_name(utterance.channel)}"
    return utterance.recording.id + suffix


def _prepare(side: list[Utterance], out: OutputFolder) -> list[Entry]:
    """The utterances of one channel, with their ends, as parts of a file that Kaldi reads."""
    whole = replace(side[0], start=0.0, end=None)
    try:
        recording = Recording(_side(whole), _wav_of(whole, out), None, whole.file_and_channel)
    except InputError as error:
        return [Skipped(utterance.id, str(error)) for utterance in side]
    entries: list[Entry] = []
    for each in side:
        try:
            if not (duration := probe(each).duration):
                raise InputError("the segment holds no audio")
            entries.append(
                replace(each, recording=recording, end=each.start + duration, channel=None)
            )
        except InputError as error:
            entries.append(Skipped(each.id, str(error)))
    return entries


def _wav_of(whole: Utterance, out: OutputFolder) -> Path:
    """The recording's own file if Kaldi can read it, else a converted copy."""
    rate, source = probe(whole).rate, ByteSource.of(whole.recording)
    if isinstance(source.place, Path) and source.offset is None and not whole.channel:
        path = source.place.absolute()
        with source.open() as file:
            if is_plain_wav(file) and _PLAIN_PATH.fullmatch(str(path)) and str(path).isprintable():
                return path
    # The digest keeps any id inside the folder, apart from other ids and from the user's files.
    side = _side(whole)
    digest = hashlib.sha256(side.encode(errors="replace")).hexdigest()[:12]
    copy = out.path(f"wav/{re.sub(r'[^A-Za-z0-9-]', '_', side)[:80]}-{digest}.wav")
    with writing(copy) as copied, soundfile.SoundFile(copied, "w", rate, 1, format="WAV") as wav:
        for block in read_blocks(whole):
            wav.write(
                np.clip(np.round(block.samples * 2**15), -(2**15), 2**15 - 1).astype(np.int16)
            )
    return copy


def _final_path(recording: Recording, out: OutputFolder) -> str:
    path = Path(recording.source)
    is_copy = path.is_relative_to(out.staging)
    return str(out.folder / path.relative_to(out.staging) if is_copy else path)


def _sortable(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Sorted by id, they must be sorted by speaker too. No printable character sorts before `!`."""
    for pattern in ("{id}", "{speaker}-{id}", "{speaker}!{id}"):
        renamed = {pattern.format(id=u.id, speaker=u.speaker): u for u in utterances}
        speakers = [renamed[name].speaker for name in sorted(renamed)]
        if len(renamed) == len(utterances) and speakers == sorted(speakers):
            return [replace(renamed[name], id=name) for name in sorted(renamed)]
    raise InputError("the speakers' names cannot be put in the order that Kaldi needs")


def _tables(utterances: list[Utterance], out: OutputFolder) -> dict[str, dict[str, str]]:
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance.id)
    return {
        "wav.scp": {u.recording.id: _final_path(u.recording, out) for u in utterances},
        "reco2file_and_channel": {u.recording.id: " ".join(u.file_and_channel) for u in utterances},
        "segments": {u.id: f"{u.recording.id} {u.start:.6f} {u.end:.6f}" for u in utterances},
        "text": {
            u.id: " ".join(word for word in (u.text or "").split() if word not in _BANNED_WORDS)
            for u in utterances
        },
        "utt2spk": {u.id: u.speaker for u in utterances},
        "spk2utt": {speaker: " ".join(names) for speaker, names in by_speaker.items()},
    }
