import json
import re
from itertools import pairwise
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from praatio import textgrid

import asr
from asr.base.outputs import file_name
from asr.corpus.textgrid import Interval, Tier, read_textgrid
from asr.corpus.utterance import Recording
from asr.writers.textgrid import format_textgrid

ODD = ["'em", "<b>", "=1+1", 'a"b', "-->", "a&b"]


def transcript(texts, start=3599.5):
    words = [asr.TimedWord(t, start + i / 2, start + i / 2 + 0.4, 0.9) for i, t in enumerate(texts)]
    utterance = asr.Utterance("talk", Recording("talk", Path("talk.wav")), "talk")
    return asr.Transcript(utterance, 4000, (asr.Segment(start, words[-1].end, tuple(words)),))


def test_subtitles():
    plain = transcript(["good", "morning"])
    srt, vtt = (asr.format_transcripts(plain, kind) for kind in ("srt", "vtt"))
    assert srt == "1\n00:59:59,500 --> 01:00:00,400\ngood morning\n\n"
    assert vtt == "WEBVTT\n\n00:59:59.500 --> 01:00:00.400\ngood morning\n\n"


def test_long_speech_becomes_short_cues_with_every_word():
    words = [f"word{number}" for number in range(200)]
    cues = asr.format_transcripts(transcript(words), "srt").strip().split("\n\n")
    texts = [cue.split("\n")[2:] for cue in cues]
    assert all(len(lines) <= 2 and max(map(len, lines)) <= 42 for lines in texts)
    assert " ".join(line for lines in texts for line in lines).split() == words


def test_odd_words_stay_text(tmp_path):
    odd = transcript(ODD)
    for kind in ("srt", "vtt"):
        text = asr.format_transcripts(odd, kind)
        assert text.count("-->") == 1 and "<b>" not in text
    (content,) = json.loads(asr.format_transcripts(odd, "json"))["transcripts"]
    assert [word["word"] for word in content["segments"][0]["words"]] == ODD
    (path := tmp_path / "a.TextGrid").write_text(asr.format_transcripts(odd, "textgrid"))
    assert [entry.label for entry in textgrid.openTextgrid(path, False).tiers[0].entries] == ODD


@given(st.lists(st.tuples(st.floats(0, 12), st.floats(0, 12), st.sampled_from(ODD))))
def test_tiers_have_no_gaps_overlaps_or_empty_intervals(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "any.TextGrid"
    path.write_text(format_textgrid([Tier("x", [Interval(*row) for row in rows])], 10.0))
    ((_, intervals),) = read_textgrid(path)
    assert (intervals[0].start, intervals[-1].end) == (0, 10)
    assert all(one.start < one.end == two.start for one, two in pairwise(intervals))


def test_ids_cannot_leave_the_folder():
    assert not re.search(r"[/\\]", file_name("../x\\é", ".srt"))
    assert file_name("café", ".srt") == "café.srt"
