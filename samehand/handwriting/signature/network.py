"""A small perceptron, which reads one neighbourhood at a time."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Network:
    layers: list[NDArray[np.float32]]  # each (inputs + 1, outputs): the last row is the bias

    def __call__(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        for depth, layer in enumerate(self.layers):
            rows = (np.maximum(rows, 0, out=rows) if depth else rows) @ layer[:-1]
            rows += layer[-1]
        return rows

    def arrays(self) -> dict[str, NDArray[np.float32]]:
        return {f"layer{depth}": layer for depth, layer in enumerate(self.layers)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[np.floating]]) -> Self:
        return cls([arrays[name].astype(np.float32) for name in sorted(arrays) if name.startswith("layer")])
