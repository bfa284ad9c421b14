import numpy  # noqa: F401 (it loads a BLAS)
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from foretape.core.threads import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@pytest.mark.skipif(not blas_threads(), reason="the threads of this BLAS cannot be set")
def test_blocks_that_overlap_as_folds_do_restore_the_caller_s_threads():
    with threadpool_limits(2, "blas"):
        first, second = one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__()
        first.__exit__(None, None, None)
        assert 1 in blas_threads()
        second.__exit__(None, None, None)
        assert blas_threads() == {2}
