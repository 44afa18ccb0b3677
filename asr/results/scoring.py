"""Scoring a hypothesis against a reference, from files."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from asr.base.errors import InputError
from asr.base.types import StrPath
from asr.corpus.utterance import Skipped
from asr.evaluate.alignment import CLOSE, MARKS, OPEN, OPTIONAL, OR, align_networks
from asr.evaluate.ctm import CtmWord
from asr.evaluate.decoded import DecodedWords
from asr.evaluate.ids import refuse_words_as_ids
from asr.evaluate.matching import Matched, match_hypothesis
from asr.evaluate.pieces import align_in_pieces
from asr.evaluate.plain import plain_parts, plain_words
from asr.evaluate.score import Score, ScoredUtterance, Unit
from asr.evaluate.tokens import Spelling, characters, nist_tokens, nist_word, phones
from asr.evaluate.transcripts import (
    NO_IDS,
    TextEntries,
    TextEntry,
    is_ignored,
    load_transcripts,
    load_whole,
    whole_text,
)
from asr.lattice.folder import holds_graphs
from asr.lexicon.lexicon import Lexicon
from asr.results.graphs import GraphSet
from asr.results.sentences import sentences

log = logging.getLogger(__name__)

_CTM_MARKS = {"<ALT_BEGIN>": (OPEN,), "<ALT>": (OR,), "<ALT_END>": (CLOSE,)}


def score_files(
    reference: StrPath,
    hypothesis: StrPath,
    *,
    unit: Unit = "word",
    lexicon: Lexicon | None = None,
    spelling: Spelling | None = None,
    optional_words: bool = False,
    whole: bool = False,
    ids: bool = False,
    encoding: str = "utf-8",
) -> Score:
    """Count the errors of a hypothesis file, a decode folder or word graphs, as `asr score` does.

    `spelling` defaults to sclite's for a trn or STM reference, and to plain for any other.
    Phones need a `lexicon`. With `whole`, each side is one running text. With `ids`, each line of
    a text starts with an id, even if that looks like a word.
    """
    if unit not in get_args(Unit) or spelling not in (None, *get_args(Spelling)):
        raise InputError(f"`unit` is one of {get_args(Unit)}, `spelling` of {get_args(Spelling)}")
    if unit == "phone" and lexicon is None:
        raise InputError("phone error needs a lexicon")
    said = (load_whole if whole else load_transcripts)(reference, encoding)
    nist = said.layout in ("trn", "stm")
    sphinx = said.path.suffix == ".transcription"  # shaped like trn, but holds <s> and </s>
    reader = _Reader(spelling or ("sclite" if nist and not sphinx else "plain"), optional_words)
    utterances = [each for each in said.utterances if not is_ignored(each)]
    if not utterances:
        raise InputError("the reference holds no utterances", reference)
    given, unread = _decided(Path(hypothesis))
    matched = _match(said, given, whole, ids, encoding)

    references = [reader.text(each.text, nist) for each in utterances]
    hypotheses, confidences = zip(
        *(reader.hypothesis(matched.heard.get(each.id), matched.nist) for each in utterances),
        strict=True,
    )
    if unit == "character":
        references, hypotheses = [*map(characters, references)], (*map(characters, hypotheses),)
    spell = _speller([*references, *hypotheses], lexicon) if lexicon and unit == "phone" else None
    scored = []
    for each, ours, theirs, values in zip(
        utterances, references, hypotheses, confidences, strict=True
    ):
        try:
            if spell:
                alignment = align_in_pieces(ours, theirs, spell)
            else:
                alignment, chosen = align_networks(ours, theirs)
        except InputError as error:
            message = f"{each.id}, here or in {matched.path}: {error}"
            raise InputError(message, said.path, each.line) from None
        if values and unit == "word":
            values = [None if index is None else values[index] for index in chosen]
        else:
            values = None
        scored.append(ScoredUtterance(each.id, each.speaker, alignment, values))

    missing = [each.id for each in utterances if each.id not in matched.heard]
    _report(f"utterances missing from {matched.path}, counted as deleted", missing)
    _report(f"in {matched.path} but not in the reference, and not scored", matched.unmatched)
    if (matched.path / "words.ctm").is_file():
        unrated = [name for name, heard in matched.heard.items() if isinstance(heard, TextEntry)]
        _report("utterances that differ from words.ctm, and so are without confidences", unrated)
    if nist and not optional_words and any("(" in each.text for each in utterances):
        log.warning("(words) in brackets count like any other; --optional-words forgives them")
    return Score(scored, unit, missing, matched.unmatched, (*said.skipped, *unread), matched.record)


def _decided(hypothesis: Path) -> tuple[Path | DecodedWords, list[Skipped]]:
    """The sentences of word graphs that come without a text, and the graphs that are unusable."""
    if (hypothesis / "text").is_file() or not holds_graphs(hypothesis):
        return hypothesis, []
    timed = sentences(graphs := GraphSet(hypothesis))
    texts = {name: " ".join(word.word for word in words) for name, words in timed.items()}
    unread = list(map(Skipped._make, graphs.skipped))
    return DecodedWords(hypothesis, texts, timed, graphs.record), unread


def _match(
    said: TextEntries, given: Path | DecodedWords, whole: bool, ids: bool, encoding: str
) -> Matched:
    if whole:
        if isinstance(given, DecodedWords):
            path, _, (text,), _ = whole_text(given.path, list(given.texts.values()))
        else:
            path, _, (text,), _ = load_whole(given, encoding)
        return Matched(path, {text.id: text}, [], nist=False)
    matched = match_hypothesis(said, given, encoding)
    if matched.unmatched and not matched.heard:
        name = said.utterances[0].recording if said.layout == "stm" else said.utterances[0].id
        message = f"no id is in the reference: this has `{matched.unmatched[0]}`, that `{name}`"
        hint = f"; {NO_IDS}" * (said.layout in ("text", "table") or not matched.has_ids)
        raise InputError(message + hint, matched.path)
    if not ids:
        refuse_words_as_ids(said, matched.heard, matched.has_ids)
    return matched


@dataclass(frozen=True)
class _Reader:
    spelling: Spelling
    optional_words: bool

    def text(self, text: str, nist: bool) -> list[str]:
        if nist or self.spelling == "sclite":
            return nist_tokens(text, self.spelling, self.optional_words)
        return plain_words(text) if self.spelling == "plain" else text.split()

    def hypothesis(
        self, heard: TextEntry | list[CtmWord] | None, nist: bool
    ) -> tuple[list[str], list[float | None] | None]:
        """The tokens, and a confidence for each if they come from a CTM."""
        if isinstance(heard, TextEntry):
            return self.text(heard.text, nist), None
        tokens: list[str] = []
        confidences: list[float | None] = []
        for each in heard or ():
            parts = _CTM_MARKS.get(each.word) or self._word(each.word, nist)
            tokens += parts
            confidences += [each.confidence] * len(parts)
        return tokens, confidences

    def _word(self, word: str, nist: bool) -> Sequence[str]:
        if nist or self.spelling == "sclite":
            return nist_word(word, self.spelling, self.optional_words)
        return plain_parts(word) if self.spelling == "plain" else (word,)


def _speller(transcripts: list[list[str]], lexicon: Lexicon) -> Callable[..., list[str]]:
    """A function that turns words of these transcripts into phones."""
    vocabulary = {word.removeprefix(OPTIONAL) for word in set().union(*transcripts) - set(MARKS)}
    pronunciations = lexicon.pronounce(sorted(vocabulary))
    unknown = sorted(vocabulary - set(pronunciations))
    _report("words with no pronunciation, each counted as one phone", unknown)
    return partial(phones, pronunciations=pronunciations)


def _report(what: str, names: Sequence[str]) -> None:
    if names:
        log.warning(
            "%s (%d): %s", what, len(names), ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        )
