"""ROVER (Fiscus, 1997): align several systems' words into slots, and vote in each slot."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple, get_args

import numpy as np

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.evaluate.alignment import CLOSE, OPEN, OR, align_networks
from asr.evaluate.ctm import ALTERNATION_MARKS, CtmWord, channel_number, read_ctm
from asr.evaluate.decoded import read_decoded
from asr.evaluate.plain import plain_parts
from asr.results.combination import system_shares
from asr.results.spellings import common_spellings

log = logging.getLogger(__name__)

Method = Literal["maxconf", "avgconf", "meth1"]  # as NIST's rover names them
Slot = list[CtmWord | None]  # each system's word, if it has one here

_PAUSE = 1.0  # seconds: words are aligned apart on the two sides of a longer pause in all systems
_MOST_WORDS = 400  # of each system in one alignment, whose time grows with the square
_UNRATED = 0.5  # the confidence of a word that has none, when others have


class _Voting(NamedTuple):
    shares: list[float]
    method: Method
    alpha: float
    null_confidence: float


def rover(
    systems: Sequence[StrPath],
    weights: Sequence[float] | None = None,
    *,
    method: Method = "maxconf",
    alpha: float = 0.5,
    null_confidence: float = 0.7,
    encoding: str = "utf-8",
) -> list[CtmWord]:
    """Combine CTM files or decode folders by voting, and return the winning words.

    A word scores `alpha` × its share of the votes + (1 - `alpha`) × its confidence. That is its
    voters' highest under "maxconf", their mean under "meth1", and their share of the slot's total
    under "avgconf". A system without a word in the slot votes for none, with `null_confidence`.
    """
    voting = _Voting(system_shares(systems, weights), method, alpha, null_confidence)
    if method not in get_args(Method):
        raise InputError(f"the method is one of {', '.join(get_args(Method))}; not {method!r}")
    if not all(isinstance(x, int | float) and 0 <= x <= 1 for x in (alpha, null_confidence)):
        raise InputError("alpha and the null confidence must lie between 0 and 1")
    heard = [_read(Path(each), encoding) for each in systems]
    if all(word.confidence is None for words in heard for word in words):
        voting = voting._replace(alpha=1.0)
    combined: list[CtmWord] = []
    for streams in _by_channel(heard, systems):
        slots = (slot for chunk in _chunks(streams) for slot in _align(chunk))
        name = next(filter(None, streams))[0]
        combined += _in_order(list(filter(None, (_vote(slot, voting) for slot in slots))), name)
    return combined


def _read(path: Path, encoding: str) -> list[CtmWord]:
    if path.is_dir():
        if not (path / "words.ctm").is_file():
            raise InputError("has no words.ctm; `asr combine` combines word graphs", path)
        decoded = read_decoded(path) if (path / "text").is_file() else None
        if decoded and decoded.timed:  # as in scoring, edits of the text count
            words = list(decoded.timed_texts())
        else:
            words = read_ctm(path / "words.ctm")
    else:
        words = read_ctm(path, encoding)
    if any(each.word in ALTERNATION_MARKS[:-1] for each in words):
        raise InputError("has alternations, but a system can vote for only one word", path)
    if any(not 0 <= (each.confidence or 0) <= 1.001 for each in words):
        raise InputError("its confidences are not probabilities, from 0 to 1", path)
    return [each for each in words if each.word not in ALTERNATION_MARKS]


def _by_channel(
    heard: list[list[CtmWord]], systems: Sequence[StrPath]
) -> list[list[list[CtmWord]]]:
    """For each recording and channel, each system's words in order of time, spelled alike."""
    spellings = common_spellings([dict.fromkeys(x.word for x in words) for words in heard])
    channels: dict[tuple[str, str], list[list[CtmWord]]] = defaultdict(lambda: [[] for _ in heard])
    for system, words in enumerate(heard):
        for word in sorted(words, key=lambda word: word.start):
            stream = channels[word.recording, channel_number(word.channel)][system]
            parts = spellings[system][word.word]
            length = word.duration / max(len(parts), 1)
            stream += [
                word._replace(start=word.start + number * length, duration=length, word=part)
                for number, part in enumerate(parts)
            ]
    found = [streams for _, streams in sorted(channels.items()) if any(streams)]
    for system, path in enumerate(systems):
        own = [streams for streams in found if streams[system]]
        lacking = [next(filter(None, streams))[0] for streams in found if not streams[system]]
        if own and lacking and not any(sum(map(bool, streams)) > 1 for streams in own):
            names = (" ".join(word[:2]) for word in (own[0][system][0], lacking[0]))
            message = "shares no recording and channel with the others: it has `{}`, they `{}`"
            raise InputError(message.format(*names), path)
        if lacking:
            message = "%s has no words in %d recordings, such as %s, and votes for none there"
            log.warning(message, path, len(lacking), lacking[0].recording)
    return found


