import pytest

from asr.base.errors import InputError
from asr.lm.estimate import estimate_lm
from asr.lm.files import load_lm
from asr.lm.lists import read_list, read_words
from asr.lm.tokens import read_tokens
from tests.lm.oracles import language

PHRASES = ["lights on", "lights off", "stop"]
PLAIN = "lights on\nlights off\nstop\n"


def read(tmp_path, content):
    (tmp_path / "list.txt").write_text(content)
    return read_list(tmp_path / "list.txt")


@pytest.mark.parametrize(
    "content",
    [
        PLAIN,
        "lights on\n\nlights off\nstop\n",
        "1. lights on\n2. lights off\n3. stop\n",
        "phrase,action\nlights on,ON\nlights off,OFF\nstop,HALT\n",
        "lights on,3\nlights off,2\nstop,1\n",
        "lights on\t3\nlights off\t2\nstop\t1\n",
    ],
)
def test_marks_and_other_columns_are_no_words(tmp_path, content, caplog):
    assert read(tmp_path, content) == PHRASES
    assert set(language(load_lm(tmp_path / "list.txt"), 2)) == set(PHRASES)
    assert [" ".join(x) for x in read_tokens([tmp_path / "list.txt"]).sentences()] == PHRASES
    assert not caplog.text


@pytest.mark.parametrize(
    "content",
    [
        f"Kitchen commands\n\n{PLAIN}",
        f"Kitchen commands:\n{PLAIN}",
        f"# kitchen\n{PLAIN}",
        f"kitchen\n=======\n{PLAIN}",
        f"Voice commands\n{PLAIN}",
        f"phrase\n{PLAIN}",
        "my kitchen\n- lights on\n- lights off\n\nOthers:\n- stop\n",
    ],
)
def test_a_title_is_named_and_left_out(tmp_path, content, caplog):
    assert read(tmp_path, content) == PHRASES
    assert "list.txt:1: " in caplog.text


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (f"Kitchen\n\n{PLAIN.title()}", "like a title"),
        ("1 minute\n2 minutes\n", "numbers 1, 2"),
        ("1. lights on\n2. lights off\nstop\n", ":3: `stop` lacks"),
        ("# nothing\n", "no words"),
    ],
)
def test_an_unclear_list_is_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.parametrize(
    "content",
    [
        "the\ncat\n",
        "the 12\ncat 3\n",
        "  12 the\n   3 cat\n",
        "the,12\ncat,3\n",
        "the\tDH AH\ncat\tK AE T\n",
        "1. the\n2. cat\n",
        "Word list\nthe\ncat\n",
        "rank\tword\tcount\n1\tthe\t12\n2\tcat\t3\n",
    ],
)
def test_word_lists(tmp_path, content):
    (tmp_path / "words.txt").write_text(content)
    assert read_words(tmp_path / "words.txt") == ["the", "cat"]


@pytest.mark.parametrize(
    "sentences", [["the cat", "a dog"], "the cat\na dog", ["the cat", ("a", "dog")]]
)
def test_a_string_is_a_sentence_of_words(sentences):
    lm, same = estimate_lm(sentences), estimate_lm([["the", "cat"], ["a", "dog"]])
    assert lm.words == same.words and lm.automaton.cost.tolist() == same.automaton.cost.tolist()


@pytest.mark.parametrize(
    "arguments",
    [([[1, 2]],), (__file__,), (["a"], 2.5), (["a"], 2, (), "good"), (["a"], 2, (), "katz", "a b")],
)
def test_estimation_checks_its_input(arguments):
    with pytest.raises(InputError):
        estimate_lm(*arguments)
