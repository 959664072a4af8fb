"""Run one contender in a process of its own, so that no library's threads disturb another's."""

import multiprocessing
import os
import time
from multiprocessing.connection import Connection
from typing import Any, Self

from fastnet.architecture import Array
from fastnet.benchmark.contenders import CONTENDERS
from fastnet.benchmark.workloads import Workload

CHECKED_ROWS = 2000


class ContenderError(RuntimeError):
    """A contender is not installed, cannot run the workload, or crashed."""


class Session:
    """What a worker process does on request."""

    def __init__(self, name: str, workload: Workload, threads: int) -> None:
        from threadpoolctl import threadpool_limits

        self.X, self.y = workload.data()
        self.contender = CONTENDERS[name](workload, threads)
        threadpool_limits(threads)

    def train(self) -> float:
        began = time.perf_counter()
        self.contender.train(self.X, self.y)
        return time.perf_counter() - began

    def outputs(self) -> Array:
        return self.contender.forward(self.X[:CHECKED_ROWS])

    def accuracy(self) -> float:
        return float((self.outputs().argmax(axis=1) == self.y[:CHECKED_ROWS]).mean())


def _serve(pipe: Connection, name: str, workload: Workload, threads: int) -> None:
    # JAX sizes its thread pool from the cores that it may use, and has no other setting.
    if name == "jax" and hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-threads:])
    try:
        session = Session(name, workload, threads)
        while True:
            method, *arguments = pipe.recv()
            pipe.send(getattr(session, method)(*arguments))
    except ImportError as error:
        pipe.send(ContenderError(f"not installed ({error})"))
    except Exception as error:
        pipe.send(ContenderError(f"{type(error).__name__}: {error}"))


class Worker:
    """A `Session` in another process. Use it in a `with` block."""

    def __init__(self, name: str, workload: Workload, threads: int) -> None:
        self.name, self.threads = name, threads
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, name, workload, threads))
        self._process.start()
        theirs.close()

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call one of the session's methods, and return its result."""
        try:
            if not self._pipe.poll():  # It may have failed already, and said why.
                self._pipe.send((method, *arguments))
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise ContenderError(f"its process ended with code {self._process.exitcode}") from None
        if isinstance(answer, ContenderError):
            raise answer
        return answer

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()
