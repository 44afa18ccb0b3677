"""Phone names with stress digits, and the files of language data that refer to phones."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from asr.base.errors import InputError
from asr.base.files import data_path, read_lines, read_toml
from asr.base.types import StrPath


def unstressed(phone: str) -> str:
    """`AH0` without its stress or tone digit. A phone that is only a digit stays."""
    return phone.rstrip("0123456789") or phone


def is_among(phone: str, names: Collection[str]) -> bool:
    """Whether a phone is named. A name without a digit matches it at any stress."""
    return phone in names or unstressed(phone) in names


def in_inventory(phones: Iterable[str], inventory: Collection[str]) -> tuple[str, ...] | None:
    """Phones as a lexicon with or without stress spells them; None if it lacks one."""
    spelled = tuple(phone if phone in inventory else unstressed(phone) for phone in phones)
    return spelled if all(phone in inventory for phone in spelled) else None


def read_phone_classes(source: StrPath, phones: Iterable[str]) -> dict[str, frozenset[str]]:
    """The members among `phones` of each class in `english`, or in a file of `name phone...` lines.

    Classes without any are left out.
    """
    path, phones = _language_file(source, "phone_classes.txt"), list(phones)
    classes: dict[str, frozenset[str]] = {}
    for number, line in read_lines(path):
        if line.startswith("#"):
            continue
        name, *names = line.split()
        if not names:
            raise InputError(f"the class {name} lists no phones", path, number)
        if members := frozenset(phone for phone in phones if is_among(phone, names)):
            classes[name] = members | classes.get(name, frozenset())
    return classes


def read_tables(source: StrPath, name: str, kind: str) -> list[dict[str, Any]]:
    """The `[[kind]]` tables of a TOML file, or of the file `name` of a bundled language."""
    path = _language_file(source, name)
    tables = read_toml(path).get(kind)
    if not isinstance(tables, list):
        raise InputError(f"has no [[{kind}]] tables", path)
    return tables


def _language_file(source: StrPath, name: str) -> Path:
    bundled = data_path("lexicon") / source / name
    return bundled if isinstance(source, str) and bundled.is_file() else Path(source)
