"""From transcribed corpora to the examples that training takes, and the lexicon that they need."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.corpus.utterance import Corpus, Skipped, Utterance
from asr.evaluate.plain import plain_words
from asr.lexicon.g2p import with_g2p
from asr.lexicon.lexicon import TAG, Lexicon
from asr.lexicon.written import guess_language
from asr.recognize.model import Model
from asr.recognize.transcripts import spoken_words
from asr.text.rules import language_data
from asr.train.corrections import is_unchecked
from asr.train.identity import audio_of
from asr.train.shards import Example

log = logging.getLogger(__name__)

Corpora = Corpus | Sequence[Corpus]

_LEAST_COVERAGE = 0.5  # of the transcripts' words; below it, the lexicon is taken to be a mistake


@dataclass(frozen=True, repr=False)
class MergedCorpus(Corpus):
    sources: tuple[str, ...] = ()  # the names of the corpora, without paths


def merge_corpora(corpora: Corpora, role: str = "corpus") -> MergedCorpus:
    """One corpus of the utterances to train on. `role` names the argument in messages.

    An id or a speaker that an earlier corpus has too gets a suffix such as `#2`. Of audio that is
    in several corpora, the last one's transcript counts.
    """
    parts: list[Any] = list(corpora) if isinstance(corpora, list | tuple) else [corpora]
    if not parts or not all(isinstance(part, Corpus) for part in parts):
        raise InputError(f"`{role}` must be a Corpus or a list of them; `read_corpus` reads one")
    kept, ids, speakers = list[Utterance](), set[str](), set[str]()
    for part in parts:
        utterances = _checked(part)
        if kept:
            again = {audio_of(each) for each in utterances if each.text}
            kept = [each for each in kept if audio_of(each) not in again]
        name = distinct_names((each.id for each in utterances), ids)
        speaker = distinct_names((each.speaker for each in utterances), speakers)
        kept += [replace(u, id=name[u.id], speaker=speaker[u.speaker]) for u in utterances]
    skipped = tuple(each for part in parts for each in part.skipped)
    names = tuple(part.name for part in parts if part.name)
    return MergedCorpus(tuple(sorted(kept, key=lambda each: each.id)), skipped, sources=names)


def _checked(corpus: Corpus) -> list[Utterance]:
    """Leave out the clips that self-training wrote for correction and nobody has corrected."""
    kept = [each for each in corpus.utterances if not is_unchecked(each)]
    if unchecked := len(corpus.utterances) - len(kept):
        log.warning(
            "%d clips are left out, since their TextGrids still are as self-training wrote them; "
            "to accept one as it is, save it again",
            unchecked,
        )
    return kept


def distinct_names(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    """For each name, a form that is not among `taken`, to which it is added."""
    own, forms = set(names), {}
    for name in sorted(own & taken):
        others = (f"{name}#{number}" for number in count(2))
        forms[name] = next(each for each in others if each not in taken and each not in own)
    taken.update(own, forms.values())
    return {name: forms.get(name, name) for name in own}


def transcript_language(lexicon: Lexicon, language: str | None) -> str | None:
    """The language in which transcripts are read, for the model to record. None if unknown."""
    language = language or guess_language(lexicon)
    language_data(language)  # refuses what is no language code
    return None if language == "und" else language


def transcribed_examples(
    corpus: Corpus, lexicon: Lexicon, language: str | None = None
) -> tuple[list[Example], list[Skipped]]:
    """The utterances with their spoken words, and those that have none."""
    words = spoken_words([each.text or "" for each in corpus.utterances], lexicon, language)
    examples = [Example(*pair) for pair in zip(corpus.utterances, words, strict=True) if pair[1]]
    if not examples:
        raise InputError("the corpus has no transcripts")
    blank = (each.id for each, spoken in zip(corpus.utterances, words, strict=True) if not spoken)
    return examples, [*corpus.skipped, *(Skipped(name, "it has no transcript") for name in blank)]


def reference_words(texts: Sequence[str], model: Model) -> list[list[str]]:
    """Transcripts read as training reads them, in the plain form that recognised words match."""
    spoken = spoken_words(texts, model.lexicon(), model.language)
    return [plain_words(" ".join(words)) for words in spoken]


def complete_lexicon(lexicon: Lexicon, examples: Sequence[Example], work: Path) -> Lexicon:
    """Give the lexicon a way to pronounce the words that it lacks, and list those."""
    counts = Counter(word for example in examples for word in example.words)
    if lexicon.graphemes:
        return lexicon.extended(lexicon.pronounce(counts))
    missing = Counter(
        {w: n for w, n in counts.items() if not lexicon.find(w) and not TAG.fullmatch(w)}
    )
    examples_of = ", ".join(word for word, _ in missing.most_common(5))
    if missing.total() > (1 - _LEAST_COVERAGE) * counts.total():
        share = missing.total() / counts.total()
        raise InputError(
            f"the lexicon lacks {share:.0%} of the spoken words, such as {examples_of}"
        )
    if missing:
        path = work / "missing-words.txt"
        write_text(path, "".join(f"{word} {count}\n" for word, count in missing.most_common()))
        log.info(
            "%d words are not in the lexicon, such as %s; see %s", len(missing), examples_of, path
        )
    return with_g2p(lexicon)
