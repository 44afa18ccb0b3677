import json
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest
import soundfile
import soxr
from scipy.cluster.hierarchy import fcluster, linkage

import asr
from asr.frontend.mfcc import MfccSettings
from asr.speech import diarization
from asr.speech.clustering import group_stretches


def take_turns(voices):
    """The samples, and whose they are."""
    turns = [(n, part) for parts in zip(*voices, strict=True) for n, part in enumerate(parts)]
    return np.concatenate([p for _, p in turns]), np.concatenate([[n] * len(p) for n, p in turns])


def right_share(segments, who):
    said = [
        (s.voice - 1, who[round(s.start * 16e3) :][: round(s.duration * 16e3)]) for s in segments
    ]
    return sum((part == voice).sum() for voice, part in said) / sum(len(part) for _, part in said)


@pytest.mark.parametrize(("speakers", "rate"), [("auto", 16000), (3, 16000), (3, 8000)])
def test_three_voices_are_told_apart(segment, readers, speakers, rate):
    samples, who = take_turns(readers)
    found = segment(
        soxr.resample(samples, 16000, rate), rate, MfccSettings(rate), speakers=speakers
    )
    assert {each.speaker for each in found} == {"speaker1", "speaker2", "speaker3"}
    assert right_share(found, who) > 0.95


def test_voices_keep_their_numbers_across_the_parts_of_a_recording(segment, readers, monkeypatch):
    monkeypatch.setattr(diarization, "_PART", 250)
    samples, who = take_turns([each * 2 for each in readers])
    assert right_share(segment(samples, mfcc=MfccSettings(), speakers="auto"), who) > 0.95


@pytest.mark.parametrize("reader", range(3))
def test_one_voice_stays_one_speaker(segment, readers, reader):
    found = segment(np.concatenate(readers[reader]), mfcc=MfccSettings(), speakers="auto")
    assert {(each.voice, each.speaker) for each in found} == {(0, "audio")}


@pytest.mark.parametrize("seconds", [0.06, 0.3, 1.2, 3, 9])
def test_more_speakers_than_the_audio_has_room_for(segment, readers, seconds):
    found = segment(readers[0][0][8000:][: round(seconds * 16000)], speakers=20)
    assert (found or seconds < 1) and all(len(each.cepstra.values) for each in found)


def test_each_voice_has_its_own_bandwidth(segment, readers):
    caller = [soxr.resample(soxr.resample(each, 16000, 8000), 8000, 16000) for each in readers[1]]
    samples, _ = take_turns([readers[0], caller])
    found = segment(samples, mfcc=MfccSettings, speakers="auto")
    assert {(each.voice, each.rate) for each in found} == {(1, 16000), (2, 8000)}


def test_grouping_agrees_with_scipys_average_linkage():
    vectors = np.random.default_rng(0).normal(size=(60, 8))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    ours = group_stretches(vectors, 7)
    theirs = fcluster(linkage(vectors, "average", "cosine"), 7, "maxclust")
    assert ((ours[:, None] == ours) == (theirs[:, None] == theirs)).all()


@pytest.mark.parametrize("seed", range(5))
def test_resegmenting_finds_the_best_of_all_labellings(seed):
    random, rows = np.random.default_rng(seed), np.arange(7)
    blocks = diarization._Blocks(
        rows, rows + 1, random.normal(0, 2, (7, 3)), rows, random.random(7)
    )
    costs = np.interp(blocks.pause, [0, 1], [diarization._CHANGE, diarization._CHANGE_IN_PAUSE])

    def score(labels):
        fit = diarization._SHARPNESS * blocks.embedding[rows, labels].sum()
        return fit - costs[1:] @ (np.diff(labels) != 0)

    best = max(product(range(3), repeat=7), key=score)
    assert tuple(diarization._resegment(blocks, np.eye(3))) == best


