import numpy as np  # noqa: F401  (loads BLAS)
from threadpoolctl import threadpool_info, threadpool_limits

from asr.base.blas import one_blas_thread


def threads():
    return {library["num_threads"] for library in threadpool_info()}


def test_the_limit_lasts_until_its_last_holder_leaves():
    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2):
        before = threads()
        first.__enter__()
        second.__enter__()
        first.__exit__(None, None, None)
        assert threads() == {1}
        second.__exit__(None, None, None)
        assert threads() == before
