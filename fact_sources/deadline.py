"""A limit on the whole of a blocking call, which a socket's timeout for each read is not."""

from collections.abc import Callable
from concurrent.futures import Future
from threading import Thread
from typing import TypeVar

T = TypeVar("T")


def run_within(seconds: float, work: Callable[[], T], *, thread_name: str) -> T:
    """Return what `work` returns, or raise `TimeoutError` and leave it to end by itself."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    # Not an executor: its threads are joined at exit, so a stuck one would hang the program.
    Thread(target=run, name=thread_name, daemon=True).start()
    return outcome.result(seconds)
