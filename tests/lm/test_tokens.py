import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.lm.tokens import read_tokens


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tokens") / "text.txt"

    def read(content, *arguments, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [" ".join(words) for words in read_tokens([path], *arguments, **options).sentences()]

    return read


def test_files_as_editors_save_them(read):
    assert read("\ufeffa\tb \r\n\r\n c\u00a0d\re\u0301") == ["a b", "c d", "é"]


def test_prose_loses_punctuation_and_takes_the_usual_case(read):
    text = "The cat—the dog!\n“Don’t,” I said; 'don't'.\n* * *\n"
    assert read(text) == ["the cat the dog", "don't I said don't"]


def test_clean_text_keeps_its_spelling(read):
    assert read("GOIN' TO 'EM\n<s> A <UNK> </s>") == ["GOIN' TO 'EM", "A <unk>"]
    assert read("The the, x", verbatim=True) == ["The the, x"]


def test_a_vocabulary_matches_exactly_first_and_then_loosely(read):
    vocabulary = {"'em", "polish", "Polish", "well", "known", "[noise]", "e-mail"}
    text = "'EM, Polish polish. WELL-KNOWN e-mail [noise] [well] zebra"
    assert read(text, vocabulary) == ["'EM Polish polish WELL KNOWN e-mail [noise] <unk> <unk>"]


@pytest.mark.parametrize("content", [b"a\n\nb\xe9\n", b"a\n\nb\0c\0"])
def test_another_encoding_is_named_with_its_line(read, content):
    with pytest.raises(InputError, match=r":3: .*--encoding"):
        read(content)
    assert read("é".encode("latin-1"), encoding="latin-1") == ["é"]


def test_the_word_table_grows_across_blocks(read, monkeypatch):
    monkeypatch.setattr("asr.base.files._BLOCK", 16)
    lines = [f"w{i} w{i // 2} {'é' * (i % 40 + 1)}" for i in range(2000)]
    assert read("\n".join(lines)) == lines


@given(st.text())
def test_any_text_gives_words_without_spaces_or_a_message(read, text):
    try:
        sentences = read(text)
    except InputError:
        assert "\0" in text
    else:
        assert all(sentence.split() == sentence.split(" ") for sentence in sentences)
