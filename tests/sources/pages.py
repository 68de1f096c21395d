"""Small things that every test of a reader needs."""

import io

import cv2
import numpy as np
from PIL import Image

from samehand.errors import InputError
from samehand.sources.reading import Unreadable, list_pages, open_query, read_page


def encoded(pixels, format="PNG", **options):
    file = io.BytesIO()
    (Image.fromarray(pixels) if isinstance(pixels, np.ndarray) else pixels).save(file, format, **options)
    return file.getvalue()


def only_scan(query):
    [(_, scan)] = open_query(query)
    return scan


def difference(a, b):
    """Mean grey levels between two pictures of one page, at the size of the second."""
    return np.abs(cv2.resize(a, b.shape[::-1], interpolation=cv2.INTER_AREA).astype(int) - b).mean()


def outcomes(*inputs):
    """For each page or failed file, in order: its source, and its scan or the reason that there is none."""
    found = []
    for page in list_pages(inputs):
        try:
            found.append((page.source, page.reason if isinstance(page, Unreadable) else read_page(page)))
        except InputError as error:
            found.append((page.source, str(error)))
    return found


def failure(*inputs):
    [(_, reason)] = outcomes(*inputs)
    assert isinstance(reason, str), "it was read"
    return reason
