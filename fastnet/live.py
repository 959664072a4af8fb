"""A list of views through which users read and edit a model's parameters."""

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from numpy.typing import ArrayLike

from fastnet import data
from fastnet.architecture import Array


class LiveArrays(list[Array]):
    """One array for each layer. Assigning to an item copies the values into the model."""

    def __init__(self, name: str, views: Iterable[Array]) -> None:
        super().__init__(views)
        self._name = name

    def __setitem__(self, index: Any, value: Any) -> None:
        layers = range(len(self))[index]
        if isinstance(layers, int):
            self._assign([layers], [value])
        else:
            self._assign(layers, list(value))

    def _assign(self, layers: Sequence[int], arrays: Sequence[ArrayLike]) -> None:
        if len(arrays) != len(layers):
            raise ValueError(f"{self._name} needs {len(layers)} arrays; got {len(arrays)}")
        # Check them all before changing any, and copy in case they are views of each other.
        checked = [
            data.reals(f"{self._name}[{i}]", array, self[i].shape, self[i].dtype).copy()
            for i, array in zip(layers, arrays, strict=True)
        ]
        for i, array in zip(layers, checked, strict=True):
            self[i][...] = array

    def __reduce__(self) -> tuple[type, tuple[list[Array]]]:
        return list, (list(self),)

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError(f"{self._name} has one array for each layer; they cannot be rearranged")

    append = extend = insert = pop = remove = clear = reverse = sort = __delitem__ = _refuse
