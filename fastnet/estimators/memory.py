"""What training remembers between calls, so that a later call carries on from an earlier one."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from sklearn.utils import check_random_state

from fastnet.architecture import Array


@dataclass(eq=False)
class Memory:
    seed: int | None = None
    generator: np.random.RandomState | None = None  # Made from `seed`.

    rows: int = 0  # In the data that the next three describe.
    held_out: Array | None = None  # The validation rows.
    validation_fraction: float | None = None
    order: Array | None = None  # The other rows, as last visited. Kept only under warm_start.

    stalled: int = 0  # Epochs in a row without a gain.
    slowdowns: int = 0  # Times that the adaptive schedule has cut `rate`.
    rate: float = 0.0
    # When max_iter cuts early stopping short: the best parameters, then the latest.
    paused: Array | None = None

    def random(self, random_state: object) -> np.random.RandomState:
        """Return the generator. A seed makes one, which then lasts until the seed changes."""
        if not isinstance(random_state, Integral):
            return check_random_state(random_state)
        if self.generator is None or self.seed != random_state:
            self.seed, self.generator = int(random_state), np.random.RandomState(int(random_state))
        return self.generator
