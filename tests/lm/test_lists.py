import pytest

from asr.base.errors import InputError
from asr.lm.lists import read_list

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
        "lights on\t3\nlights off\t2\nstop\t1\n",
    ],
)
def test_marks_and_other_columns_are_no_words(tmp_path, content, caplog):
    assert read(tmp_path, content) == PHRASES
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
