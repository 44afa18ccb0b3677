import random
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.evaluate.alignment import align_networks
from asr.evaluate.ctm import CtmWord, read_ctm, write_ctm
from asr.evaluate.plain import plain_words, recognized_correctly
from asr.evaluate.tokens import phones
from asr.evaluate.transcripts import read_transcripts
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.results.scoring import score_files


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("“Well,” she said — it’s late…", "well she said it's late"),
        ("‘Get out,’ he said. 'Now'!", "get out he said now"),
        ("Get 'em; the dogs bark", "get 'em the dogs bark"),
        ("THE DOGS' BOWLS", "the dogs' bowls"),
        ("A well-known fact--no,really", "a well known fact no really"),
        ("<s> yes [door slams] ++UM++ </s>", "yes"),
        ("Cafe\u0301 1,000 <b> =1+1 5%", "café 1,000 <b> =1+1 5%"),
    ],
)
def test_plain_words(typed, plain):
    assert plain_words(typed) == plain.split()


def test_a_recognised_compound_is_right_only_if_all_its_parts_are():
    heard = ["Well-Known", "X-RAY", "fact"]
    reference = plain_words("well known gamma ray fact")
    assert recognized_correctly(reference, heard).tolist() == [True, False, True]


def test_typed_text_is_forgiven_but_trn_is_not(write):
    hyp = write("hyp", "u1 hello it's me\n")
    text = write("ref.txt", "\ufeffu1\tHello, it’s me.\r\n\r\n")
    trn = write("ref.trn", "Hello, it’s me. (u1)")
    assert score_files(text, hyp).counts == (3, 0, 0, 0)
    assert score_files(text, hyp, spelling="exact").counts == (0, 3, 0, 0)
    assert score_files(trn, hyp).counts == (0, 3, 0, 0)
    assert score_files(trn, hyp, spelling="plain").counts == (3, 0, 0, 0)


def test_missing_and_unmatched_utterances(write, caplog):
    score = score_files(write("ref", "u1 a b\nu2 c d e\nu3 f"), write("hyp", "u1 a b\nu3\nu9 x"))
    assert (score.counts, score.missing, score.unmatched) == ((2, 0, 4, 0), ["u2"], ["u9"])
    assert "counted as deleted (1): u2" in caplog.text


@pytest.fixture
def segmented(write):
    write("data/wav.scp", "call false |\n")
    write("data/segments", "u1 call 0 2\nu2 call 2 4\n")
    write("data/utt2spk", "u1 ann\nu2 bob\n")
    write("data/reco2file_and_channel", "call tape A\n")
    write("ref.stm", "call A ann 0 2 a b\ncall A bob 2 4 c\n")
    write("out/words.ctm", "call 1 0.1 1 a 0.9\ncall 1 1.2 0.5 x 0.2\ncall 1 2.5 1 c 0.8\n")
    write("out/text", "u1 a x\nu2 c\n")
    write("by_utterance.ctm", "u1 1 0.1 1 a 0.9\nu1 1 1.2 0.5 x 0.2\nu2 1 0.5 1 c 0.8\n")
    write("renamed.ctm", "tape A 2.5 1 c 0.8\ntape A 0.1 1 a 0.9\ntape A 1.2 0.5 x 0.2\n")
    return write("data/text", "u1 A, b.\nu2 C!\n").parents[1]


@pytest.mark.parametrize(
    ("ref", "hyp"),
    [
        *(("data", hyp) for hyp in ("out", "out/words.ctm", "by_utterance.ctm", "renamed.ctm")),
        ("data/text", "out"),
        ("data/text", "by_utterance.ctm"),
        ("ref.stm", "out"),
    ],
)
def test_confidences_reach_their_words(segmented, ref, hyp):
    score = score_files(segmented / ref, segmented / hyp)
    assert score.counts == (2, 1, 0, 0)
    assert [each.tolist() for each in score.confidences] == [[0.9, 0.2, 0.8], [True, False, True]]


def test_text_outranks_a_stale_ctm(segmented, write, caplog):
    write("out/text", "u1 a b\nu2 c\n")
    score = score_files(segmented / "data", segmented / "out")
    assert (score.counts.errors, score.confidences[0].tolist()) == (0, [0.8])
    assert "without confidences (1): u1" in caplog.text


