import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.base.errors import InputError
from asr.corpus.script import parse_script, read_script
from asr.lexicon.written import TextReader

READER = TextReader(asr.load_lexicon("cmudict"))


def as_likeliest(text):
    written = READER.read(text)
    return written.as_said([0] * len(written.words)).words


def turns(text):
    said = {}
    for word in as_likeliest(text):
        said.setdefault((word.turn, word.speaker), []).append(word.text)
    return [(speaker, " ".join(words)) for (_, speaker), words in said.items()]


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [
        ("{}: {}\n", "INTERVIEWER", "GUEST"),
        ("{}: {} ", "INTERVIEWER", "GUEST"),
        ("{}: {}\n\n", "Dr. Anna de Wit", "José"),
        ("{}:\n{}\n", "anna", "ben"),
        ("{}:\t{}\n", "Q", "A"),
        ("{}. {}\n", "Q", "A"),
        ("{}\t{}\n", "Anna", "Ben"),
        ("{} - {}\n", "Interviewer", "Participant 2"),
        ("**{}:** {}\n", "Anna", "Ben"),
        (">> {}: {}\n", "ANNA", "BEN"),
        ("{} (laughing): {}\n", "Anna", "Ben"),
        ("[{}] {}\n", "Speaker 1", "Speaker 2"),
        ("[{}] {}\n", "Anna", "Ben"),
        ("[{}]: {}\n", "SPEAKER_00", "SPEAKER_01"),
        ("{}\n{}\n\n", "Speaker 1", "Speaker 2"),
        ("({}) {}\n", "Speaker A", "Speaker B"),
        ("[00:01:02] {}: {}\n", "Anna", "Ben"),
        ("00:01:02 {}: {}\n", "Anna", "Ben"),
        ("00:01:02 - {}: {}\n", "Anna", "Ben"),
        ("[00:01.000 --> 00:02.500] {}: {}\n", "Anna", "Ben"),
        ("00:01:02\n{}: {}\n", "Anna", "Ben"),
        ("00:01:02 {}\n{}\n", "Speaker 1", "Speaker 2"),
        ("{} (00:12):\n{}\n\n", "Anna", "Ben"),
        ("{} [00:01:02]: {}\n", "Anna", "Ben"),
        ("{}: [00:01:02] {}\n", "Anna", "Ben"),
        ("{}  0:03\n{}\n\n", "Anna Smith", "Ben"),
        ("{}: {} #00:01:02-3#\n", "I", "B1"),
    ],
)
def test_labels_become_speakers(form, first, second):
    said = [(first, "Shall we meet?"), (second, "Yes, at 10:30 sharp.")]
    text = "".join(form.format(*turn) for turn in said)
    assert turns(text) == said
    assert parse_script(text).text == "Shall we meet? Yes, at 10:30 sharp."


@pytest.mark.parametrize(
    "text",
    [
        "Warning: it is hot.\nNote: do not touch.",
        "Chapter 1: The Sea\nChapter 2: The Land",
        "He said: go home.\nShe said: no.",
        "Dear John: it is over.",
        "It went as\nfollows: badly.",
        "10:30 suits me.\n11:15 does not.",
        "It is true (and I agree) that *all* of it (see John 3:16) holds.",
        "Call (412) 555-0100 if x < 3 and y > 2.",
        "THE END\nis near",
        "OK.\nMm - hmm.\nOK.\nMm - hmm.\nI - I see.\nso we go\non and on",
    ],
)
def test_prose_loses_no_word(text):
    assert turns(text) and {speaker for speaker, _ in turns(text)} == {None}
    assert " ".join(words for _, words in turns(text)).split() == text.split()


@pytest.mark.parametrize(
    "note",
    ["[door slams]", "(laughs)", "((coughing))", "{NS}", "*sighs*", "(0.5)", "(.)", "[00:12:01]",
     "[inaudible 00:12:01]", "[2]"],
)  # fmt: skip
def test_notes_are_no_words(note):
    assert [word.text for word in as_likeliest(f"well {note} yes")] == ["well", "yes"]


