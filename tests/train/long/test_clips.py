from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from asr.corpus.utterance import Recording, Utterance
from asr.train.long.clips import TextWord, cut_words

TALK = Utterance("talk", Recording("talk", Path("talk.wav")), "anna", "", start=10.0)


def timed(text):
    """Words of 0.3 s. `,` pauses; `x!` is wrong, `x?` unspoken, `_` untranscribed, `B:` a label."""
    words, now, speaker = [], 10.5, None
    for token in text.split():
        if token == ",":
            now += 0.4
        elif token.endswith(":"):
            speaker = token[:-1]
        else:
            status = {"!": "wrong", "?": "unspoken", "_": "untranscribed"}.get(token[-1], "ok")
            end, word = now + 0.3 * (status != "unspoken"), token.strip("!?_")
            words.append(TextWord(word.upper(), now, end, status, word, "", speaker))
            now = end
    return TALK, now + 0.5 - TALK.start, words


@pytest.mark.parametrize(
    ("text", "for_training", "at_pauses"),
    [
        ("a b , c d", ["abcd"], ["abcd"]),
        ("a b c d , x! , e f g h", ["abcd", "efgh"], ["abcd", "efgh"]),
        ("a b c d , e x! f , g h i j", ["abcd", "ghij"], ["abcd", "ghij"]),
        ("a b , c d e f _ g h i j , k", ["abcde", "hijk"], ["ab", "k"]),
        ("a b c d , x? e f g h", ["abcd", "efgh"], ["abcd", "efgh"]),
        ("x! , a b , y!", [], []),
        ("A: a b , B: c d", ["ab", "cd"], ["ab", "cd"]),
        ("a b , , , c", ["ab", "c"], ["ab", "c"]),
        ("x? y?", [], []),
    ],
)
def test_where_clips_end(text, for_training, at_pauses):
    for only_at_pauses, expected in (False, for_training), (True, at_pauses):
        clips, _ = cut_words(*timed(text), only_at_pauses=only_at_pauses)
        assert ["".join(clip.words) for clip in clips] == expected


def test_a_clip_has_its_speaker_its_text_and_a_margin():
    (first, second), (left,) = cut_words(*timed("A: a b c d , x! , B: e f g h"))
    part = first.utterance
    assert (part.id, part.speaker, part.text) == ("talk-0001", "anna-A", "A B C D")
    assert (part.start, part.end, second.utterance.speaker) == (10.2, 11.9, "anna-B")
    assert (left.text, left.reason) == ("X", "other words were spoken")


@pytest.mark.parametrize("seed", range(30))
def test_clips_never_overlap_or_hold_a_mismatch(seed):
    random = np.random.default_rng(seed)
    marks = random.choice(["", " ,", "!", "?", " _"], 200, p=[0.8, 0.14, 0.02, 0.02, 0.02])
    _, duration, words = given = timed(" ".join(f"w{n}{mark}" for n, mark in enumerate(marks)))
    clips, left_out = cut_words(*given, 4.0, bool(seed % 2))
    spans = [(clip.utterance.start, clip.utterance.end) for clip in clips]
    assert all(a <= b + 1e-6 for a, b in pairwise([10, *np.ravel(spans), 10 + duration]))
    for clip, (start, end) in zip(clips, spans, strict=True):
        inside = [w for w in words if w.end > start + 0.01 and w.start < end - 0.01]
        inside = [w for w in inside if w.status != "unspoken"]
        assert [(w.reading, w.status) for w in inside] == [(w, "ok") for w in clip.words]
        assert end - start <= 4.0 + 1e-6
    every = [word for each in (*clips, *left_out) for word in each.words]
    assert sorted(every) == sorted(word.reading for word in words if word.text)
