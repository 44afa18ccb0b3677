import gzip

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.base.forms import text_lines

WORDS = ["Hello, there", "lights on", "open the door"]
ASS = (
    "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
    "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    + "".join(f"Dialogue: 0,0:00:01.00,0:00:02.00,Default,,0,0,0,,{{\\i1}}{x}\n" for x in WORDS)
)


def each(template):
    return "".join(template.format(n=n, text=text) + "\n" for n, text in enumerate(WORDS, 1))


def read(tmp_path, content, name="x.txt"):
    (tmp_path / name).write_text(content)
    return [text for _, text in text_lines(tmp_path / name)]


@pytest.mark.parametrize(
    "content",
    [
        each("{text}"),
        *map(each, ["{n}. {text}", "{n}) {text}", "({n}) {text}", "{n}.\t{text}", "{n}.{text}"]),
        *map(each, ["- {text}", "  * {text}", "•\t{text}", "- [ ] {text}", "{n} - {text}"]),
        "a) Hello, there\nb) lights on\nc) open the door\n",
        each("{n}\n00:00:0{n},000 --> 00:00:0{n},900\n<i>{text}</i>\n"),
        "WEBVTT\n\nNOTE made today\n\n"
        + each("cue{n}\n00:0{n}.000 --> 00:0{n}.900 align:start\n<v Ann>{text}\n\nNOTE check\n"),
        ASS,
        each("0:00:0{n}.000,0:00:0{n}.900\n{text}\n"),
        each("[00:0{n}.000 --> 00:0{n}.900]  {text}"),
        each("[00:00:0{n}] {text}"),
        each("0:0{n}\n{text}"),
        each("1272-135031-000{n} {text}"),
        each("utt{n} {text}"),
        each("{text} (spk-00{n})"),
        each("utt{n}\t{text}"),
        each("{n}\t{text}"),
        each("{n}.5\t{n}.9\t{text}"),
        each("{text}\t{n}"),
        each("clips/{n}.wav|{text}"),
        each('utt{n},"{text}"'),
        "Nr\tSatz\n" + each("{n}\t{text}"),
        "id\tspeaker\ttext\n" + each("a\tann\t{text}"),
        "Report\t\t\n\t\t\nText \tSpeaker\tnotes\n" + each("{text}\tann\tdoor slams") + "\t\t\n",
        "id,text\n" + each("{n},{text}"),
        "sep=;\nfile;Transcript;\n" + each('a.wav;"{text}";'),
        "| No | Phrase |\n|---|---|\n" + each("| {n} | {text} |"),
        '```csv\n"id","text"\n' + each('"{n}","{text}"').replace("the door", "the\ndoor") + "```\n",
    ],
)
def test_every_form_gives_the_same_words(tmp_path, content):
    assert read(tmp_path, content) == WORDS


@pytest.mark.parametrize(
    "content",
    [
        "well, it rained\nyes, it did\n",
        "hello\tthere\nlights\ton\n",
        "ANNA:\thello there\nBOB:\tlights on\n",
        "\tAn indented paragraph.\n\tAnd another one.\n",
        "1. Mai ist ein Feiertag\n",
        "1984 was a year\n2001 was another\n",
        "3.5 percent more\n2.5 percent less\n",
        "10:30 in the morning\n11:45 at night\n",
        "J. Smith\nK. Brown\n",
        "It costs 1,000\nIt cost 2,000\n",
        "Words, words, words.\nWhat is the matter, my lord?\n",
        "a1 up\nb2 down\n",
        "BA123 climb now\nAF456 descend now\n",
        "B12 is a vitamin\nB52 is a plane\n",
        "Line, please\nYes, sir\n",
        "Start, end\n",
    ],
)
def test_plain_text_stays_as_it_is(tmp_path, content):
    assert read(tmp_path, content) == [line.strip() for line in content.splitlines()]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("ann\thello there\nbob\tlights on\n", "which column"),
        ("id,text,speaker\n1,well, yes,ann\n", "4 cells"),
        ('{"text": "hello"}\n', "JSON"),
        ("<!DOCTYPE html>\n<p>hello\n", "HTML"),
        ("{\\rtf1\\ansi hello}\n", "RTF"),
        ('File type = "ooTextFile"\n', "TextGrid"),
        ("r A 0.10 0.50 yes\nr A 1.10 0.20 no\n", "CTM"),
    ],
)
def test_what_is_unclear_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_an_unmatched_quote_stays_in_its_row(tmp_path):
    assert read(tmp_path, 'id\ttext\n1\t"Well\n2\tso"\n') == ['"Well', 'so"']


def test_a_long_compressed_table_is_read_whole(tmp_path):
    rows = "".join(f"{n},word number {n}\n" for n in range(30_000))
    (path := tmp_path / "x.csv.gz").write_bytes(gzip.compress(f"id,text\n{rows}".encode()))
    assert list(text_lines(path)) == [(n + 2, f"word number {n}") for n in range(30_000)]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*'\t\n\n,;|" 1.-', "text", "id", "ab", "0:01", "-->"])))
def test_any_text_is_read_or_refused(tmp_path_factory, pieces):
    try:
        lines = read(tmp_path_factory.getbasetemp(), "".join(pieces), "forms.csv")
    except InputError:
        return
    assert all(line == line.strip() != "" for line in lines)