@pytest.fixture(scope="module")
def interview(readers, tmp_path_factory):
    """A folder with one short recording, whose second voice is 30 dB quieter."""
    samples, _ = take_turns([[e[:96000] for e in readers[0][:2]], [e / 30 for e in readers[1][:2]]])
    soundfile.write(path := tmp_path_factory.mktemp("interview") / "talk.wav", samples, 16000)
    return path


def test_each_format_names_the_speakers(interview, readers, error_rate):
    transcriber = asr.Transcriber()
    transcript = transcriber.transcribe(interview)
    names = [each.speaker for each in transcript.segments]
    assert [name for name, _ in groupby(names)] == ["speaker1", "speaker2"] * 2
    alone = " ".join(transcriber.transcribe(each, 16000).text for each in readers[1][:2])
    quiet = " ".join(each.text for each in transcript.segments if each.speaker == "speaker2")
    assert error_rate(alone, quiet) < 25
    segments = json.loads(asr.format_transcripts(transcript, "json"))["transcripts"][0]["segments"]
    assert [each["speaker"] for each in segments] == names
    for kind, label in (
        ("srt", "speaker2: "),
        ("vtt", "<v speaker2>"),
        ("textgrid", "speaker2 - words"),
    ):
        assert label in asr.format_transcripts(transcript, kind)
    rows = [line.split() for line in asr.format_transcripts(transcript, "rttm").splitlines()]
    assert {(*row[:3], *row[5:]) for row in rows} == {
        ("SPEAKER", "talk", "1", "<NA>", "<NA>", name, "<NA>", "<NA>") for name in names
    }
    assert float(rows[-1][3]) + float(rows[-1][4]) == pytest.approx(transcript.words[-1].end)


def test_decode_gives_the_same_words_and_named_speakers_are_kept(interview, transcriber, tmp_path):
    corpus = asr.read_corpus(interview.parent)
    (decoded,) = asr.decode_corpus(transcriber.recognizer, corpus, tmp_path / "out").decoded
    assert decoded.segments == transcriber.transcribe(interview).segments
    named = asr.Corpus((replace(corpus.utterances[0], speaker="anna"),))
    for speakers, expected in ("auto", {"anna"}), (2, {"speaker1", "speaker2"}):
        (found,) = transcriber.transcribe_corpus(named, speakers=speakers)
        assert {each.speaker for each in found.segments} == expected


def test_the_command_takes_the_number_of_speakers(interview, run_asr, demo_model, tmp_path):
    command = "transcribe", interview, "--model", demo_model, "--speakers"
    assert run_asr(*command, 1, "-o", tmp_path / "a.rttm")[0] == 0
    assert {line.split()[7] for line in (tmp_path / "a.rttm").read_text().splitlines()} == {"talk"}
    assert "--one-speaker" in run_asr(*command, 2, "--one-speaker")[2]


@pytest.mark.parametrize("speakers", [0, -1, 1000, 2.5, "two", None, True])
def test_a_bad_number_of_speakers_is_refused(transcriber, speakers):
    with pytest.raises(asr.InputError, match="speakers is auto, or a number"):
        transcriber.transcribe(np.zeros(16000), 16000, speakers=speakers)


def test_aligning_follows_each_voice_in_any_bandwidth(shared, readers):
    folders = (shared / "corpora/libri/dev" / name for name in ("2428", "2277"))
    texts = [[each.text for each in asr.read_corpus(f).utterances[:5]] for f in folders]
    text = " ".join(each for pair in zip(*texts, strict=True) for each in pair)
    samples, _ = take_turns([readers[0], [each / 20 for each in readers[1]]])
    aligner, narrow = asr.Aligner(), soxr.resample(samples, 16000, 8000)
    assert len(aligner.align(samples, text, 16000).mismatches) <= 1
    first = aligner.align(narrow, text, 8000)
    second = aligner.align(soxr.resample(narrow, 8000, 16000), text, 16000)
    assert (
        np.mean([a.start == b.start for a, b in zip(first.words, second.words, strict=True)]) > 0.9
    )
