"""A policy network inside a jitted simulation: it learns to park a cart at the origin."""

import numba
import numpy as np

import fastnet
from fastnet import jit


@numba.njit
def mean_distance(policy, starts):
    """Drive a cart from each start, with no Python in the loop."""
    state, force, total = np.empty(2, np.float32), np.empty(1, np.float32), 0.0
    for start in starts:
        state[0], state[1] = start, 0  # Position and speed.
        for _ in range(100):
            policy.forward(state, force)
            state[1] += 0.1 * min(max(force[0], -1), 1)
            state[0] += 0.1 * state[1]
        total += abs(state[0])
    return total / len(starts)


net = fastnet.Network([2, 8, 1], "tanh", output="identity")
policy, starts = jit.Predictor(net), np.linspace(-2, 2, 8)
random = np.random.default_rng(0)
first = best = mean_distance(policy, starts)
for _ in range(500):  # Keep each random change that helps. The policy sees the live weights.
    kept = net.parameters.copy()
    net.parameters += random.normal(0, 0.1, kept.shape)
    if (distance := mean_distance(policy, starts)) < best:
        best = distance
    else:
        net.parameters = kept
print(f"The carts stopped {first:.3f} from the origin, and now stop {best:.3f} from it.")
