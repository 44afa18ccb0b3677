"""Recognising a corpus's layout from its path."""

from collections.abc import Iterable
from pathlib import Path

from asr.base.errors import InputError
from asr.base.outputs import file_name
from asr.base.types import StrPath
from asr.corpus.commonvoice import read_common_voice
from asr.corpus.folders import read_audio_file, read_folder, read_textgrid_file
from asr.corpus.kaldi import read_kaldi
from asr.corpus.lhotse import is_manifest, manifests_in, read_lhotse
from asr.corpus.listing import Entry
from asr.corpus.sphinx import read_sphinx
from asr.corpus.utterance import Corpus, Skipped, Utterance

MAX_ID = 245  # bytes; file systems allow 255, suffix included


def read_corpus(path: StrPath, encoding: str = "utf-8", allow_commands: bool = False) -> Corpus:
    """List a corpus in any layout. Commands are run later, when their audio is read."""
    path = Path(path)
    utterances: dict[str, Utterance] = {}
    skipped = []
    for entry in _entries(path, encoding, allow_commands):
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
    return Corpus(tuple(utterances[name] for name in sorted(utterances)), tuple(sorted(skipped)))


def _entries(path: Path, encoding: str, allow_commands: bool) -> Iterable[Entry]:
    if not path.exists():
        raise InputError("no such file or folder", path)
    if path.is_dir():
        if (path / "wav.scp").is_file():
            return read_kaldi(path, encoding, allow_commands)
        path = _listing_in(path) or path
    if path.is_dir():
        return read_folder(path, encoding)
    if path.name == "wav.scp":
        return read_kaldi(path.parent, encoding, allow_commands)
    if is_manifest(path):
        return read_lhotse(path, encoding, allow_commands)
    readers = {".fileids": read_sphinx, ".tsv": read_common_voice, ".textgrid": read_textgrid_file}
    return readers.get(path.suffix.lower(), read_audio_file)(path, encoding)


def _listing_in(folder: Path) -> Path | None:
    """The file that lists the folder's corpus, if it has one."""
    found = [*folder.glob("*.fileids"), *folder.glob("etc/*.fileids"), *manifests_in(folder)]
    if (folder / "clips").is_dir():
        found += folder.glob("*.tsv")
    found = sorted(path for path in found if not path.name.startswith("."))
    if len(found) > 1:
        names = ", ".join(str(path.relative_to(folder)) for path in found[:12])
        raise InputError(f"holds several lists of utterances; name one of them: {names}", folder)
    return found[0] if found else None
