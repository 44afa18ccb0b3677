"""An alignment for programs: JSON with phones inside words, and CSV with a row for each phone."""

import json
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from asr.align.alignment import AlignedPhone, AlignedWord, Alignment
from asr.base.cells import format_csv
from asr.base.types import Seconds
from asr.writers.ipa import stress
from asr.writers.sentences import sentence_number, sentences, with_speakers

_COLUMNS = (
    *("recording", "utterance", "speaker", "sentence"),
    *("word_number", "word", "reading", "status", "word_start", "word_end"),
    *("phone_number", "phone", "stress", "start", "end", "duration", "goodness", "rival"),
    *("previous_phone", "next_phone"),
)
_TOUCHING: Seconds = 0.0005


def alignment_json(
    alignments: Sequence[Alignment], duration: Seconds, names: Mapping[str, str]
) -> str:
    """Of one recording. `names` replace those of phones."""
    content = {
        "format": "asr alignment",
        "version": 1,
        "recording": alignments[0].utterance.recording.id,
        "duration": round(duration, 6),
        "utterances": [_utterance(each, names) for each in alignments],
    }
    return json.dumps(content, ensure_ascii=False) + "\n"


def _utterance(alignment: Alignment, names: Mapping[str, str]) -> dict[str, Any]:
    utterance = alignment.utterance
    return {
        "id": utterance.id,
        "channel": utterance.file_and_channel[1],
        "start": utterance.start,
        "end": round(utterance.start + alignment.duration, 6),
        "text": alignment.script.source if alignment.script else utterance.text,
        "sentences": [
            {name: getattr(each, name) for name in ("number", "speaker", "start", "end", "text")}
            for each in sentences(alignment)
        ],
        "words": [
            _word(word, speaker, names) for speaker, word in with_speakers(alignment) if word.text
        ],
        "untranscribed": [
            {"start": item.start, "end": item.end, "heard": item.heard}
            for item in alignment.items
            if not item.text
        ],
    }


def _word(word: AlignedWord, speaker: str, names: Mapping[str, str]) -> dict[str, Any]:
    written, is_timed = word.written, word.status != "unspoken"
    return {
        "word": word.text,
        "reading": word.reading,
        "start": word.start if is_timed else None,
        "end": word.end if is_timed else None,
        "start_char": written and written.start,
        "end_char": written and written.end,
        "sentence": sentence_number(word),
        "speaker": speaker,
        "kind": written.kind if written else "word",
        "status": word.status,
        "heard": word.heard,
        "goodness": round(word.goodness, 3),
        "phones": [_phone(phone, names) for phone in word.phones],
    }


def _phone(phone: AlignedPhone, names: Mapping[str, str]) -> dict[str, Any]:
    return {
        "phone": names.get(phone.name, phone.name),
        "stress": stress(phone.name),
        "start": phone.start,
        "end": phone.end,
        "goodness": round(phone.goodness, 3),
        "rival": names.get(phone.rival, phone.rival),
    }


def alignment_csv(alignments: Sequence[Alignment], names: Mapping[str, str]) -> str:
    """`names` replace those of phones."""
    rows = (row for each in alignments for row in _rows(each, names))
    return format_csv([_COLUMNS, *([row[name] for name in _COLUMNS] for row in rows)])


def _rows(alignment: Alignment, names: Mapping[str, str]) -> list[dict[str, Any]]:
    words = [pair for pair in with_speakers(alignment) if pair[1].text]
    rows: list[dict[str, Any]] = [
        _phone(phone, names)
        | {
            "recording": alignment.utterance.recording.id,
            "utterance": alignment.utterance.id,
            "speaker": speaker,
            "sentence": sentence_number(word) + 1,
            "word_number": word_number,
            "word": word.text,
            "reading": word.reading,
            "status": word.status,
            "word_start": word.start,
            "word_end": word.end,
            "phone_number": phone_number,
            "duration": round(phone.end - phone.start, 6),
            "previous_phone": "",
            "next_phone": "",
        }
        for word_number, (speaker, word) in enumerate(words, 1)
        for phone_number, phone in enumerate(word.phones, 1)
    ]
    for one, two in pairwise(rows):
        if two["start"] - one["end"] < _TOUCHING and one["speaker"] == two["speaker"]:
            one["next_phone"], two["previous_phone"] = two["phone"], one["phone"]
    return rows
