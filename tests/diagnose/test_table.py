import csv
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.diagnose.rules import importances, plot_tree, rules
from asr.diagnose.table import WordTable, read_table


@pytest.fixture(scope="module")
def table():
    """Synthetic words: three of twelve speakers are noisy, and unseen words fail."""
    rng = np.random.default_rng(0)
    utterance = np.repeat(np.arange(300), 15)
    noisy, count = np.isin(utterance % 12, [2, 5, 7]), rng.integers(0, 10, 4500)
    columns = {
        "utterance": utterance,
        "speaker": (utterance % 12).astype(str),
        "lm_count": count,
        "phones": rng.integers(1, 9, 4500),
    }
    return WordTable(columns, rng.random(4500) < np.where(noisy, 0.5, 0.9) * (count > 0))


def test_planted_causes_become_the_rules(table):
    found = rules(table.fit())
    assert [rule.conditions for rule in found] == [
        ["lm_count <= 0"],
        ["lm_count > 0", "speaker in {2, 5, 7}"],
        ["lm_count > 0", "speaker not in {2, 5, 7}"],
    ]
    assert found[0].words == found[0].errors == (table.columns["lm_count"] == 0).sum()


def test_a_users_column_stands_in_for_an_excluded_one(table, tmp_path):
    path = tmp_path / "snr.csv"
    path.write_text("Speaker;snr\n2;5,5\n5;6\n7;\n" + "".join(f"{n};30\n" for n in (0, 1, 3, 4)))
    rows = "".join(f"{n};25\n" for n in (6, 8, 9, 10, 11))
    path.write_text(path.read_text() + rows)
    tree = table.joined(path).without(["speaker", "lm_count"]).fit()
    assert list(importances(tree)) == ["snr"]
    assert rules(tree)[0].conditions == ["(snr <= 6 or missing)"]
    with pytest.raises(InputError, match="no column is called snr"):
        table.without(["snr"])


def test_a_drawing_keeps_names_as_text(table, tmp_path):
    renamed = table.without(["lm_count"]).with_columns({"$\\x$<b>": table.columns["lm_count"]})
    plot_tree(tmp_path / "tree.svg", renamed.fit())
    assert "$\\x$&lt;b&gt; &lt;= 0" in (tmp_path / "tree.svg").read_text("utf-8")


def test_formulas_stay_text_and_come_back(tmp_path):
    words = ["=1+1", "+a", "-a", "@a", "'=a", "'em", 'a"b,;c', "é"]
    columns = {"word": np.array(words), "=x": np.array([-1.5] * 7 + [np.nan])}
    WordTable(columns, np.ones(8, bool)).write_csv(tmp_path / "t.csv")
    rows = list(csv.reader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))
    assert rows[:2] == [["word", "'=x", "correct"], ["'=1+1", "-1.5", "1"]]
    assert not any(row[0].startswith(tuple("=+-@")) for row in rows)
    read = read_table(tmp_path / "t.csv")
    assert read.columns["word"].tolist() == words
    np.testing.assert_array_equal(read.columns["=x"], columns["=x"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,correct\n1,1\n2,0\n3 dB,1\n", ":4: `3 dB` in a is not a number"),
        ("a,correct\n1,maybe\n", ":2: `correct` must be"),
        ("a,b\n1,1\n", "no column is called correct"),
        ("a,correct\n1\n", ":2: 1 cells"),
    ],
)
def test_unusable_tables(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv")


@given(st.lists(st.sampled_from([*'a10,;"\t\n\0 ', ",1\n", "inf", "nan", "1e99"])).map("".join))
def test_any_text_gives_rules_or_a_message(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_text("a,correct\n" + text)
    with suppress(InputError):
        assert rules(read_table(path).fit())
