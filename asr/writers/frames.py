"""Frame alignments as Kaldi archives or numpy files."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from typing import Any, Literal

import numpy as np

from asr.base.errors import InputError
from asr.base.files import writing
from asr.base.kaldi_archives import ArchiveWriter
from asr.base.outputs import OutputFolder, file_name
from asr.base.types import StrPath
from asr.corpus.utterance import Skipped
from asr.recognize.frames import FrameAlignment

ArrayFormat = Literal["kaldi", "numpy"]

_ARCHIVES = {
    "states": "ali",
    "phones": "phones",
    "features": "feats",
    "weights": "weights",
    "log_likelihoods": "loglikes",
}


def write_frames(
    results: Iterable[FrameAlignment | Skipped],
    folder: StrPath,
    kind: ArrayFormat = "kaldi",
    log_likelihoods: bool = False,
) -> list[Skipped]:
    """Write each result as it comes, and return those that were skipped."""
    skipped: list[Skipped] = []
    speakers: dict[str, str] = {}
    phones: list[str] = []

    def arrays() -> Iterator[tuple[str, dict[str, Any]]]:
        for each in results:
            if isinstance(each, Skipped):
                skipped.append(each)
                continue
            speakers[each.utterance.id], phones[:] = each.utterance.speaker, each.phone_names
            columns = {name: getattr(each, name) for name in list(_ARCHIVES)[:-1]}
            scores = {"log_likelihoods": each.log_likelihoods()} if log_likelihoods else {}
            yield each.utterance.id, columns | scores

    names = [f"{stem}.{end}" for stem in _ARCHIVES.values() for end in ("ark", "scp")]
    with OutputFolder(folder, "export", [*names, "utt2spk", "phones.txt"]) as out:
        (_write_kaldi if kind == "kaldi" else _write_numpy)(arrays(), out)
        if not speakers:
            first = f"; {skipped[0].id}: {skipped[0].reason}" if skipped else ""
            raise InputError(f"nothing could be aligned{first}")
        out.write("utt2spk", "".join(f"{name} {speakers[name]}\n" for name in sorted(speakers)))
        out.write("phones.txt", "".join(f"{name} {n}\n" for n, name in enumerate(phones)))
    return sorted(skipped)


def _write_kaldi(utterances: Iterable[tuple[str, dict[str, Any]]], out: OutputFolder) -> None:
    archives: dict[str, ArchiveWriter] = {}
    with ExitStack() as files:
        for key, arrays in utterances:
            for name, values in arrays.items():
                if (stem := _ARCHIVES[name]) not in archives:
                    file = files.enter_context(writing(out.path(f"{stem}.ark")))
                    archives[stem] = ArchiveWriter(file, out.folder.absolute() / f"{stem}.ark")
                archives[stem].write(key, values)
    for stem, archive in archives.items():
        out.write(f"{stem}.scp", archive.script())


def _write_numpy(utterances: Iterable[tuple[str, dict[str, Any]]], out: OutputFolder) -> None:
    for key, arrays in utterances:
        with writing(out.path(file_name(key, ".npz"))) as file:
            np.savez(file, **arrays)
