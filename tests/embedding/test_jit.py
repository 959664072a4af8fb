"""A jitted function gets the bits that Python does, and the same protection from bad input."""

import copy
import gc
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastnet import SGD, Adam, AdamW, BackendError, DivergenceError, Network
from fastnet.backends import plan

from .fresh import python

numba = pytest.importorskip("numba")
jit = pytest.importorskip("fastnet.jit")

X = np.random.default_rng(0).standard_normal((300, 5), np.float32)
LABELS = X[:, :3].argmax(axis=1)


@numba.njit(nogil=True)
def forward_rows(network, X, out):
    for row in range(len(X)):
        network.forward(X[row], out=out[row])
    return out


@numba.njit
def train(learner, X, y, batch_size):
    total = 0.0
    for start in range(0, len(X), batch_size):
        total += learner.step(X[start : start + batch_size], y[start : start + batch_size])
    return total


def empty(rows=300):
    return np.empty((rows, 3), np.float32)


def test_forward_matches_python_and_sees_edits(compiled):
    net = Network([5, 40, 3], input_scale=0.5, backend=compiled)
    predictor = jit.Predictor(net)
    for _ in range(2):
        expected = net.forward(X)
        assert np.array_equal(forward_rows(predictor, X, empty()), expected)
        for rows in 0, 1, 3, 23, 70, 300:
            assert np.array_equal(predictor.forward(X[:rows]), expected[:rows])
        net.weights[0] = -net.weights[0]


def test_other_types_of_input_and_network():
    net = Network([5, 7, 3], dtype="float64")
    predictor, pixels = jit.Predictor(net), np.arange(50, dtype=np.uint8).reshape(10, 5)
    for inputs in pixels, np.asfortranarray(pixels, np.int32):
        assert np.array_equal(predictor.forward(inputs), net.forward(pixels))


def test_a_predictor_outlives_its_network_and_threads_can_share_it(compiled):
    net = Network([5, 41, 3], backend=compiled)
    predictor, many = jit.Predictor(net), np.tile(X, (30, 1))
    expected = net.forward(many)
    del net
    plan.plan_inference.cache_clear()
    gc.collect()
    Network([5, 99, 3], backend=compiled).forward(X)  # It would reuse any memory that was freed.
    with ThreadPoolExecutor(4) as pool:
        for out in pool.map(lambda _: forward_rows(predictor, many, empty(len(many))), range(8)):
            assert np.array_equal(out, expected)


@pytest.mark.parametrize("batch_size", [1, 32, 256])
@pytest.mark.parametrize("optimizer", [SGD(0.01), SGD(0.01, 0.5), AdamW(0.01, 0.5, 0.6)], ids=repr)
def test_steps_match_fit(optimizer, batch_size, compiled):
    net, y = Network([5, 40, 3], backend=compiled), 10 * LABELS + 1
    net.fit(X, y, optimizer=optimizer, epochs=1)
    twin, options = copy.deepcopy(net), {"batch_size": batch_size, "l2": 0.01, "dropout": 0.2}
    learner = jit.Learner(net, **options)
    for _ in range(2):  # Each continues from the other.
        train(learner, X, y, batch_size)
        for network in twin, twin, net:
            network.fit(X, y, epochs=1, shuffle=False, **options)
        assert np.array_equal(net.parameters, twin.parameters)


def test_single_rows_targets_and_the_loss():
    @numba.njit
    def step_and_look(learner, x, y):
        return learner.step(x, y), learner.forward(x)

    for net, y in (Network([5, 3]), 2.0), (Network([5, 1], output="identity"), -0.3):
        twin = copy.deepcopy(net)
        loss, outputs = step_and_look(jit.Learner(net, Adam(0.1)), X[0], y)
        assert [loss] == twin.fit(X[:1], [y], optimizer=Adam(0.1), epochs=1).loss
        assert np.array_equal(outputs, twin.forward(X[0]))


def with_value(array, value):
    array = array.copy()
    array.flat[-1] = value
    return array


def test_bad_input_is_refused_and_changes_nothing():
    net, targets = Network([5, 3]), np.eye(3, dtype=np.float32)[LABELS[:4]]
    learner, predictor, x = jit.Learner(net, SGD(1e30), batch_size=4), jit.Predictor(net), X[:4]
    before = pickle.dumps(net)
    for inputs, y, message in [
        (x[:, :4].copy(), LABELS[:4], "a value for each of the network's inputs"),
        (X[:5], LABELS[:5], "at most the Learner's batch_size"),
        (X[:0], LABELS[:0], "at least one row"),
        (with_value(x, np.inf), LABELS[:4], "X contains NaN, infinity"),
        (x, LABELS[:3], "y must have a label"),
        (x, with_value(LABELS[:4], 3), "not among the network's classes"),
        (x, with_value(LABELS[:4], -1), "not among the network's classes"),
        (x, targets.reshape(3, 4), "a target for each output"),
        (x, with_value(targets, np.nan), "y contains NaN"),
        (x, with_value(targets, 2), "from 0 to 1 for cross-entropy"),
    ]:
        with pytest.raises(ValueError, match=message):
            learner.step(inputs, y)
    with pytest.raises(DivergenceError, match="was not taken"):
        learner.step(x * np.float32(1e30), targets[::-1].copy())
    assert pickle.dumps(net) == before

    memory = np.ones(20, np.float32)
    for inputs, out, message in [
        (with_value(x, np.nan), empty(4), "X contains NaN"),
        (x[:, :4].copy(), empty(4), "a value for each of the network's inputs"),
        (x, empty(3), "a row of outputs for each row of X"),
        (memory.reshape(4, 5), memory[8:].reshape(4, 3), "must not share memory"),
    ]:
        with pytest.raises(ValueError, match=message):
            predictor.forward(inputs, out)
    with pytest.raises(numba.TypingError, match="out must be a writable array of float32"):
        predictor.forward(x, np.empty((4, 3)))


def test_misuse_is_explained():
    predictor = jit.Predictor(Network([5, 3]))
    with pytest.raises(numba.TypingError, match="as an argument; it cannot be a global"):
        numba.njit(lambda: predictor.forward(X[0]))()
    with pytest.raises(TypeError, match="copy the Network"):
        pickle.dumps(predictor)
    with pytest.raises(BackendError, match="'cython' or 'numba'"):
        jit.Predictor(Network([5, 3], backend="numpy"))
    with pytest.raises(ValueError, match="beta2 of at most"):
        jit.Learner(Network([5, 3]), Adam(beta2=1 - 1e-9))


def test_without_numba_it_says_what_to_install():
    code = "import sys; sys.modules['numba'] = None\ntry: import fastnet.jit\n"
    assert "jit extra" in python(code + "except ImportError as error: print(error)")
