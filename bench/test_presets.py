"""The presets of `fastnet train mnist`: their accuracy, and their time beside PyTorch's."""

import json
import statistics
from dataclasses import replace

import numpy as np
import pytest

import fastnet
from fastnet import cli
from fastnet.cli.recipes import RECIPES
from fastnet.io import load_mnist
from fastnet.schedules import as_schedule

PRESETS = RECIPES["mnist"].presets
TARGETS = {"fast": 0.983, "accurate": 0.99, "best": 0.9945}
TIMED_EPOCHS = {"best": 8}  # The others are timed whole.
WARPED_BATCHES = 4  # At once, to spare PyTorch some calls.


def new_network(settings):
    return fastnet.Network([784, *settings.hidden, 10], input_scale=1 / 255)


def fastnet_run(settings, data):
    network = new_network(settings)
    return lambda: network.fit(data.X_train, data.y_train, **settings.fit_options()).loss[-1]


def import_torch():
    torch = pytest.importorskip("torch")
    torch.set_flush_denormal(True)  # Before its threads start, so that they inherit it.
    return torch


def pytorch_warp(torch, distortion):
    """Return a function that applies fastnet's warps, by one product and one grid_sample."""
    down, across = distortion.profiles("float32")
    basis = torch.from_numpy(np.einsum("iy,jx->ijyx", down, across).reshape(-1, 784))

    def warp(images, warps):
        terms = torch.from_numpy(warps).flatten(2).flip(1) / 13.5  # x then y, from -1 to 1.
        terms[:, :, 0] -= 1
        grid = (terms @ basis).view(-1, 2, 28, 28).permute(0, 2, 3, 1)
        return torch.nn.functional.grid_sample(
            images.view(-1, 1, 28, 28), grid, padding_mode="border", align_corners=True
        ).view(-1, 784)

    return warp


def pytorch_run(settings, data):
    """The same weights, schedule and warps, with fused AdamW and the inputs already in float32."""
    torch = import_torch()
    torch.manual_seed(0)
    network, distortion, size = new_network(settings), settings.distortion, settings.batch_size
    weights = [torch.tensor(array.T.copy(), requires_grad=True) for array in network.weights]
    biases = [torch.tensor(array, requires_grad=True) for array in network.biases]
    groups = [{"params": weights}, {"params": biases, "weight_decay": 0}]
    optimizer = torch.optim.AdamW(groups, weight_decay=settings.weight_decay, fused=True)
    X, y = torch.tensor(data.X_train) * data.input_scale, torch.tensor(data.y_train).long()
    steps = -(-len(y) // size)
    factors = as_schedule(settings.schedule)(
        np.arange(steps * settings.epochs), steps, settings.epochs
    )
    rates = iter((settings.learning_rate * factors).tolist())
    warp = distortion and pytorch_warp(torch, distortion)

    def batches(epoch):
        warps = distortion and distortion.warps(0, epoch, 0, len(y), "float32")
        block = size * WARPED_BATCHES
        for index, rows in enumerate(torch.randperm(len(y)).split(block)):
            images = X.index_select(0, rows)
            if distortion:
                images = warp(images, warps[index * block : (index + 1) * block])
            yield from zip(images.split(size), y.index_select(0, rows).split(size), strict=True)

    def step(values, labels):
        for index, layer in enumerate(zip(weights, biases, strict=True)):
            values = torch.nn.functional.linear(values.relu_() if index else values, *layer)
        loss = torch.nn.functional.cross_entropy(
            values, labels, label_smoothing=settings.label_smoothing
        )
        optimizer.zero_grad()
        loss.backward()
        optimizer.param_groups[0]["lr"] = optimizer.param_groups[1]["lr"] = next(rates)
        optimizer.step()
        return loss.item()

    def run():
        for epoch in range(settings.epochs):
            loss = statistics.fmean(step(*batch) for batch in batches(epoch))
        return loss

    return run


def test_pytorch_warps_as_fastnet_does():
    torch, distortion = import_torch(), PRESETS["best"].distortion
    images = np.random.default_rng(0).random((8, 784), np.float32)
    warps = distortion.warps(0, 0, 0, 8, "float32")
    theirs = pytorch_warp(torch, distortion)(torch.from_numpy(images), warps)
    np.testing.assert_allclose(theirs.numpy(), distortion.resample(images, warps), atol=1e-4)


@pytest.mark.parametrize("prepare", [fastnet_run, pytorch_run], ids=["fastnet", "pytorch"])
@pytest.mark.parametrize("preset", PRESETS)
def test_time(benchmark, preset, prepare):
    whole, data = PRESETS[preset], load_mnist()
    settings = replace(whole, epochs=TIMED_EPOCHS.get(preset, whole.epochs))
    few = data._replace(X_train=data.X_train[:5000], y_train=data.y_train[:5000])
    prepare(replace(whole, epochs=1), few)()  # Warm up.
    benchmark.group = f"{preset}, {settings.epochs} of its {whole.epochs} epochs"
    loss = benchmark.extra_info["loss"] = benchmark.pedantic(prepare(settings, data), rounds=1)
    assert loss < 0.65  # Label smoothing alone accounts for 0.5.


@pytest.mark.parametrize("preset", PRESETS)
def test_accuracy(preset, capsys):
    scores = []
    for seed in range(3):
        with pytest.raises(SystemExit):
            cli.main(["train", "mnist", "--preset", preset, "--seed", str(seed), "--json"])
        scores.append(json.loads(capsys.readouterr().out)["test_accuracy"])
    with capsys.disabled():
        print(f"\n{preset}: {statistics.fmean(scores):.2%}, the mean of {scores}")
    assert statistics.fmean(scores) >= TARGETS[preset]
