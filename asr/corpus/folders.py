"""Trees of audio files: bare, with a transcript each, or with LibriSpeech's chapter lists."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.corpus.channels import signals
from asr.corpus.listing import AUDIO_SUFFIXES, Entry, as_id, distinct_ids
from asr.corpus.textgrid import textgrid_utterances
from asr.corpus.utterance import Recording, Skipped, Utterance, channel_name

logger = logging.getLogger(__name__)

_TRANSCRIPT_SUFFIXES = (".lab", ".txt", ".textgrid")  # in order of preference
_CHAPTER_LIST = ".trans.txt"
_LIBRISPEECH_ID = re.compile(r"(\d+)-(\d+)-\d+")
_NOT_A_TRANSCRIPT = re.compile(r"readme|licen[cs]e|copying|notes|sources|speakers", re.IGNORECASE)


def read_folder(root: Path, encoding: str) -> Iterator[Entry]:
    files = list(_walk(root, set()))
    audio = _by_name(files, root, AUDIO_SUFFIXES)
    lists = [path for path in files if path.name.endswith(_CHAPTER_LIST)]
    transcripts = _by_name(
        [p for p in files if not p.name.endswith(_CHAPTER_LIST)], root, _TRANSCRIPT_SUFFIXES
    )
    listed = {
        _composed(str(path.parent.relative_to(root) / fields[0])): " ".join(fields[1:])
        for path in lists
        for fields in (line.split() for _, line in read_lines(path, encoding))
    }
    depth = _speaker_depth(list(audio))
    for name, id_ in zip(audio, distinct_ids(list(audio)), strict=True):
        utterance = Utterance(id_, Recording(id_, audio[name]), id_, listed.get(name))
        numbered = _LIBRISPEECH_ID.fullmatch(name.name)
        if numbered and (name in listed or audio[name].parent.name == numbered[2]):
            yield replace(utterance, speaker=numbered[1])  # LibriSpeech is mono: open nothing
            continue
        if len(name.parts) > 1:
            utterance = replace(utterance, speaker=as_id(name.parts[depth]))
        try:
            yield from _transcribed(utterance, transcripts.get(name), encoding)
        except InputError as error:
            yield Skipped(id_, str(error))
    paired = {name.parent for name in audio if name in transcripts}
    stray = (n for n in transcripts if n.parent in paired and not _NOT_A_TRANSCRIPT.match(n.name))
    for name in (*listed, *stray):
        if name not in audio:
            yield Skipped(as_id(name.name), f"{root / name}: a transcript without an audio file")


def read_audio_file(path: Path, encoding: str) -> list[Utterance]:
    """One recording, with the text of a same-named `.lab` or `.txt` file if there is one."""
    if path.suffix.lower() in _TRANSCRIPT_SUFFIXES:
        raise InputError("is text; a corpus is an audio file, a folder or a list of audio", path)
    utterance = _whole(path)
    try:
        return _transcribed(utterance, _beside(path, (".lab", ".txt")), encoding)
    except InputError as error:
        logger.warning("ignoring the transcript %s", error)
        return _sides(utterance)


def audio_sides(path: Path, name: str | None = None) -> list[Utterance]:
    """One recording without any text: an utterance for each distinct channel."""
    return _sides(_whole(path, name))


def read_audio_with_text(audio: Path, transcript: Path, encoding: str) -> list[Utterance]:
    """One recording with a text or a TextGrid of any name."""
    return _transcribed(_whole(audio), transcript, encoding)


def read_textgrid_file(path: Path, encoding: str) -> list[Utterance]:
    audio = _beside(path, AUDIO_SUFFIXES)
    if audio is None:
        raise InputError("has no audio file of the same name beside it", path)
    return _transcribed(_whole(audio), path, encoding)


def _whole(path: Path, name: str | None = None) -> Utterance:
    name = name or as_id(path.stem) or "_"
    return Utterance(name, Recording(name, path), name)


def _beside(path: Path, suffixes: tuple[str, ...]) -> Path | None:
    names = (path.with_suffix(form) for suffix in suffixes for form in (suffix, suffix.upper()))
    return next((name for name in names if name.is_file()), None)


def _transcribed(utterance: Utterance, transcript: Path | None, encoding: str) -> list[Utterance]:
    if transcript is None:
        return _sides(utterance)
    if transcript.suffix.lower() == ".textgrid":
        return textgrid_utterances(transcript, encoding, utterance, _channels(utterance))
    words = [word for _, line in read_lines(transcript, encoding) for word in line.split()]
    return _sides(replace(utterance, text=" ".join(words)))


def _channels(utterance: Utterance) -> tuple[int, ...]:
    try:
        return signals(utterance.recording)
    except InputError:
        return (0,)  # whoever reads the audio reports the reason; the text may still serve


def _sides(utterance: Utterance) -> list[Utterance]:
    """An utterance for each side of a call, else the utterance itself."""
    channels = _channels(utterance)
    if len(channels) == 1:
        return [utterance]
    if utterance.text is not None:
        logger.warning(
            "%s: one transcript cannot serve channels that differ; use a TextGrid with a tier each",
            utterance.recording.source,
        )
    names = {channel: f"{utterance.id}-{channel_name(channel)}" for channel in channels}
    return [Utterance(id_, utterance.recording, id_, channel=c) for c, id_ in names.items()]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The files below a folder, sorted, through links and without hidden ones."""
    if (real := folder.resolve()) in seen:
        return
    seen.add(real)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", folder) from None
    for entry in entries:
        if not entry.name.startswith((".", "__MACOSX")):
            yield from _walk(Path(entry), seen) if entry.is_dir() else [Path(entry)]


def _by_name(files: list[Path], root: Path, suffixes: tuple[str, ...]) -> dict[Path, Path]:
    """Files by relative path without suffix, in NFC. Of several, the preferred suffix wins."""
    chosen = [path for path in files if path.suffix.lower() in suffixes]
    chosen.sort(key=lambda path: -suffixes.index(path.suffix.lower()))
    depth = len(root.parts)
    names = ("/".join((*path.parts[depth:-1], path.stem)) for path in chosen)
    return dict(zip(map(_composed, names), chosen, strict=True))


def _composed(name: str) -> Path:
    return Path(unicodedata.normalize("NFC", name))


def _speaker_depth(names: list[Path]) -> int:
    """The first level of folders that tells files apart, passing over wrappers such as `wav/`."""
    folders = {name.parent.parts for name in names if len(name.parts) > 1}
    depth = 0
    while len({parts[depth] for parts in folders}) == 1 and min(map(len, folders)) > depth + 1:
        depth += 1
    return depth
