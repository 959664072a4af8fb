"""Run a test's body in a new interpreter, where it must succeed and print nothing."""

import functools
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastnet

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals or POSIX files")
linux = pytest.mark.skipif(sys.platform != "linux", reason="needs affinity or /proc")

CALL = """
import importlib, pickle, sys
folder, module, name, arguments = pickle.load(sys.stdin.buffer)
sys.path.insert(0, folder)
getattr(importlib.import_module(module), name).__wrapped__(**arguments)
"""


def python(code, given=None, **environment):
    """Run code, with `given` pickled on its standard input, and return what it printed."""
    run = subprocess.run(
        [sys.executable, "-c", code],
        input=pickle.dumps(given),
        env=os.environ | environment,
        capture_output=True,
        timeout=900,
    )
    assert (run.returncode, run.stderr) == (0, b""), run.stderr.decode()
    return run.stdout.decode()


def fresh(test):
    @functools.wraps(test)
    def run(**fixtures):
        folder = str(Path(__file__).parents[1])
        assert python(CALL, (folder, test.__module__, test.__name__, fixtures)) == ""

    return run


def teamwork(backend, n_threads=2):
    """Return a network and data that are large enough for a team of threads."""
    X = np.random.default_rng(0).standard_normal((2048, 128), np.float32)
    net = fastnet.Network([128, 256, 4], backend=backend, n_threads=n_threads)
    return net, X, X[:, :4].argmax(axis=1)


def trained(net, X, y):
    net.fit(X, y, epochs=2, batch_size=256, dropout=0.1)
    return net.parameters.tobytes()
