"""Writing alignments: a file of each format for each recording, CTMs and a report."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import PurePosixPath
from typing import Any, Literal

from asr.align.aligner import Aligner
from asr.align.alignment import Alignment
from asr.base.errors import InputError
from asr.base.files import write_text
from asr.base.outputs import OutputFolder, file_name
from asr.base.types import Seconds, StrPath
from asr.corpus.audio import probe
from asr.corpus.listing import as_id
from asr.corpus.utterance import Corpus, Recording, Skipped
from asr.evaluate.ctm import CtmWord, format_ctm
from asr.writers.ipa import ipa_names
from asr.writers.records import alignment_csv, alignment_json
from asr.writers.retiming import alignment_subtitles
from asr.writers.textgrid import format_textgrid
from asr.writers.tiers import alignment_tiers

log = logging.getLogger(__name__)

AlignmentFormat = Literal["textgrid", "srt", "vtt", "json", "csv"]

REPORT = "report.json"
SUFFIXES: dict[AlignmentFormat, str] = {
    "textgrid": ".TextGrid",
    "srt": ".srt",
    "vtt": ".vtt",
    "json": ".json",
    "csv": ".csv",
}
_CTMS = {"words": "words.ctm", "phones": "phones.ctm"}
_REPORTED = "status", "text", "heard", "start", "end"


def align_to_folder(
    aligner: Aligner,
    corpus: Corpus,
    folder: StrPath,
    formats: Iterable[AlignmentFormat] = (),
    ipa: bool = False,
) -> tuple[list[Alignment], list[Skipped]]:
    """Align a corpus, and write its TextGrids, CTMs and report, and files in further `formats`.

    Returns the alignments, worst first, and what was skipped.
    """
    kinds = _checked(["textgrid", *([formats] if isinstance(formats, str) else formats)])
    recordings = {each.recording for each in corpus.utterances}
    names = [REPORT, *_CTMS.values(), *(_name(each, kind) for each in recordings for kind in kinds)]
    own = {_name(each, kind) for each in recordings for kind in SUFFIXES}
    unusable = {each.id for each in corpus.skipped}

    def is_stale(name: str) -> bool:
        """The files of other recordings stay, so that runs can share a folder."""
        stem = PurePosixPath(name).with_suffix("")
        return name in own or not unusable.isdisjoint(map(as_id, (stem.name, "-".join(stem.parts))))

    with OutputFolder(folder, "align", names, replaces=is_stale) as output:
        done, skipped = _align(aligner, corpus)
        phone_names = _phone_names(done, ipa)
        for recording, parts in _by_recording(done).items():
            duration = _duration(parts)
            for kind in kinds:
                output.write(_name(recording, kind), _format(parts, kind, duration, phone_names))
        renamed = [_renamed(each, phone_names) for each in done]
        for level, name in _CTMS.items():
            output.write(name, _ctm(renamed, level))
        output.write(REPORT, _report(done, skipped))
    return done, skipped


def align_to_file(
    aligner: Aligner, corpus: Corpus, path: StrPath, kind: AlignmentFormat, ipa: bool = False
) -> tuple[list[Alignment], list[Skipped]]:
    """As `align_to_folder`, but of one recording, and writing just one file."""
    if (count := len({each.recording for each in corpus.utterances})) > 1:
        message = f"can hold one recording, not {count}; name a folder, and add --format {kind}"
        raise InputError(message, path)
    done, skipped = _align(aligner, corpus)
    write_text(path, format_alignment(done, kind, _duration(done), ipa))
    return done, skipped


def _align(aligner: Aligner, corpus: Corpus) -> tuple[list[Alignment], list[Skipped]]:
    results = list(aligner.align_corpus(corpus))
    skipped = sorted(each for each in results if isinstance(each, Skipped))
    done = [each for each in results if isinstance(each, Alignment)]
    if not done:
        reason = f"{skipped[0].id}: {skipped[0].reason}" if skipped else "the corpus is empty"
        raise InputError(f"nothing could be aligned; {reason}")
    return sorted(done, key=lambda each: (each.goodness, each.utterance.id)), skipped


def _duration(parts: Sequence[Alignment]) -> Seconds | None:
    """Of their recording; None if they reach its end."""
    utterance = parts[0].utterance
    return None if utterance.end is None else probe(utterance.recording).duration


def format_alignment(
    alignments: Alignment | Sequence[Alignment],
    kind: AlignmentFormat = "textgrid",
    duration: Seconds | None = None,
    ipa: bool = False,
) -> str:
    """The content of a file for the utterances of one recording.

    `duration` is the recording's; the default is the end of its last utterance.
    """
    parts = _by_recording([alignments] if isinstance(alignments, Alignment) else alignments)
    if len(parts) != 1:
        raise InputError(f"a file holds the alignment of one recording, not of {len(parts)}")
    (own,), (kind,) = parts.values(), _checked([kind])
    return _format(own, kind, duration, _phone_names(own, ipa))


def alignment_textgrid(
    alignments: Alignment | Sequence[Alignment], duration: Seconds | None = None
) -> str:
    """The TextGrid of one recording, with tiers for each speaker."""
    return format_alignment(alignments, "textgrid", duration)


def _format(
    parts: Sequence[Alignment],
    kind: AlignmentFormat,
    duration: Seconds | None,
    phone_names: Mapping[str, str],
) -> str:
    duration = duration or max(each.utterance.start + each.duration for each in parts)
    match kind:
        case "textgrid":
            renamed = [_renamed(each, phone_names) for each in parts]
            return format_textgrid(alignment_tiers(renamed, duration), duration)
        case "json":
            return alignment_json(parts, duration, phone_names)
        case "csv":
            return alignment_csv(parts, phone_names)
    return alignment_subtitles(parts, kind, duration)


def _checked(kinds: Collection[AlignmentFormat]) -> list[AlignmentFormat]:
    if unknown := [kind for kind in kinds if kind not in SUFFIXES]:
        raise InputError(f"{unknown[0]!r} is not one of the formats: {', '.join(SUFFIXES)}")
    return list(dict.fromkeys(kinds))


def _name(recording: Recording, kind: AlignmentFormat) -> str:
    """As in the corpus's folders. A recording called `report` must not take the report's place."""
    name = (recording.relative_stem or file_name(recording.id, "")) + SUFFIXES[kind]
    return name.replace(".", ".alignment.") if name.lower() == REPORT else name


def _by_recording(alignments: Iterable[Alignment]) -> dict[Recording, list[Alignment]]:
    parts = defaultdict(list)
    for each in sorted(alignments, key=lambda each: (each.utterance.start, each.utterance.id)):
        parts[each.utterance.recording].append(each)
    return parts


def _phone_names(alignments: Iterable[Alignment], ipa: bool) -> dict[str, str]:
    if not ipa:
        return {}
    phones = {
        name for each in alignments for p in each.phones for name in (p.name, p.rival) if name
    }
    if not (names := ipa_names(phones)):
        log.warning("The model's phones are not ARPAbet, so they are written as they are")
    return names


def _renamed(alignment: Alignment, names: Mapping[str, str]) -> Alignment:
    if not names:
        return alignment
    items = (
        item._replace(phones=tuple(p._replace(name=names.get(p.name, p.name)) for p in item.phones))
        for item in alignment.items
    )
    return replace(alignment, items=tuple(items))


def _ctm(alignments: Iterable[Alignment], level: str) -> str:
    return format_ctm(
        CtmWord(*each.utterance.file_and_channel, start, end - start, text, goodness)
        for each in alignments
        for text, start, end, goodness, *_ in getattr(each, level)
    )


def _report(done: Sequence[Alignment], skipped: Sequence[Skipped]) -> str:
    unlisted = Counter(word for each in done for word in each.unlisted)
    if unlisted:
        examples = ", ".join(word for word, _ in unlisted.most_common(5))
        log.info("Words that the lexicon lacks: %d, such as %s", len(unlisted), examples)
    report = {
        "format": "asr alignment report",
        "version": 1,
        "utterances": [*map(_entry, done)],
        "missing_words": dict(unlisted.most_common()),
        "skipped": [each._asdict() for each in skipped],
    }
    return json.dumps(report, indent=1, ensure_ascii=False) + "\n"


def _entry(alignment: Alignment) -> dict[str, Any]:
    """`word` counts the text's words before the mismatch."""
    places = accumulate((bool(item.text) for item in alignment.items), initial=0)
    mismatches = [
        {"word": place} | {name: getattr(item, name) for name in _REPORTED}
        for item, place in zip(alignment.items, places, strict=False)
        if item.status != "ok"
    ]
    return {
        "id": alignment.utterance.id,
        "recording": alignment.utterance.recording.id,
        "goodness": round(alignment.goodness, 3),
        "words": len(alignment.words),
        "mismatches": mismatches,
    }
