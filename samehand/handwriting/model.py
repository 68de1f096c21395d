"""The model: everything fitted that turns outlines into tokens and signatures."""

import hashlib
import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from samehand.errors import ArchiveError
from samehand.handwriting.description import Description
from samehand.handwriting.graphemes.clusters import Vocabulary
from samehand.handwriting.graphemes.cutting import cut_graphemes
from samehand.handwriting.graphemes.tokens import LEVELS
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.parts import find_hands
from samehand.handwriting.signature.encoder import Encoder
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import smooth_paths
from samehand.handwriting.signature.projection import Projection

# Format 1 has no anchors, and its projections damp their strongest directions. It is read as it is.
MODEL_FORMAT = 2

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Model:
    id: str  # a digest of its arrays
    vocabularies: dict[str, Vocabulary]  # by level
    encoder: Encoder  # the same in every adaptation
    projection: Projection

    @classmethod
    def of(cls, vocabularies: dict[str, Vocabulary], encoder: Encoder, projection: Projection) -> Self:
        """Rounded as it will be stored, so that it gives the same results before and after."""
        return cls.from_bytes(cls("", vocabularies, encoder, projection).to_bytes())

    @staticmethod
    @cache
    def starter() -> "Model":
        return Model.from_bytes(resources.files("samehand.handwriting").joinpath("starter.npz").read_bytes())

    def describe(self, outlines: Outlines, *, earlier: Description | None = None) -> Description:
        """`earlier` is the page under another adaptation of this model, and spares pooling it again."""
        graphemes = cut_graphemes(outlines)
        tokens = {level: self.vocabularies[level].assign(graphemes[level].shapes) for level in LEVELS}
        regions, pooled = (earlier.regions, earlier.pooled) if earlier else self._pool(outlines)
        return Description(tokens, regions, pooled, *self.projection.shortened(pooled), outlines.amount)

    def signatures(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        return self.projection.signatures(pooled)

    def _pool(self, outlines: Outlines) -> tuple[NDArray[np.int32], NDArray[np.int8]]:
        """Regions and pooled vectors: the whole page's, then each hand's if it has several."""
        paths = smooth_paths(outlines)
        reading = self.encoder.read(paths)
        hands = find_hands(outlines, paths, reading, self.encoder)
        regions = [(0, 0, outlines.width, outlines.height), *(hand.writing.extent() for hand in hands)]
        return np.array(regions, np.int32), np.stack([self.encoder.pool(reading), *(hand.pooled for hand in hands)])

    def to_bytes(self) -> bytes:
        encoder, projection = self.encoder, self.projection
        groups: dict[str, Arrays] = {level: vocabulary.arrays() for level, vocabulary in self.vocabularies.items()}
        groups["network"], groups["reduction"] = encoder.network.arrays(), encoder.reduction.arrays()
        groups["encoder"] = {name: getattr(encoder, name) for name in ("cells", "centres", "mean", "gains", "style")}
        groups["projection"] = projection.arrays()
        arrays: dict[str, Any] = {
            f"{group}.{name}": array.astype(np.float16) if array.dtype.kind == "f" else array
            for group, members in groups.items()
            for name, array in members.items()
        }
        np.savez(file := io.BytesIO(), format=np.int64(MODEL_FORMAT), **arrays)
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        stored = dict(np.load(io.BytesIO(data)))
        if (format_ := stored.pop("format")) > MODEL_FORMAT:
            raise ArchiveError(f"The archive's model has format {format_}. Upgrade samehand to read it.")

        def group(prefix: str) -> Arrays:
            arrays = {name.partition(".")[2]: stored[name] for name in stored if name.startswith(f"{prefix}.")}
            return {name: a.astype(np.float32) if a.dtype.kind == "f" else a for name, a in arrays.items()}

        network, reduction = Network.from_arrays(group("network")), Network.from_arrays(group("reduction"))
        return cls(
            _digest(stored),
            {level: Vocabulary.from_arrays(group(level)) for level in LEVELS},
            Encoder(network=network, reduction=reduction, **group("encoder")),
            Projection.from_arrays(group("projection")),
        )


def _digest(arrays: Arrays) -> str:
    """Not of the file that holds them: each Python writes a ZIP file with other bytes."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()[:12]
