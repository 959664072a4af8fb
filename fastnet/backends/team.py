"""The threads of one compiled call. They start with it and end with it, so fork is safe."""

import ctypes
import math
import os
import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from fastnet._layout import CACHE_LINE, Job, Signal

CGROUPS = Path("/sys/fs/cgroup")


def default_threads() -> int:
    """Return the cores that affinity, a container's quota and OMP_NUM_THREADS all allow."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    limits = cores or 1, _quota(), int(requested) if requested.isdecimal() else 0
    return min(limit for limit in limits if limit > 0)


@cache
def _quota() -> int:
    """Return the cores that this process's control group may use, or 0 if it has no limit."""
    for names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        try:
            quota, period = (int(n) for name in names for n in (CGROUPS / name).read_text().split())
        except (OSError, ValueError):  # The other version of cgroups, or a quota of "max".
            continue
        return max(0, math.ceil(quota / period))
    return 0


def run_together(run: Callable[[int], None], job: Job, threads: int, memory: object) -> None:
    """Run a copy of the job on each of `threads` threads, this one included.

    Each worker holds `memory`, which owns all that the job points to, so that even a second Ctrl-C
    cannot free it too soon.
    """
    signals = (ctypes.c_int64 * Signal.COUNT)()
    job.signals = ctypes.addressof(signals)
    failures: list[BaseException] = []

    def work(member: int, memory: object) -> None:
        try:
            own = Job.from_buffer_copy(job)
            ctypes.resize(own, ctypes.sizeof(Job) + 2 * CACHE_LINE)  # Share no line with another.
            own.member = member
            run(ctypes.addressof(own))
            if own.suspect:
                job.suspect = 1
        except BaseException as error:
            failures.append(error)
            signals[Signal.ABORT] = 1

    workers = []
    try:
        for member in range(1, threads):
            worker = threading.Thread(target=work, args=(member, memory), name="fastnet")
            worker.start()
            workers.append(worker)
        work(0, memory)
    finally:
        signals[Signal.ABORT] = 1  # Frees any worker that waits for one that never started.
        for worker in workers:
            worker.join()
    if failures:
        raise failures[0]
