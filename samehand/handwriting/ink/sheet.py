"""Finding the sheet in its surround, from a coarse sample of the scan."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from samehand.handwriting.ink.contrast import SURROUND, Grey

SIDE = 128  # samples
# In grey levels: a step in the ground this high is the edge of something, and says nothing of the marks.
EDGE = 40
# A sheet fills this share of the quadrilateral round it, and an open or torn book does not.
FOUR_SIDED = 0.96
# It also fills this share of the picture.
MIN_SHARE = 0.15
# Opposite sides that differ by less than this share are not worth rectifying.
MIN_TAPER = 0.05


@dataclass(frozen=True)
class Sheet:
    negative: bool  # its marks are lighter than their ground, as on microfilm
    box: tuple[int, int, int, int]  # left, top, right, bottom
    corners: NDArray[np.float32] | None  # (4, 2), clockwise from the top left, if it is seen in perspective


def find_sheet(grey: Grey) -> Sheet:
    samples = cv2.resize(grey, (min(SIDE, grey.shape[1]), min(SIDE, grey.shape[0])))
    ground, pitch = cv2.medianBlur(samples, 9), np.divide(grey.shape, samples.shape)[::-1]
    marks = cv2.subtract(samples, ground, dtype=cv2.CV_32F)
    marks[cv2.morphologyEx(ground, cv2.MORPH_GRADIENT, np.ones((7, 7), np.uint8)) > EDGE] = 0
    negative = bool(np.vdot(marks, abs(marks)) > 0)
    ground = 255 - ground if negative else ground
    x, y, width, height = cv2.boundingRect((ground >= SURROUND * ground.max()).view(np.uint8))
    low, high = np.array([x - 3, y - 3]) * pitch, np.array([x + width + 3, y + height + 3]) * pitch
    left, top, right, bottom = np.concatenate([low.clip(0), np.minimum(high, grey.shape[::-1])]).round().astype(int)
    return Sheet(negative, (left, top, right, bottom), _corners(ground, pitch))


def _corners(ground: Grey, pitch: NDArray[np.float64]) -> NDArray[np.float32] | None:
    light = cv2.threshold(ground, 0, 255, cv2.THRESH_OTSU)[1]
    if light[[0, -1]].any() or light[:, [0, -1]].any() or light.mean() / 255 < MIN_SHARE or np.ptp(ground) < EDGE:
        return None
    hull = cv2.convexHull(cv2.findNonZero(light)).astype(np.float32)
    if len(hull) < 4:
        return None
    corners = cv2.approxPolyN(hull, 4).reshape(-1, 2)
    if cv2.contourArea(hull) < FOUR_SIDED * cv2.contourArea(corners):
        return None
    corners = ((corners + 0.5) * pitch).astype(np.float32)
    corners = corners[np.argsort(np.arctan2(*(corners - corners.mean(axis=0)).T[::-1]))]
    sides = np.hypot(*(corners - np.roll(corners, 1, axis=0)).T)
    return corners if abs(np.log(sides[:2] / sides[2:])).max() > MIN_TAPER else None


def rectifying(corners: NDArray[np.float32]) -> NDArray[np.float64]:
    """The homography that makes a rectangle of the corners, with the mean lengths of their opposite sides."""
    sides = np.hypot(*(corners - np.roll(corners, 1, axis=0)).T)
    height, width = (sides[:2] + sides[2:]) / 2
    return np.asarray(
        cv2.getPerspectiveTransform(corners, np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32))
    )
