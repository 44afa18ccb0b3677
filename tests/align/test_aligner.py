import shutil
from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.align.anchors import match_words, share_text
from asr.align.repair import is_suspect, suspect_stretches
from asr.corpus.audio import read_audio
from asr.corpus.textgrid import Interval, Tier
from asr.recognize.forced import Forced
from asr.search.phone_graph import PAUSE
from asr.writers.textgrid import format_textgrid
from tools.local_cluster import local_cluster


def times(words):
    return np.array([(word.start, word.end) for word in words])


def test_phones_fill_their_words(aligner, sentences):
    text, samples = sentences[0]
    result = aligner.align(samples, text, 16000)
    assert [word.text for word in result.words] == text.split() and not result.mismatches
    for word in result.words:
        assert (word.start, word.end) == (word.phones[0].start, word.phones[-1].end)
        assert all(one.start < one.end == two.start for one, two in pairwise(word.phones))
    assert result.goodness > aligner.align(samples, sentences[1][0], 16000).goodness + 0.2


@pytest.mark.parametrize(
    ("status", "new"),
    [("untranscribed", []), ("wrong", ["sunshine"]), ("unspoken", [None, "beautiful"])],
)
def test_a_fault_is_marked_and_the_rest_stays(aligner, sentences, status, new):
    text, samples = sentences[0]
    words, clean = text.split(), aligner.align(samples, text, 16000).words
    at = int(np.diff(times(clean)).argmax())
    faulty = [*words[:at], *(word or words[at] for word in new), *words[at + 1 :]]
    result = aligner.align(samples, " ".join(faulty), 16000)
    assert [item.status for item in result.mismatches] == [status]
    kept = clean if status == "unspoken" else clean[:at] + clean[at + 1 :]
    assert np.abs(times(w for w in result.words if w.status == "ok") - times(kept)).max() < 0.06


def test_one_sentence_is_found_in_a_long_recording(aligner, sentences, talk):
    result = aligner.align(talk[0], sentences[4][0], 16000)
    assert [item.status for item in result.mismatches] == ["untranscribed"] * 2
    assert talk[1][4] - 0.1 < result.words[0].start < result.words[-1].end < talk[1][5] - 1.9


def test_a_long_recording_aligns_as_its_sentences_do(aligner, sentences, talk):
    alone = [times(aligner.align(samples, text, 16000).words) for text, samples in sentences]
    whole = aligner.align(talk[0], " ".join(text for text, _ in sentences), 16000)
    expected = np.vstack([part + start for part, start in zip(alone, talk[1], strict=True)])
    assert np.mean(np.abs(times(whole.words) - expected) < 0.05) > 0.95


@pytest.mark.parametrize("seconds", [0.06, 40])
def test_text_that_cannot_be_there_is_unspoken(aligner, seconds):
    result = aligner.align(np.zeros(int(16000 * seconds)), "seven yellow baskets " * 50, 16000)
    assert not result.words and len(result.mismatches) == 150 and result.goodness == 0


@pytest.mark.parametrize("new", ["sunshine", "oh", "extraordinarily", "a big old red"])
@pytest.mark.parametrize("rank", [0, -1])
def test_a_word_has_only_its_own_phones(aligner, sentences, new, rank):
    text, samples = sentences[0]
    words, clean = text.split(), aligner.align(samples, text, 16000).words
    words[np.diff(times(clean))[:, 0].argsort()[rank]] = new
    result = aligner.align(samples, " ".join(words), 16000)
    assert [item.text for item in result.items if item.text] == " ".join(words).split()
    for word in result.words:
        own = [each.phones for each in aligner.model.lexicon().lookup(word.text)]
        assert tuple(phone.name for phone in word.phones) in own
    assert all(a.start < a.end <= b.start for a, b in pairwise(result.phones))


def test_one_word_takes_little_of_much_other_speech(aligner, sentences):
    samples = np.concatenate([samples for _, samples in sentences[:3]])
    result = aligner.align(samples, "sunshine", 16000)
    assert "untranscribed" in [item.status for item in result.items]
    assert len(result.words) == 1 and np.diff(times(result.words)) < 1.5


