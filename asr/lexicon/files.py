"""Loading and saving lexicons: as text for people, and as a folder for models."""

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from asr.base.errors import InputError
from asr.base.files import data_path, read_lines, write_text
from asr.base.store import Format, load_arrays, save_arrays
from asr.base.types import StrPath
from asr.lexicon.affixes import Affixes, read_affixes
from asr.lexicon.dialects import (
    SHARED_PHONES,
    Dialect,
    format_entries,
    merge_variants,
    read_entries,
)
from asr.lexicon.g2p import load_g2p, save_g2p
from asr.lexicon.lexicon import Lexicon
from asr.lexicon.packed import PackedEntries, pack_entries

FORMAT = Format("lexicon", 1)
MAX_PHONES = 10_000  # far above any inventory, those of syllables included
ENTRIES_FILE, G2P_FILE = "lexicon.bin", "g2p.bin"


def load_lexicon(
    source: StrPath, encoding: str = "utf-8", dialect: Dialect | None = None
) -> Lexicon:
    """Load `cmudict`, `graphemes`, a dictionary file, or a folder from `store_lexicon`."""
    if source == "graphemes":
        return Lexicon({}, graphemes=True)
    if source == "cmudict":
        return replace(_load_folder(data_path("lexicon/cmudict")), affixes=read_affixes("english"))
    if Path(source).is_dir():
        return _load_folder(Path(source))
    if not Path(source).exists():
        raise InputError("no such file; a lexicon is a file, cmudict or graphemes", source)
    listed, has_upper = defaultdict(list), False
    ours, theirs = set(SHARED_PHONES.values()), set(SHARED_PHONES)
    for _, word, variant in read_entries(source, encoding, dialect):
        has_upper = has_upper or not ours.isdisjoint(variant.phones)
        if not theirs.isdisjoint(phones := variant.phones):
            variant = variant._replace(phones=tuple(map(SHARED_PHONES.get, phones, phones)))
        listed[word].append(variant)
    if not listed:
        raise InputError("holds no pronunciations", source)
    entries = {word: merge_variants(variants) for word, variants in listed.items()}
    lexicon = Lexicon(entries, lower_case_silence=not has_upper)
    if len(lexicon.phones) > MAX_PHONES:
        hint = "put spaces between phones, or use the limsi dialect if each is one character"
        raise InputError(f"has {len(lexicon.phones)} different phones; {hint}", source)
    return lexicon


def save_lexicon(lexicon: Lexicon, path: StrPath) -> None:
    """Write the listed words as text that Kaldi and the Montreal Forced Aligner also read."""
    write_text(path, "".join(format_entries(lexicon.entries, lexicon.lower_case_silence)))


def store_lexicon(lexicon: Lexicon, folder: StrPath) -> None:
    """Write a whole lexicon, with its means of guessing, into a folder such as a model's."""
    if lexicon.g2p:
        save_g2p(lexicon.g2p, Path(folder, G2P_FILE))
    phones = list(lexicon.phones)
    save_arrays(
        Path(folder, ENTRIES_FILE),
        FORMAT,
        pack_entries(lexicon.entries, phones),
        phones=phones,
        graphemes=lexicon.graphemes,
        g2p=lexicon.g2p is not None,
        affixes=lexicon.affixes and lexicon.affixes.tables,
    )


def load_phones(source: StrPath, encoding: str = "utf-8") -> tuple[str, ...]:
    """The phones of a lexicon, or of a file with one on each line."""
    if Path(source).is_file():
        names = tuple(line for _, line in read_lines(source, encoding))
        if all(len(name.split()) == 1 for name in names):
            return names
    return load_lexicon(source, encoding).phones


def _load_folder(folder: Path) -> Lexicon:
    path = folder / ENTRIES_FILE
    if not path.is_file():
        raise InputError(f"is a folder without {ENTRIES_FILE}; name the dictionary file", folder)
    arrays, facts, _ = load_arrays(path, FORMAT)
    try:
        entries = PackedEntries(arrays, [str(phone) for phone in facts["phones"]])
        affixes = Affixes(facts["affixes"]) if facts.get("affixes") else None
    except (ValueError, KeyError, TypeError):
        raise InputError("the file is damaged", path) from None
    g2p = load_g2p(folder / G2P_FILE) if facts.get("g2p") else None
    return Lexicon(entries, bool(facts.get("graphemes")), g2p, affixes)
