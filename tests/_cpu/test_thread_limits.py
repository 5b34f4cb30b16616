"""BLAS's thread count belongs to the whole process, and must be left as it was found."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest
from textbook import angle, sheet
from threadpoolctl import ThreadpoolController, threadpool_info, threadpool_limits

from hsicreg import RegularizedEmbedding
from hsicreg._cpu import threads as parallel

X = sheet(200)[0]


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


@pytest.mark.skipif(not blas_threads(), reason="this BLAS offers no control")
def test_the_first_to_enter_may_be_the_first_to_leave():
    entered, left = Event(), Event()

    def second():
        with parallel.threads(None), parallel.single_blas():
            entered.set()
            left.wait(10)
            return parallel.thread_count()

    with threadpool_limits(2), ThreadPoolExecutor(1) as pool:
        with parallel.threads(None), parallel.single_blas():
            seen = pool.submit(second)
            entered.wait(10)
        left.set()
        assert seen.result() == 2
        assert blas_threads() == {2}


def test_concurrent_fits_agree_and_restore_the_count():
    with threadpool_limits(2), ThreadPoolExecutor(3) as pool:
        before = blas_threads()
        first, *others = pool.map(lambda _: RegularizedEmbedding().fit_transform(X), range(3))
        assert blas_threads() == before
    assert max(angle(first, Y) for Y in others) < 1e-6


@pytest.mark.parametrize("n_jobs", [1, 2, 5])
def test_shared_work_keeps_its_order_and_stops_at_an_error(n_jobs):
    started, never = [], Event()

    def failing(item):
        started.append(item)
        never.wait(0.01 * item)
        return 1 / item

    with parallel.threads(n_jobs):
        found = parallel.map_threads(lambda item: (item, parallel.thread_count()), range(99))
        assert found == [(item, 1) for item in range(99)] and parallel.thread_count() == n_jobs
        with pytest.raises(ZeroDivisionError):
            parallel.map_threads(failing, range(99))
    assert len(started) < 99


def test_a_blas_without_any_control(monkeypatch):
    expected = RegularizedEmbedding().fit_transform(X)
    monkeypatch.setattr(parallel, "_blas", lambda: ThreadpoolController().select(user_api=[]))
    assert parallel.thread_count() >= 1
    assert angle(RegularizedEmbedding(n_jobs=2).fit_transform(X), expected) < 1e-6
