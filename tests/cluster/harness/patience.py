"""Tests wait for conditions. The deadline only turns a hang into a failure, and says nothing about speed."""

import time
from collections.abc import Callable
from typing import TypeVar

DEADLINE_SECONDS = 120

T = TypeVar("T")


def wait_until(condition: Callable[[], T], what: str) -> T:
    """Returns the condition's first true value."""
    deadline = time.monotonic() + DEADLINE_SECONDS
    pause = 0.002
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
    return value
