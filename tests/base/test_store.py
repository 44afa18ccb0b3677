import json

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.base.store import MAGIC, Format, load_arrays, save_arrays

KIND = Format("sample", 1)


def test_every_changed_byte_is_refused(tmp_path):
    arrays = {"a": np.arange(5, dtype="u1"), "none": np.zeros((0, 2)), "b": np.full((3, 1), -1.5)}
    save_arrays(path := tmp_path / "a.bin", KIND, arrays, words=["é"])
    np.testing.assert_equal(load_arrays(path, KIND)[:2], (arrays, {"words": ["é"]}))
    content = path.read_bytes()
    for at in range(len(content)):
        path.unlink()
        path.write_bytes(content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :])
        with pytest.raises(InputError):
            load_arrays(path, KIND)


@pytest.mark.parametrize(
    "layout",
    [["<i4", [10**12]], ["<i4", [-1]], ["O", [1]], ["(,", [1]], ["<i4", [1e999]], ["<i4"], None],
)
def test_a_header_that_lies_is_refused(tmp_path, layout):
    header = json.dumps({"format": "sample", "version": 1, "arrays": {"a": layout}, "facts": {}})
    (path := tmp_path / "a.bin").write_bytes(
        MAGIC + (112).to_bytes(8, "little") + header.encode().ljust(112) + bytes(8)
    )
    with pytest.raises(InputError, match="damaged"):
        load_arrays(path, KIND)
