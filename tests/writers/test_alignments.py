import csv
import io
import json
from dataclasses import replace
from pathlib import Path

import pysubs2
import pytest
from praatio import textgrid

import asr
from asr.align.alignment import AlignedPhone, AlignedWord, Alignment
from asr.base.errors import InputError
from asr.corpus.utterance import Corpus, Recording, Skipped, Utterance
from asr.lexicon.written import TextReader
from asr.writers.alignments import align_to_folder, format_alignment
from asr.writers.ipa import ipa_names
from asr.writers.subtitles import Cue, format_subtitles

LEXICON = asr.load_lexicon("cmudict")
READER = TextReader(LEXICON)


def utterance(text, stem="talk", speaker="talk", start=0.0):
    name = stem.replace("/", "-").replace(" ", "_")
    recording = Recording(name, Path(f"{stem}.wav"), relative_stem=stem)
    return Utterance(name, recording, speaker, text, start)


def aligned(text, unspoken=(), **options):
    """Word n is said from 10 + n to 10.5 + n seconds."""
    written, items = READER.read(text), []
    for number, word in enumerate(written.as_said([0] * len(written.words)).words):
        start, reading = 10.0 + number, word.readings[0]
        names = [p for each in reading.words for v in LEXICON.lookup(each)[:1] for p in v.phones]
        times = [round(start + 0.5 * n / len(names), 3) for n in range(len(names) + 1)]
        phones = tuple(AlignedPhone(p, *times[n : n + 2], 0.9) for n, p in enumerate(names))
        item = AlignedWord(word.text, start, start + 0.5, 0.9, phones=phones)
        if word.text in unspoken:
            item = AlignedWord(word.text, start - 0.5, start - 0.5, 0, "unspoken")
        items.append(item._replace(reading=reading.text, written=word))
    return Alignment(utterance(text, **options), 60.0, tuple(items), script=written.script)


def tiers(content, tmp_path):
    (path := tmp_path / "a.TextGrid").write_text(content, "utf-8")
    return {t.name: [e.label for e in t.entries] for t in textgrid.openTextgrid(path, False).tiers}


def events(content):
    return [(e.start, e.end, e.plaintext) for e in pysubs2.SSAFile.from_string(content)]


def test_each_speaker_has_tiers(tmp_path):
    alignment = aligned("Anna: Go. Pay $2!\nBen: No (laughs)")
    assert tiers(format_alignment(alignment, ipa=True), tmp_path) == {
        "Anna - words": ["Go.", "Pay", "$2!"],
        "Anna - phones": [*["ɡ", "oʊ", "p", "eɪ", "t", "u", "d", "ɑ", "l", "ɚ", "z"]],
        "Ben - words": ["No"],
        "Ben - phones": ["n", "oʊ"],
        "Anna - utterances": ["Go.", "Pay $2!"],
        "Anna - readings": ["two dollars"],
        "Ben - utterances": ["No"],
    }


def test_overlapping_utterances_keep_their_words(tmp_path):
    parts = [aligned("yes", speaker="=1+1"), aligned("no", speaker="=1+1")]
    found = tiers(format_alignment(parts), tmp_path)
    assert (found["=1+1 - words"], found["=1+1 (2) - words"]) == (["yes"], ["no"])


VTT = """WEBVTT Title

NOTE kept

one
{} --> {} align:start line:10%
<v Anna><i>good</i> <{}>day &amp;

{} --> {}
[door slams]

{} --> {}
<c.red>bye</c>
"""


def test_retiming_changes_only_the_times():
    old = [
        "00:01.000",
        "00:02.000",
        "00:01.500",
        "00:02.100",
        "00:02.400",
        "00:04.000",
        "00:05.000",
    ]
    new = ["10.000", "12.500", "11.000", "12.500", "12.800", "13.000", "13.800"]
    retimed = format_alignment(aligned(VTT.format(*old)), "vtt")
    assert retimed == VTT.format(*(f"00:00:{seconds}" for seconds in new))


def test_retiming_into_the_other_format():
    converted = format_alignment(aligned(VTT.format(*["00:01.000"] * 7)), "srt")
    assert converted.startswith("1\n00:00:10,000 --> 00:00:12,500\nAnna: <i>good</i> day &\n\n2\n")
    assert [text for *_, text in events(converted)][1:] == ["[door slams]", "bye"]


