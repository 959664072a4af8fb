"""The training loop: history, callbacks, validation, stopping and continuing."""

import copy
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fastnet import SGD, Adam, DivergenceError, EarlyStopping, Every, Network

from .problems import bits, state

NOISY = {"batch_size": 16, "dropout": 0.2, "l2": 0.01}


@pytest.fixture
def net(backend):
    return Network([4, 16, 3], backend=backend)


def test_the_defaults_learn(net, blobs):
    history = net.fit(*blobs, epochs=60, batch_size=8)
    assert history.loss[-1] < history.loss[0] / 10
    assert (net.predict(blobs[0]) == blobs[1]).all()


def test_history_has_an_entry_for_each_epoch(net, blobs):
    history = net.fit(*blobs, epochs=3)
    assert history.rate == [1e-3] * 3
    assert len(history.loss) == len(history.seconds) == 3
    assert history.validation_loss == history.validation_accuracy == []
    assert history.best_epoch is None


def test_the_loss_is_a_mean_over_rows_even_with_a_short_batch(net, blobs):
    before = net.gradients(*blobs)[0]
    history = net.fit(*blobs, optimizer=SGD(1e-20), epochs=2, batch_size=88)
    assert history.loss == pytest.approx([before] * 2, rel=1e-6)


def test_validation_scores_the_end_of_each_epoch(net, blobs):
    (X, y), losses, accuracies = blobs, [], []
    X_val, y_val = X[:25] + 1, y[:25]

    def score(progress):
        losses.append(net.gradients(X_val, y_val)[0])
        accuracies.append(np.mean(net.predict(X_val) == y_val))

    history = net.fit(X, y, optimizer="sgd", validation=(X_val, y_val), callbacks=score)
    assert history.validation_loss == pytest.approx(losses, rel=1e-6)
    assert history.validation_accuracy == accuracies


def test_each_epoch_visits_every_row_once_in_a_new_order(backend):
    """Each row has a weight of its own, which moves only when the row is visited."""
    net, visits = Network([20, 1], loss="squared_error", backend=backend), []

    def note(progress):
        visits.extend(np.flatnonzero(net.weights[0]))
        net.parameters[:] = 0

    net.parameters[:] = 0
    for shuffle in True, True, False:
        options = {"shuffle": shuffle, "callbacks": Every(1, note)}
        net.fit(np.eye(20), np.ones(20), optimizer="sgd", epochs=1, batch_size=1, **options)
    first, second, unshuffled = np.reshape(visits, (3, 20)).tolist()
    assert sorted(first) == sorted(second) == unshuffled == list(range(20))
    assert unshuffled != first != second


def test_the_seed_decides_everything(backend, blobs):
    def trained(seed):
        net = Network([4, 16, 3], backend=backend, seed=seed)
        net.fit(*blobs, **NOISY)
        return bits(net.parameters)

    assert trained(1) == trained(1) != trained(2)
    assert trained(None) != trained(None)


def test_callbacks_run_when_due(net, blobs):
    calls = []

    def log(name):
        return lambda p: calls.append((name, p.epoch, p.step, len(p.history.loss), p.steps))

    net.fit(*blobs, epochs=2, batch_size=20, callbacks=[log("epoch"), Every(4, log("step"))])
    assert calls == [
        ("step", 1, 4, 0, 10),
        ("epoch", 1, 5, 1, 10),
        ("step", 2, 8, 1, 10),
        ("epoch", 2, 10, 2, 10),
    ]


def test_watching_changes_no_weight(net, blobs):
    twin = copy.deepcopy(net)
    watched = net.fit(*blobs, **NOISY, callbacks=Every(4, lambda p: net.forward(blobs[0])))
    assert watched.loss == pytest.approx(twin.fit(*blobs, **NOISY).loss, rel=1e-6)
    assert bits(net.parameters) == bits(twin.parameters)


def test_an_epoch_too_long_for_one_call(compiled, blobs):
    X, y = (array.repeat(200, axis=0) for array in blobs)
    net, twin = (Network([4, 16, 3], backend=compiled) for _ in "ab")
    options = NOISY | {"batch_size": 1, "epochs": 1, "schedule": "cosine"}
    paused = twin.fit(X, y, **options, callbacks=Every(100, id))
    assert net.fit(X, y, **options).loss == pytest.approx(paused.loss, rel=1e-5)
    assert bits(net.parameters) == bits(twin.parameters)


def test_a_callback_can_stop_the_fit(net, blobs):
    steps = []
    callbacks = [Every(7, lambda p: p.stop()), lambda p: steps.append(p.step)]
    assert len(net.fit(*blobs, batch_size=20, callbacks=callbacks).loss) == 2
    assert steps == [5, 7]


def test_ctrl_c_leaves_a_network_that_trains_on(net, blobs):
    twin = copy.deepcopy(net)
    with pytest.raises(KeyboardInterrupt):
        net.fit(*blobs, **NOISY, callbacks=lambda p: signal.raise_signal(signal.SIGINT))
    net.fit(*blobs, **NOISY, epochs=2)
    twin.fit(*blobs, **NOISY, epochs=3)
    assert bits(net.parameters) == bits(twin.parameters)


