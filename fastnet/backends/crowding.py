"""Train on fewer threads while other programs want the same cores.

A team meets several times a step, so all of it waits whenever one member loses its core. The
thread count changes no result, so it may follow the clock.
"""

import time

WINDOW = 0.03  # Seconds of teamwork that are judged at once.
CROWDED = 0.3  # The share of that time for which some member had no core.
HICCUP = 0.0005  # A shorter wait is a thread waking up, not another program's turn.
LONGEST_BACK_OFF = 32  # In lengths of the window that found the crowd.


class Crowding:
    """Halves the team when it is kept waiting, and tries a larger one again ever less often.

    Threads share this without a lock: a lost update costs only a little speed.
    """

    def __init__(self) -> None:
        self.elapsed, self.waited = 0.0, 0.0
        self.limit, self.until, self.back_off = 0, 0.0, 1  # A limit of 0 is none.

    def record(self, threads: int, elapsed: float, waited: float) -> None:
        """Note how long a team ran, and the longest that one member was without a core."""
        self.elapsed += elapsed
        self.waited += waited if waited > HICCUP else 0
        if self.elapsed < WINDOW:
            return
        if self.waited > CROWDED * self.elapsed:
            self.limit, self.until = threads // 2, time.monotonic() + self.back_off * self.elapsed
            self.back_off = min(4 * self.back_off, LONGEST_BACK_OFF)
        elif threads > self.limit:
            self.limit, self.back_off = 0, 1
        self.elapsed, self.waited = 0.0, 0.0

    def allow(self, threads: int) -> int:
        """Return how many of these threads are worth using now."""
        if not (limit := self.limit):
            return threads
        return min(threads, limit if time.monotonic() < self.until else 2 * limit)


crowding = Crowding()
