"""ARPAbet phones in the International Phonetic Alphabet."""

from collections.abc import Collection

from asr.lexicon.lexicon import NOISE, SILENCE

_PAIRS = """AA ɑ AE æ AH ʌ AH0 ə AO ɔ AW aʊ AX ə AXR ɚ AY aɪ EH ɛ ER ɝ ER0 ɚ EY eɪ IH ɪ IX ɨ IY i
    OW oʊ OY ɔɪ UH ʊ UW u UX ʉ B b CH tʃ D d DH ð DX ɾ EL l̩ EM m̩ EN n̩ F f G ɡ HH h JH dʒ K k L l
    M m N n NG ŋ P p Q ʔ R ɹ S s SH ʃ T t TH θ V v W w WH ʍ Y j Z z ZH ʒ""".split()  # noqa: SIM905
_IPA = dict(zip(_PAIRS[::2], _PAIRS[1::2], strict=True))


def ipa_names(phones: Collection[str]) -> dict[str, str]:
    """Each phone's IPA symbol, without stress. Empty unless all the phones are ARPAbet's."""
    speech = set(phones) - {NOISE, SILENCE}
    names = {phone: _IPA.get(phone) or _IPA.get(phone.rstrip("012"), "") for phone in speech}
    return names if all(names.values()) else {}


def stress(phone: str) -> int | None:
    """Of an ARPAbet vowel: 1 for primary, 2 for secondary and 0 for none."""
    return int(phone[-1]) if phone[-1:] in ("0", "1", "2") and phone[:-1] in _IPA else None
