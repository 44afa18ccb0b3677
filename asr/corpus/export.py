"""Writing a corpus as a Kaldi data directory."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.outputs import OutputFolder
from asr.base.progress import track
from asr.base.types import StrPath
from asr.base.workers import Workers
from asr.corpus.audio import probe, read_blocks
from asr.corpus.sound import open_sound
from asr.corpus.utterance import Corpus, Skipped, Utterance, channel_name

_TABLES = "wav.scp", "reco2file_and_channel", "segments", "text", "utt2spk", "spk2utt"
_BANNED_WORDS = {"<s>", "</s>", "#0"}
_PLAIN_PATH = re.compile(r"[^\s|]+(?<!\d)")  # Kaldi reads others as commands or offsets


def export_kaldi(corpus: Corpus, folder: StrPath, workers: Workers | None = None) -> list[Skipped]:
    """Returns what was left out. Audio that Kaldi cannot read is converted into `folder/wav`.

    Ids gain their speaker as a prefix if Kaldi's sorting rule needs it.
    """
    folder = Path(folder).absolute()
    output = OutputFolder(folder, _TABLES)
    transcribed = any(utterance.text is not None for utterance in corpus.utterances)
    skipped, sides = list(corpus.skipped), defaultdict(list)
    for utterance in corpus.utterances:
        if transcribed and utterance.text is None:
            skipped.append(Skipped(utterance.id, "the transcript is missing"))
        else:
            sides[_side(utterance)].append(utterance)
    results = (workers or Workers()).map(lambda side: _prepare(sides[side], folder), sides)
    sources, utterances = {}, []
    for side, (source, kept, lost) in zip(sides, track(results, "Audio", len(sides)), strict=True):
        sources[side] = source
        utterances += kept
        skipped += lost
    if not utterances:
        raise InputError(f"no utterance can be exported; {skipped[0].id}: {skipped[0].reason}")
    for name, rows in _tables(_sortable(utterances), sources).items():
        if name != "text" or transcribed:
            output.write(name, "".join(f"{key} {rows[key]}\n" for key in sorted(rows)))
    return sorted(skipped)


def _side(utterance: Utterance) -> str:
    """Kaldi's recordings have one channel each."""
    suffix = "" if utterance.channel is None else f"-{channel_name(utterance.channel)}"
    return utterance.recording.id + suffix


def _prepare(side: list[Utterance], folder: Path) -> tuple[str, list[Utterance], list[Skipped]]:
    """The line for wav.scp, the utterances with their ends made explicit, and those that fail."""
    try:
        source = _source(replace(side[0], start=0.0, end=None), folder)
    except InputError as error:
        return "", [], [Skipped(utterance.id, str(error)) for utterance in side]
    kept, lost = [], []
    for utterance in side:
        try:
            if not (duration := probe(utterance).duration):
                raise InputError("the segment holds no audio")
            kept.append(replace(utterance, end=utterance.start + duration))
        except InputError as error:
            lost.append(Skipped(utterance.id, str(error)))
    return source, kept, lost


def _source(whole: Utterance, folder: Path) -> str:
    source = whole.recording.source
    with open_sound(whole.recording) as sound:
        rate = sound.samplerate
        is_readable = (sound.format, sound.subtype, sound.channels) == ("WAV", "PCM_16", 1)
    if is_readable and isinstance(source, Path) and whole.recording.offset is None:
        path = str(source.absolute())
        if _PLAIN_PATH.fullmatch(path) and path.isprintable():
            return path
    # The digest keeps any id inside the folder, apart from other ids and from the user's files.
    side = _side(whole)
    digest = hashlib.sha256(side.encode(errors="replace")).hexdigest()[:12]
    copy = folder / "wav" / f"{re.sub(r'[^A-Za-z0-9-]', '_', side)[:80]}-{digest}.wav"
    with writing(copy) as file, soundfile.SoundFile(file, "w", rate, 1, format="WAV") as wav:
        for block in read_blocks(whole):
            wav.write(
                np.clip(np.round(block.samples * 2**15), -(2**15), 2**15 - 1).astype(np.int16)
            )
    return str(copy)


def _sortable(utterances: Sequence[Utterance]) -> list[Utterance]:
    """Sorted by id, they must be sorted by speaker too. No printable character sorts before `!`."""
    for pattern in ("{id}", "{speaker}-{id}", "{speaker}!{id}"):
        renamed = {pattern.format(id=u.id, speaker=u.speaker): u for u in utterances}
        speakers = [renamed[name].speaker for name in sorted(renamed)]
        if len(renamed) == len(utterances) and speakers == sorted(speakers):
            return [replace(renamed[name], id=name) for name in sorted(renamed)]
    raise InputError("the speakers' names cannot be put in the order that Kaldi needs")


def _tables(utterances: list[Utterance], sources: dict[str, str]) -> dict[str, dict[str, str]]:
    by_speaker = defaultdict(list)
    for utterance in utterances:
        by_speaker[utterance.speaker].append(utterance.id)
    return {
        "wav.scp": {_side(u): sources[_side(u)] for u in utterances},
        "reco2file_and_channel": {_side(u): " ".join(u.file_and_channel) for u in utterances},
        "segments": {u.id: f"{_side(u)} {u.start:.6f} {u.end:.6f}" for u in utterances},
        "text": {
            u.id: " ".join(word for word in (u.text or "").split() if word not in _BANNED_WORDS)
            for u in utterances
        },
        "utt2spk": {u.id: u.speaker for u in utterances},
        "spk2utt": {speaker: " ".join(names) for speaker, names in by_speaker.items()},
    }