def test_a_fit_inside_a_fit_is_refused(net, blobs):
    with pytest.raises(RuntimeError, match="already being fitted"):
        net.fit(*blobs, callbacks=lambda p: net.fit(*blobs))


@pytest.mark.parametrize("again", [None, Adam(0.01)])
def test_a_second_fit_continues(again, net, blobs):
    twin = copy.deepcopy(net)
    net.fit(*blobs, **NOISY, optimizer=Adam(0.01), epochs=2)
    net.fit(*blobs, **NOISY, optimizer=again, epochs=3)
    twin.fit(*blobs, **NOISY, optimizer=Adam(0.01), epochs=5)
    assert bits(net.parameters) == bits(twin.parameters)


def test_a_different_optimizer_starts_afresh(net, blobs):
    twin = copy.deepcopy(net)
    net.fit(*blobs, optimizer=Adam(0.01))
    twin.parameters = net.parameters
    for network in net, twin:
        network.fit(*blobs, optimizer=Adam(0.02), shuffle=False)
    assert bits(net.parameters) == bits(twin.parameters)
    assert net.optimizer == Adam(0.02)


def test_early_stopping_returns_to_the_best_epoch(net, blobs):
    (X, y), twin = blobs, copy.deepcopy(net)
    validation = X, np.where(np.arange(90) < 20, (y + 1) % 3, y)  # Confidence soon costs.
    options = {"optimizer": Adam(0.01), "batch_size": 16}
    history = net.fit(X, y, **options, epochs=99, validation=validation, early_stopping=3)
    assert 1 < history.best_epoch == np.argmin(history.validation_loss) + 1
    assert len(history.loss) == history.best_epoch + 3
    twin.fit(X, y, **options, epochs=history.best_epoch)
    for network in net, twin:  # The optimizer's state goes back too.
        network.fit(X, y, **options, epochs=1)
    assert bits(net.parameters) == bits(twin.parameters)


def test_early_stopping_on_accuracy(net, blobs):
    stopping = EarlyStopping(8, monitor="accuracy")
    history = net.fit(*blobs, optimizer="sgd", epochs=99, validation=blobs, early_stopping=stopping)
    assert history.best_epoch == np.argmax(history.validation_accuracy) + 1
    assert len(history.loss) == history.best_epoch + 8


def test_gains_below_min_delta_do_not_count_but_are_kept(net, blobs):
    history = net.fit(*blobs, validation=blobs, early_stopping=EarlyStopping(2, min_delta=5))
    assert len(history.loss) == history.best_epoch == 3


@pytest.mark.parametrize("factor", [1e3, 1e38])
def test_divergence_names_the_epoch_and_undoes_it(factor, backend, dtype, blobs):
    X, y = blobs
    net = Network([4, 16, 1], loss="squared_error", dtype=dtype, backend=backend)
    twin, options = copy.deepcopy(net), {"optimizer": SGD(0.01, 0.5), "batch_size": 10}
    with pytest.raises(DivergenceError, match=r"diverged in epoch 3: .* learning rate"):
        net.fit(X, y, **options, schedule=lambda steps, *_: np.where(steps < 18, 1, factor))
    net.fit(X, y, **options, epochs=1)
    twin.fit(X, y, **options, epochs=3)
    assert bits(net.parameters) == bits(twin.parameters)


@pytest.mark.parametrize("earlier_fits", [0, 1])
def test_divergence_in_the_first_epoch_changes_nothing(earlier_fits, net, blobs):
    for _ in range(earlier_fits):
        net.fit(*blobs)
    before = state(net)
    with pytest.raises(DivergenceError, match="epoch 1"):
        net.fit(*blobs, optimizer=SGD(1e20), batch_size=10)
    assert state(net) == before


def test_large_targets_are_not_divergence(backend, blobs):
    net = Network([4, 1], loss="squared_error", backend=backend)
    history = net.fit(blobs[0], 1e9 * blobs[1], optimizer=SGD(0.05))
    assert history.loss[-1] < history.loss[0] / 2


@pytest.mark.parametrize("input_type", ["float32", "uint8"])
def test_fit_makes_no_copy_of_its_inputs(input_type, backend):
    X, y = np.ones((20_000, 400), input_type), np.arange(20_000) % 2
    net = Network([400, 2], backend=backend)
    net.fit(X[:2], y[:2])  # Loads the loops.
    tracemalloc.start()
    try:
        net.fit(X, y, epochs=1)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 4
    finally:
        tracemalloc.stop()


def test_threads_can_share_a_network(net):
    batches = np.random.default_rng(0).random((40, 2000, 4))
    with ThreadPoolExecutor(4) as pool:
        assert bits(list(pool.map(net.forward, batches))) == bits(list(map(net.forward, batches)))
