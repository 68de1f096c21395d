"""Rebuild ink/classifier.npz and starter.npz in samehand/handwriting, from generated pages and two public sets.

    uv run --with torch python -m training.starter SETS

SETS holds the folders `csafe` and `historical`, each with a labels.csv of `file,writer`. NOTICE credits them.
Then run training.reference.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from samehand import handwriting
from samehand.handwriting.ink.classifier import handwriting_of
from training.classifier import train_classifier
from training.codebooks import fit_model
from training.corpus import load_corpus
from training.encoder import KIND_SHARES, train_network

FOLDER = Path(handwriting.__file__).parent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir()) / "samehand-training")
    options = parser.parse_args()
    torch.set_num_threads(1)  # so that sums are taken in the same order on every machine

    sheets = load_corpus(options.sets, options.cache)
    layers = train_classifier(sheets).arrays()
    np.savez(FOLDER / "ink" / "classifier.npz", **{name: layer.astype(np.float16) for name, layer in layers.items()})
    written = [
        replace(sheet, scans=[handwriting_of(marks).writing for marks in sheet.scans])
        for sheet in sheets
        if sheet.kind in KIND_SHARES
    ]
    (FOLDER / "starter.npz").write_bytes(fit_model(written, *train_network(written)).to_bytes())


if __name__ == "__main__":
    main()