def test_new_subtitles_follow_sentences_and_speakers():
    text = "Anna: Well now. It is late.\nBen: Go away. Not said."
    alignment = aligned(text, unspoken=["away.", "Not", "said."])
    assert events(format_alignment(alignment, "srt")) == [
        (10_000, 11_500, "Anna: Well now."),
        (12_000, 14_500, "Anna: It is late."),
        (15_000, 15_800, "Ben: Go away."),
    ]
    assert "\n<v Ben>Go away.\n" in format_alignment(alignment, "vtt")


def test_cues_keep_odd_text():
    odd = r"C:\new {\p1} <b> --> &amp;"
    for kind in ("srt", "vtt"):
        content = format_subtitles([Cue(1, 2, odd), Cue(3, 4, "7")], kind)
        assert READER.read(content).script.text == f"{odd} 7"
    assert format_subtitles([Cue(1, 2, "a")], "srt", 8, header=False).startswith("8\n00:")


def test_json_gives_each_words_place_and_phones():
    text = "[00:00:03] Anna: It cost $2. Oh"
    (content,) = json.loads(format_alignment(aligned(text, ["Oh"]), "json"))["utterances"]
    words = content["words"]
    assert [text[w["start_char"] : w["end_char"]] for w in words] == ["It", "cost", "$2.", "Oh"]
    assert [(p["phone"], p["start"]) for p in words[0]["phones"]] == [("IH1", 10), ("T", 10.25)]
    assert (words[2]["reading"], words[2]["speaker"]) == ("two dollars", "Anna")
    assert (words[3]["status"], words[3]["start"]) == ("unspoken", None)
    assert [(s["text"], s["start"], s["end"]) for s in content["sentences"]] == [
        ("It cost $2.", 10, 12.5)
    ]


def test_csv_has_a_row_for_each_phone_and_no_formula():
    content = format_alignment(aligned("it, =1+1", speaker="@me"), "csv", ipa=True)
    first, second, third, *rest = csv.DictReader(io.StringIO(content))
    shown = "word", "phone", "stress", "duration", "previous_phone", "next_phone"
    assert [first[name] for name in shown] == ["it,", "ɪ", "1", "0.25", "", "t"]
    assert [second[name] for name in shown] == ["it,", "t", "", "0.25", "ɪ", ""]
    assert (third["word"], third["speaker"]) == ("'=1+1", "'@me")
    assert len(rest) + 3 == len(aligned("it, =1+1").phones)


def test_ipa_covers_cmudict_and_leaves_other_phones():
    assert len(set(ipa_names(LEXICON.phones).values())) == 39 + 2  # and unstressed AH and ER
    assert ipa_names(["S", "a:", "T"]) == {}


class Timer:
    def align_corpus(self, corpus):
        for each in corpus.utterances:
            yield replace(aligned(each.text), utterance=each) if each.text else Skipped(each.id, "")


def written(folder, utterances, *formats, skipped=()):
    align_to_folder(Timer(), Corpus(tuple(utterances), skipped), folder, formats)
    files = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
    return {name for name in files if name[0] != "." and not name.endswith("ctm")} - {"report.json"}


def test_output_mirrors_the_corpus_and_nothing_stale_stays(tmp_path):
    take, report = utterance("one", "anna/take 1"), utterance("two", "report")
    assert written(tmp_path, [take, report], "json") == {
        *("anna/take 1.TextGrid", "anna/take 1.json", "report.TextGrid", "report.alignment.json")
    }
    assert written(tmp_path, [take], "csv") == {
        *("anna/take 1.TextGrid", "anna/take 1.csv", "report.TextGrid", "report.alignment.json")
    }
    unreadable = (Skipped("take_1", "not UTF-8"),)
    assert written(tmp_path, [report], skipped=unreadable) == {"report.TextGrid"}


def test_users_files_and_earlier_results_are_kept(tmp_path):
    (tmp_path / "talk.srt").write_text("mine")
    assert written(tmp_path, [utterance("one")]) == {"talk.TextGrid", "talk.srt"}
    with pytest.raises(InputError, match="not written by asr"):
        written(tmp_path, [utterance("one")], "srt")
    with pytest.raises(InputError, match="nothing could be aligned"):
        written(tmp_path, [utterance("")])
    assert (tmp_path / "talk.srt").read_text() == "mine" and (tmp_path / "talk.TextGrid").exists()
