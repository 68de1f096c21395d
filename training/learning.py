"""What the two networks' training has in common. Only training needs PyTorch."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch

from samehand.handwriting.outlines import Outlines
from samehand.handwriting.signature.network import Network
from samehand.handwriting.signature.paths import Paths, smooth_paths


def perceptron(*widths: int) -> torch.nn.Sequential:
    """Batch normalisation follows each hidden layer; `exported` folds it away."""
    layers: list[torch.nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [torch.nn.Linear(inputs, outputs), torch.nn.BatchNorm1d(outputs), torch.nn.ReLU()]
    return torch.nn.Sequential(*layers[:-2])


def exported(net: torch.nn.Sequential) -> Network:
    net.eval()
    layers = []
    for linear, following in pairwise([*net, None]):
        if isinstance(linear, torch.nn.Linear):
            fused = torch.nn.utils.fuse_linear_bn_eval(linear, following) if following else linear
            layers.append(torch.vstack([fused.weight.T, fused.bias]).detach().numpy())
    return Network(layers)


def descend(parameters: Iterable[torch.Tensor], loss: Callable[[], torch.Tensor], *, steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(parameters, rate, weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps, pct_start=0.1)
    recent = []
    for step in range(1, steps + 1):
        with torch.autocast("cpu", torch.bfloat16):
            value = loss()
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        schedule.step()
        recent.append(value.item())
        if step % (steps // 10) == 0:
            print(f"step {step} of {steps}: loss {np.mean(recent[-steps // 10 :]):.3f}", flush=True)


def warped_paths(outlines: Outlines, warp: np.ndarray, *, size_error: float = 1.0) -> Paths:
    """The paths of a page whose size was misjudged, under a 2×2 map that keeps areas and handedness."""
    paths = smooth_paths(replace(outlines, size=outlines.size * size_error))
    return Paths(paths.points @ warp.T.astype(np.float32), paths.starts)
