"""Trees of recordings: bare, with a transcript each, or with LibriSpeech's chapter lists."""

import logging
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.corpus.listing import Entry, as_id, distinct_ids
from asr.corpus.media import MEDIA_SUFFIXES, is_media
from asr.corpus.sides import by_channel, check_policy
from asr.corpus.transcripts import SUBTITLE_SUFFIXES, TRANSCRIPT_SUFFIXES, read_transcript
from asr.corpus.utterance import ChannelPolicy, Recording, Skipped, Utterance

logger = logging.getLogger(__name__)

_CHAPTER_LIST = ".trans.txt"
_LANGUAGE_TAG = re.compile(r"\.[a-z]{2,3}(?:[-_]\w{2,4})?")
_LIBRISPEECH_ID = re.compile(r"(\d+)-(\d+)-\d+")
_NOT_A_TRANSCRIPT = re.compile(r"readme|licen[cs]e|copying|notes|sources|speakers", re.IGNORECASE)


def read_folder(root: Path, encoding: str, channel: ChannelPolicy, texts: bool) -> Iterator[Entry]:
    """An entry for every recording below `root`, and for every transcript that lacks one."""
    files = list(_walk(root, set()))
    written = [path for path in files if path.suffix.lower() in TRANSCRIPT_SUFFIXES]
    audio = named_recordings(filter(is_media, set(files).difference(written)), root)
    transcripts, listed = _texts(written if texts else [], root, encoding)
    transcripts = _with_language_tags(transcripts, audio) | transcripts
    depth = _speaker_depth(list(audio))
    for (name, path), id_ in zip(audio.items(), distinct_ids(list(audio)), strict=True):
        stem = _name(path, root)
        if stem != name and name not in transcripts and (stem in transcripts or stem in listed):
            yield Skipped(id_, f"{path}: the transcript of its name goes with {audio[stem].name}")
            continue
        spelled = (*path.parts[len(root.parts) : -1], path.stem if stem == name else path.name)
        recording = Recording(id_, path, relative_stem="/".join(spelled))
        utterance = Utterance(id_, recording, id_, listed.get(name))
        numbered = _LIBRISPEECH_ID.fullmatch(name.name)
        if numbered and (name in listed or path.parent.name == numbered[2]):
            utterance = replace(utterance, speaker=numbered[1])
            yield from by_channel(utterance, "mix" if channel == "auto" else channel)  # it is mono
            continue
        if len(name.parts) > 1:
            utterance = replace(utterance, speaker=as_id(name.parts[depth]))
        try:
            yield from _utterances(utterance, transcripts.get(name), encoding, channel)
        except InputError as error:
            yield Skipped(id_, str(error))
    # Subtitles often have translations beside them.
    own = {name for name, path in transcripts.items() if not _is_subtitles(path)}
    paired = {name.parent for name in audio if name in own}
    stray = (n for n in sorted(own) if n.parent in paired and not _NOT_A_TRANSCRIPT.match(n.name))
    for name in (*listed, *stray):
        if name not in audio:
            yield Skipped(as_id(name.name), f"{root / name}: a transcript without an audio file")


def read_audio_file(
    path: Path, encoding: str, channel: ChannelPolicy, texts: bool
) -> list[Utterance]:
    """One recording, with the text of a same-named text or subtitle file if there is one."""
    if path.suffix.lower() in TRANSCRIPT_SUFFIXES:
        raise InputError("is text; a corpus is an audio file, a folder or a list of audio", path)
    transcript = _beside(path, (".lab", ".txt", *SUBTITLE_SUFFIXES)) if texts else None
    try:
        return _utterances(_whole(path), transcript, encoding, channel)
    except InputError as error:
        logger.warning("ignoring the transcript: %s", error)
        return audio_sides(path, channel=channel)


def audio_sides(
    path: Path, name: str | None = None, channel: ChannelPolicy = "auto"
) -> list[Utterance]:
    """One recording without any text: one utterance, or one for each side of a call."""
    check_policy(channel)
    return by_channel(_whole(path, name), channel)


