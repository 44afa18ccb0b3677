"""Common Voice tables: tabs, no quoting, and columns that vary by release."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from asr.base.errors import InputError
from asr.base.files import read_lines
from asr.corpus.listing import Entry, as_id
from asr.corpus.media import MEDIA_SUFFIXES
from asr.corpus.utterance import Recording, Skipped, Utterance


def read_common_voice(path: Path, encoding: str) -> Iterator[Entry]:
    lines = read_lines(path, encoding)
    number, header = next(lines, (1, ""))
    columns = [as_id(name).lower() for name in header.split("\t")]
    audio_column = next((name for name in ("path", "audio_file") if name in columns), None)
    if audio_column is None:
        message = "a Common Voice table starts with tab-separated column names, `path` among them"
        raise InputError(message, path, number)
    folders = (path.parent / "clips", path.parent / "audios", path.parent)
    clips = next(filter(Path.is_dir, folders))
    for number, line in lines:
        cells = [cell.strip() for cell in line.split("\t")]
        # Lines come stripped of empty cells at either end, so the clip's column aligns the rest.
        position = columns.index(audio_column)
        shifts = range(max(position + 1 - len(cells), 0), position + 1)
        shift = next(
            (n for n in shifts if cells[position - n].lower().endswith(MEDIA_SUFFIXES)), None
        )
        if shift is None:
            yield Skipped(f"line-{number}", f"{path}:{number}: `{audio_column}` is no audio file")
            continue
        row = dict(zip(columns[shift:], cells, strict=False))
        clip = PurePath(row[audio_column])
        name = as_id(clip.stem)
        text = " ".join(row.get("sentence", row.get("transcription", "")).split())
        speaker = as_id(row.get("client_id", "")) or name
        yield Utterance(name, Recording(name, clips / clip), speaker, text or None)
