"""A loss of your own, through backward: the pinball loss makes a network predict a quantile."""

import numpy as np

import fastnet

QUANTILE = 0.9
random = np.random.default_rng(0)


def sample(rows):
    x = random.uniform(-1, 1, (rows, 1))
    return x, np.sin(3 * x) + random.normal(0, 0.1 + 0.3 * np.abs(x))


net = fastnet.Network([1, 32, 1], "tanh", output="identity")
for rate in np.linspace(0.2, 0, 3000):
    x, y = sample(128)
    slope = np.where(y > net.forward(x), -QUANTILE, 1 - QUANTILE)  # Of the loss, by the output.
    weight_grads, bias_grads, _ = net.backward(x, slope / len(x))
    for array, gradient in zip(net.weights + net.biases, weight_grads + bias_grads, strict=True):
        array -= rate * gradient

x, y = sample(10_000)
covered = np.mean(y < net.forward(x))
print(f"{covered:.1%} of new values lie below the predicted {QUANTILE:.0%} quantile.")
