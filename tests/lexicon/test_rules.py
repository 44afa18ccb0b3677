import pytest

from asr.base.errors import InputError
from asr.lexicon.affixes import read_affixes
from asr.lexicon.files import load_lexicon
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.lexicon.phones import read_phone_classes
from asr.lexicon.rules import MAX_ADDED, PhonologicalRule, apply_rules, read_rules


def varied(phones, rules):
    lexicon = apply_rules(Lexicon({"w": (Pronunciation(tuple(phones.split())),)}), rules)
    return {" ".join(variant.phones): variant.probability for variant in lexicon.entries["w"]}


def test_a_rule_is_optional_at_each_site():
    rule = PhonologicalRule(["T"], [], ["N"], ["AH", "#"], 0.5)
    assert varied("T N T AH0 N T", [rule]) == {
        "T N T AH0 N T": 1,
        "T N T AH0 N": 0.5,
        "T N AH0 N T": 0.5,
        "T N AH0 N": 0.25,
    }
    assert len(varied("N T AH " * 30, [rule])) == 1 + MAX_ADDED


def test_rules_never_empty_a_word_or_add_a_phone():
    assert varied(
        "T", [PhonologicalRule(["T"], [], [], [], 1), PhonologicalRule(["T"], ["DX"], [], [], 1)]
    ) == {"T": 1}


def test_english_rules():
    assert "T W EH1 N IY0" in varied("T W EH1 N T IY0", read_rules("english"))


def test_affixes_suit_a_lexicon_without_stress():
    entries = {"fish": (Pronunciation(("F", "IH", "SH")),), "z": (Pronunciation(("Z",)),)}
    found = Lexicon(entries, affixes=read_affixes("english")).pronounce(["fishes", "fished"])
    assert found == {"fishes": (Pronunciation(("F", "IH", "SH", "IH", "Z")),)}


@pytest.mark.parametrize(
    "text",
    [
        "not toml",
        "",
        "rule = [1]\naffix = [1]",
        '[[rule]]\nphones = 3\n[[affix]]\nword = "s"\nphones = "S"',
        '[[rule]]\nphones = "T"\nbefor = "S"\n[[affix]]\nword = "*s"\nphones = "S"\nstem = "*"',
    ],
)
def test_malformed_rules_are_refused(tmp_path, text):
    (tmp_path / "x.toml").write_text(text)
    for read in (read_rules, read_affixes):
        with pytest.raises(InputError, match=r"x\.toml"):
            read(tmp_path / "x.toml")


def test_english_classes_cover_cmudict_with_or_without_stress():
    phones = load_lexicon("cmudict").phones
    classes = read_phone_classes("english", phones)
    assert sorted([*classes["vowel"], *classes["consonant"]]) == list(phones)
    assert classes["reduced"] == {"AH0", "ER0", "IH0"}
    plain = read_phone_classes("english", ["AH", "M"])
    assert plain["vowel"] == {"AH"} and plain["nasal"] == {"M"} and "reduced" not in plain
