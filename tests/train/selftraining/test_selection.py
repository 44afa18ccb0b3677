from pathlib import Path

import numpy as np
import pytest
import soundfile

from asr.base.errors import InputError
from asr.corpus.layouts import read_corpus
from asr.corpus.utterance import Corpus, Recording, Utterance
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.train.continuation import continuation
from asr.train.recipe import Stage
from asr.train.selftraining.captions import Caption, read_captions
from asr.train.selftraining.holdout import hold_out
from asr.train.selftraining.labels import LabelledWord, PoolLabel
from asr.train.selftraining.selection import Selection, trust
from recipes.self_training.study import judge, study_labels


def utterance(name, speaker="s", text=None, start=0.0, path=Path("a.wav")):
    return Utterance(name, Recording("a", path), speaker, text, start)


def label(text, confidences=None, name="u", start=0.0, source=""):
    pairs = zip(text.split(), confidences or [0.9] * len(text.split()), strict=True)
    words = [LabelledWord(w, n, n + 1, c, [c, 0.9], 2.0) for n, (w, c) in enumerate(pairs)]
    return PoolLabel(utterance(name, start=start), len(words), words, source)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("none", (1, 1, 1)),
        ("speech", (1, 1, 1)),
        ("threshold", (1, 0, 1)),
        ("captions", (1, 0, 1)),  # for a piece without any
        ("soft", (0.9, 0.4, 0.7)),
        ("phone", ([1, 1], [0, 1], [1, 1])),
    ],
)
def test_each_method_weighs_words(method, expected):
    assert trust(label("a b c", [0.9, 0.4, 0.7]), Selection(method, 0.7)) == expected


@pytest.mark.parametrize("arguments", [("best",), ("threshold", 70), ("threshold", np.nan)])
def test_an_unknown_selection_is_refused(arguments):
    with pytest.raises(InputError):
        Selection(*arguments)


def test_a_caption_confirms_only_runs_of_words():
    caption = Caption("[music] “Well, the well-known cat sat down.” Then: it was over!")
    heard = ["UM", "THE", "WELL", "KNOWN", "HAT", "SAT", "DOWN", "AND", "IT", "WAS", "OVER"]
    confirmed = [word for word, ok in zip(heard, caption.confirms(heard), strict=True) if ok]
    assert " ".join(confirmed) == "THE WELL KNOWN IT WAS OVER"
    assert Caption("Yes.").confirms(["yes", "no"]).tolist() == [True, False]
    assert not len(caption.confirms([]))


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".srt", "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>Salt &\r\npepper</i>\r\n"
                 "\r\n2\r\n00:00:03,000 --> 00:00:04,000\r\nplease"),
        (".vtt", "WEBVTT\n\nNOTE not spoken\n\nintro\n00:01.000 --> 00:02.000 line:0\n"
                 "<v Ann>Salt &amp;\npepper\n\n00:03.000 --> 00:04.000\n<00:03.500>please\n"),
    ],
)  # fmt: skip
def test_subtitles_beside_the_audio_are_captions(tmp_path, suffix, content):
    (tmp_path / f"a{suffix}").write_bytes(content.encode())
    for name in "ab":
        soundfile.write(tmp_path / f"{name}.wav", np.zeros(80_000), 16_000)
    captions = read_captions(read_corpus(tmp_path))
    assert captions == {"a": "Salt & pepper please"}


def test_pieces_are_compared_with_their_recordings_reference_together():
    spelled = {word: (Pronunciation(tuple(word)),) for word in ("the", "cat", "hat", "sat")}
    labels = [label("sat", None, "late", 9, "talk"), label("the hat", None, "early", 0, "talk")]
    labels, references = [*labels, label("the")], {"talk": ["the", "cat", "sat"]}
    study = study_labels(labels, references, Lexicon(spelled))
    assert study[:2] == pytest.approx((100 / 3, 100 / 9))
    correct = {name: right.tolist() for name, right in judge(labels, references).items()}
    assert correct == {"early": [True, False], "late": [True]}


@pytest.mark.parametrize(("speakers", "apart"), [(20, True), (3, False), (1, False)])
def test_a_share_of_the_seed_is_held_out_by_speaker_if_there_are_enough(speakers, apart):
    seed = Corpus(tuple(utterance(f"u{n:03}", f"s{n % speakers}", "a b") for n in range(100)))
    rest, dev = (part.utterances for part in hold_out(seed))
    assert len(dev) == 15
    assert sorted([*rest, *dev], key=lambda each: each.id) == list(seed.utterances)
    assert {each.speaker for each in rest}.isdisjoint(each.speaker for each in dev) == apart


def test_the_smallest_seed():
    one, two = utterance("one", text="a"), utterance("two", text="a b")
    assert hold_out(Corpus((one, two))) == (Corpus((two,)), Corpus((one,)))
    with pytest.raises(InputError, match="dev corpus"):
        hold_out(Corpus((one,)))


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        ("flat align|align tie|lda tie|fmllr tie", "align lda tie|fmllr tie"),
        ("flat align|align tie grow", "align tie grow"),
        ("flat align grow", "align grow"),
        ("flat align|augment align|align lda", "align augment align|align lda"),
    ],
)
def test_a_round_skips_the_stages_that_only_lead_to_an_alignment(recipe, expected):
    stages = [Stage("", tuple(steps.split())) for steps in recipe.split("|")]
    assert "|".join(" ".join(each.steps) for each in continuation(stages)) == expected