def test_every_layout_gives_the_same_transcripts(shared):
    folder = shared / "corpora/an4/etc"
    listed = read_transcripts(folder / "an4_train.fileids")
    assert listed == read_transcripts(folder / "an4_train.transcription")
    assert listed["an251-fash-b"] == ["yes"]


def test_phone_error_takes_the_best_variants(write):
    entries = {"read": ["R IY D", "R EH D"], "red": ["R EH D"], "it": ["IH T"], "at": ["AE T"]}
    lexicon = Lexicon(
        {word: tuple(Pronunciation(tuple(v.split())) for v in vs) for word, vs in entries.items()}
    )
    ref, hyp = write("ref", "u Read it, Zog"), write("hyp", "u red at zog")
    assert score_files(ref, hyp, unit="phone", lexicon=lexicon).counts == (5, 1, 0, 0)


@given(st.lists(st.text("ab", min_size=1, max_size=4), min_size=1, max_size=3))
def test_each_pronunciation_matches_its_word(variants):
    network = phones(["w"], {"w": [Pronunciation(tuple(each)) for each in variants]})
    for heard in ["a", "ab", "aba", *variants]:
        assert (align_networks(network, list(heard))[0].counts.errors == 0) == (heard in variants)


def test_scores_that_are_not_probabilities_have_no_nce(write):
    hyp = write("hyp.ctm", "u 1 0 1 a -3.5\nu 1 1 1 x -9\n")
    figures = score_files(write("ref", "u a b"), hyp).figures()
    assert (figures["nce"], figures["equal_error_rate"]) == (None, 0)


def test_an_hour_in_one_utterance_takes_little_memory(write):
    said = [f"w{number}" for number in random.Random(0).choices(range(2000), k=12_000)]
    heard = ["wrong" if index % 4 == 0 else word for index, word in enumerate(said)]
    ref, hyp = write("ref.txt", "\n".join(said)), write("hyp.txt", " ".join(heard))
    score_files(ref, ref, whole=True)  # so that compiling is not measured
    tracemalloc.start()
    counts = score_files(ref, hyp, whole=True).counts
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == (9000, 3000, 0, 0)
    assert peak < 25e6  # a byte a cell would be 144 MB


def test_ctm_round_trip(tmp_path):
    words = [CtmWord("my call", "1", 10, 0.25, "<b>", 0.5), CtmWord("my call", "1", 9, 1, "a")]
    write_ctm(tmp_path / "a.ctm", words)
    assert read_ctm(tmp_path / "a.ctm") == [w._replace(recording="my_call") for w in words[::-1]]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("r.trn", "a (u)\nb\n", "r.trn:2: expected"),
        ("r.trn", "a (v)\n{ a / b (u)\n", "r.trn:2: .*braces"),
        ("r.stm", "u 1 s 2 1 a\n", "r.stm:1: expected"),
        ("r.txt", "u a\nu b\n", "r.txt:2: the id u occurs twice"),
        ("r.txt", "v a\n", "this has `u`, that `v`"),
        ("r.txt", "", "no utterances"),
        ("r.ctm", "u 1 0 1 a\n", "only be a hypothesis"),
    ],
)
def test_unusable_references(write, name, text, message):
    with pytest.raises(InputError, match=message):
        score_files(write(name, text), write("hyp", "u a"))


PIECES = "u 1 2.5 -1 nan 1e99 * { } / @ (u) (a) ( ) ; ;; \\ ' <ALT> <ALT_BEGIN> <ALT_END> é [x]"
noise = st.lists(st.sampled_from([*PIECES.split(), "\n", "\nu 1 0 1", "\nu 1 * *"])).map(" ".join)


@pytest.mark.parametrize("ref", ["u {}|txt", "{} (u)|trn", "u 1 s 0 9 {}|stm"])
@pytest.mark.parametrize("hyp", ["u {}|txt", "{} (u)|trn", "u 1 0 1 {}|ctm"])
@given(noise, noise, st.sampled_from(["word", "character"]), st.booleans())
def test_any_text_gives_a_score_or_a_message(tmp_path_factory, ref, hyp, a, b, unit, optional):
    paths = []
    for name, shape, text in (("ref", ref, a), ("hyp", hyp, b)):
        pattern, suffix = shape.split("|")
        paths.append(tmp_path_factory.getbasetemp() / f"{name}.{suffix}")
        paths[-1].write_text(pattern.format(text), "utf-8")
    with suppress(InputError):
        assert score_files(*paths, unit=unit, optional_words=optional).figures()["utterances"]