def read_audio_with_text(
    audio: Path, transcript: Path, encoding: str, channel: ChannelPolicy = "auto"
) -> list[Utterance]:
    """One recording with a transcript file of any name."""
    check_policy(channel)
    return read_transcript(transcript, encoding, _whole(audio), channel)


def read_tier_file(path: Path, encoding: str, channel: ChannelPolicy) -> list[Utterance]:
    audio = _beside(path, MEDIA_SUFFIXES)
    if audio is None:
        raise InputError("has no audio file of the same name beside it", path)
    return read_audio_with_text(audio, path, encoding, channel)


def named_recordings(paths: Iterable[Path], root: Path = Path()) -> dict[Path, Path]:
    """Files by their path below `root`, in NFC and without the suffix.

    Of two takes with one stem, the less preferred format keeps its suffix: `take`, `take.mp3`.
    """
    ranks = {suffix: rank for rank, suffix in enumerate(MEDIA_SUFFIXES)}
    named: dict[Path, Path] = {}
    for path in sorted(paths, key=lambda p: (ranks.get(p.suffix.lower(), len(ranks)), str(p))):
        name = _name(path, root)
        while name in named:
            name = name.with_name(name.name + (path.suffix or "_"))
        named[name] = path
    return named


def _texts(
    files: list[Path], root: Path, encoding: str
) -> tuple[dict[Path, Path], dict[Path, str]]:
    """By the name of their recording: the transcript files, and the texts in chapter lists."""
    transcripts, listed = {}, {}
    for path in sorted(files, key=lambda path: -TRANSCRIPT_SUFFIXES.index(path.suffix.lower())):
        name = _name(path, root)
        if path.name.endswith(_CHAPTER_LIST):
            for stem, *words in (line.split() for _, line in read_lines(path, encoding)):
                listed[_composed(str(name.parent / stem))] = " ".join(words)
        else:
            transcripts[name] = path
    return transcripts, listed


def _with_language_tags(transcripts: dict[Path, Path], audio: dict[Path, Path]) -> dict[Path, Path]:
    """Subtitles such as `talk.en.srt` by their recording, if it has them in one language only."""
    tagged: dict[Path, list[Path]] = {}
    for name, path in transcripts.items():
        if _is_subtitles(path) and name not in audio and _LANGUAGE_TAG.fullmatch(name.suffix):
            tagged.setdefault(name.with_suffix(""), []).append(path)
    for name, paths in tagged.items():
        if len(paths) > 1 and name not in transcripts:
            message = "%s has subtitles in several languages; rename the spoken one to %s"
            logger.warning(message, name, name.name + paths[0].suffix)
    return {name: paths[0] for name, paths in tagged.items() if len(paths) == 1}


def _is_subtitles(path: Path) -> bool:
    return path.suffix.lower() in SUBTITLE_SUFFIXES


def _utterances(
    whole: Utterance, transcript: Path | None, encoding: str, channel: ChannelPolicy
) -> list[Utterance]:
    if transcript is None:
        return by_channel(whole, channel)
    return read_transcript(transcript, encoding, whole, channel)


def _whole(path: Path, name: str | None = None) -> Utterance:
    id_ = name or as_id(path.stem) or "_"
    stem = path.stem if id_ == as_id(path.stem) else None
    return Utterance(id_, Recording(id_, path, relative_stem=stem), id_)


def _beside(path: Path, suffixes: tuple[str, ...]) -> Path | None:
    names = (path.with_suffix(form) for suffix in suffixes for form in (suffix, suffix.upper()))
    return next((name for name in names if name.is_file()), None)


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


def _name(path: Path, root: Path) -> Path:
    return _composed(os.path.join(*path.parts[len(root.parts) : -1], path.stem))  # noqa: PTH118


def _composed(name: str) -> Path:
    return Path(unicodedata.normalize("NFC", name))


def _speaker_depth(names: list[Path]) -> int:
    """The first level of folders that tells files apart, passing over wrappers such as `wav/`."""
    folders = {name.parent.parts for name in names if len(name.parts) > 1}
    depth = 0
    while len({parts[depth] for parts in folders}) == 1 and min(map(len, folders)) > depth + 1:
        depth += 1
    return depth
