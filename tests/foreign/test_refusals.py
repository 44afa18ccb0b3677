import struct
import zipfile
from contextlib import suppress

import numpy as np
import pytest

from asr.acoustic.files import load_acoustics, save_acoustics
from asr.base.errors import InputError
from asr.foreign.importing import import_model
from asr.lexicon.lexicon import Lexicon, Pronunciation
from asr.recognize.forced import force

WORDS = Lexicon({"cup": (Pronunciation(("K", "AH1", "P")),)})


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("final.mdl", "<DIMENSION>", "<Nnet3>", "neural network"),
        ("final.mdl", "<DIMENSION>", "<SGMM>", "subspace"),
        ("final.mdl", "<PdfClass>", "<ForwardPdfClass>", "chain topology"),
        ("final.mdl", "<PdfClass> 1", "", "emits nothing"),
        ("final.mdl", "<NUMPDFS> ", "<NUMPDFS> 99999", "limit is 1 to 50,000"),
        ("final.mdl", "<Triples> ", "<Triples> 99999", "limit is 1 to 1,000,000"),
        ("tree", "ContextDependency 3 1", "ContextDependency 5 2", "wider than a triphone"),
        ("tree", "ToPdf ", "ToPdf " + "SE 0 [ 1 ] { " * 5000, "300 levels"),
        ("tree", "ToPdf ", "ToPdf TE 1 2000000000 ( ", "in place of"),
        ("tree", "CE ", "CE 9999", "does not belong"),
        ("phones.txt", "SPN 2\n", "", "lacks the number 2"),
        ("phones.txt", "SPN 2\n", "SPN\n", "phones.txt:3"),
        ("plp.conf", "--dither=0", "--htk-compat", "--htk-compat=true cannot"),
        ("plp.conf", "--dither=0", "--raw-energy=false", "--raw-energy=false cannot"),
        ("plp.conf", "--dither=0", "--lpc-order=14", "--lpc-order=14 cannot"),
        ("plp.conf", "--dither=0", "--vtln-map=ark:x", "--vtln-map cannot"),
        ("plp.conf", "--dither=0", "--dither=nan", "unusable value"),
        ("plp.conf", "--dither=0", "--num-ceps=9 --lpc-order=8", "does not fit frames of 9"),
        ("cmvn_opts", "--norm-vars=true", "--skip-dims=0:1", "--skip-dims cannot"),
    ],
    ids=lambda value: value[:25],
)
def test_what_is_not_reproduced_is_named(skips, name, old, new, message):
    (skips / name).write_text((skips / name).read_text().replace(old, new, 1))
    with pytest.raises(InputError, match=message):
        import_model(skips, WORDS)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("final.mdl", "no final.mdl"),
        ("tree", "tree"),
        ("phones.txt", "data/lang"),
        ("final.mat", "no final.mat"),
    ],
)
def test_a_missing_file_is_named(sat, name, message):
    (sat / name).unlink()
    with pytest.raises(InputError, match=message):
        import_model(sat, WORDS)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("meta.json", '{"features": {"type": "fbank"}}', "fbank cannot"),
        ("meta.json", '{"features": {"frame_shift": "x"}}', "frame_shift"),
        ("meta.json", "[" * 100_000, "cannot be read"),
        ("meta.yaml", "version: !!python/object/apply:os.getcwd []", "cannot be read"),
        ("meta.yaml", "a: &a [1, 1]\nb: [*a, *a]", "aliases"),
        ("final.fmpe", "", "fMPE cannot"),
    ],
    ids=lambda value: value[:25],
)
def test_other_settings_are_refused(skips, name, text, message):
    (skips / name).write_text(text)
    with pytest.raises(InputError, match=message):
        import_model(skips, WORDS)


def test_a_lexicon_in_other_phones_is_refused(sat):
    with pytest.raises(InputError, match=r"lacks, as in 'cup': ʌ.*own"):
        import_model(sat, Lexicon({"cup": (Pronunciation(("K", "ʌ", "P")),)}))


def test_a_zip_bomb_is_refused_unread(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "model.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("m/final.mdl", bytes(20_000_000))
    with pytest.raises(InputError, match="200 times"):
        import_model(path, WORDS)
    size = struct.pack("<I", 20_000_000)
    path.write_bytes(path.read_bytes().replace(size, struct.pack("<I", 100)))  # now it lies
    with pytest.raises(InputError, match="whole zip"):
        import_model(path, WORDS)


def damaged(content, random):
    """Cut short, or with a few bytes changed, mostly among the structure at the start."""
    place = int(len(content) * random.random() ** 3)
    patches = random.bytes(1), b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4), b"7", b"-", b" "
    patch = patches[random.integers(len(patches))]
    return content[:place] + (patch + content[place + len(patch) :]) * (random.random() < 0.9)


@pytest.mark.parametrize(
    "name", ["sat/final.mdl", "sat/tree", "sat/final.mat", "skips/final.mdl", "skips/tree", "zip"]
)
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_gives_a_message_or_a_usable_model(name, sat, skips, samples, tmp_path):
    kind, _, file = name.partition("/")
    source = {"sat": sat, "skips": skips, "zip": tmp_path / "model.zip"}[kind]
    content = (source / file if file else samples / "skips/model.zip").read_bytes()
    random = np.random.default_rng(0)
    for _ in range(15):
        (source / file).write_bytes(damaged(content, random))
        model = None
        with suppress(InputError):
            model = import_model(source, WORDS)
        if model:
            save_acoustics(model.acoustics, tmp_path / "acoustics.bin")
            acoustic = load_acoustics(tmp_path / "acoustics.bin").model
            features = acoustic.mixtures.mean[:40]
            assert len(force(["cup"], features, acoustic, model.vocabulary).states) == 40
            assert len(model.decoder.network.arcs)
