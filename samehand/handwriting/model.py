"""The model: everything fitted that turns outlines into tokens and signatures."""

import hashlib
import io
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import resources
from typing import Self

import numpy as np
from numpy.typing import NDArray

from samehand.errors import ArchiveError
from samehand.handwriting.clusters import Vocabulary
from samehand.handwriting.description import Description
from samehand.handwriting.graphemes import cut_graphemes
from samehand.handwriting.outlines import Outlines
from samehand.handwriting.paths import smooth_paths
from samehand.handwriting.signature import Encoder, Projection
from samehand.handwriting.tokens import LEVELS

MODEL_FORMAT = 1


@dataclass(frozen=True, eq=False)
class Model:
    id: str
    vocabularies: dict[str, Vocabulary]
    encoder: Encoder
    projection: Projection

    @classmethod
    def of(cls, vocabularies, encoder, projection) -> Self:
        return cls.from_bytes(cls("", vocabularies, encoder, projection).to_bytes())

    def describe(self, outlines: Outlines, *, earlier: Description | None = None) -> Description:
        graphemes = cut_graphemes(outlines)
        tokens = {level: self.vocabularies[level].assign(graphemes[level].shapes) for level in LEVELS}
        pooled = earlier.pooled if earlier else self.encoder.pool(smooth_paths(outlines))[None]
        regions = np.array([[0, 0, outlines.width, outlines.height]], np.int32)
        return Description(tokens, regions, pooled, self.projection.short(pooled), outlines.amount)

    def signatures(self, pooled: NDArray[np.int8]) -> NDArray[np.float32]:
        return self.projection.signatures(pooled)

    def to_bytes(self) -> bytes:
        arrays = {level: v.arrays()["centres"] for level, v in self.vocabularies.items()} | vars(self.projection)
        arrays |= {f"basis{i}": a for i, a in enumerate(self.encoder.bases)}
        arrays |= {f"centres{i}": a for i, a in enumerate(self.encoder.centres)}
        np.savez(file := io.BytesIO(), format=MODEL_FORMAT, **{k: a.astype(np.float16) for k, a in arrays.items()})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        a = {k: v.astype(np.float32) for k, v in np.load(io.BytesIO(data)).items()}
        return cls(
            hashlib.sha256(data).hexdigest()[:12],
            {level: Vocabulary(a[level]) for level in LEVELS},
            Encoder([a[f"basis{i}"] for i in range(3)], [a[f"centres{i}"] for i in range(3)]),
            Projection(a["mean"], a["directions"], a["damping"], a["shortening"]),
        )

    @staticmethod
    @cache
    def starter() -> "Model":
        return Model.from_bytes(resources.files(__package__).joinpath("starter.npz").read_bytes())