def test_a_repeated_sentence_keeps_its_turn(aligner, sentences):
    text, samples = sentences[0]
    take = np.append(samples, np.zeros(16000, "f4"))
    count, size = 45 * 16000 // len(take) + 1, len(text.split())
    result = aligner.align(np.tile(take, count), f"{text} " * count, 16000)
    assert (times(result.words)[:, 0] * 16000 // len(take) == np.arange(count).repeat(size)).all()


def test_notes_match_noise_or_nothing_and_turns_keep_their_speakers(aligner, sentences):
    (one, first), (two, second) = sentences[:2]
    clock = np.arange(32000) / 16000
    music = 0.02 * sum(np.sin(2 * np.pi * hertz * clock) for hertz in (440, 660, 1100, 1870))
    music += np.random.default_rng(0).normal(0, 0.001, len(clock))
    samples = np.concatenate([first, music, second], dtype="f4")
    result = aligner.align(samples, f"ANN: (smiles) {one} [music]\nBOB: {two}", 16000)
    words = [(w.text, w.written.speaker) for w in result.words if w.written.kind == "word"]
    assert words == [(w, "ANN") for w in one.split()] + [(w, "BOB") for w in two.split()]
    (note,) = (word for word in result.words if word.text == "[music]")
    assert note.start < len(first) / 16000 + 1 < note.end and not result.mismatches


@pytest.mark.parametrize("long", [False, True])
def test_the_audio_chooses_the_reading(shared, long):
    clips = "cen6-fcaw-b", "cen3-marh-b"
    by_id = {
        each.id: each for each in asr.read_corpus(next(shared.rglob("an4_test.fileids"))).utterances
    }
    pause = np.zeros(16000 * (40 if long else 1), "f4")
    one, two = (read_audio(by_id[clip], 16000).samples for clip in clips)
    result = asr.Aligner().align(np.concatenate([one, pause, two]), "15236, 5219", 16000)
    assert [word.reading for word in result.items] == [
        "one five two three six",
        "fifty two nineteen",
    ]


@pytest.mark.parametrize("timed", [False, True])
def test_overlapping_turns_keep_their_words(aligner, sentences, tmp_path, timed):
    (one, first), (two, second) = sentences[:2]
    start = len(first) - 32000
    mixed = np.pad(second, (start, 0))
    mixed[: len(first)] += first
    soundfile.write(audio := tmp_path / "talk.wav", mixed, 16000)
    if timed:
        spans = ("Ann", 0, len(first), one), ("Bob", start, len(mixed), two)
        tiers = [Tier(who, [Interval(a / 16000, b / 16000, text)]) for who, a, b, text in spans]
        audio.with_suffix(".TextGrid").write_text(format_textgrid(tiers, len(mixed) / 16000))
    else:
        audio.with_suffix(".txt").write_text(f"ANN: {one}\nBOB: {two}")
    words = [word for result in aligner.align_corpus(tmp_path) for word in result.words]
    assert [word.text for word in words] == f"{one} {two}".split()
    for own in words[: len(one.split())], words[len(one.split()) :]:
        assert all(a.end <= b.start for a, b in pairwise(own))


def test_a_word_list_keeps_its_count(shared):
    names, gap = ("two", "three", "four"), np.random.default_rng(0).normal(0, 3e-4, 8000)
    folder = shared / "corpora" / "digits" / "recordings"
    takes = [
        soundfile.read(folder / f"{d}_george_{n}.flac")[0] for d in (2, 3, 4) for n in range(15)
    ]
    samples = np.concatenate([part for take in takes for part in (take, gap)])
    result = asr.Aligner().align(samples, " ".join(np.repeat(names, 15)), 8000)
    ends = np.cumsum([len(take) + len(gap) for take in takes]) / 8000
    assert np.searchsorted(ends, times(result.words).mean(axis=1)).tolist() == [*range(45)]


def test_a_cluster_aligns_as_threads_do(demo, demo_model, run_asr, tmp_path):
    shutil.copytree(demo / "test" / "m7", corpus := tmp_path / "corpus")
    next(corpus.glob("*.txt")).write_text("ANN: [cough] not what was said\nBOB: at all, 42")
    arguments = "align", corpus, "--model", demo_model, "-o"
    with local_cluster(1, tmp_path) as (_, file, _):
        assert run_asr(*arguments, tmp_path / "a", "--scheduler", file)[0] == 0
    assert run_asr(*arguments, tmp_path / "b")[0] == 0
    assert (tmp_path / "a/phones.ctm").read_text() == (tmp_path / "b/phones.ctm").read_text()


def test_input_is_checked_and_reprs_are_short(aligner, sentences):
    text, samples = sentences[0]
    for wrong in {"check": "most"}, {"words": ["zorblat"]}:
        with pytest.raises(asr.InputError):
            asr.Aligner(aligner.model, **wrong)
    with pytest.raises(asr.InputError, match="string"):
        aligner.align(samples, text.split(), 16000)
    result = aligner.align(samples, text, 16000)
    assert max(len(repr(each)) for each in (aligner, result, result.words[0])) < 100


@given(
    st.lists(st.sampled_from("abc"), max_size=60),
    st.lists(st.lists(st.sampled_from("abcd")), min_size=1),
)
def test_matches_rise_and_shares_cover_the_text(text, heard):
    flat = [word for piece in heard for word in piece]
    pairs, first = match_words(text, flat), share_text(text, heard)
    assert all(text[i] == flat[j] for i, j in pairs)
    assert all(a < c and b < d for (a, b), (c, d) in pairwise(pairs))
    assert len(first) == len(heard) + 1 and first[-1] == len(text) and (np.diff(first) >= 0).all()


def test_a_repeated_passage_keeps_its_turn():
    verse = [f"w{number}" for number in range(30)]
    assert share_text(verse * 4, [verse, verse[:9] + verse[10:], verse, verse]).tolist() == [
        *range(0, 121, 30)
    ]


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 60), st.booleans()), min_size=1))
def test_suspect_stretches_hold_every_bad_frame_and_cut_no_word(rows):
    is_word, lengths, is_bad = map(np.array, zip(*rows, strict=True))
    token = np.where(is_word, np.cumsum(is_word) - 1, PAUSE)
    forced = Forced(token, token, None, np.append(0, np.cumsum(lengths)), None, [])
    loss, by_frame = np.repeat(is_bad * 30.0, lengths), np.repeat(token, lengths)
    left = is_suspect(loss, 17) & (len(loss) >= 20)
    for words, frames in suspect_stretches(forced, loss, np.ones(is_word.sum())):
        inside = set(range(words.start, words.stop))
        assert set(by_frame[frames]) - {PAUSE} == inside
        assert inside.isdisjoint(np.delete(by_frame, frames))
        assert is_suspect(loss)[frames].any()
        left[frames] = False
    assert not left.any()