def test_the_audio_can_overrule_each_guess():
    written = READER.read("HAMLET: go [to the 2 ships] (door slams)\nOPHELIA: no")
    wanted = ["hamlet", "go", "to the two ships", "", "", "no"]
    chosen = [
        [r.text for r in w.readings].index(x) for w, x in zip(written.words, wanted, strict=True)
    ]
    said = written.as_said(chosen)
    assert [word.text for word in said.words] == [
        "HAMLET:",
        "go",
        "[to",
        "the",
        "2",
        "ships]",
        "no",
    ]
    assert [word.speaker for word in said.words] == [None] * 6 + ["OPHELIA"]
    assert said.spoken == " ".join(wanted).split()


def test_sentences_and_lines():
    prose = as_likeliest('Dr. Lee came.\n"Why?" Nobody\nknew.')
    assert [word.sentence for word in prose] == [0, 0, 0, 1, 2, 2]
    assert [word.sentence for word in as_likeliest("row row\nyour boat")] == [0, 0, 1, 1]


SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<i>Un</i>usual <font color="red">R&D</font>
in

2
00:00:03,000 --> 00:00:04,000
♪ 1984
"""
VTT = """WEBVTT

STYLE
::cue { color: red }

NOTE not said

first
00:01.000 --> 00:02.500 align:start
<c.loud>Un</c>usual<00:01.500> R&amp;D&nbsp;in

NOTE nor this

second
00:03.000 --> 00:04.000
1984
"""
SBV = "0:00:01.000,0:00:02.500\nUnusual R&D in\n\n0:00:03.000,0:00:04.000\n1984\n"
ASS = """[Script Info]
[Events]
Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text
Comment: 0,0:00:00.00,0:00:01.00,Default,,0,0,0,,not said
Dialogue: 0,0:00:03.00,0:00:04.00,Default,,0,0,0,,1984
Dialogue: 0,0:00:01.00,0:00:02.50,Default,,0,0,0,,{\\i1}Un{\\i0}usual R&D\\Nin
"""


@pytest.mark.parametrize("content", [SRT, SRT.replace("\n\n", "\n"), VTT, SBV, ASS])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_subtitles_under_any_name(tmp_path, content, newline):
    (path := tmp_path / "talk.txt").write_text(content, "utf-8-sig", newline=newline)
    script = read_script(path)
    assert script.text == "Unusual R&D in 1984"
    assert [turn.times for turn in script.turns] == [(1, 2.5), (3, 4)]
    last = READER.read(script).words[-1]
    assert content[last.start : last.end] == last.text == "1984"


def cues(*texts):
    return "WEBVTT\n\n" + "".join(
        f"00:0{n}.000 --> 00:0{n}.900\n{t}\n\n" for n, t in enumerate(texts)
    )


def test_speakers_in_cues():
    voiced = cues("<v Anna>one</v> <v.loud Ben>two", "three", "- four")
    assert turns(voiced) == [("Anna", "one"), ("Ben", "two"), ("Ben", "three"), (None, "four")]
    off_screen = cues("one", "MAN: two (door opens)", "three")
    assert turns(off_screen) == [(None, "one"), ("MAN", "two"), (None, "three")]


def test_rolling_captions_count_once():
    assert parse_script(cues(" \na b", "a b\n ", "a b\nc d", "c d", "c d\ne")).text == "a b c d e"
    assert parse_script(cues("no", "no", "no")).text == "no no no"


def test_damaged_times_are_named(tmp_path):
    (path := tmp_path / "a.srt").write_text(SRT.replace("00:00:04,000", "00:0x"))
    with pytest.raises(InputError, match=r"a\.srt.*7"):
        read_script(path)


def test_a_table_names_its_speakers(tmp_path):
    (path := tmp_path / "a.txt").write_text("speaker,start,text\nann,0.5,hello\n=1+1,2,good day\n")
    assert turns(read_script(path)) == [("ann", "hello"), ("=1+1", "good day")]


PIECES = ["Anna:", "BEN:", "\n", " ", " ", "[", "]", "(", ")", "00:01:02", "so", "5", ".", "-", "*"]


@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_words_are_where_they_say(text):
    reached = 0
    for word in as_likeliest(text):
        assert reached <= word.start < (reached := word.end) <= len(text)
        if "00:01:02" not in text:
            assert re.sub(r"\s+", " ", text[word.start : word.end]) == word.text
