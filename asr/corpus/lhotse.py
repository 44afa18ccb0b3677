"""Lhotse manifests: cuts, or recordings with supervisions."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from asr.base.errors import InputError, printable
from asr.base.files import read_lines
from asr.corpus.listing import Entry, as_id, checked_span, command, locate
from asr.corpus.utterance import Recording, Skipped, Utterance

_SUFFIXES = (".jsonl", ".jsonl.gz", ".json", ".json.gz")
_MALFORMED = (KeyError, TypeError, AttributeError, IndexError, OverflowError)


class _Item(NamedTuple):
    path: Path
    line: int
    fields: dict[str, Any]


def is_manifest(path: Path) -> bool:
    return path.name.lower().endswith(_SUFFIXES)


def manifests_in(folder: Path) -> list[Path]:
    """The manifests in a folder that each stand for a corpus."""
    for kind in ("supervisions", "cuts", "recordings"):
        if found := [path for path in folder.glob(f"*{kind}*.json*") if is_manifest(path)]:
            return found
    return []


def read_lhotse(path: Path, encoding: str, allow_commands: bool) -> Iterator[Entry]:
    items = _items(path, encoding)
    recordings: list[_Item] = []
    if items and "recording_id" in items[0].fields:
        companion = path.with_name(path.name.replace("supervisions", "recordings"))
        if companion == path or not companion.exists():
            raise InputError("needs its `recordings` manifest beside it, named alike", path)
        recordings = _items(companion, encoding)
    elif items and "sources" in items[0].fields:
        companion = path.with_name(path.name.replace("recordings", "supervisions"))
        if companion != path and companion.exists():
            recordings, items = items, _items(companion, encoding)
    by_id = {str(item.fields.get("id")): item for item in recordings}
    for item in items:
        try:
            yield from _utterances(item, by_id, allow_commands)
        except InputError:
            raise
        except (ValueError, *_MALFORMED) as error:
            reason = error if isinstance(error, ValueError) else f"a missing or bad field: {error}"
            name = as_id(str(item.fields.get("id", f"line-{item.line}")))
            yield Skipped(name, f"{item.path}:{item.line}: {reason}")


def _items(path: Path, encoding: str) -> list[_Item]:
    lines = list(read_lines(path, encoding))
    if lines and lines[0][1].startswith("["):
        lines = [(lines[0][0], "\n".join(line for _, line in lines))]
    items = []
    for number, line in lines:
        try:
            value = json.loads(line)
        except (ValueError, RecursionError) as error:
            raise InputError(f"not a Lhotse manifest: {error}", path, number) from None
        for fields in value if isinstance(value, list) else [value]:
            if not isinstance(fields, dict):
                raise InputError("not a Lhotse manifest: expected an object", path, number)
            items.append(_Item(path, number, fields))
    return items


def _utterances(item: _Item, recordings: dict[str, _Item], allowed: bool) -> list[Utterance]:
    fields = item.fields
    if "recording_id" in fields:
        if (name := str(fields["recording_id"])) not in recordings:
            raise ValueError(f"the recording {name} is not listed")
        return [_utterance(fields, 0.0, recordings[name], allowed)]
    if "sources" in fields:
        channels = [channel for source in fields["sources"] for channel in source["channels"]]
        suffixes = [f"-{channel}" for channel in channels] if len(channels) > 1 else [""]
        return [
            _utterance({"id": f"{fields['id']}{suffix}", "channel": channel}, 0.0, item, allowed)
            for channel, suffix in zip(channels, suffixes, strict=True)
        ]
    if fields.get("type") in ("MixedCut", "PaddingCut"):
        raise ValueError(f"a {fields['type']} is not read; have Lhotse save its audio first")
    recording = item._replace(fields=fields["recording"])
    if not fields.get("supervisions"):
        return [_utterance(fields, 0.0, recording, allowed)]
    start = float(fields["start"])
    return [_utterance(part, start, recording, allowed) for part in fields["supervisions"]]


def _utterance(part: dict[str, Any], offset: float, recording: _Item, allowed: bool) -> Utterance:
    if transforms := recording.fields.get("transforms"):
        names = ", ".join(transform["name"] for transform in transforms)
        raise ValueError(f"the transform {names} is not applied; have Lhotse save the audio first")
    wanted = part.get("channel", 0)
    wanted = wanted if isinstance(wanted, list) else [wanted]
    sources = recording.fields["sources"]
    source = next((source for source in sources if wanted[0] in source["channels"]), None)
    if source is None:
        raise ValueError(f"the recording has no channel {wanted[0]}")
    name = as_id(str(recording.fields["id"]))
    if len(sources) > 1:
        name += f"-{int(source['channels'][0])}"
    one_of_several = len(wanted) == 1 and len(source["channels"]) > 1
    start = max(round(offset + float(part.get("start", 0)), 8), 0.0)
    end = round(start + float(part["duration"]), 8) if "duration" in part else None
    return Utterance(
        as_id(str(part["id"])),
        Recording(name, _source(source, recording, allowed)),
        as_id(str(part.get("speaker") or name)),
        None if part.get("text") is None else printable(" ".join(part["text"].split())),
        *checked_span(start, end),
        source["channels"].index(wanted[0]) if one_of_several else None,
    )


def _source(source: dict[str, Any], recording: _Item, allowed: bool) -> Path | str:
    if source["type"] == "command":
        return command(source["source"], allowed, recording.path, recording.line)
    if source["type"] != "file":
        raise ValueError(f"audio of type {source['type']} is not read; save it as files first")
    return locate(source["source"], recording.path)
