"""Deadlines and pauses."""

import math
import random
import time
from datetime import timedelta

from berth._errors import DeadlineError, Error

Seconds = float | timedelta

FIRST_PAUSE = 0.05
# This also cuts short a long wait that the server asks for, since the cluster's rate may be raised meanwhile.
LONGEST_PAUSE = 2.0
# gRPC and threading overflow on far longer ones.
_LONGEST_TIMEOUT = 365 * 24 * 3600.0


def seconds(value: Seconds, name: str) -> float:
    amount = value.total_seconds() if isinstance(value, timedelta) else value
    if not isinstance(amount, int | float):
        raise TypeError(f"{name}: {value!r} is not a time; give seconds or a timedelta")
    if not amount >= 0:
        raise ValueError(f"{name}: {value!r} is not a length of time; give zero or more")
    return amount


class Deadline:
    def __init__(self, timeout: Seconds | None) -> None:
        self._end = math.inf if timeout is None else time.monotonic() + seconds(timeout, "timeout")

    def left(self) -> float | None:
        left = max(self._end - time.monotonic(), 0)
        return left if left < _LONGEST_TIMEOUT else None

    def cap(self, pause: float) -> float:
        left = self.left()
        return pause if left is None else min(pause, left)

    def check(self, after: Error) -> None:
        if self.left() == 0:
            raise DeadlineError(f"the timeout passed; the last try gave: {after}") from after


class Backoff:
    """Pauses that double. Their jitter keeps a fleet from coming back all at once."""

    def __init__(self, first: float = FIRST_PAUSE, longest: float = LONGEST_PAUSE) -> None:
        self._first, self._longest, self._last = first, longest, 0.0

    def reset(self) -> None:
        self._last = 0

    def next(self, asked: float = 0) -> float:
        self._last = min(max(2 * self._last, self._first), self._longest)
        return max(self._last * random.uniform(0.5, 1), min(asked, LONGEST_PAUSE) * random.uniform(1, 1.5))
