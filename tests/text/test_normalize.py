import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.base.spelling import Spellings
from asr.text.normalize import Normalizer, read_corrections

ENGLISH = """
“Don’t,” she said—‘the well-known ﬁsh’. > don't she said the well known fish
1,004,567 or 105 > one million four thousand five hundred sixty seven or one hundred five
3.14, .5 and -7 > three point one four point five and minus seven
agent 007 > agent zero zero seven
1234567890123456 > one two three four five six seven eight nine zero one two three four five six
$1, $1.01, $0.50, £2.00 > one dollar one dollar and one cent fifty cents two pounds
$2.5 million, $3bn, $5 more > two point five million dollars three billion dollars five dollars more
$1,000.25 or $1.5 > one thousand dollars and twenty five cents or one point five dollars
Jan. 5, 1905 > january fifth nineteen oh five
on 21 March 2024 > on the twenty first of march twenty twenty four
you may 5 times > you may five times
2001-09-03 > september third two thousand one
12/25/1999 > december twenty fifth nineteen ninety nine
25/12/1999 > the twenty fifth of december nineteen ninety nine
01/02/2024 > one two twenty twenty four
the 1960s and 1914-18 > the nineteen sixties and nineteen fourteen to eighteen
3:05 p.m., 7am, 9:00 > three oh five p m seven a m nine o'clock
the 22nd, 50%, 1 km, 6 ft > the twenty second fifty percent one kilometer six feet
2 1/2 or 2½ or ¾ > two and a half or two and a half or three quarters
Mr Smith, Mrs. Lee and Dr. Who > mister smith missus lee and doctor who
St. Paul is on Baker St. now > saint paul is on baker street now
No. 5 said no. > number five said no
the U.S.A., e.g. AT&T etc > the u s a for example at and t et cetera
Chapter XIV: Henry VIII's wives > chapter fourteen henry the eighth's wives
the part I like > the part i like
B12 in 3D, COVID-19 > b twelve in three d covid nineteen
call 555-010-0199 > call five five five zero one zero zero one nine nine
pages 10-12 [noise] > pages ten to twelve [noise]
"""


def spoken(text, *arguments, **options):
    sentences = Normalizer(*arguments, **options).sentences(text)
    return " / ".join(" ".join(token.word for token in sentence) for sentence in sentences)


@pytest.mark.parametrize("line", ENGLISH.strip().splitlines())
def test_english(line):
    written, expected = line.split(" > ")
    assert spoken(written) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('He left. "Why?" she\nasked. Go!', "he left / why she asked / go"),
        ("Title\r\n \r\nText", "title / text"),
        (
            "J. R. Smith met Mr. Jones. So did I. Good.",
            "j r smith met mister jones / so did i / good",
        ),
        ("In the U.S. Army etc. Then home.", "in the u s army et cetera / then home"),
        ("On Monday Dr. Lee saw Elm St. The end", "on monday doctor lee saw elm street / the end"),
        ("all lower. still splits", "all lower / still splits"),
        ("It cost 5. Then 6.5. Done", "it cost five / then six point five / done"),
    ],
)
def test_sentences(text, expected):
    assert spoken(text) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Große Straße: 21 oder 1.234", "große straße einundzwanzig oder 1.234"),
        ("ru", "Кто-то, вол+ос. Её за\u0301мок", "кто-то волос / её замок"),
        ("hi", "हिन्दी भाषा। नमस्ते", "हिन्दी भाषा / नमस्ते"),
        ("fr", "L’e\u0301te\u0301 jɛ̃", "l'été jɛ̃"),
        ("tr", "IŞIK İyi", "ışık iyi"),
        ("zh", "你好。再见", "你好 / 再见"),
        ("xx", "7 Mr", "7 mr"),
    ],
)
def test_other_languages(language, text, expected):
    assert spoken(text, language) == expected


def test_tokens_keep_their_spelling_and_place():
    assert Normalizer().tokens(" Dr. Who's $5!") == [
        ("doctor", "Dr.", 1, 4),
        ("who's", "Who's", 5, 10),
        ("five", "$5", 11, 13),
        ("dollars", "$5", 11, 13),
    ]


def test_a_vocabulary_keeps_its_own_forms():
    known = Spellings({"'EM", "GOIN'", "E-MAIL", "GO"})
    assert spoken("'em goin' 'go' e-mail x-ray", vocabulary=known) == "'em goin' go e-mail x ray"


def test_corrections(tmp_path):
    path = tmp_path / "corrections.txt"
    path.write_text(
        "# typing\nOFFICALS\tofficials\nlittleknown little known\nto-day today\n3M three em"
    )
    text = "Littleknown officals, to-day at 3M"
    assert spoken(text, "en", read_corrections(path)) == "little known officials today at three em"
    path.write_text("a b\nalone")
    with pytest.raises(InputError, match=":2:"):
        read_corrections(path)


pieces = st.sampled_from([*"019$.,-/:' \n%½²٣İſ", "Mr", "May ", "st", "IV", "chapter ", "9" * 5000])


@settings(max_examples=300)
@given(st.lists(pieces | st.characters()).map("".join), st.sampled_from(["en", "ru", "ja", "xx"]))
def test_any_text_gives_words_in_order_with_true_offsets(text, language):
    tokens = [token for sentence in Normalizer(language).sentences(text) for token in sentence]
    assert all(token.original == text[token.start : token.end] != "" for token in tokens)
    assert all(token.word.split() == [token.word] for token in tokens)
    spans = list(dict.fromkeys((token.start, token.end) for token in tokens))
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
