from functools import cache

import numpy as np
import pytest

from asr.base.errors import InputError
from asr.base.serialised import pack, unpack


def test_a_closure_arrives_with_its_arrays_writable_and_in_their_order(tmp_path):
    large, small = np.asfortranarray(np.arange(6000.0).reshape(3, -1)), np.arange(3)
    arrived_large, arrived_small = unpack(pack(cache(lambda: (large, small)), tmp_path / "task"))()
    assert np.array_equal(arrived_large, large) and np.array_equal(arrived_small, small)
    assert arrived_large.flags.f_contiguous and arrived_large.flags.writeable


def test_a_changed_or_unseen_file_is_not_opened(tmp_path):
    serialised = pack("sent", tmp_path / "task")
    pack("other", tmp_path / "task").path.replace(serialised.path)
    with pytest.raises(InputError, match="was changed"):
        unpack(serialised)
    serialised.path.unlink()
    with pytest.raises(InputError, match="shared file system"):
        unpack(serialised)
