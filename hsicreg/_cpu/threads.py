"""Threads for batched NumPy work, which releases the interpreter lock."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from threading import Lock, RLock
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's own BLAS, so that the controller finds it)
from joblib import cpu_count, effective_n_jobs
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Small enough that a batch stays in the processor's cache and Ctrl-C is seen soon.
BATCH_BYTES = 4 * 2**20

_chosen_count: ContextVar[int | None] = ContextVar("thread_count", default=None)
# Setting BLAS's count takes as long as a small product, so it is not set twice.
_blas_count: ContextVar[int | None] = ContextVar("blas_count", default=None)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _blas() -> ThreadpoolController:
    """Empty where BLAS offers no control, as with Apple's Accelerate."""
    return _libraries().select(user_api="blas")


class _SharedBlas:
    """BLAS has one thread count for the whole process, so concurrent fits must share it.

    One thread at a time sets it, and the last to leave restores what the first one found. Nested
    `threadpool_limits` would leave a wrong count where the first to enter is the first to leave.
    """

    def __init__(self) -> None:
        self._lock, self._setter = Lock(), RLock()
        self._users, self._allowed = 0, 0
        self._found: Any = None

    def allowed(self) -> int:
        """The count that the user's own settings allow."""
        with self._lock:
            return self._allowed if self._users else self._current()

    @contextmanager
    def limit(self, count: int) -> Iterator[None]:
        if _blas_count.get() == count:
            yield
            return
        with ExitStack() as stack:
            with self._lock:
                if not self._users:
                    self._allowed, self._found = self._current(), _blas().limit(limits=None)
                self._users += 1
                stack.callback(self._leave)
            if self._setter.acquire(blocking=False):
                stack.callback(self._setter.release)
                stack.enter_context(_blas().limit(limits=count))
                stack.callback(_blas_count.reset, _blas_count.set(count))
            yield

    def _leave(self) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                # Leaving this block restores the counts that it saw when it was made.
                with self._found:
                    pass

    @staticmethod
    def _current() -> int:
        counts = [each.num_threads for each in _blas().lib_controllers if each.num_threads]
        return min(counts) if counts else cpu_count()


_shared_blas = _SharedBlas()


def thread_count() -> int:
    """The threads that a stage may use: `n_jobs` if it was set, else as many as BLAS may."""
    return _chosen_count.get() or _shared_blas.allowed()


@contextmanager
def threads(n_jobs: int | None) -> Iterator[None]:
    """Apply an estimator's `n_jobs` to BLAS, OpenMP and our own threads."""
    count = thread_count() if n_jobs is None else effective_n_jobs(n_jobs)
    token = _chosen_count.set(count)
    try:
        # OpenMP keeps a count for each thread, so that needs no sharing.
        with _libraries().select(user_api="openmp").limit(limits=count), _shared_blas.limit(count):
            yield
    finally:
        _chosen_count.reset(token)


@contextmanager
def single_blas() -> Iterator[None]:
    """For work that we share among threads ourselves.

    After each threaded call, BLAS's own threads spin for about 0.1 s and take our threads' cores.
    """
    token = _chosen_count.set(thread_count())
    try:
        with _shared_blas.limit(1):
            yield
    finally:
        _chosen_count.reset(token)


@contextmanager
def threaded_blas() -> Iterator[None]:
    """For large dense work, and for plugins' code, inside `single_blas`."""
    with _shared_blas.limit(thread_count()):
        yield


def map_threads(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `function` to the items side by side, each call on one core.

    A fit does this hundreds of times, and an executor's own `map` is four times as slow to start.
    """
    items = list(items)
    count = thread_count()
    if count == 1 or len(items) <= 1:
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    waiting = enumerate(items)

    def work() -> None:
        token = _chosen_count.set(1)
        try:
            for index, item in waiting:
                results[index] = function(item)
        finally:
            # After an error or Ctrl-C, no thread should start another item.
            deque(waiting, maxlen=0)
            _chosen_count.reset(token)

    # This thread works too: short jobs are half done before a sleeping one has woken.
    with single_blas():
        pool = _pool(count - 1, os.getpid())
        helpers = [pool.submit(work) for _ in range(min(count, len(items)) - 1)]
        try:
            work()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            helper.result()
    return results


@cache
def _pool(count: int, process: int) -> ThreadPoolExecutor:
    """Kept for reuse, and for each process anew: a forked child inherits no threads."""
    return ThreadPoolExecutor(count)


def slices(n_rows: int, size: int) -> list[slice]:
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def batches(n_rows: int, bytes_per_row: int) -> list[slice]:
    """Slices of the rows, each with a bounded working set."""
    return slices(n_rows, max(1, BATCH_BYTES // max(1, bytes_per_row)))