@pytest.mark.parametrize(
    ("name", "saved"),
    [
        ("a.txt", "ID\tTranscript\nx\tle café\n"),
        ("a.txt", "x le ca\xadfé\u200e\n"),
        ("a.trn", "le cafe\u0301 (x)\n"),
        ("a.stm", "x A x 0 1 le cafe\u0301\n"),
    ],
)
def test_references_as_people_save_them(write, name, saved):
    heard = write("heard.ctm", "x A 0.1 0.1 le\nx A 0.2 0.3 café\n")
    assert score_files(write(name, saved), heard).counts == (2, 0, 0, 0)


HEARD = "a hello there\nb lights on\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("r.tsv", "id\tspeaker\ttext\na\tann\thello there\nb\tbob\tlights on\n"),
        ("r.tsv", "Report\t\n\t\nsentence\tpath\nhello there\tx/a.wav\nlights on\tx/b.mp3\n"),
        ("r.csv", 'a,"Hello, there"\nb,lights on\n'),
        ("r.txt", "Utterance;Transcript;Notes\na;hello there;loud\nb;lights on;\n"),
        ("r.txt", "a\t1.5\thello there\nb\t2.5\tlights on\n"),
        ("r.txt", f"# exported today\n{HEARD}"),
        ("r.hyp", "hello there (a -8123)\nlights on (b -712)\n"),
    ],
)
def test_tables_and_other_forms_on_either_side(write, name, text):
    paths = write(name, text), write("plain", HEARD)
    assert score_files(*paths).counts == score_files(*paths[::-1]).counts == (4, 0, 0, 0)


def test_pocketsphinx_ids_with_folders_and_an_empty_result(write):
    score = score_files(write("r", HEARD), write("h", "hello there (ann/a -81)\n(null) (bob/b 0)"))
    assert (score.counts, score.missing) == ((2, 0, 2, 0), [])


SUBTITLES = (
    "1\n00:00:01,000 --> 00:00:02,000\n<i>But the</i>\n\n2\n00:00:02,000 --> 00:00:03,000\ndoor\n"
)


@pytest.mark.parametrize(
    "text",
    [
        "But the door.\n",
        "but\nthe door\n",
        "- but\n- the door",
        "text,start\nbut the door,0",
        SUBTITLES,
    ],
)
def test_text_without_ids_needs_whole(write, text):
    paths = write("ref.txt", text), write("hyp.txt", "but the floor\n")
    with pytest.raises(InputError, match="--whole"):
        score_files(*paths)
    assert score_files(*paths, whole=True).counts == (2, 1, 0, 0)


def test_ids_that_are_words(write):
    ref = write("ref.txt", "talk hello there\n")
    assert score_files(ref, ref, ids=True).counts == (2, 0, 0, 0)
    assert score_files(ref, write("h.ctm", "talk A 0 1 hello\n")).counts == (1, 0, 1, 0)
    assert score_files(write("tab.txt", "talk\thello there\n"), ref).counts == (2, 0, 0, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"Reference texts\n{HEARD}", "r.txt:1: .* title"),
        ("a\tann\thello there\nb\tbob\tlights on\n", "which column"),
        ("id speaker text\na ann hello there\n", "put tabs"),
    ],
)
def test_unclear_references_are_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        score_files(write("r.txt", text), write("h.txt", HEARD))


@pytest.mark.parametrize("mark", ["IGNORE_TIME_SEGMENT_IN_SCORING", "IgnoreTimeSegmentInScoring"])
def test_both_marks_for_an_ignored_segment(write, mark):
    ref = write("r.stm", f"r A s 0 1 yes\nr A s 1 2 {mark}\n")
    assert score_files(ref, write("h.ctm", "r A 0.1 0.5 yes\nr A 1.1 0.2 la\n")).counts == (
        1,
        0,
        0,
        0,
    )
