"""Prints what each step of a client saw. The lines must be the same through a router as on one PostgreSQL."""

import os
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import psycopg

URL = os.environ["DATABASE_URL"]
SLOW = os.environ["SLOW"]
TENANTS = range(10)


def step(work: Callable[[], object]) -> None:
    try:
        print(f"{work.__name__}: {work()!r}")
    except Exception:
        print(f"{work.__name__}: FAILED {traceback.format_exc(limit=2)!r}")


@contextmanager
def cancelling(cancel: Callable[[], object]) -> Iterator[None]:
    """Cancels once a pg_sleep is seen to run, since a request that comes before its statement does nothing."""
    ended = threading.Event()

    def watch() -> None:
        with psycopg.connect(URL, autocommit=True) as db:
            while not ended.wait(0.025):
                if db.execute(os.environ["ASLEEP"]).fetchone() == (True,):
                    cancel()
                    return

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        ended.set()
        watcher.join()
