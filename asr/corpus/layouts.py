"""Recognising a corpus's layout from its path."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from asr.base.errors import InputError
from asr.base.outputs import file_name
from asr.base.types import StrPath
from asr.corpus.commonvoice import read_common_voice
from asr.corpus.folders import read_audio_file, read_folder, read_tier_file
from asr.corpus.kaldi import read_features, read_kaldi
from asr.corpus.lhotse import is_manifest, manifests_in, read_lhotse
from asr.corpus.listing import Entry
from asr.corpus.sides import by_channel, check_policy
from asr.corpus.sphinx import read_sphinx
from asr.corpus.transcripts import TIER_SUFFIXES
from asr.corpus.utterance import ChannelPolicy, Corpus, Skipped, Utterance

MAX_ID = 245  # bytes; file systems allow 255, suffix included


def read_corpus(
    path: StrPath,
    encoding: str = "utf-8",
    allow_commands: bool = False,
    *,
    channel: ChannelPolicy = "auto",
    texts: bool = True,
) -> Corpus:
    """List a corpus in any layout. Commands are run later, when their audio is read.

    `channel` is "auto" (an untranscribed call gives an utterance for each side), "mix", "split" or
    a channel counted from 0. With `texts=False` no transcript file is opened.
    """
    path = Path(path)
    check_policy(channel)
    utterances: dict[str, Utterance] = {}
    skipped = []
    for entry in _entries(path, encoding, allow_commands, channel, texts):
        if isinstance(entry, Skipped):
            skipped.append(entry)
        elif max(len(file_name(n, "").encode()) for n in (entry.id, entry.recording.id)) > MAX_ID:
            skipped.append(Skipped(entry.id, f"an id may have {MAX_ID} bytes, as it names a file"))
        elif utterances.setdefault(entry.id, entry) is not entry:
            skipped.append(Skipped(entry.id, f"{entry.recording.source}: the id is used twice"))
    if not utterances and skipped:
        first = f"the first of {len(skipped)} is {skipped[0].id}: {skipped[0].reason}"
        raise InputError(f"no utterance can be used; {first}", path)
    if not utterances:
        raise InputError("the corpus is empty: found no audio", path)
    in_order = tuple(utterances[name] for name in sorted(utterances))
    named = path.absolute().parent if path.name in ("wav.scp", "feats.scp") else path
    return Corpus(in_order, tuple(sorted(skipped)), named.resolve().name)


def _entries(
    path: Path, encoding: str, allow_commands: bool, channel: ChannelPolicy, texts: bool
) -> Iterable[Entry]:
    if not path.exists():
        raise InputError("no such file or folder", path)
    if path.is_dir():
        path = _listing_in(path) or path
    if path.is_dir():
        return read_folder(path, encoding, channel, texts)
    if path.name == "feats.scp":
        return read_features(path, encoding, texts)
    if path.name == "wav.scp":
        listed = read_kaldi(path.parent, encoding, allow_commands, texts)
    elif is_manifest(path):
        listed = read_lhotse(path, encoding, allow_commands)
    elif path.suffix.lower() == ".fileids":
        listed = read_sphinx(path, encoding, texts)
    elif path.suffix.lower() in (".tsv", ".csv"):
        listed = read_common_voice(path, encoding)
    elif path.suffix.lower() in TIER_SUFFIXES:
        return read_tier_file(path, encoding, channel)
    else:
        return read_audio_file(path, encoding, channel, texts)
    return _as_asked(listed, channel, texts)


def _as_asked(listed: Iterable[Entry], channel: ChannelPolicy, texts: bool) -> Iterator[Entry]:
    """A list gives its utterances their ids, so they are split only on request."""
    for entry in listed:
        if isinstance(entry, Skipped):
            yield entry
        else:
            entry = entry if texts else replace(entry, text=None)
            yield from by_channel(entry, "mix" if channel == "auto" else channel)


def _listing_in(folder: Path) -> Path | None:
    """The file that lists the folder's corpus, if it has one."""
    if (folder / "wav.scp").is_file():
        return folder / "wav.scp"
    found = [*folder.glob("*.fileids"), *folder.glob("etc/*.fileids"), *manifests_in(folder)]
    if (folder / "clips").is_dir():
        found += folder.glob("*.tsv")
    found = sorted(path for path in found if not path.name.startswith("."))
    if len(found) > 1:
        names = ", ".join(str(path.relative_to(folder)) for path in found[:12])
        raise InputError(f"holds several lists of utterances; name one of them: {names}", folder)
    if not found and (folder / "feats.scp").is_file():
        return folder / "feats.scp"
    return found[0] if found else None