def _chunks(streams: list[list[CtmWord]]) -> Iterator[list[list[CtmWord]]]:
    """Cut at the long pauses that all systems share, and long stretches at their best places."""
    rows = sorted(
        ((word, system) for system, words in enumerate(streams) for word in words),
        key=lambda row: row[0].start,
    )
    start = np.array([word.start for word, _ in rows])
    end = np.maximum.accumulate(start + [word.duration for word, _ in rows])
    gap = np.append(0, start[1:] - end[:-1])  # before each word
    most = _MOST_WORDS * len(streams)
    for first, last in pairwise([0, *np.flatnonzero(gap > _PAUSE).tolist(), len(rows)]):
        while first < last:
            cut = last
            if last - first > most:
                cut = first + most // 2 + int(gap[first + most // 2 : first + most].argmax())
            yield [[x for x, own in rows[first:cut] if own == i] for i in range(len(streams))]
            first = cut


def _align(streams: list[list[CtmWord]]) -> list[Slot]:
    """Add one system after another to the slots. A word matches a slot that holds it."""
    slots: list[Slot] = [[word] for word in streams[0]]
    for count, words in enumerate(streams[1:], 1):
        network = []
        for slot in slots:
            rivals = dict.fromkeys(_key(word) for word in slot if word)
            choice = [token for rival in rivals for token in (OR, rival)][1:]
            network += [OPEN, *choice, CLOSE] if len(rivals) > 1 else choice
        alignment, _ = align_networks(network, list(map(_key, words)))
        slots = [
            [*([None] * count if old is None else slots[old]), None if new is None else words[new]]
            for old, new in alignment.pairs
        ]
    return slots


def _key(word: CtmWord) -> str:
    return "-".join(plain_parts(word.word))


def _vote(slot: Slot, voting: _Voting) -> CtmWord | None:
    """The winner, with its voters' mean times and confidence. Ties go to the earlier system."""
    shares, voters = voting.shares, defaultdict(list)
    for system, word in enumerate(slot):
        voters[word and _key(word)].append(system)
    rated = [word.confidence if word else voting.null_confidence for word in slot]
    values = [_UNRATED if value is None else value for value in rated]
    total = sum(share * value for share, value in zip(shares, values, strict=True))

    def score(systems: list[int]) -> float:
        votes, mass = sum(shares[i] for i in systems), sum(shares[i] * values[i] for i in systems)
        confidence = {
            "maxconf": max(values[i] for i in systems),
            "avgconf": mass / (total or 1),
            "meth1": mass / votes,
        }[voting.method]
        return round(voting.alpha * votes + (1 - voting.alpha) * confidence, 12)

    words = [word for system in max(voters.values(), key=score) if (word := slot[system])]
    if not words:
        return None
    given = [word.confidence for word in words if word.confidence is not None]
    return words[0]._replace(
        start=fmean(word.start for word in words),
        duration=fmean(word.duration for word in words),
        confidence=fmean(given) if given else None,
    )


def _in_order(words: list[CtmWord], name: CtmWord) -> Iterator[CtmWord]:
    """Under one channel's name, and with starts that never fall, since a CTM is sorted by time."""
    reached = -np.inf
    for word in words:
        reached = max(reached, word.start)
        duration = max(word.start + word.duration - reached, min(word.duration, 0.01))
        yield CtmWord(name.recording, name.channel, reached, duration, word.word, word.confidence)
