"""The baseline: the descriptor step of RootSIFT + VLAD writer retrieval, which is nearly all of its time."""

import json
import sys
import time
from collections.abc import Callable

import cv2


def decode(path: str) -> cv2.typing.MatLike:
    return cv2.imread(path, cv2.IMREAD_GRAYSCALE)


def describe(path: str) -> None:
    _, binary = cv2.threshold(decode(path), 0, 255, cv2.THRESH_BINARY + cv2.THRESH_OTSU)
    sift = cv2.SIFT_create(contrastThreshold=0.01, edgeThreshold=40, enable_precise_upscale=True)
    one_a_pixel = {(int(point.pt[0]), int(point.pt[1])): point for point in sift.detect(binary)}
    sift.compute(binary, list(one_a_pixel.values()))


def mean_seconds(work: Callable[[str], object], paths: list[str]) -> float:
    work(paths[-1])  # the first call pays for faulting its memory in
    start = time.process_time()
    for path in paths:
        work(path)
    return (time.process_time() - start) / len(paths)


if __name__ == "__main__":
    cv2.setNumThreads(1)
    pages = json.load(sys.stdin)
    print(
        json.dumps({"sift": mean_seconds(describe, pages["sift"]), "decoding": mean_seconds(decode, pages["decoding"])})
    )
