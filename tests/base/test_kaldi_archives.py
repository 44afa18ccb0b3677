"""The samples are Kaldi's own output, from tools/build_kaldi_samples.py."""

import io
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.base.errors import InputError
from asr.base.kaldi_archives import ArchiveWriter, read_index
from asr.base.kaldi_objects import KaldiReader, encode

SAMPLES = Path(__file__).parents[1] / "samples" / "kaldi" / "archives"
VALUES = np.sin(np.arange(60.0).reshape(20, 3)) * [1, 10, 100]


@pytest.mark.parametrize("name", ["plain.ark", "plain.scp"])
def test_matrices_are_found_wherever_the_folder_has_moved(name):
    index = read_index(SAMPLES / name)
    assert list(index) == ["a", "b"]
    np.testing.assert_allclose(index["a"].matrix(), VALUES, rtol=1e-6)


@pytest.mark.parametrize("kind", ["CM", "CM2", "CM3"])
def test_compressed_matrices_unpack_as_in_kaldi(kind):
    packed, text = (read_index(SAMPLES / f"{kind}{end}.ark") for end in ("", "-text"))
    for key in "ab":
        np.testing.assert_allclose(packed[key].matrix(), text[key].matrix(), atol=1e-4)


@pytest.mark.parametrize("name", ["integers.ark", "integers-text.ark"])
def test_integer_vectors(name):
    index = read_index(SAMPLES / name, value=KaldiReader.alignment)
    found = {key: entry.alignment().tolist() for key, entry in index.items()}
    assert found == {"a": [3, 1, -4], "b": [], "c": [5]}


def written(items, name):
    writer = ArchiveWriter(file := io.BytesIO(), name)
    for key, values in items.items():
        writer.write(key, values)
    return file.getvalue(), writer.script()


def test_we_write_the_bytes_that_kaldi_writes():
    matrices = {"a": VALUES.astype("f4"), "b": np.array([[1, 2, 3]], "f4")}
    content, script = written(matrices, "plain.ark")
    assert content == (SAMPLES / "plain.ark").read_bytes()
    assert script == (SAMPLES / "plain.scp").read_text()
    lists = {"a": np.array([3, 1, -4]), "b": np.array([], int), "c": np.array([5])}
    assert written(lists, "")[0] == (SAMPLES / "integers.ark").read_bytes()


def test_vectors_doubles_and_compression_come_back():
    def reader(values, **options):
        return KaldiReader(encode(values, **options), "x").header()

    assert (reader(VALUES).matrix() == VALUES).all()
    assert (reader(VALUES[0]).vector() == VALUES[0]).all()
    assert reader(np.zeros((0, 3))).matrix().shape == (0, 0)
    np.testing.assert_allclose(reader(VALUES, compress=True).matrix(), VALUES, atol=200 / 65535)


def test_ranges_include_their_ends(tmp_path):
    place = f"{SAMPLES / 'plain.ark'}:2"
    (tmp_path / "x.scp").write_text(f"a {place}[2:4]\nb {place}[:,1:2]\nc {place}[18:40]\n")
    index = read_index(tmp_path / "x.scp")
    np.testing.assert_allclose(index["a"].matrix(), VALUES[2:5], rtol=1e-6)
    np.testing.assert_allclose(index["b"].matrix(), VALUES[:, 1:], rtol=1e-6)
    with pytest.raises(InputError, match="outside"):
        index["c"].matrix()


@pytest.mark.parametrize(
    ("text", "message"),
    [("a copy-feats x - |", "not run"), ("a", "needs a key"), ("a x\na y", ":2: .* twice")],
)
def test_bad_scripts_are_explained(tmp_path, text, message):
    (tmp_path / "x.scp").write_text(text)
    with pytest.raises(InputError, match=message):
        read_index(tmp_path / "x.scp")


@settings(max_examples=300)
@given(st.sampled_from(sorted(SAMPLES.glob("*.ark"))), st.integers(0, 60), st.binary(max_size=5))
def test_damage_gives_values_or_a_message(path, place, patch):
    content = path.read_bytes()
    content = content[:place] + patch + (content[place + len(patch) :] if patch else b"")
    for read in KaldiReader.matrix, KaldiReader.vector, KaldiReader.alignment:
        with suppress(InputError):
            assert read(KaldiReader(content, path, 2).header()).size <= len(content)
