"""Prints what each step of a client saw. The lines must be the same through a router as on one PostgreSQL."""

import os
import traceback
from collections.abc import Callable

URL = os.environ["DATABASE_URL"]
TENANTS = range(10)


def step(work: Callable[[], object]) -> None:
    try:
        print(f"{work.__name__}: {work()!r}")
    except Exception:
        print(f"{work.__name__}: FAILED {traceback.format_exc(limit=2)!r}")
