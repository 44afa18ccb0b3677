"""Tables of clips, such as Common Voice's. Columns go by name, since they vary by release."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path, PurePath

from asr.base.errors import InputError
from asr.base.files import read_blocks
from asr.base.forms import HEAD, SPEAKER_COLUMNS, Line, Table, find_table, split_lines
from asr.corpus.listing import Entry, as_id
from asr.corpus.media import MEDIA_SUFFIXES
from asr.corpus.utterance import Recording, Skipped, Utterance

# As `Table.names` spells them, in order of preference.
_AUDIO_COLUMNS = "path", "audiofile", "audiopath", "filepath", "filename", "wavfilename", "file"
_TEXT_COLUMNS = "sentence", "transcription", "transcript", "text"
_SPARE = 16  # cells past the last column, so that one bad row does not stop the rest


def read_common_voice(path: Path, encoding: str) -> Iterator[Entry]:
    lines = split_lines(read_blocks(path, encoding))
    head = list(islice(lines, HEAD))
    table = _tab_table(head) or find_table(head, path)
    if table is None or (audio := table.column(_AUDIO_COLUMNS)) is None:
        message = "a table of clips starts with its column names, `path` among them"
        raise InputError(message, path, head[0][0] if head else None)
    said, by = table.column(_TEXT_COLUMNS), table.column(SPEAKER_COLUMNS)
    clips = next(filter(Path.is_dir, (path.parent / "clips", path.parent / "audios", path.parent)))
    width = len(table.names)
    for number, cells in table._replace(width=width + _SPARE).rows(chain(head, lines), path):
        if any(cells[width:]) and said != width - 1:
            yield Skipped(f"line-{number}", f"{path}:{number}: has more than {width} cells")
            continue
        cells[-_SPARE - 1] = " ".join(cells[-_SPARE - 1 :])  # a last column may hold the delimiter
        if not cells[audio].lower().endswith(MEDIA_SUFFIXES):
            yield Skipped(f"line-{number}", f"{path}:{number}: {cells[audio]!r} is no audio file")
            continue
        clip = PurePath(cells[audio])
        folder = path.parent if clip.parts[0] == clips.name and len(clip.parts) > 1 else clips
        name = as_id(clip.stem)
        text = "" if said is None else " ".join(cells[said].split())
        speaker = "" if by is None else as_id(cells[by])
        yield Utterance(name, Recording(name, folder / clip), speaker or name, text or None)


def _tab_table(head: list[Line]) -> Table | None:
    """Common Voice's own header settles it, even if an editor has cut the rows' empty cells."""
    number, header = head[0] if head else (0, "")
    names = ["".join(filter(str.isalnum, cell.lower())) for cell in header.split("\t")]
    return Table("\t", number + 1, names, [], len(names)) if {*_AUDIO_COLUMNS} & {*names} else None
