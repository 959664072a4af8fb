"""The networks that judge glyphs: the shipped one, or a user's."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from fastnet.architecture import Array
from fastnet.loading import load
from fastnet.model import Model
from fastnet.network import Network
from fastnet.reading.digits.glyphs import SIDE

SHIPPED = Path(__file__).with_name("digits.safetensors")
ModelSource = Network | str | os.PathLike[str] | None


@cache
def shipped() -> Network:
    return load(SHIPPED)


def open_model(source: ModelSource) -> Network:
    """Return a network with a unit for each digit, and perhaps one more for other marks."""
    if source is None:
        return shipped()
    is_path = isinstance(source, str | os.PathLike)
    network = load(source) if isinstance(source, str | os.PathLike) else source
    if not (
        isinstance(network, Network)
        and network.sizes[0] == SIDE**2
        and network.sizes[-1] in (10, 11)
        and network.output in ("softmax", "sigmoid")
        and (network.classes is None or list(map(str, network.classes[:10])) == list("0123456789"))
    ):
        raise ValueError(
            f"{source if is_path else 'the model'} cannot read digits: that takes a Network that "
            f"classifies 28x28 images as 0 to 9, such as `fastnet train mnist` saves"
        )
    return network


def inputs(network: Network, glyphs: Array) -> Array:
    """Return glyphs as rows that will run from 0 to 1 once the network has scaled them."""
    return glyphs.reshape(-1, SIDE**2).astype(np.float32) / (255 * network.input_scale)


def chances(network: Network, glyphs: Array) -> Array:
    return network.forward(inputs(network, glyphs))


def without_optimizer(network: Network) -> Network:
    """Return a copy that predicts digits. It has the weights alone: a third of the file."""
    architecture = network._model.architecture
    model = Model(architecture, architecture.allocate(), 0, np.arange(network.sizes[-1]))
    model.parameters[:] = network.parameters
    return Network._holding(model, "auto", None)
