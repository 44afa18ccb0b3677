import pytest
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.written import TextReader
from asr.recognize.transcripts import spoken_readings, spoken_words
from asr.text.readings import MAX_READINGS

LEXICON = asr.load_lexicon("cmudict")
READER = TextReader(LEXICON)


def readings(written, reader=READER):
    _, word, _ = reader.read(f"so {written} then").words
    return [reading.text for reading in word.readings]


@pytest.mark.parametrize(
    ("written", "usual", "others"),
    [
        ("15236", "fifteen thousand two hundred thirty six", "one five two three six"),
        ("5219", "five thousand two hundred nineteen", "fifty two nineteen"),
        ("105", "one hundred five", "a hundred and five|one oh five|one zero five"),
        ("1905", "nineteen oh five", "nineteen hundred and five|one nine oh five"),
        ("2010", "twenty ten", "two thousand and ten|two thousand ten"),
        ("1,500", "one thousand five hundred", "fifteen hundred"),
        ("007", "zero zero seven", "double oh seven|oh oh seven"),
        ("0.25", "zero point two five", "point two five|oh point two five|point twenty five"),
        ("331-0188", "three three one zero one eight eight", "three three one oh one eight eight"),
        ("1-800-555-2368", None, "one eight hundred five five five twenty three sixty eight"),
        ("$1.50", "one dollar and fifty cents", "one fifty|a dollar fifty|one dollar fifty cents"),
        ("$5 million", "five million dollars", "five million"),
        ("£20", "twenty pounds", "twenty quid|twenty pound"),
        ("10:45", "ten forty five", "quarter to eleven"),
        ("17:30", "seventeen thirty", "five thirty|half past five"),
        ("3:00 p.m.", "three p m", "three o'clock|three in the afternoon"),
        ("01/02/2024", None, "january second twenty twenty four"),
        ("01/02/2024", None, "the first of february twenty twenty four"),
        ("12/25/99", None, "december twenty fifth ninety nine"),
        ("2024-03-09", None, "the ninth of march twenty twenty four"),
        ("1914-18", "nineteen fourteen to eighteen", "nineteen fourteen eighteen"),
        ("24/7", "twenty four seven", "twenty four over seven"),
        ("1/2", "one half", "a half|half"),
        ("101st", "one hundred first", "hundred and first"),
        ("NHS", "n h s", ""),
        ("WHO", "who", "w h o"),
        ("UNICORP", "unicorp", "u n i c o r p"),
        ("B12", "b twelve", "b one two"),
        ("MP3", "m p three", ""),
        ("X7Q42", "x seven q forty two", "x seven q four two"),
        ("PBXs", "p b x's", ""),
        ("XIV", None, "fourteen|the fourteenth"),
        ("Dr.", None, "doctor|drive"),
        ("e.g.", "for example", "e g"),
        ("5km", "five kilometers", "five k|five k m"),
    ],
)
def test_plausible_readings(written, usual, others):
    found = readings(written)
    assert usual in (None, found[0]) and set(filter(None, others.split("|"))) <= set(found)


@pytest.mark.parametrize(
    "text", ["I saw a man who did mix it", "I SAW A MAN WHO DID MIX IT", "hmm"]
)
def test_ordinary_words_have_one_reading(text):
    words = READER.read(text).words
    assert [word.readings for word in words] == [(((w,), 0),) for w in text.lower().split()]


def test_a_lone_word_in_capitals_may_be_spelled():
    assert [each.text for each in READER.read("ERIC").words[0].readings] == ["eric", "e r i c"]


def test_other_languages_read_digits_too():
    german = TextReader(Lexicon({}, graphemes=True), "de")
    assert readings("112", german)[0] == "einhundertzwölf"
    assert "eins eins zwei" in readings("112", german)


def test_no_reading_has_a_word_that_would_be_a_noise():
    names = ["so", "then", "twenty", "hundred", "one", "two", "c++"]
    small = TextReader(Lexicon({name: (Pronunciation(("X",)),) for name in names}))
    assert readings("21", small) == ["twenty one", "two one"]
    assert readings("c++", small)[0] == "c++"


@given(st.text("0123456789$.,:/-' ABas(²٣½é", max_size=40))
def test_readings_are_few_distinct_and_in_order(text):
    for word in READER.read(text).words:
        costs = [reading.cost for reading in word.readings]
        assert 0 < len(costs) == len({words for words, _ in word.readings}) <= MAX_READINGS
        assert costs == sorted(costs) and costs[0] == 0
        assert word.kind != "word" or all(words for words, _ in word.readings)


def test_a_pronunciation_for_each_reading():
    found = READER.pronounce(["NHS", "APX", "B12", "New York", "the"])
    phones = {token: [" ".join(each.phones) for each in found[token]] for token in found}
    assert phones["NHS"] == ["EH1 N EY1 CH EH1 S"] and phones["APX"][0] == "EY1 P IY1 EH1 K S"
    assert phones["B12"] == ["B IY1 T W EH1 L V", "B IY1 W AH1 N T UW1"]
    assert phones["New York"][0] == "N UW1 Y AO1 R K" and found["the"] == LEXICON.lookup("the")


def test_training_gets_the_same_readings_in_its_own_spellings():
    texts = ["ONE ONE ONE [door slams] OH [noise]", "GUEST: 101 (laughs)"]
    assert spoken_words(texts, LEXICON) == [
        ("ONE",) * 3 + ("OH", "[noise]"),
        ("ONE", "hundred", "ONE"),
    ]
    label, number, note = spoken_readings(texts, LEXICON)[1]
    assert ("ONE", "OH", "ONE") in [words for words, _ in number]
    assert label[0].words == note[0].words == ()
