import gzip
import json
import unicodedata
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.base.files import write_text
from asr.corpus.audio import read_audio
from asr.corpus.inputs import gather
from asr.corpus.layouts import read_corpus
from asr.corpus.media import is_media
from asr.corpus.textgrid import read_textgrid
from asr.lattice.folder import lattice_files, lattice_path

GRID = """File type = "ooTextFile"
Object class = "TextGrid"
0 3 <exists> 3 ! a comment with 7 and "quotes"
"IntervalTier" "Zoë M" 0 3 2  0 1 ""  1 2.5 "say ""hi""
again"
"TextTier" "points" 0 3 1  0.5 "click"
"IntervalTier" "bob" 0 3 1  0 1 "yes"
"""
fuzz = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=100)


def rows(path, **options):
    return [(u.id, u.speaker, u.text) for u in read_corpus(path, **options).utterances]


def test_folder_as_users_leave_it(put, tmp_path):
    put("wav/anna/" + unicodedata.normalize("NFD", "café one.WAV"))
    put("wav/anna/café one.txt", "\ufeffHello,\tworld\r\n\r\nagain")
    put("wav/bob/day/two.flac"), put("wav/bob/day/two.lab", "two"), put("wav/bob/three.wav")
    put("wav/anna/._one.wav", b"\0\5"), put("wav/.DS_Store", b"\0"), put("wav/anna/README.txt", "x")
    assert rows(tmp_path) == [
        ("café_one", "anna", "Hello, world again"),
        ("three", "bob", None),
        ("two", "bob", "two"),
    ]
    assert not read_corpus(tmp_path).skipped


def test_speakers_may_share_file_names_and_links_may_loop(put, tmp_path):
    put("a/1.wav"), put("b/1.wav"), put("loose.wav")
    (tmp_path / "a/up").symlink_to(tmp_path)
    assert rows(tmp_path) == [("a-1", "a", None), ("b-1", "b", None), ("loose", "loose", None)]


def test_unusable_transcripts_are_listed(put, tmp_path):
    put("a.wav"), put("a.txt", b"ok\ncaf\xe9"), put("b.wav"), put("c.txt", "no audio")
    (first, why), (second, _) = read_corpus(tmp_path).skipped
    assert (first, second) == ("a", "c")
    assert "a.txt:2" in why and "--encoding" in why
    assert rows(tmp_path, encoding="latin-1")[0] == ("a", "a", "ok café")


def test_empty_and_absent_corpora(tmp_path):
    with pytest.raises(InputError, match="empty"):
        read_corpus(tmp_path)
    with pytest.raises(InputError, match="no such file"):
        read_corpus(tmp_path / "absent")


def test_librispeech_opens_no_audio(put, tmp_path, monkeypatch):
    monkeypatch.delattr("asr.corpus.sides.plan_of")
    put("dev/19/198/19-198-0000.flac"), put("dev/19/198/._19-198.trans.txt", b"\xff\0")
    put("dev/19/198/19-198.trans.txt", "19-198-0000 A  B\n19-198-0001 LOST\n")
    assert rows(tmp_path) == [("19-198-0000", "19", "A B")]
    assert [skipped.id for skipped in read_corpus(tmp_path).skipped] == ["19-198-0001"]


