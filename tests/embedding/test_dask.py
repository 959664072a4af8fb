"""Two worker processes on loopback, with different backends; and models on other machines."""

import os
import pickle
import sys

import numpy as np
import pytest

import fastnet
from fastnet.backends import why_missing

from .fresh import fresh, python, teamwork


@pytest.mark.skipif(bool(why_missing("cython") or why_missing("numba")), reason="needs both")
@fresh
def test_a_cluster_gives_the_local_results(tmp_path):
    import logging

    import dask.array
    import joblib
    from distributed import Client, LocalCluster
    from sklearn.model_selection import GridSearchCV, cross_val_score

    net, X, y = teamwork("auto", n_threads=None)
    net.fit(X, y, epochs=1)
    estimator = fastnet.MLPClassifier(8, max_iter=50, tol=0.05, n_iter_no_change=1, random_state=0)
    grid = {"alpha": [1e-4, 10], "learning_rate_init": [0.003, 0.03]}

    def scores():
        search = GridSearchCV(estimator, grid, cv=3, n_jobs=-1).fit(X, y)
        return [
            *search.cv_results_["mean_test_score"],
            *cross_val_score(estimator, X, y, n_jobs=-1),
        ]

    with joblib.parallel_config("sequential"):
        expected = scores()
    assert len(set(expected)) > 4

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
        silence_logs=logging.CRITICAL,
    )
    with cluster, Client(cluster) as client:
        workers = dict(zip(client.nthreads(), ["cython", "numba"], strict=True))
        for worker, name in workers.items():
            client.run(lambda name=name: os.environ.update(FASTNET_BACKEND=name), workers=[worker])
        assert client.run(lambda: net.backend) == workers

        with joblib.parallel_config("dask"):
            assert scores() == expected
        assert all(client.run(lambda: "fastnet.estimators" in sys.modules).values())

        blocks = dask.array.from_array(X, chunks=(300, -1))
        outputs = blocks.map_blocks(net.forward, chunks=(blocks.chunks[0], 4), dtype=net.dtype)
        assert np.array_equal(outputs.compute(), net.forward(X))
        labels = blocks.map_blocks(net.predict, drop_axis=1, dtype=net.classes.dtype)
        assert np.array_equal(labels.compute(), net.predict(X))


ELSEWHERE = """
import pickle, sys, numpy
net, X, y, expected = pickle.load(sys.stdin.buffer)
net.fit(X, y, epochs=1)
numpy.testing.assert_allclose(net.forward(X), expected, atol=1e-3)
print(net.backend, net._backend.instruction_set, net.n_threads)
"""


def test_a_model_trains_on_under_an_older_processor(compiled):
    net, X, y = teamwork(compiled, n_threads=None)
    net.fit(X, y, epochs=1)
    sent = pickle.loads(pickle.dumps(net))
    net.fit(X, y, epochs=1)
    older = {"FASTNET_INSTRUCTION_SET": "baseline", "OMP_NUM_THREADS": "1"}
    if net._backend.instruction_set != "baseline":
        older |= {"NUMBA_CPU_NAME": "x86-64", "NUMBA_CPU_FEATURES": ""}
    assert python(ELSEWHERE, (sent, X, y, net.forward(X)), **older) == f"{compiled} baseline 1\n"


def test_a_model_arrives_where_its_backend_is_missing(compiled, monkeypatch):
    def missing():
        raise fastnet.BackendError("it was not built")

    net, X, _ = teamwork(compiled)
    stored = pickle.dumps(net)
    monkeypatch.setitem(fastnet.backends.BACKENDS, compiled, missing)
    monkeypatch.setenv("FASTNET_BACKEND", "numpy")
    with pytest.warns(RuntimeWarning, match="backend='auto', because it was not built"):
        arrived = pickle.loads(stored)
    assert arrived.backend == "numpy"
    np.testing.assert_allclose(arrived.forward(X), net.forward(X), atol=1e-5)
