from threadpoolctl import threadpool_info, threadpool_limits

from segfill_models.threads import one_blas_thread


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_the_limit_on_blas_threads_lasts_until_its_last_holder_leaves():
    with one_blas_thread:
        pass  # Loads every BLAS.
    with threadpool_limits(2, "blas"):
        with one_blas_thread:
            with one_blas_thread:
                assert blas_threads() == {1}
            assert blas_threads() == {1}
        assert blas_threads() == {2}