def test_a_call_becomes_two_utterances(put, voice):
    call = read_corpus(put("call.wav", np.c_[voice(3), voice(3, seed=1)])).utterances
    assert [(u.id, u.speaker, u.file_and_channel) for u in call] == [
        ("call-A", "call-A", ("call", "A")),
        ("call-B", "call-B", ("call", "B")),
    ]
    put("twice.txt", "words")
    assert rows(put("twice.wav", np.c_[voice(), voice()])) == [("twice", "twice", "words")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_textgrid_tiers_are_speakers_and_share_out_channels(put, voice, tmp_path, encoding):
    put("a.wav", np.c_[voice(3), voice(3, seed=1)])
    grid = put("a.TextGrid", GRID.replace("\n", "\r\n").encode(encoding))
    utterances = read_corpus(tmp_path).utterances
    assert [(u.speaker, u.text, u.start, u.end, u.channel) for u in utterances] == [
        ("Zoë_M", 'say "hi" again', 1, 2.5, 0),
        ("bob", "yes", 0, 1, 1),
    ]
    assert read_corpus(grid).utterances == utterances


def grid_of(*tiers):
    """A TextGrid of (name, [(start, end, text), ...]) for each tier."""
    parts = [
        f'"IntervalTier" "{name}" 0 8 {len(spans)} '
        + " ".join('{} {} "{}"'.format(*s) for s in spans)
        for name, spans in tiers
    ]
    return f'"ooTextFile" "TextGrid" 0 8 <exists> {len(tiers)}\n' + "\n".join(parts)


@pytest.mark.parametrize(
    ("said", "words"),
    [("utterances", "words"), ("a - utterances", "a - words"), ("a", "a - words")],
)
def test_speech_counts_once_and_notes_never(put, said, words):
    put("a.wav")
    tiers = [(said, [(0, 1, "Hi, you!")]), (words, [(0.1, 0.4, "hi"), (0.4, 0.9, "you")])]
    tiers += [(name, [(0, 1, "door")]) for name in ("Notes", "a - phones", "comments@a", "a-gloss")]
    assert rows(put("a.TextGrid", grid_of(*tiers))) == [("a-0000", "a", "Hi, you!")]


def test_a_tier_takes_the_channel_in_which_it_is_heard(put, talk):
    put("a.wav", np.c_[np.r_[talk(), np.zeros(64000)], np.r_[np.zeros(64000), talk(seed=1)]])
    tiers = ("=1+1", [(4, 8, "second")]), ("spare", [(0, 8, "")]), ("Tone", [(0, 4, "first")])
    grid = put("a.TextGrid", grid_of(*tiers))
    for channel, sides in (("auto", [1, 0]), ("mix", [None, None]), (1, [1, 1])):
        utterances = read_corpus(grid, channel=channel).utterances
        assert [(u.speaker, u.channel) for u in utterances] == [
            *zip(["=1+1", "Tone"], sides, strict=True)
        ]


@pytest.mark.parametrize(
    "text",
    [
        "1. good day\n2. to you\n",
        "start,end,text\n0,0.5,good day\n0.5,1,to you\n",
        "1\n00:00:00,000 --> 00:00:01,000\n<i>good day</i>\nto you\n",
        "take-01 good day to you",
        "0 16000 good day to you",
    ],
)
def test_a_transcript_gives_only_its_words(put, tmp_path, text):
    put("take-01.wav"), put("take-01.txt", text)
    assert rows(tmp_path) == [("take-01", "take-01", "good day to you")]


def test_without_texts_no_transcript_is_opened(put, tmp_path):
    put("a.wav"), put("a.txt", "hello".encode("utf-16")), put("a.trans.txt", b"\xff")
    put("k/wav.scp", "a a.wav"), put("k/text", b"\xff")
    for path in (tmp_path, tmp_path / "a.wav", tmp_path / "k"):
        assert rows(path, texts=False) == [("a", "a", None)]


def test_every_recording_in_a_folder_is_mentioned(put, tmp_path):
    takes = put("anna/take 1.wav"), put("anna/take 1.flac")
    put("anna/film.MOV", b"x"), put("anna/memo", takes[0].read_bytes()), put("anna/x.json", "{}")
    stems = {u.id: u.recording.relative_stem for u in read_corpus(tmp_path).utterances}
    assert stems == {
        "film": "anna/film",
        "memo": "anna/memo",
        "take_1": "anna/take 1",
        "take_1.flac": "anna/take 1.flac",
    }
    assert [u.id for u in gather(takes).utterances] == ["take_1", "take_1.flac"]
    put("anna/take 1.txt", "hello")
    (skipped,) = read_corpus(tmp_path).skipped
    assert "take 1.flac: the transcript of its name goes with take 1.wav" in skipped.reason


def test_media_is_told_by_suffix_or_content(put, encode, talk):
    for path in (put("a.wav"), put("a.mp3"), put("a.ogg"), encode("a.ts", talk(), "aac")):
        assert is_media(put("renamed.txt", path.read_bytes()))
    for text in ("", "ID3 tags", "RIFF is a format", "G" * 999):
        assert not any(is_media(put("a.ts", text.encode(x))) for x in ("utf-8", "utf-16"))


def test_a_corpus_prints_briefly(put):
    put("a.txt", "word " * 999)
    corpus = read_corpus(put("a.wav"))
    assert repr(corpus) == "<Corpus utterances=1 speakers=1 skipped=0>"
    assert len(repr(corpus.utterances[0])) < 80


@pytest.mark.parametrize("mark", ["\t", ",", ";"])
def test_a_table_of_clips_as_a_spreadsheet_saves_it(put, mark):
    put("clips/a.wav")
    text = 'client_id|Path|Sentence\r\n||\r\nx|a.wav|"Yes, I; said ""no"""\r\n'.replace("|", mark)
    assert rows(put("dev.csv", text)) == [("a", "x", 'Yes, I; said "no"')]


def test_textgrid_samples(shared, put):
    folder = shared / "formats/textgrid"
    tiers = read_textgrid(folder / "mfa_two_speakers.TextGrid")
    assert [(tier.name, len(tier.intervals)) for tier in tiers] == [
        ("michael", 7),
        ("sickmichael", 9),
    ]
    put("mary.wav")
    aligned = put("mary.TextGrid", (folder / "mary_short.TextGrid").read_bytes())
    assert rows(aligned) == [("mary-0000", "mary", "mary rolled the barrel")]


def test_kaldi_directory_in_any_order(put, voice, tmp_path):
    put("audio/r 1.wav", np.c_[voice(2), voice(2, seed=1)])
    put("data/train/wav.scp", "r audio/r 1.wav\n")
    put("data/train/segments", "1_2 r 1 -1 1\n13_1\tr 0 1 0\nx r 2 1\ny gone 0 1\nz r 0,5 1\n")
    put("data/train/text", "13_1 first\n1_2\nstray word\n13_1 other")
    put("data/train/utt2spk", "1_2 1\n13_1 13\n"), put("data/train/reco2file_and_channel", "r f B")
    assert rows(tmp_path / "data/train") == [("13_1", "13", "first"), ("1_2", "1", "")]
    corpus = read_corpus(tmp_path / "data/train")
    assert [skipped.id for skipped in corpus.skipped] == ["13_1", "stray", "x", "y", "z"]
    assert "segments:3" in corpus.skipped[2].reason
    second = corpus.utterances[1]
    assert second.file_and_channel == ("f", "B")
    np.testing.assert_allclose(read_audio(second).samples, voice(2, seed=1)[16000:], atol=1e-4)


def test_kaldi_archive_of_waves(put, voice, tmp_path):
    first, second = put("a.wav").read_bytes(), put("b.wav", voice(2)).read_bytes()
    put("wav.ark", b"a " + first + b"b " + second)
    put("wav.scp", f"a wav.ark:2\nb wav.ark:{len(first) + 4}\n")
    assert [read_audio(u).duration for u in read_corpus(tmp_path).utterances] == [1, 2]


def test_commands_need_permission_and_listing_runs_none(put, tmp_path):
    put("wav.scp", f"a touch {tmp_path}/ran |\n")
    with pytest.raises(InputError, match=r"wav\.scp:1: .*--allow-commands"):
        read_corpus(tmp_path)
    assert rows(tmp_path, allow_commands=True) == [("a", "a", None)]
    assert not (tmp_path / "ran").exists()


def test_kaldi_and_lhotse_samples_agree(shared):
    kaldi = read_corpus(shared / "formats/kaldi_dir", allow_commands=True)
    assert len(kaldi.utterances) == 38
    for name in ("", "recordings.jsonl.gz", "supervisions.jsonl.gz"):
        assert read_corpus(shared / "formats/lhotse" / name, allow_commands=True) == kaldi
    with pytest.raises(InputError, match="--allow-commands"):
        read_corpus(shared / "formats/lhotse")


def cut(name, **fields):
    source = {"type": "file", "channels": [2, 3], "source": "r.wav"}
    part = {"id": name, "start": 0.5, "duration": 1, "channel": 3, "text": "hi", "speaker": "s"}
    recording = {"id": "r", "sources": [source], **fields.pop("recording", {})}
    return {"id": name, "start": 2, "recording": recording, "supervisions": [part], **fields}


def test_lhotse_cuts(put):
    sped = cut("sped", recording={"transforms": [{"name": "Speed"}]})
    cuts = [cut("a"), cut("mixed", type="MixedCut"), sped]
    lines = gzip.compress("\n".join(map(json.dumps, cuts)).encode())
    for path in (put("cuts.jsonl.gz", lines), put("cuts.json", json.dumps(cuts, indent=1))):
        corpus = read_corpus(path)
        assert [(u.id, u.start, u.end, u.channel) for u in corpus.utterances] == [
            ("a", 2.5, 3.5, 1)
        ]
        assert "MixedCut" in corpus.skipped[0].reason and "Speed" in corpus.skipped[1].reason


def test_common_voice_has_no_quoting(put, tmp_path):
    put("clips/a.mp3")
    table = put(
        "dev.tsv", 'sentence\tpath\tclient_id\n"Open\ta.mp3\tx\nShut."\tb.mp3\ty\n\tc.mp3\t\n'
    )
    assert rows(table) == [("a", "x", '"Open'), ("b", "y", 'Shut."'), ("c", "c", None)]
    assert read_audio(read_corpus(table).utterances[0]).duration == 1
    put("test.tsv", "no such columns")
    with pytest.raises(InputError, match=r"name one of them: dev\.tsv, test\.tsv"):
        read_corpus(tmp_path)


def test_short_rows_are_read_and_a_long_one_stops_nothing(put):
    rows = "a.mp3\tyes", "b.mp3\tno", "c.mp3\tone\ttwo\t\t\t\tde"
    corpus = read_corpus(put("a.tsv", "\n".join(["path\tsentence\ta\tb\tc\tlocale", *rows])))
    assert [u.text for u in corpus.utterances] == ["yes", "no"]
    assert "a.tsv:4: has more than 6 cells" in corpus.skipped[0].reason


def test_sphinx_by_label_or_by_position(put):
    put("wav/f/a.wav"), put("wav/m/b.flac")
    listing = put("etc/x.fileids", "f/a\nm/b\nm/lost\n")
    for text in ("<s> B(2) <sil> </s> (b)\nA (a)\nC (lost)", "A\nB\nC"):
        put("etc/x.transcription", text)
        assert rows(listing) == [("a", "f", "A"), ("b", "m", "B")]
    assert [skipped.id for skipped in read_corpus(listing).skipped] == ["lost"]


@pytest.mark.parametrize(
    ("name", "utterances", "speakers", "words"),
    [
        ("libri/train", 1519, 28, 52766),
        ("libri/pool", 2566, 34, 0),
        ("an4/etc/an4_test.fileids", 130, 10, 773),
    ],
)
def test_real_corpora(shared, name, utterances, speakers, words):
    corpus = read_corpus(shared / "corpora" / name)
    assert (len(corpus.utterances), len(list(corpus.tokens()))) == (utterances, words)
    assert len({u.speaker for u in corpus.utterances}) == speakers and not corpus.skipped


PIECES = ["a", "a.wav", "path", "0", "-1", "1e999", "nan", "|", '"', "(a)", "\t", "\n", "\0", "/"]


@fuzz
@given(
    st.sampled_from(["k/wav.scp", "k/segments", "k/text", "x.fileids", "x.transcription", "x.tsv"]),
    st.lists(st.sampled_from([*PIECES, "x" * 300])).map(" ".join),
)
def test_any_listing_gives_a_corpus_or_an_input_error(put, tmp_path, name, text):
    put("a.wav"), put("k/wav.scp", "a a.wav"), put("x.fileids", "a")
    path = put(name, "path\t" * name.endswith("tsv") + text)
    with suppress(InputError):
        corpus = read_corpus(path.parent if "/" in name else listing_of(path))
        assert all(u.id.split() == [u.id] for u in corpus.utterances)
        read_audio(corpus.utterances[0])
    path.unlink()


def listing_of(path):
    return path.with_suffix(".fileids") if path.suffix == ".transcription" else path


@fuzz
@given(st.integers(0, len(GRID)), st.integers(0, 9), st.sampled_from([*PIECES, "9999999999"]))
def test_any_textgrid_gives_tiers_or_an_input_error(put, at, removed, piece):
    with suppress(InputError):
        tiers = read_textgrid(put("a.TextGrid", GRID[:at] + piece + GRID[at + removed :]))
        assert all(start <= end for tier in tiers for start, end, _ in tier.intervals)


@fuzz
@given(st.data())
def test_any_manifest_gives_a_corpus_or_an_input_error(put, data):
    item = cut("a")
    places = [item, item["recording"], item["recording"]["sources"][0], item["supervisions"][0]]
    place = data.draw(st.sampled_from(places))
    values = [None, 7, -1e308, float("nan"), "", "x\0", [], [[]], {}, 10**400]
    place[data.draw(st.sampled_from(sorted(place)))] = data.draw(st.sampled_from(values))
    with suppress(InputError):
        (utterance,) = read_corpus(put("cuts.jsonl", json.dumps(item))).utterances
        assert utterance.start >= 0 and utterance.id
        read_audio(utterance)


def test_ids_match_in_either_composition(put, tmp_path):
    put("k/wav.scp", f"e\u0301 {put('a.wav')}")
    put("k/text", "é yes")
    put("tree/e\u0301.wav")
    put("tree/a.trans.txt", "e\u0301 yes")
    for corpus in map(read_corpus, (tmp_path / "k", tmp_path / "tree")):
        assert [(u.id, u.text) for u in corpus.utterances] == [("é", "yes")] and not corpus.skipped


def test_an_id_must_fit_a_file_name_and_utt2spk_must_name_speakers(put, tmp_path):
    put("wav.scp", f"{'я' * 120} a.wav\n{'я' * 130} a.wav")
    (kept,), (lost,) = (corpus := read_corpus(tmp_path)).utterances, corpus.skipped
    assert "245 bytes" in lost.reason
    write_text(lattice_path(tmp_path, kept.id), "")
    assert list(lattice_files(tmp_path)) == [kept.id]
    put("utt2spk", f"{kept.id},anna")
    with pytest.raises(InputError, match="utt2spk: expected"):
        read_corpus(tmp_path)


def test_common_voice_sample(shared):
    utterances = {u.id: u for u in read_corpus(shared / "formats/commonvoice/train.tsv").utterances}
    assert len(utterances) == 5
    assert (utterances["c4b"].speaker, utterances["c4b"].text) == ("17e", "Man sollte")
