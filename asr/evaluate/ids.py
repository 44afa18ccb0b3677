"""Telling `id words` from text without ids, whose first words would be lost as ids."""

from collections.abc import Collection

from asr.base.errors import InputError
from asr.base.spelling import strip_punctuation
from asr.evaluate.transcripts import NO_IDS, TextEntries, TextEntry

_ID_WORDS = {"id", "rec", "seg", "spk", "utt"}


def refuse_words_as_ids(reference: TextEntries, others: Collection[str], are_ids: bool) -> None:
    """Raise an InputError if the reference's ids, or some of them, look like words.

    `others` are the reference's ids that the hypothesis has, and `are_ids` says whether the
    hypothesis's form shows those to be ids.
    """
    if reference.layout != "text":
        return
    wordlike = list(filter(_starts_with_word, reference.utterances))
    if 2 * len(wordlike) > len(reference.utterances):
        if not are_ids:
            message = f"`{wordlike[0].id}` looks like a word, but is where an id belongs; {NO_IDS}"
            raise InputError(f"{message}, or --ids if it has", reference.path, wordlike[0].line)
    elif strays := [each for each in wordlike if each.id not in others]:
        message = f"`{strays[0].id}` is no id of the hypothesis, and looks like a word"
        hint = "delete the line if it is a title, or give --ids"
        raise InputError(f"{message}; {hint}", reference.path, strays[0].line)


def _starts_with_word(entry: TextEntry) -> bool:
    word = strip_punctuation(entry.id).replace("'", "").replace("’", "")
    if entry.text.startswith("\t") or not word.isalpha() or word.lower() in _ID_WORDS:
        return False
    return len(word) > 1 or word in "Ii" or (word == "A" and entry.text[:2].islower())
