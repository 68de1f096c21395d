import cv2
import numpy as np
import pytest

from samehand.generated import generate_page
from samehand.handwriting.ink.tracing import trace_marks
from samehand.handwriting.signature.paths import POINTS_PER_SIZE, smooth_paths


def plain_path(outline, size, skew):
    reach = max(2, round(size / 7))
    if len(outline) <= 2 * reach + 2:
        return np.zeros(0)
    points = outline @ [1, 1j] * np.exp(-1j * skew) / size
    smooth = sum(np.roll(points, shift) * (reach - abs(shift)) for shift in range(-reach, reach)) / reach**2
    smooth = np.append(smooth, smooth[0])
    along = np.append(0, abs(np.diff(smooth)).cumsum())
    wanted = round(along[-1] * POINTS_PER_SIZE)
    return np.interp(np.linspace(0, along[-1], wanted if wanted >= 6 else 0, endpoint=False), along, smooth)


@pytest.mark.parametrize("scale", [0.6, 1.5])
def test_paths_are_those_of_plain_smoothing_and_interpolation(scale):
    page = generate_page(3, 1, lines=2, scale=scale)
    tilted = cv2.warpAffine(page, cv2.getRotationMatrix2D((0, 0), -2, 1), page.shape[::-1], borderMode=1)
    marks = trace_marks(tilted)
    paths = smooth_paths(marks)
    expected = [plain_path(outline, marks.size, marks.skew) for outline in np.split(marks.points, marks.starts[1:-1])]
    assert np.diff(paths.starts).tolist() == list(map(len, expected))
    assert abs(paths.points @ [1, 1j] - np.concatenate(expected)).max() < 1e-3
