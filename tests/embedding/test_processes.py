"""Fork, spawn, joblib and threads; and how many threads to take."""

import copy
import multiprocessing
import os
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import fastnet
from fastnet import Network
from fastnet.backends import compiled as calls
from fastnet.backends import crowding, team

from .fresh import fresh, linux, posix, teamwork, trained


@posix
@fresh
def test_children_train_alike_after_the_parent_used_threads(compiled):
    teams, run_together = [], calls.run_together
    calls.run_together = lambda *arguments: teams.append(run_together(*arguments))
    expected = trained(*teamwork(compiled))
    assert teams
    for method in "fork", "spawn":
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply_async(trained, teamwork(compiled)).get(600) == expected


@posix
@fresh
def test_a_fork_in_the_middle_of_another_threads_fit(compiled):
    warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
    net, X, y = teamwork(compiled)
    started, done = threading.Event(), threading.Event()

    def watch(progress):
        started.set()
        if done.is_set():
            progress.stop()

    with ThreadPoolExecutor() as pool:
        fit = pool.submit(net.fit, X, y, epochs=10**9, callbacks=watch)
        try:
            assert started.wait(600)
            with pytest.raises(RuntimeError, match="already being fitted"):
                net.fit(X, y)
            child = multiprocessing.get_context("fork").Process(target=trained, args=(net, X, y))
            child.daemon = True
            child.start()
            child.join(600)
        finally:
            done.set()
    assert (child.exitcode, fit.exception()) == (0, None)


def test_an_estimator_takes_one_fit_at_a_time_too():
    estimator, refusals = fastnet.MLPRegressor(), []

    class Nosy(list):  # Reading it is the first thing that a fit does.
        def __array__(self, *arguments, **keywords):
            with pytest.raises(RuntimeError, match="MLPRegressor is already being fitted") as error:
                estimator.fit([[0]], [0])
            refusals.append(error)
            return np.array(list(self))

    estimator.partial_fit(Nosy([[0.0], [1.0]]), [0, 1]).partial_fit([[0.0]], [0])
    assert refusals


def train_in_worker(backend):
    net, X, y = teamwork(backend, n_threads=None)
    return net.n_threads, trained(net, X, y)


@fresh
def test_joblibs_workers_keep_to_their_share_of_the_cores(compiled):
    import joblib

    os.environ.pop("OMP_NUM_THREADS", None)
    results = joblib.Parallel(2)(joblib.delayed(train_in_worker)(compiled) for _ in "ab")
    share = max(1, joblib.cpu_count() // 2)
    assert results == 2 * [(share, trained(*teamwork(compiled)))]


@fresh
def test_many_threads_at_once_from_a_cold_start(compiled):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: trained(*teamwork(compiled)), range(6)))) == 1
        net, X, _ = teamwork(compiled)
        expected, counts = net.forward(X), [1, 5, 100, 2048] * 10
        for rows, outputs in zip(
            counts, pool.map(net.forward, [X[:n] for n in counts]), strict=True
        ):
            assert np.array_equal(outputs, expected[:rows])


@linux
@fresh
def test_affinity_changes_the_threads_but_no_bit(compiled):
    expected = trained(*teamwork(compiled))
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    assert train_in_worker(compiled) == (1, expected)
    assert trained(*teamwork(compiled, n_threads=4)) == expected  # A team on one core.


@fresh
def test_the_gil_is_released_and_no_thread_lingers(compiled):
    net, X, y = teamwork(compiled)
    many, seen_half_done = np.broadcast_to(X[0], (50_000, 128)), False
    with ThreadPoolExecutor(1) as pool:
        for _ in range(100):
            out = np.full((len(many), 4), np.nan, np.float32)
            call = pool.submit(net.forward, many, out)
            while not call.done():
                seen_half_done |= not np.isnan(out[0, 0]) and np.isnan(out[-1, 0])
            if seen_half_done:
                break
    assert seen_half_done

    trained(net, X, y)
    assert threading.active_count() == 1
    time.sleep(0.2)  # For BLAS's threads, which spin for a while after NumPy starts them.
    used = time.process_time()
    time.sleep(0.1)
    assert time.process_time() - used < 0.03


@fresh
def test_a_failing_member_ends_the_call_and_frees_the_rest(compiled):
    net, X, y = teamwork(compiled)
    expected, run_together = trained(copy.deepcopy(net), X, y), calls.run_together
    crowding.Crowding.allow = lambda self, threads: threads
    for name in "fastnet", "MainThread":

        def run_or_fail(run, *rest, name=name):
            def member(job):
                if threading.current_thread().name == name:
                    raise MemoryError(name)
                run(job)

            run_together(member, *rest)

        calls.run_together = run_or_fail
        with pytest.raises(MemoryError, match=name):
            trained(net, X, y)
        assert threading.active_count() == 1
    calls.run_together = run_together
    assert trained(net, X, y) == expected


V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("memberships", "files", "threads"),
    [
        ("0::/\n", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/\n", {"cpu.max": "max 100000\n"}, 64),
        ("0::/a/b\n", {"a/cpu.max": "300000 100000\n", "a/b/cpu.max": "max 100000\n"}, 3),
        ("0::/a/b\n", {"a/cpu.max": "300000 100000\n", "a/b/cpu.max": "20000 100000\n"}, 1),
        ("2:cpu,cpuacct:/docker/1\n", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "400000\n"}, 4),
        ("2:cpu,cpuacct:/\n1:cpuset:/\n", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 64),
        (None, {}, 64),
    ],
)
def test_the_default_threads_honour_quotas(memberships, files, threads, monkeypatch, tmp_path):
    for name, text in (files | ({"memberships": memberships} if memberships else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(team, "CGROUPS", tmp_path)
    monkeypatch.setattr(team, "MEMBERSHIPS", tmp_path / "memberships")
    monkeypatch.setattr(team, "_quota", team._quota.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64), raising=False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert Network([2, 2]).n_threads == threads


def test_a_crowded_team_halves_and_grows_back(monkeypatch):
    crowd, now = crowding.Crowding(), 0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    for _ in range(200):  # Short calls spend much of their time waking threads.
        crowd.record(8, 0.0004, 0.0002)
    assert crowd.allow(8) == 8
    for threads in 8, 4:
        crowd.record(threads, 0.1, 0.05)
        assert crowd.allow(8) == threads // 2
    crowd.record(2, 0.1, 0)
    assert (crowd.allow(8), crowd.allow(1)) == (2, 1)
    now = 10
    assert crowd.allow(8) == 4
    crowd.record(4, 0.1, 0)
    assert crowd.allow(8) == 8


def test_a_team_that_changes_size_changes_no_bit(compiled, monkeypatch):
    expected, sizes = trained(*teamwork(compiled)), [2, 1, 3]
    monkeypatch.setattr(crowding.Crowding, "allow", lambda self, threads: sizes.pop(0))
    assert (trained(*teamwork(compiled)), sizes) == (expected, [])
