"""The words of a decode folder: its `text`, with the times and confidences of its `words.ctm`."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from asr.base.spelling import as_field
from asr.evaluate.alignment import align_words
from asr.evaluate.ctm import CtmWord, read_ctm
from asr.evaluate.origin import DecodeRecord, Place, read_record
from asr.evaluate.transcripts import load_transcripts


class DecodedWords(NamedTuple):
    path: Path
    texts: dict[str, str]  # by utterance, with any edits by the user
    timed: dict[str, list[CtmWord]]  # as recognised, for the utterances that can be told apart
    record: DecodeRecord | None

    def timed_texts(self) -> Iterator[CtmWord]:
        """The words of `texts` on their recordings' clocks. Edited ones have no confidence."""
        for name, text in self.texts.items():
            place = self.record and self.record.utterances.get(name)
            yield from _retimed(text.split(), self.timed.get(name, []), place or _whole(name))


def read_decoded(folder: Path, encoding: str = "utf-8") -> DecodedWords:
    texts = {each.id: each.text for each in load_transcripts(folder, encoding).utterances}
    record, path = read_record(folder), folder / "words.ctm"
    if not path.is_file():
        return DecodedWords(folder, texts, {}, record)
    words = read_ctm(path)
    timed = _by_place(words, record.utterances, texts) if record else _by_order(words, texts)
    return DecodedWords(folder, texts, timed, record)


def _whole(name: str) -> Place:
    return Place(name, "A", 0.0, 0.0)


def _by_place(
    words: Sequence[CtmWord], places: Mapping[str, Place], texts: Mapping[str, str]
) -> dict[str, list[CtmWord]]:
    channels = defaultdict(list)
    for word in sorted(words, key=_middle):
        channels[word.recording, word.channel].append(word)
    timed = {}
    for name, place in places.items():
        channel = channels[as_field(place.file), place.channel]
        first = bisect_left(channel, place.start, key=_middle)
        timed[name] = channel[first : bisect_right(channel, place.end, key=_middle)]
    owners = Counter(id(word) for inside in timed.values() for word in inside)
    taken: set[int] = set()
    for name, inside in timed.items():
        if any(owners[id(word)] > 1 for word in inside):  # segments overlap, so the text decides
            free = [word for word in inside if id(word) not in taken]
            alignment = align_words(texts.get(name, "").split(), [word.word for word in free])
            pairs = zip(free, alignment.hypothesis_correct, strict=True)
            timed[name] = [word for word, is_own in pairs if is_own or owners[id(word)] == 1]
            taken.update(map(id, timed[name]))
    return timed


def _middle(word: CtmWord) -> float:
    return word.start + word.duration / 2


def _by_order(words: Sequence[CtmWord], texts: Mapping[str, str]) -> dict[str, list[CtmWord]]:
    """Without a record: by the recordings' names, or by length if both files spell the same."""
    timed: dict[str, list[CtmWord]] = {name: [] for name in texts}
    if all(word.recording in texts for word in words):
        for word in words:
            timed[word.recording].append(word)
        return timed
    if [word.word for word in words] != [word for text in texts.values() for word in text.split()]:
        return {}
    rest = iter(words)
    return {name: [next(rest) for _ in text.split()] for name, text in texts.items()}


def _retimed(words: list[str], timed: list[CtmWord], place: Place) -> Iterator[CtmWord]:
    """A changed word takes the time of the one it replaces, and an added word its neighbour's."""
    if words == [each.word for each in timed]:
        yield from timed
        return
    if timed:
        near = timed[0]
    else:
        near = CtmWord(place.file, place.channel, place.start, place.end - place.start, "")
    partners = align_words([each.word for each in timed], words).hypothesis_partners
    for word, partner in zip(words, partners, strict=True):
        near = near if partner is None else timed[partner]
        kept = partner is not None and near.word == word
        yield near if kept else near._replace(word=word, confidence=None)
