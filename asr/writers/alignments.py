"""Alignments as CTMs, TextGrids and a report of what fits worst."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from asr.align.aligner import Aligner
from asr.align.alignment import AlignedWord, Alignment
from asr.base.errors import InputError
from asr.base.outputs import OutputFolder, file_name
from asr.base.types import StrPath
from asr.corpus.audio import probe
from asr.corpus.textgrid import Interval, Tier
from asr.corpus.utterance import Corpus, Skipped
from asr.evaluate.ctm import CtmWord, format_ctm
from asr.writers.textgrid import format_textgrid

log = logging.getLogger(__name__)

REPORT = "report.json"
_CTMS = {"words": "words.ctm", "phones": "phones.ctm"}
_REPORTED = "status", "text", "heard", "start", "end"
_MARK = 0.01  # seconds that show an unspoken word in a TextGrid


def align_to_folder(
    aligner: Aligner, corpus: Corpus, folder: StrPath
) -> tuple[list[Alignment], list[Skipped]]:
    """Returns the alignments, worst first, and what was skipped."""
    names = {
        each.recording: file_name(each.recording.id, ".TextGrid") for each in corpus.utterances
    }
    output = OutputFolder(folder, [REPORT, *_CTMS.values(), *names.values()])
    results = list(aligner.align_corpus(corpus))
    skipped = sorted(each for each in results if isinstance(each, Skipped))
    done = [each for each in results if isinstance(each, Alignment)]
    done.sort(key=lambda each: (each.goodness, each.utterance.id))
    if not done:
        raise InputError(f"nothing could be aligned; {skipped[0].id}: {skipped[0].reason}")
    by_recording = defaultdict(list)
    for each in done:
        by_recording[each.utterance.recording].append(each)
    for recording, parts in by_recording.items():
        is_whole = parts[0].utterance.end is None
        duration = None if is_whole else probe(recording).duration
        output.write(names[recording], alignment_textgrid(parts, duration))
    for kind, name in _CTMS.items():
        rows = (
            CtmWord(*each.utterance.file_and_channel, start, end - start, text, goodness)
            for each in done
            for text, start, end, goodness, *_ in getattr(each, kind)
        )
        output.write(name, format_ctm(rows))
    report = {"format": "asr alignment report", "version": 1, "utterances": [*map(_entry, done)]}
    unlisted = Counter(word for each in done for word in each.unlisted)
    report["missing_words"] = dict(unlisted.most_common())
    if unlisted:
        examples = ", ".join(word for word, _ in unlisted.most_common(5))
        log.info("Words that the lexicon lacks: %d, such as %s", len(unlisted), examples)
    report["skipped"] = [each._asdict() for each in skipped]
    output.write(REPORT, json.dumps(report, indent=1, ensure_ascii=False) + "\n")
    return done, skipped


def alignment_textgrid(
    alignments: Alignment | Sequence[Alignment], duration: float | None = None
) -> str:
    """Of one recording: each speaker's words and phones, and mismatches if there are any."""
    alignments = [alignments] if isinstance(alignments, Alignment) else alignments
    duration = duration or max(each.utterance.start + each.duration for each in alignments)
    speakers: dict[str, list[AlignedWord]] = defaultdict(list)
    for each in sorted(alignments, key=lambda each: each.utterance.id):
        speakers[each.utterance.speaker] += each.items
    tiers = []
    for speaker, items in speakers.items():
        prefix = f"{speaker} - " * (len(speakers) > 1)
        words = [Interval(item.start, item.end, item.text) for item in items if item.text]
        phones = [Interval(p.start, p.end, p.name) for item in items for p in item.phones]
        tiers += [Tier(f"{prefix}words", words), Tier(f"{prefix}phones", phones)]
        if marks := _marks(items, duration):
            tiers.append(Tier(f"{prefix}mismatches", marks))
    return format_textgrid(tiers, duration)


def _marks(items: Sequence[AlignedWord], duration: float) -> list[Interval]:
    """An unspoken word has no time of its own, so it shares the mark that begins at its place."""
    marks: dict[float, tuple[float, list[str]]] = {}
    for item in items:
        if item.status != "ok":
            start = max(min(item.start, duration - _MARK), 0)
            end, notes = marks.get(start, (start + _MARK, []))
            if item.status == "unspoken" and notes and notes[0].startswith("unspoken"):
                notes.append(item.text)
            else:
                notes.append(f"{item.status}: {item.text or item.heard}")
            marks[start] = max(end, item.end), notes
    return [Interval(start, end, " ".join(notes)) for start, (end, notes) in marks.items()]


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
